//! The row of tabs.

use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::tab::Tab;
use super::tabs;
use crate::app::App;
use crate::app::area::Focus;
use crate::text;
use crate::widgets::{fill, put};

const LONGEST_NAME: usize = 28;
/// The cells for the count of tabs hidden on one side.
const OVERFLOW: u16 = 4;

fn name_of(path: Option<&Path>) -> std::borrow::Cow<'_, str> {
    path.and_then(Path::file_name).unwrap_or_default().to_string_lossy()
}

/// The file's name, after its folder's if another tab has the same.
fn title(tab: &Tab, all: &[Tab]) -> String {
    let mut title = name_of(Some(&tab.path)).into_owned();
    if all.iter().any(|other| other.id != tab.id && other.path.file_name() == tab.path.file_name()) {
        title = format!("{}/{title}", name_of(tab.path.parent()));
    }
    let deleted = !tab.exists && !tab.dirty && tab.hunks.is_empty() && tab.text.len_bytes() > 0;
    format!("{}{}", text::truncate_start(&title, LONGEST_NAME), if deleted { " (deleted)" } else { "" })
}

/// Draws as many tabs as fit, the active one among them.
pub(super) fn draw(app: &mut App, buf: &mut Buffer, row: Rect) {
    let theme = app.theme.clone();
    fill(buf, row, theme.bar);
    let editor = &mut app.editor;
    let labels: Vec<(String, String)> = (editor.tabs.iter())
        .map(|tab| {
            let pending = if tab.hunks.is_empty() { String::new() } else { format!("±{} ", tab.hunks.len()) };
            (format!(" {} ", title(tab, &editor.tabs)), pending)
        })
        .collect();
    let widths: Vec<usize> =
        labels.iter().map(|(name, pending)| text::width(name) + text::width(pending) + 2).collect();
    let crowded = widths.iter().sum::<usize>() > row.width.into();
    let strip = Rect { width: row.width.saturating_sub(if crowded { 2 * OVERFLOW } else { 0 }), ..row };
    let fits = |tabs: &[usize]| tabs.iter().sum::<usize>() <= strip.width.into();
    let active = editor.active;
    let mut first = editor.first_tab.min(active);
    while first < active && !fits(&widths[first..=active]) {
        first += 1;
    }
    while first > 0 && fits(&widths[first - 1..]) {
        first -= 1;
    }
    editor.first_tab = first;
    let end = (active + 1..=widths.len()).take_while(|&end| fits(&widths[first..end])).last().unwrap_or(active + 1);

    let mut x = strip.x;
    for (index, (name, pending)) in labels.iter().enumerate().take(end).skip(first) {
        let tab = &app.editor.tabs[index];
        let base = theme.bar.patch(if index == active { theme.tab_active } else { theme.tab });
        let mut style = base;
        let focused = index == active && matches!(app.focus, Focus::Editor | Focus::Review);
        if focused {
            style = style.patch(theme.accent).add_modifier(Modifier::BOLD);
        }
        if tab.transient {
            style = style.add_modifier(Modifier::ITALIC);
        }
        let (id, start) = (tab.id, x);
        x = put(buf, strip, x, name, style);
        if focused {
            put(buf, strip, start, "▎", base.patch(theme.accent));
        }
        let close = put(buf, strip, x, pending, base.patch(theme.pending));
        let (mark, mark_style) = if tab.dirty { ("● ", theme.warning) } else { ("× ", theme.faint) };
        x = put(buf, strip, close, mark, base.patch(mark_style));
        app.editor.drawn.tabs.push((Rect { x: start, width: x.saturating_sub(start), ..row }, id));
        app.on_click(Rect { x: start, width: close.saturating_sub(start), ..row }, move |app| tabs::choose(app, id));
        app.on_click(Rect { x: close, width: x.saturating_sub(close), ..row }, move |app| tabs::close(app, id));
    }
    if crowded {
        let side = |arrow: &str, count: usize| if count == 0 { String::new() } else { format!("{arrow}{count}") };
        let counts = format!("{:>3} {:<3}", side("‹", first), side("›", widths.len() - end));
        put(buf, row, strip.right() + 1, &counts, theme.bar.patch(theme.dim));
        app.on_click(Rect { x: strip.right(), width: row.width - strip.width, ..row }, tabs::list);
    }
}
