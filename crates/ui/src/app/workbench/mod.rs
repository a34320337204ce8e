//! The frame around the panes, and the commands that belong to no pane.

mod commands;
mod header;
mod help;
pub(crate) mod layout;
pub(crate) mod notices;

use std::sync::Arc;

use benchmate_workspace::Settings;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

pub(crate) use commands::AREA;
use layout::{Divider, Placed, Situation};

use crate::app::App;
use crate::app::area::{AREAS, Focus, Pane};
use crate::app::keymap::Keymap;
use crate::app::status;
use crate::command_id::CommandId;
use crate::widgets::{self, fill, put, row};

/// On a screen with fewer rows, the header makes way.
const HEADER_FROM: u16 = 8;

pub(crate) struct State {
    /// The settings whose keys and theme are in effect.
    settings: Arc<Settings>,
    /// The commands last run from the palette, newest first.
    recent: Vec<CommandId>,
}

impl State {
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        Self { settings, recent: Vec::new() }
    }
}

fn situation(app: &App) -> Situation {
    Situation {
        focus: app.focus,
        chat_mode: app.chat_mode(),
        file_open: crate::app::editor::current_path(app).is_some(),
    }
}

/// Takes up the keys and theme of settings that were loaded again, or that came with another project.
fn follow_settings(app: &mut App) {
    let settings = app.scope.settings();
    let before = std::mem::replace(&mut app.workbench.settings, settings.clone());
    if settings.keys != before.keys {
        let faults;
        (app.keymap, faults) = Keymap::new(&settings.keys);
        faults.into_iter().for_each(|fault| app.warn(fault));
    }
    if settings.theme != before.theme {
        crate::app::themes::follow_settings(app);
    }
}

/// Draws one whole frame.
pub(crate) fn draw(app: &mut App, frame: &mut Frame) {
    let screen = frame.area();
    if screen.is_empty() {
        return;
    }
    app.input.clear_targets();
    follow_settings(app);
    crate::app::tree::follow_editor(app);
    if app.focus == Focus::Editor && !app.layout.offers(Focus::Editor, situation(app)) {
        app.set_focus(Focus::Chat);
    }
    let mut body = Rect { height: screen.height - 1, ..screen };
    if screen.height >= HEADER_FROM {
        header::draw(app, frame.buffer_mut(), row(screen, 0));
        body = widgets::below(body, 1);
    }
    draw_panes(app, frame, body);
    if !body.is_empty() {
        AREAS.iter().for_each(|area| (area.float)(app, frame, screen));
        draw_overlays(app, frame, body);
    }
    // Clear of the prompt box and of the bars below the editor's text.
    let editor = app.pane_rect(Focus::Editor).map(|pane| crate::app::editor::text_area(app).unwrap_or(pane));
    let corner = match editor.filter(|editor| editor.height > 10) {
        Some(editor) => Rect { x: body.x, width: editor.right() - body.x, ..editor },
        None => Rect { height: body.height.saturating_sub(5).max(body.height.min(8)), ..body },
    };
    notices::draw(app, frame.buffer_mut(), corner);
    status::draw(app, frame.buffer_mut(), row(screen, usize::from(screen.height) - 1));
}

fn draw_panes(app: &mut App, frame: &mut Frame, body: Rect) {
    let theme = app.theme.clone();
    app.layout.place(body, situation(app));
    let placed = app.layout.placed.clone();
    for (focus, rect) in &placed.panes {
        fill(
            frame.buffer_mut(),
            *rect,
            if matches!(focus, Focus::Tree | Focus::Chat) { theme.panel } else { theme.base },
        );
    }
    for (focus, rect) in
        placed.panes.iter().copied().chain(placed.rect(Focus::Review).map(|rect| (Focus::Review, rect)))
    {
        if let Some(pane) = Pane::of(focus) {
            (pane.draw)(app, frame, rect);
        }
    }
    let style = if app.focus == Focus::Review { theme.pending } else { theme.border };
    draw_dividers(frame.buffer_mut(), &placed, theme.base.patch(style));
}

fn draw_dividers(buf: &mut Buffer, placed: &Placed, style: Style) {
    // The terminal's comes last in the list, and the other two take their background from it.
    for (divider, rect) in placed.dividers.iter().rev() {
        let (sign, inner) = match divider {
            Divider::Tree => ("▏", rect.x + 1),
            Divider::Chat => ("▕", rect.x - 1),
            Divider::Terminal => {
                widgets::rule(buf, *rect, style);
                continue;
            }
        };
        // The line is at the cell's outer edge, so the rest of the cell continues the middle pane's row.
        for line in rect.rows() {
            let ground = buf[(inner, line.y)].bg;
            put(buf, line, line.x, sign, style.bg(ground));
        }
    }
}

fn draw_overlays(app: &mut App, frame: &mut Frame, body: Rect) {
    let mut overlays = std::mem::take(&mut app.overlays);
    for overlay in &mut overlays {
        app.input.clear_targets();
        if overlay.fades_the_rest() {
            body.positions().for_each(|at| app.theme.fade(&mut frame.buffer_mut()[at]));
        }
        overlay.draw(app, frame, body);
    }
    app.overlays.splice(..0, overlays);
}
