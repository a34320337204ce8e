//! Who gets a key, a click or a paste.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::App;
use crate::area::{AREAS, Focus, Pane};
use crate::command::Command;
use crate::keys::Key;
use crate::overlay::{self, Flow};
use crate::workbench::layout::Divider;
use crate::workbench::{NEXT_PANE, QUIT};

/// Presses on one cell that follow each other within this time make a double or triple click.
const MULTI_CLICK: Duration = Duration::from_millis(400);

type Click = Rc<dyn Fn(&mut App)>;

/// What gets the drags and the release that follow a press.
#[derive(Clone, Copy)]
enum Grab {
    Pane(Focus),
    Divider(Divider),
}

#[derive(Default)]
pub(crate) struct State {
    /// The last key was a Ctrl+C that had nothing left to do.
    pub(crate) quit_armed: bool,
    /// What can be clicked in the last frame, topmost last.
    targets: Vec<(Rect, Click)>,
    /// What was typed while the topmost overlay was deciding.
    held: Vec<Event>,
    /// How many keys and pastes there have been.
    pub(super) presses: u64,
    /// Which of them led to what is running now.
    pub(super) cause: u64,
    grab: Option<Grab>,
    last_press: Option<(Position, Instant)>,
}

impl State {
    /// Whether the user has pressed further keys since asking for what is running now.
    pub(crate) fn has_moved_on(&self) -> bool {
        self.cause != self.presses
    }

    fn count_press(&mut self) {
        self.presses += 1;
        self.cause = self.presses;
    }

    /// Forgets what could be clicked: a new frame begins, or a dialog covers it.
    pub(crate) fn clear_targets(&mut self) {
        self.targets.clear();
    }
}

impl App {
    /// While drawing: a left click in `rect` runs `action`, and reaches nothing below.
    pub(crate) fn on_click(&mut self, rect: Rect, action: impl Fn(&mut App) + 'static) {
        self.input.targets.push((rect, Rc::new(action)));
    }

    /// The command that a key would run now: the focused pane's, else a global one.
    pub(crate) fn command_for(&self, key: Key) -> Option<&'static Command> {
        let applying = || self.keymap.commands(key).filter(|command| (command.when)(self));
        // The program in the terminal pane needs every key, but for one way out.
        let global =
            |command: &&Command| command.focus.is_none() && (self.focus != Focus::Terminal || command.id == NEXT_PANE);
        applying().find(|command| command.focus == Some(self.focus)).or_else(|| applying().find(global))
    }

    fn is_holding(&self) -> bool {
        self.overlays.last().is_some_and(|overlay| overlay.is_deciding())
    }

    /// Lets the topmost overlay take in what has arrived, and passes on the keys that waited for that.
    pub(super) fn update_overlays(&mut self) {
        loop {
            let top = |app: &App| app.overlays.last().map(|overlay| std::ptr::from_ref(&**overlay).cast::<()>());
            let before = top(self);
            self.with_top_overlay(|overlay, app| overlay.update(app));
            if !self.input.held.is_empty() && !self.is_holding() {
                std::mem::take(&mut self.input.held).into_iter().for_each(|event| self.on_input(event));
            } else if top(self) == before {
                return;
            }
        }
    }

    pub(super) fn on_input(&mut self, event: Event) {
        match event {
            Event::Key(key) if self.is_holding() && (overlay::is_escape(key) || self.is_quit(key)) => {
                self.input.held.clear();
                self.on_key(key);
            }
            Event::Key(_) | Event::Paste(_) if self.is_holding() => self.input.held.push(event),
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::Paste(text) => self.on_paste(&text),
            Event::FocusGained | Event::FocusLost => return self.tty.focused = event == Event::FocusGained,
            // A terminal that shrank and grew again has lost part of the frame, though its size is the same.
            Event::Resize(..) => return self.tty.stale = true,
            Event::Key(_) => return,
        }
        self.store_layout_soon();
    }

    fn on_key(&mut self, key: KeyEvent) {
        self.input.count_press();
        let armed = self.input.quit_armed;
        if !self.overlays.is_empty() {
            if self.is_quit(key) {
                self.quit()
            } else if self.is_chord_of("review.question", key) {
                self.attend_dialog()
            } else {
                self.press_in_overlay(key)
            }
        } else if !AREAS.iter().any(|area| (area.intercept)(self, key)) {
            match (self.command_for(key.into()), Pane::of(self.focus)) {
                (Some(command), _) => (command.run)(self, ""),
                (None, Some(pane)) => (pane.key)(self, key),
                (None, None) => {}
            }
        }
        self.input.quit_armed &= !armed;
    }

    fn is_quit(&self, key: KeyEvent) -> bool {
        self.is_chord_of(QUIT, key)
    }

    /// A plain character stays typing in a dialog, even if it is bound to a command that works there.
    fn is_chord_of(&self, command: &str, key: KeyEvent) -> bool {
        self.keymap.keys(command).any(|bound| bound == key.into()) && crate::keys::typed(key).is_none()
    }

    fn on_paste(&mut self, text: &str) {
        self.input.count_press();
        if !self.overlays.is_empty() {
            self.with_top_overlay(|overlay, app| {
                overlay.paste(app, text);
                Flow::Stay
            });
        } else if let Some(pane) = Pane::of(self.focus) {
            (pane.paste)(self, text);
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        if let MouseEventKind::Down(button) = mouse.kind {
            let before = self.input.last_press.replace((at, Instant::now()));
            let repeated = before.is_some_and(|(place, time)| place == at && time.elapsed() < MULTI_CLICK);
            self.clicks = if repeated { self.clicks % 3 + 1 } else { 1 };
            self.input.grab = None;
            let target = self.input.targets.iter().rfind(|(rect, _)| rect.contains(at));
            if let Some((_, action)) = target.filter(|_| button == MouseButton::Left) {
                return action.clone()(self);
            }
        }
        if !self.overlays.is_empty() {
            return self.with_top_overlay(|overlay, app| overlay.mouse(app, mouse));
        }
        let placed = &self.layout.placed;
        let under = placed.divider_at(at).map(Grab::Divider).or(placed.pane_at(at).map(Grab::Pane));
        let grab = match mouse.kind {
            MouseEventKind::Down(_) => {
                if let Some(Grab::Pane(pane)) = under {
                    // A click in the text under review moves the cursor, and the review goes on.
                    if (self.focus, pane) != (Focus::Review, Focus::Editor) {
                        self.set_focus(pane);
                    }
                }
                self.input.grab = under;
                under
            }
            MouseEventKind::Drag(_) => self.input.grab,
            MouseEventKind::Up(_) => self.input.grab.take(),
            _ => under,
        };
        match grab {
            Some(Grab::Divider(divider)) if matches!(mouse.kind, MouseEventKind::Drag(_)) => {
                self.layout.drag(divider, at)
            }
            Some(Grab::Pane(focus)) => {
                if let Some((pane, rect)) = Pane::of(focus).zip(self.pane_rect(focus)) {
                    (pane.mouse)(self, mouse, rect);
                }
            }
            _ => {}
        }
    }
}
