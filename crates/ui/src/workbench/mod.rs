//! The frame around the panes, and the commands that belong to no pane.

mod commands;
mod header;
mod help;
pub(crate) mod layout;
pub(crate) mod notices;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

pub(crate) use commands::{AREA, NEXT_PANE, QUIT};
use layout::{Divider, Situation};

use crate::app::App;
use crate::area::{AREAS, Focus, Pane};
use crate::theme::Depth;
use crate::widgets::{self, fill, put, row};
use crate::{status, text};

/// On a screen with fewer rows, the header makes way.
const HEADER_FROM: u16 = 8;

fn situation(app: &App) -> Situation {
    Situation { focus: app.focus, chat_mode: app.chat_mode(), file_open: crate::editor::current_path(app).is_some() }
}

/// Draws one whole frame.
pub(crate) fn draw(app: &mut App, frame: &mut Frame) {
    let screen = frame.area();
    if screen.is_empty() {
        return;
    }
    app.input.clear_targets();
    crate::tree::follow_editor(app);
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
    // Clear of the prompt box, which is at the bottom of the chat.
    let corner = match app.pane_rect(Focus::Editor).filter(|editor| editor.height > 10) {
        Some(editor) => Rect { x: body.x, width: editor.right() - body.x, ..editor },
        None => Rect { height: body.height.saturating_sub(5).max(body.height.min(8)), ..body },
    };
    notices::draw(app, frame.buffer_mut(), corner);
    status::draw(app, frame.buffer_mut(), row(screen, usize::from(screen.height) - 1));
    scrub(frame.buffer_mut(), app.theme.depth);
}

fn draw_panes(app: &mut App, frame: &mut Frame, body: Rect) {
    let theme = app.theme.clone();
    app.layout.place(body, situation(app));
    let placed = app.layout.placed.clone();
    let line_style = theme.base.patch(if app.focus == Focus::Review { theme.pending } else { theme.border });
    for (divider, rect) in &placed.dividers {
        let (buf, sign) = (frame.buffer_mut(), if *divider == Divider::Tree { "▏" } else { "▕" });
        fill(buf, *rect, line_style);
        match divider {
            Divider::Terminal => widgets::rule(buf, *rect, line_style),
            Divider::Tree | Divider::Chat => rect.rows().for_each(|line| _ = put(buf, line, line.x, sign, line_style)),
        }
    }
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
}

fn draw_overlays(app: &mut App, frame: &mut Frame, body: Rect) {
    let mut overlays = std::mem::take(&mut app.overlays);
    for overlay in &mut overlays {
        app.input.clear_targets();
        overlay.draw(app, frame, body);
    }
    app.overlays.splice(..0, overlays);
}

/// The last line of defence: whatever was drawn, no control character and no unsupported colour is sent.
fn scrub(buf: &mut Buffer, depth: Depth) {
    for cell in &mut buf.content {
        if !matches!(cell.symbol().as_bytes(), [b' '..=b'~'])
            && let Some(unsafe_char) = cell.symbol().chars().find(|&c| text::safe_char(c) != c)
        {
            cell.set_char(text::safe_char(unsafe_char));
        }
        if depth != Depth::True {
            [cell.fg, cell.bg, cell.underline_color] =
                [cell.fg, cell.bg, cell.underline_color].map(|c| depth.reduce(c));
        }
    }
}
