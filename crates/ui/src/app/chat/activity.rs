//! What the agent is doing right now, and how its turn ended.

use std::time::{Duration, Instant};

use benchmate_agent::{Ending, Event, Level, Outcome};
use ratatui::layout::Rect;

use super::entry::Body;
use super::{State, elapsed};
use crate::app::App;
use crate::app::canvas::Canvas;
use crate::app::review;
use crate::{text, widgets};

/// After a shorter turn that went well the user is still looking, and needs no bell.
const LONG_TURN: Duration = Duration::from_secs(10);

#[derive(Default)]
enum Doing {
    #[default]
    Working,
    Waiting,
    Thinking,
    Answering,
    Calling(String),
    Retrying {
        attempt: u32,
        at: Instant,
    },
}

#[derive(Default)]
pub(super) struct Activity {
    doing: Doing,
    since: Option<Instant>,
}

pub(super) fn hear(chat: &mut State, event: &Event) {
    chat.activity.doing = match event {
        Event::Requesting => Doing::Waiting,
        Event::Thinking(_) => Doing::Thinking,
        Event::Text(_) => Doing::Answering,
        Event::Writing(tool) => Doing::Calling(tool.clone()),
        Event::Replied => Doing::Working,
        Event::Retry { attempt, wait, reason } => {
            chat.transcript.push(Body::Notice(Level::Warning, reason.clone()));
            Doing::Retrying { attempt: *attempt, at: Instant::now() + *wait }
        }
        Event::TurnEnded(outcome) => return end_turn(chat, outcome),
        _ => return,
    };
}

fn end_turn(chat: &mut State, outcome: &Outcome) {
    chat.activity = Activity::default();
    chat.transcript.end_turn();
    let (level, text) = match outcome.ending {
        Ending::Success if outcome.duration < LONG_TURN => return,
        Ending::Success => (Level::Info, format!("Done in {}", elapsed(outcome.duration))),
        Ending::Interrupted => (Level::Warning, "Stopped.".to_owned()),
        Ending::Degraded(why) => (Level::Warning, format!("Not finished. {}", why.explanation())),
        Ending::Preflight | Ending::Failed => (Level::Error, outcome.result.clone()),
    };
    chat.transcript.push(Body::Notice(level, text));
}

/// What to tell a user who has looked away.
pub(super) fn news(outcome: &Outcome) -> Option<&'static str> {
    match outcome.ending {
        Ending::Success => (outcome.duration >= LONG_TURN).then_some("The agent is done"),
        Ending::Interrupted => None,
        Ending::Degraded(_) => Some("The agent stopped early"),
        Ending::Preflight | Ending::Failed => Some("The agent failed"),
    }
}

/// Nothing spins while the agent waits for the user, so that an unanswered question costs no wake-ups.
pub(super) fn is_shown(app: &App) -> bool {
    app.busy() && review::card(app).is_none()
}

/// The time is counted from the first frame that shows it.
pub(super) fn start_clock(app: &mut App) {
    if is_shown(app) {
        app.session.chat.activity.since.get_or_insert_with(Instant::now);
    }
}

pub(super) fn draw(app: &App, canvas: &mut Canvas, row: Rect) {
    if !is_shown(app) {
        return;
    }
    let theme = &app.theme;
    let activity = &app.session.chat.activity;
    let spent = Duration::from_secs(activity.since.map_or(0, |since| since.elapsed().as_secs()));
    let label = match &activity.doing {
        Doing::Working if app.session.chat.sent.is_some() => "Connecting".to_owned(),
        Doing::Working if app.session.chat.transcript.has_open_calls() => "Running".to_owned(),
        Doing::Working => "Working".to_owned(),
        Doing::Thinking => "Reasoning".to_owned(),
        Doing::Answering => "Answering".to_owned(),
        Doing::Calling(tool) => format!("Preparing {tool}"),
        Doing::Retrying { attempt, at } if *at > Instant::now() => {
            format!("Retry {attempt} in {}s", at.saturating_duration_since(Instant::now()).as_secs() + 1)
        }
        Doing::Waiting | Doing::Retrying { .. } => "Waiting for the model".to_owned(),
    };
    let spinner = canvas.spinner();
    let x = widgets::put(canvas, row, row.x, spinner, theme.accent);
    let x = widgets::put(canvas, row, x + 1, &label, theme.accent);
    if !spent.is_zero() {
        let spent = format!(" · {}", elapsed(spent));
        widgets::put(canvas, row, x, &text::truncate(&spent, row.right().saturating_sub(x).into()), theme.dim);
    }
}
