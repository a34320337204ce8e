//! Text to read and scroll.

use crossterm::event::{KeyCode, KeyEvent, MouseEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Flow, Overlay};
use crate::app::canvas::Canvas;
use crate::app::{Action, App};
use crate::widgets::{self, put_line, row};
use crate::{keys, text};

/// Shows lines of text. Only those in view are wrapped.
pub(crate) struct TextView {
    title: String,
    lines: Vec<Line<'static>>,
    widest: usize,
    /// The first line in view, and how many of its rows are above the view.
    top: (usize, usize),
    frame: Rect,
    area: Rect,
    /// How many rows there are, counted up to the screen's height.
    counted_rows: u16,
    actions: Vec<(char, &'static str, Action)>,
}

impl TextView {
    pub(crate) fn new(title: impl Into<String>, lines: Vec<Line<'static>>) -> Self {
        let widest = lines.iter().take(500).map(Line::width).max().unwrap_or(0);
        Self {
            title: title.into(),
            lines,
            widest,
            top: (0, 0),
            frame: Rect::ZERO,
            area: Rect::ZERO,
            counted_rows: 0,
            actions: Vec::new(),
        }
    }

    pub(crate) fn plain(title: impl Into<String>, text: &str) -> Self {
        Self::new(title, text::sanitize_block(text).lines().map(|line| Line::raw(line.to_owned())).collect())
    }

    /// A button below the text, which also closes the view.
    pub(crate) fn action(mut self, key: char, label: &'static str, action: impl FnOnce(&mut App) + 'static) -> Self {
        self.actions.push((key, label, Box::new(action)));
        self
    }

    fn rows(&self, line: usize) -> Vec<Line<'static>> {
        text::wrap(&self.lines[line], self.area.width.into())
    }

    /// The positions of the rows of a line.
    fn positions(&self, line: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        (0..self.rows(line).len()).map(move |row| (line, row))
    }

    fn scroll(&mut self, rows: isize) {
        let (top, count) = (self.top, rows.unsigned_abs());
        let reached = if rows < 0 {
            let above = (0..self.lines.len().min(top.0 + 1)).rev().flat_map(|line| self.positions(line).rev());
            above.filter(|position| *position < top).take(count).last()
        } else {
            let below = (top.0..self.lines.len()).flat_map(|line| self.positions(line));
            below.filter(|position| *position > top).take(count).last()
        };
        let from_end = (0..self.lines.len()).rev().flat_map(|line| self.positions(line).rev());
        let last_top = from_end.take(self.area.height.into()).last().unwrap_or_default();
        self.top = reached.unwrap_or(top).min(last_top);
    }

    fn act(&mut self, app: &mut App, key: char) -> Flow {
        let Some(index) = self.actions.iter().position(|(known, ..)| *known == key) else { return Flow::Stay };
        (self.actions.swap_remove(index).2)(app);
        Flow::Close
    }
}

impl Overlay for TextView {
    fn lay_out(&mut self, _: &App, screen: Rect) {
        let width = (self.widest.clamp(56, 120) as u16).min(screen.width.saturating_sub(4));
        let footer = if self.actions.is_empty() { 0 } else { 2 };
        self.area.width = width;
        let rows = (0..self.lines.len()).flat_map(|line| self.rows(line)).take(screen.height.into()).count() as u16;
        let height = (rows.max(1) + footer).min(screen.height.saturating_sub(4).max(6));
        (self.frame, self.counted_rows) = (widgets::dialog_frame(screen, width, height), rows);
        let inside = widgets::inside(self.frame);
        self.area = Rect { height: inside.height.saturating_sub(footer), ..inside };
        self.scroll(0);
    }

    fn draw(&self, app: &App, canvas: &mut Canvas, _: Rect) {
        let theme = &app.theme;
        let inside = widgets::popup(canvas, theme, self.frame, &self.title);

        let visible = (self.top.0..self.lines.len()).flat_map(|line| self.rows(line)).skip(self.top.1);
        for (index, line) in visible.take(self.area.height.into()).enumerate() {
            put_line(canvas, row(self.area, index), &line);
        }
        let track = Rect { width: self.area.width + 1, ..self.area };
        widgets::scrollbar(
            canvas,
            theme,
            track,
            self.top.0 + self.top.1,
            self.lines.len().max(self.counted_rows.into()),
        );

        let (line, mut x) = (row(inside, inside.height.saturating_sub(1).into()), inside.x);
        for &(key, label, _) in &self.actions {
            x = 2 + canvas.button(line, x, &key.to_string(), label, theme.button, move |app| {
                app.press_in_overlay(KeyCode::Char(key));
            });
        }
    }

    fn key(&mut self, app: &mut App, key: KeyEvent) -> Flow {
        let page = self.area.height.saturating_sub(1).max(1) as isize;
        match key.code {
            // Where there are buttons, closing on Enter would look as if one had been pressed.
            KeyCode::Enter | KeyCode::F(1) if self.actions.is_empty() => return Flow::Close,
            KeyCode::Up => self.scroll(-1),
            KeyCode::Down => self.scroll(1),
            KeyCode::PageUp => self.scroll(-page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll(page),
            KeyCode::Home => self.top = (0, 0),
            KeyCode::End => self.top = (self.lines.len(), 0),
            _ => return keys::typed(key).map_or(Flow::Stay, |key| self.act(app, key)),
        }
        Flow::Stay
    }

    fn mouse(&mut self, _: &mut App, mouse: MouseEvent) -> Flow {
        self.scroll(widgets::wheel(mouse));
        Flow::Stay
    }

    fn question(&self) -> Option<&str> {
        (!self.actions.is_empty()).then_some(&self.title)
    }

    fn hints(&self) -> Vec<(&'static str, &'static str)> {
        vec![("↑↓", "scroll"), ("PgDn", "next page")]
    }
}
