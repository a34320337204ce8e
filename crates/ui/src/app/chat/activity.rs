//! What the agent is doing right now, and how its turn ended.

use std::time::{Duration, Instant};

use benchmate_agent::{Degraded, Ending, Event, Finding, Level, Outcome, Usage};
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
    /// The last turn ran into a limit, and needs only a word to go on.
    hit_limit: bool,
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
        Event::Session { .. } => return chat.activity.hit_limit = false,
        _ => return,
    };
}

fn end_turn(chat: &mut State, outcome: &Outcome) {
    let hit_limit = match outcome.ending {
        // A command of the user's own leaves the agent where it was.
        _ if outcome.turns == 0 => chat.activity.hit_limit,
        ending => matches!(ending, Ending::Degraded(Degraded::MaxSteps | Degraded::Length)),
    };
    chat.activity = Activity { hit_limit, ..Activity::default() };
    chat.transcript.end_turn();
    let evidence = evidence(outcome);
    let notice = match outcome.ending {
        Ending::Success if outcome.duration < LONG_TURN || evidence.is_some() => None,
        Ending::Success => Some((Level::Info, format!("Done in {}", elapsed(outcome.duration)))),
        Ending::Degraded(Degraded::CheckFailed) => None,
        Ending::Interrupted => Some((Level::Warning, "Stopped.".to_owned())),
        Ending::Degraded(Degraded::MaxSteps) => {
            Some((Level::Warning, "Not finished. The step limit was reached.".to_owned()))
        }
        Ending::Degraded(why) => Some((Level::Warning, format!("Not finished. {}", why.explanation()))),
        Ending::Preflight | Ending::Failed => Some((Level::Error, outcome.result.clone())),
    };
    for body in notice.map(|(level, text)| Body::Notice(level, text)).into_iter().chain(evidence) {
        chat.transcript.push(body);
    }
}

/// What we know of the turn, with its time and its cost beside the size of its changes.
fn evidence(outcome: &Outcome) -> Option<Body> {
    let mut lines = outcome.evidence.as_ref()?.lines();
    if let Some((Finding::Size, line)) = lines.last_mut() {
        let Usage { input, output, cost, .. } = outcome.usage;
        // An outside agent may report neither.
        let tokens = || (input + output > 0).then(|| format!("{} tokens", text::compact(input + output)));
        let cost = cost.map(text::dollars).or_else(tokens);
        let time = (outcome.duration.as_secs() > 0).then(|| elapsed(outcome.duration));
        line.extend(time.into_iter().chain(cost).map(|figure| format!(" · {figure}")));
    }
    (!lines.is_empty()).then_some(Body::Evidence(lines))
}

/// Whether one key would have the agent go on.
pub(super) fn can_go_on(app: &App) -> bool {
    let chat = &app.session.chat;
    chat.activity.hit_limit && chat.input.is_empty() && chat.sent.is_none() && !app.busy()
}

/// What to tell a user who has looked away.
pub(super) fn news(outcome: &Outcome) -> Option<&'static str> {
    match outcome.ending {
        Ending::Success => (outcome.duration >= LONG_TURN).then_some("The agent is done"),
        Ending::Interrupted => None,
        Ending::Degraded(Degraded::CheckFailed) => Some("The check failed"),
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
