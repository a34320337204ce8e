//! Choosing the files whose uncertain changes a rejection or a rewind takes too.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent, MouseEvent};
use ratatui::layout::Rect;

use crate::app::App;
use crate::app::canvas::Canvas;
use crate::app::overlay::{Flow, Overlay};
use crate::text;
use crate::widgets::{self, ListState, put, row};

const WIDTH: u16 = 72;

pub(crate) type Ticked = BTreeSet<PathBuf>;
type Then = Box<dyn FnOnce(&mut App, Ticked)>;

struct Ticks {
    paths: Vec<PathBuf>,
    ticked: Ticked,
    /// What Esc goes back with.
    before: Ticked,
    then: Option<Then>,
    rows: ListState,
    frame: Rect,
}

/// Lets the user tick some of `paths`. It decides nothing: `then` is to ask the question again.
pub(crate) fn tick(app: &mut App, paths: Vec<PathBuf>, ticked: Ticked, then: impl FnOnce(&mut App, Ticked) + 'static) {
    let (before, rows) = (ticked.clone(), ListState::default());
    app.show(Ticks { paths, ticked, before, then: Some(Box::new(then)), rows, frame: Rect::ZERO });
}

impl Ticks {
    fn toggle(&mut self, index: usize) {
        if let Some(path) = self.paths.get(index).filter(|path| !self.ticked.remove(*path)) {
            self.ticked.insert(path.clone());
        }
    }

    fn close(&mut self, app: &mut App, ticked: Ticked) -> Flow {
        if let Some(then) = self.then.take() {
            then(app, ticked);
        }
        Flow::Close
    }
}

impl Overlay for Ticks {
    fn lay_out(&mut self, _: &App, screen: Rect) {
        let rows = self.paths.len().min(screen.height.saturating_sub(6).max(1).into()) as u16;
        self.frame = widgets::dialog_frame(screen, WIDTH, rows);
        self.rows.fit(widgets::inside(self.frame), self.paths.len());
    }

    fn draw(&self, app: &App, canvas: &mut Canvas, _: Rect) {
        let (theme, list) = (&app.theme, self.rows.area);
        widgets::popup(canvas, theme, self.frame, "Tick the files whose uncertain changes go too");
        for (line, index) in self.rows.visible(self.paths.len()).enumerate() {
            let (area, path, selected) = (row(list, line), &self.paths[index], index == self.rows.selected);
            let style = if selected { theme.popup.patch(theme.selected) } else { theme.popup };
            widgets::fill(canvas, area, style);
            let (marker, mark) = (if selected { '▸' } else { ' ' }, if self.ticked.contains(path) { 'x' } else { ' ' });
            let x = put(canvas, area, area.x, &format!("{marker}[{mark}] "), style);
            put(
                canvas,
                area,
                x,
                &text::truncate_start(&app.relative(path), area.right().saturating_sub(x).into()),
                style,
            );
        }
        widgets::scrollbar(canvas, theme, Rect { width: list.width + 1, ..list }, self.rows.top, self.paths.len());
    }

    fn key(&mut self, app: &mut App, key: KeyEvent) -> Flow {
        match key.code {
            KeyCode::Enter => return self.close(app, self.ticked.clone()),
            KeyCode::Char(' ') => self.toggle(self.rows.selected),
            KeyCode::Char('a') if self.paths.iter().all(|path| self.ticked.contains(path)) => self.ticked.clear(),
            KeyCode::Char('a') => self.ticked.extend(self.paths.iter().cloned()),
            _ => _ = self.rows.key(key, self.paths.len()),
        }
        Flow::Stay
    }

    fn escape(&mut self, app: &mut App) -> Flow {
        self.close(app, self.before.clone())
    }

    fn mouse(&mut self, _: &mut App, mouse: MouseEvent) -> Flow {
        if let Some(index) = self.rows.mouse(mouse, self.paths.len()) {
            self.toggle(index);
        }
        Flow::Stay
    }

    fn hints(&self) -> Vec<(&'static str, &'static str)> {
        vec![("Space", "tick"), ("a", "all"), ("Enter", "done")]
    }
}
