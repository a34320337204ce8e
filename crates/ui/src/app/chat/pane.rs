//! The pane's layout, and where its keys, clicks and pastes go.

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

use super::{activity, card, checklist, complete, queue, select, send, view, welcome};
use crate::app::App;
use crate::app::area::Focus;
use crate::app::canvas::Canvas;
use crate::app::review;
use crate::command_id::CommandId;
use crate::widgets::{padded, take_bottom};
use crate::{text, widgets};

/// Longer lines are hard to read, so a wider pane gets margins.
const WIDEST: u16 = 112;
/// From this height on, a row can be spared to set the transcript apart.
const ROOMY: u16 = 30;
const TALLEST_INPUT: u16 = 10;
const LARGEST_PASTE: usize = 2 * 1024 * 1024;

/// Where the parts below the transcript are in the present frame.
#[derive(Default)]
pub(super) struct Placed {
    activity: Rect,
    checklist: Rect,
    queue: Rect,
    above_input: Rect,
    input: Rect,
}

pub(super) fn lay_out(app: &mut App, pane: Rect) {
    let mut area = widgets::below(pane, app.has_project().into());
    let margin = area.width.saturating_sub(WIDEST) / 2;
    (area.x, area.width) = (area.x + margin, area.width - 2 * margin);
    // The card lays itself out for the view's look, so that comes first.
    app.session.chat.view.fit(padded(area), &app.theme);

    let input_rows =
        app.session.chat.input.height(area.width.saturating_sub(4), (area.height / 3).clamp(1, TALLEST_INPUT));
    let input = take_bottom(&mut area, input_rows + 2);
    let above_input = area;
    card::lay_out(app, &mut area);
    let queue = take_bottom(&mut area, queue::height(&app.session.chat));
    let checklist_rows = checklist::height(app).min(area.height.div_ceil(3));
    let checklist = take_bottom(&mut area, checklist_rows);
    // The row stays when the agent is idle, so that the transcript doesn't jump.
    let activity = take_bottom(&mut area, 1);
    take_bottom(&mut area, u16::from(pane.height >= ROOMY));
    app.session.chat.view.area.height = area.height;

    app.session.chat.placed =
        Placed { activity: padded(activity), checklist: padded(checklist), queue: padded(queue), above_input, input };
    app.session.chat.input.fit(widgets::inside(input), &app.theme);
    view::lay_out(app);
    activity::start_clock(app);
    if app.has_keyboard(Focus::Chat) {
        // Candidates such as models arrive in the background.
        complete::refresh(app);
    }
}

pub(super) fn draw(app: &App, canvas: &mut Canvas, pane: Rect) {
    let placed = &app.session.chat.placed;
    if app.has_project() {
        widgets::pane_title(canvas, &app.theme, pane, "Agent", "", app.focus == Focus::Chat);
    }
    view::draw(app, canvas);
    if app.session.chat.transcript.entries.is_empty() && app.session.chat.sent.is_none() {
        welcome::draw(app, canvas, app.session.chat.view.area);
    }
    activity::draw(app, canvas, placed.activity);
    checklist::draw(app, canvas, placed.checklist);
    queue::draw(app, canvas, placed.queue);
    card::draw(app, canvas);
    if app.has_keyboard(Focus::Chat) {
        app.session.chat.completer.draw(canvas, &app.theme, placed.above_input);
    }
    draw_input(app, canvas, placed.input);
}

fn draw_input(app: &App, canvas: &mut Canvas, area: Rect) {
    let theme = &app.theme;
    let is_focused = app.has_keyboard(Focus::Chat);
    let is_command = app.session.chat.input.command_mark() == Some('!');
    let border = match (is_command, is_focused) {
        (true, _) => theme.warning,
        (false, true) => theme.border_focus,
        (false, false) => theme.border,
    };
    let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    block = block.title_style(theme.dim);
    if is_command {
        block = block.title(" runs in the shell ");
    } else if let Some(lead) = app.session.chat.input.lead().filter(|_| app.session.chat.input.command_mark().is_none())
    {
        block = block.title(format!(" a message: you didn't type the {lead} "));
    }
    if let Some(context) = send::editor_context(app).filter(|_| !is_command) {
        // What goes along with the message is never a surprise.
        let lines = context.selection.map(|lines| format!(":{}", text::line_range(lines))).unwrap_or_default();
        let place = format!("{}{lines}", app.relative(&context.path));
        let title = format!(" {} ", text::truncate_start(&place, area.width.saturating_sub(12).into()));
        block = block.title_bottom(Line::styled(title, theme.faint).right_aligned());
    }
    block.render(area, canvas);
    let go_on;
    let placeholder = if !app.session.chat.queue.is_empty() {
        "Up edits the queued message"
    } else if app.busy() || review::card(app).is_some() {
        "Add to the task"
    } else if activity::can_go_on(app) {
        go_on = format!("{} goes on", app.key_label(CommandId::ChatGoOn));
        &go_on
    } else {
        "Ask anything"
    };
    app.session.chat.input.draw(canvas, theme, placeholder, is_focused && app.session.chat.view.cursor.is_none());
}

pub(super) fn key(app: &mut App, key: KeyEvent) {
    app.session.chat.view.release();
    let before = app.session.chat.input.shown();
    if app.session.chat.input.key(key) {
        if app.session.chat.input.shown() != before {
            app.session.chat.history.leave();
        }
        return complete::update(app);
    }
    let recalled = match key.code {
        KeyCode::Up if app.session.chat.input.is_empty() && queue::edit_last(app) => None,
        KeyCode::Up => app.session.chat.history.older(app.session.chat.input.escaped()),
        _ => app.session.chat.history.newer(),
    };
    if let Some(text) = recalled {
        app.session.chat.input.recall(&text);
        app.session.chat.completer.close();
    }
}

pub(super) fn paste(app: &mut App, text: &str) {
    if text.len() > LARGEST_PASTE {
        return app.warn("A paste may hold 2 MB at most. Save the text as a file and attach that with @.");
    }
    app.session.chat.view.release();
    app.session.chat.input.insert(text);
    app.session.chat.history.leave();
    complete::update(app);
}

pub(super) fn mouse(app: &mut App, mouse: MouseEvent, _: Rect) {
    let position = Position::new(mouse.column, mouse.row);
    let scroll = if app.session.chat.card.area.contains(position) { card::scroll } else { view::scroll };
    match mouse.kind {
        MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => return scroll(app, widgets::wheel(mouse)),
        MouseEventKind::Down(MouseButton::Left) => {
            app.session.chat.is_input_pressed = mouse.row >= app.session.chat.view.area.bottom();
            if app.session.chat.is_input_pressed {
                app.session.chat.view.release();
            }
        }
        _ => {}
    }
    if app.session.chat.is_input_pressed { app.session.chat.input.mouse(mouse) } else { select::mouse(app, mouse) }
}
