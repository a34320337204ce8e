//! Draws the find and replace bar.

use ratatui::layout::Rect;

use super::{Field, Step, Switch, is_open, switch, take_step};
use crate::app::App;
use crate::app::area::Focus;
use crate::app::canvas::Canvas;
use crate::text;
use crate::widgets::{self, fill, put};

pub(crate) fn height(app: &App) -> u16 {
    if is_open(app) { 1 + u16::from(app.editor.find.replacing) } else { 0 }
}

pub(crate) fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    if area.is_empty() {
        return;
    }
    let theme = &app.theme;
    fill(canvas, area, theme.bar);
    let find = &app.editor.find;
    let (status, style) = match (&find.pattern, &find.tally) {
        (Some(Err(why)), _) => (why.clone(), theme.error),
        (_, Some((tally, _))) => (tally.clone(), theme.dim),
        _ => (if find.searching { "Searching…" } else { "" }.to_owned(), theme.dim),
    };
    let (options, top, second) = (find.options, widgets::row(area, 0), widgets::row(area, 1));
    let status = text::truncate(&status, usize::from(area.width / 3));
    let controls = area.right().saturating_sub(text::width(&status).max(10) as u16 + 15).max(area.x);
    let switches: [(&str, bool, Switch); 3] = [
        ("Aa", options.case, |options| &mut options.case),
        ("ab", options.word, |options| &mut options.word),
        (".*", options.regex, |options| &mut options.regex),
    ];
    let mut x = controls + 1;
    for (label, on, which) in switches {
        let (label, style) = if on { (format!("[{label}]"), theme.accent) } else { (format!(" {label} "), theme.dim) };
        let start = x;
        x = put(canvas, top, x, &label, theme.bar.patch(style));
        canvas.on_click(Rect { x: start, width: x.saturating_sub(start), ..top }, move |app| switch(app, which));
    }
    put(canvas, top, x + 1, &status, theme.bar.patch(style));
    canvas.button(second, controls + 1, "Alt+A", "Replace all", theme.button, |app| {
        take_step(app, Step::ReplaceAll);
    });
    draw_field(app, canvas, Rect { width: controls - area.x, ..top }, Field::Query);
    draw_field(app, canvas, Rect { width: controls - area.x, ..second }, Field::Replacement);
}

fn draw_field(app: &App, canvas: &mut Canvas, row: Rect, field: Field) {
    let (theme, find) = (&app.theme, &app.editor.find);
    let (label, input) = match field {
        Field::Query => (" Find    ", &find.query),
        Field::Replacement => (" Replace ", &find.replacement),
    };
    let x = put(canvas, row, row.x, label, theme.bar.patch(theme.dim));
    let inside = Rect { x, width: row.right().saturating_sub(x), ..row };
    if inside.is_empty() {
        return;
    }
    let focused = find.field == Some(field) && app.has_keyboard(Focus::Editor);
    fill(canvas, inside, theme.base);
    let cursor = input.draw(canvas, inside, theme, "");
    canvas.set_cursor(cursor.filter(|_| focused));
    canvas.on_click(row, move |app| {
        app.set_focus(Focus::Editor);
        app.editor.find.field = Some(field);
    });
}
