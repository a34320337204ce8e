//! The agent's `*_TODO.md`, as a checklist that follows the file.

use std::path::PathBuf;

use benchmate_agent::ChecklistItem;
use benchmate_project::Event;
use ratatui::layout::Rect;

use crate::app::App;
use crate::app::canvas::Canvas;
use crate::{Location, text, widgets};

const MOST_ITEMS: usize = 5;

#[derive(Default)]
pub(super) struct Checklist {
    pub path: Option<PathBuf>,
    items: Vec<ChecklistItem>,
    is_folded: bool,
    /// Counts reads, so that a slow one can't undo a later one.
    reads: u64,
}

pub(super) fn on_project(app: &mut App, event: &Event) {
    let Some(path) = &app.session.chat.checklist.path else { return };
    let is_changed = match event {
        Event::Text(change) => change.path == *path,
        Event::Saved(saved) => saved == path,
        Event::Disk(changed) => changed.iter().any(|changed| path.starts_with(changed)),
        _ => false,
    };
    if is_changed {
        read(app);
    }
}

pub(super) fn read(app: &mut App) {
    let session = app.session.id;
    let checklist = &mut app.session.chat.checklist;
    checklist.reads += 1;
    checklist.path = checklist.path.take().map(|path| app.scope.root.join(path));
    let Some(path) = checklist.path.clone() else { return checklist.items.clear() };
    let (project, read) = (app.project.clone(), checklist.reads);
    app.spawn(
        // A file that has gone has no items.
        move || ChecklistItem::all(project.read_text(&path).unwrap_or_default().lines()),
        move |app, items| {
            if app.session.id == session && app.session.chat.checklist.reads == read {
                app.session.chat.checklist.items = items;
            }
        },
    );
}

pub(super) fn height(app: &App) -> u16 {
    let Checklist { path, items, is_folded, .. } = &app.session.chat.checklist;
    match items.len() {
        0 => 0,
        // A conversation goes on in Chat mode, but the project's work doesn't.
        _ if path
            .as_ref()
            .is_some_and(|path| !path.starts_with(app.root()) && !path.starts_with(app.project.state_dir())) =>
        {
            0
        }
        _ if *is_folded || items.iter().all(|item| item.is_done) => 1,
        count => 1 + count.min(MOST_ITEMS) as u16,
    }
}

pub(super) fn toggle(app: &mut App, _: &str) {
    app.session.chat.checklist.is_folded ^= true;
}

pub(super) fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let Checklist { path: Some(path), items, .. } = &app.session.chat.checklist else { return };
    let theme = &app.theme;
    let head = widgets::row(area, 0);
    let done = items.iter().filter(|item| item.is_done).count();
    let style = if done == items.len() { theme.success } else { theme.accent };
    let x = widgets::put(canvas, head, head.x, &format!("{done}/{} done ", items.len()), style.bold());
    let name = if path.starts_with(app.project.state_dir()) { "plan".to_owned() } else { app.relative(path) };
    let x = widgets::put(canvas, head, x, &name, theme.dim);
    widgets::rule(canvas, Rect { x: x + 1, ..head }.intersection(head), theme.faint);
    widgets::put_right(canvas, head, if area.height > 1 { " ▾" } else { " ▸" }, theme.dim);
    let room = usize::from(area.height).saturating_sub(1);
    let current = items.iter().position(|item| !item.is_done).unwrap_or(0);
    let first = current.saturating_sub(room / 3).min(items.len().saturating_sub(room));
    let mut links = Vec::new();
    for (index, item) in items.iter().enumerate().skip(first).take(room) {
        let row = widgets::row(area, 1 + index - first);
        let (mark, mark_style, style) = match item.is_done {
            true => ("✓ ", theme.success, theme.dim),
            false if index == current => ("● ", theme.accent, theme.text.bold()),
            false => ("○ ", theme.dim, theme.text),
        };
        let x = widgets::put(canvas, row, row.x, mark, mark_style);
        widgets::put(canvas, row, x, &text::truncate(&item.text, row.right().saturating_sub(x).into()), style);
        links.push((row, Location::at(path, item.line, 1)));
    }
    canvas.on_click(head, |app| toggle(app, ""));
    for (row, location) in links {
        canvas.on_click(row, move |app| app.open(location.clone()));
    }
}
