//! What an editor without tabs shows: the first keys to know, each of which can be clicked.

use ratatui::layout::Rect;

use crate::app::App;
use crate::app::canvas::Canvas;
use crate::command_id::CommandId;
use crate::widgets::{self, put};

pub(super) fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    const STEPS: [(&str, CommandId); 7] = [
        ("Open a file", CommandId::FinderOpen),
        ("Search the project", CommandId::SearchText),
        ("Review changes", CommandId::ReviewEnter),
        ("Git", CommandId::GitPanel),
        ("Terminal", CommandId::WorkbenchToggleTerminal),
        ("All commands", CommandId::WorkbenchPalette),
        ("Help", CommandId::WorkbenchHelp),
    ];
    const WIDTH: u16 = 28;
    let theme = &app.theme;
    let top = usize::from(area.height).saturating_sub(STEPS.len()) / 2;
    let margin = area.width.saturating_sub(WIDTH) / 2;
    let area = Rect { x: area.x + margin, width: WIDTH.min(area.width), ..area };
    for (index, (title, id)) in STEPS.into_iter().enumerate() {
        let (row, key) = (widgets::row(area, top + index), app.key_label(id));
        put(canvas, row, row.x, title, theme.dim);
        widgets::put_right(canvas, row, &key, theme.key);
        canvas.on_click(row, move |app| app.run(id));
    }
}
