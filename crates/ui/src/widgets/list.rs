//! The selection and scrolling of a list.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

/// How many rows a turn of the wheel scrolls, and which way.
pub(crate) fn wheel(mouse: MouseEvent) -> isize {
    match mouse.kind {
        MouseEventKind::ScrollUp => -3,
        MouseEventKind::ScrollDown => 3,
        _ => 0,
    }
}

/// Which row of a list is selected, and which are in view.
#[derive(Clone, Default)]
pub(crate) struct ListState {
    pub(crate) selected: usize,
    pub(crate) top: usize,
    /// Where the list was last laid out.
    pub(crate) area: Rect,
    /// The wheel moved the view, which then needn't show the selection.
    scrolled: bool,
}

impl ListState {
    /// Says whether it was a key that moves the selection.
    pub(crate) fn key(&mut self, key: KeyEvent, len: usize) -> bool {
        let page = usize::from(self.area.height).max(2) - 1;
        let index = match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => self.selected.saturating_sub(1),
            (KeyCode::Down, _) | (KeyCode::Char('n'), true) => self.selected + 1,
            (KeyCode::PageUp, _) => self.selected.saturating_sub(page),
            (KeyCode::PageDown, _) => self.selected + page,
            (KeyCode::Home, _) => 0,
            (KeyCode::End, _) => len,
            _ => return false,
        };
        self.select(index.min(len.saturating_sub(1)));
        true
    }

    /// Scrolls for the wheel. Selects and returns the row that was pressed.
    pub(crate) fn mouse(&mut self, mouse: MouseEvent, len: usize) -> Option<usize> {
        if wheel(mouse) != 0 {
            (self.top, self.scrolled) = (self.top.saturating_add_signed(wheel(mouse)), true);
        }
        if !matches!(mouse.kind, MouseEventKind::Down(_)) || !self.area.contains(Position::new(mouse.column, mouse.row))
        {
            return None;
        }
        let index = Some(self.top + usize::from(mouse.row - self.area.y)).filter(|index| *index < len)?;
        self.select(index);
        Some(index)
    }

    /// Selects a row and brings it into view.
    pub(crate) fn select(&mut self, index: usize) {
        (self.selected, self.scrolled) = (index, false);
    }

    /// Selects a row. One that is out of view comes to the middle, among its neighbours.
    pub(crate) fn jump_to(&mut self, index: usize) {
        let height = usize::from(self.area.height);
        if !(self.top..self.top + height).contains(&index) {
            self.top = index.saturating_sub(height / 2);
        }
        self.select(index);
    }

    /// Takes on its place on screen, and scrolls to the selection.
    pub(crate) fn fit(&mut self, area: Rect, len: usize) {
        let height = usize::from(area.height);
        self.area = area;
        // A selection that was made ahead of the rows waits for them.
        if len == 0 {
            return;
        }
        self.selected = self.selected.min(len.saturating_sub(1));
        if !self.scrolled {
            self.top = self.top.max((self.selected + 1).saturating_sub(height)).min(self.selected);
        }
        self.top = self.top.min(len.saturating_sub(height));
    }

    /// The rows to draw, one a line.
    pub(crate) fn visible(&self, len: usize) -> Range<usize> {
        self.top..len.min(self.top + usize::from(self.area.height))
    }
}
