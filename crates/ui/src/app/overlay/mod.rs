//! Dialogs, which lie on a stack over the panes. The topmost has the keyboard.

mod confirm;
mod feed;
mod picker;
mod picker_view;
mod preview;
mod prompt;
mod text_view;

use std::any::Any;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent};
use ratatui::layout::Rect;

pub(crate) use confirm::Confirm;
pub(crate) use feed::{Feed, Item};
pub(crate) use picker::{Fuzzy, Picker};
pub(crate) use prompt::Prompt;
pub(crate) use text_view::TextView;

use crate::app::App;
use crate::app::canvas::Canvas;

/// Whether an overlay stays open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Stay,
    Close,
}

/// A dialog or panel. While one of its methods runs it is off the stack, and may show others.
pub(crate) trait Overlay: Any {
    /// Before each frame: fits it to the screen.
    fn lay_out(&mut self, _app: &App, _screen: Rect) {}
    fn draw(&self, app: &App, canvas: &mut Canvas, screen: Rect);

    fn key(&mut self, app: &mut App, key: KeyEvent) -> Flow;

    /// Esc or Ctrl+C.
    fn escape(&mut self, _app: &mut App) -> Flow {
        Flow::Close
    }

    fn mouse(&mut self, _app: &mut App, _mouse: MouseEvent) -> Flow {
        Flow::Stay
    }

    fn paste(&mut self, _app: &mut App, _text: &str) {}

    /// Before each frame, while it is topmost: takes in what workers have delivered.
    fn update(&mut self, _app: &mut App) -> Flow {
        Flow::Stay
    }

    /// It got Enter before it could act on it, so the keys that follow are meant for whatever comes next.
    fn is_deciding(&self) -> bool {
        false
    }

    /// Its title, if a single key can make it act. Such a dialog never opens under keys meant for something else.
    fn question(&self) -> Option<&str> {
        None
    }
    /// The user has gone to it.
    fn attend(&mut self) {}
    /// What lies under it is drawn faintly.
    fn fades_the_rest(&self) -> bool {
        true
    }

    /// Keys and what they do, for the status bar.
    fn hints(&self) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }
}

pub(crate) fn is_escape(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL)
}

impl App {
    /// Opens an overlay over any others. A question that comes after the user has moved on waits in the status bar.
    pub(crate) fn show(&mut self, overlay: impl Overlay) {
        if overlay.question().is_some() && self.input.has_moved_on() {
            self.waiting_dialogs.retain(|older| older.question() != overlay.question());
            self.waiting_dialogs.push(Box::new(overlay));
        } else {
            self.push_overlay(Box::new(overlay));
        }
    }

    fn push_overlay(&mut self, overlay: Box<dyn Overlay>) {
        self.input.clear_targets();
        self.notices.dismiss_news();
        self.overlays.push(overlay);
    }

    pub(crate) fn has_waiting_dialog(&self) -> bool {
        !self.waiting_dialogs.is_empty()
    }

    /// Gives the keys to the dialog that has waited longest, or else to the topmost.
    pub(crate) fn attend_dialog(&mut self) {
        if self.has_waiting_dialog() {
            let dialog = self.waiting_dialogs.remove(0);
            self.push_overlay(dialog);
        }
        self.overlays.last_mut().into_iter().for_each(|dialog| dialog.attend());
    }

    /// The topmost overlay of a type.
    pub(crate) fn overlay_mut<T: Overlay>(&mut self) -> Option<&mut T> {
        self.overlays.iter_mut().rev().find_map(|overlay| (&mut **overlay as &mut dyn Any).downcast_mut())
    }

    /// Closes the overlays of a type.
    pub(crate) fn close_overlay<T: Overlay>(&mut self) {
        self.overlays.retain(|overlay| !(&**overlay as &dyn Any).is::<T>());
    }

    /// Gives the topmost overlay a key, as a click on one of its buttons does.
    pub(crate) fn press_in_overlay(&mut self, key: impl Into<KeyEvent>) {
        let key = key.into();
        self.with_top_overlay(|overlay, app| if is_escape(key) { overlay.escape(app) } else { overlay.key(app, key) });
    }

    /// Runs one of the topmost overlay's methods, and closes it if that says so.
    pub(crate) fn with_top_overlay(&mut self, call: impl FnOnce(&mut dyn Overlay, &mut App) -> Flow) {
        let Some(mut overlay) = self.overlays.pop() else { return };
        let depth = self.overlays.len();
        match call(&mut *overlay, self) {
            Flow::Stay => self.overlays.insert(depth.min(self.overlays.len()), overlay),
            Flow::Close => self.input.clear_targets(),
        }
    }
}
