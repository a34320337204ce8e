//! Draws the commit dialog.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use super::commit::{Activity, Dialog};
use super::panel_view::draw_change;
use crate::app::App;
use crate::text;
use crate::widgets::{self, fill, padded, put, put_right, row};

const WIDTH: u16 = 76;
const MESSAGE_ROWS: u16 = 7;
const MAX_FILE_ROWS: usize = 12;

impl Dialog {
    pub(super) fn draw_dialog(&mut self, app: &mut App, frame: &mut Frame, screen: Rect) {
        let theme = app.theme.clone();
        let title = app.git.found().map_or("Commit".into(), |(_, status)| format!("Commit to {}", status.head.name));
        let file_rows = self.entries.len().clamp(1, MAX_FILE_ROWS) as u16;
        let inside = widgets::dialog(frame.buffer_mut(), &theme, screen, &title, WIDTH, MESSAGE_ROWS + file_rows + 4);
        let one = Constraint::Length(1);
        let [message, state, heading, files, _, buttons] = Layout::vertical([
            Constraint::Fill(1),
            one,
            one,
            Constraint::Length(file_rows.min(inside.height / 2)),
            one,
            one,
        ])
        .areas(inside);

        fill(frame.buffer_mut(), message, theme.raised);
        self.message.draw(frame, padded(message), &theme, "The message", !self.in_list);
        let buf = frame.buffer_mut();
        let (words, style) = match self.activity {
            Activity::Editing => (self.problem.clone(), theme.warning),
            Activity::Reading => (format!("{} Reading the changes", crate::app::canvas::spinner(app)), theme.dim),
            Activity::Drafting(_) => {
                (format!("{} Drafting. Type to write your own.", crate::app::canvas::spinner(app)), theme.dim)
            }
            Activity::Committing(_) => {
                (format!("{} Committing. Esc stops it.", crate::app::canvas::spinner(app)), theme.dim)
            }
        };
        put(buf, state, state.x, &text::truncate(&words, state.width.into()), style);

        let chosen = self.entries.iter().filter(|entry| entry.chosen).count();
        put(
            buf,
            heading,
            heading.x,
            &format!("{chosen} of {} ticked", text::plural(self.entries.len(), "change")),
            theme.title,
        );
        let visible = self.list.visible(files, self.entries.len());
        for (offset, index) in visible.clone().enumerate() {
            let (line, entry) = (row(files, offset), &self.entries[index]);
            if self.in_list && index == self.list.selected {
                fill(buf, line, theme.popup.patch(theme.selected));
            }
            let x = put(
                buf,
                line,
                line.x,
                if entry.chosen { "[x] " } else { "[ ] " },
                if entry.chosen { theme.success } else { theme.dim },
            );
            let end = put_right(buf, line, entry.remark, theme.dim);
            draw_change(&theme, buf, Rect { width: end.saturating_sub(line.x + 1), ..line }, x, &entry.change);
        }
        widgets::scrollbar(buf, &theme, Rect { width: files.width + 1, ..files }, visible.start, self.entries.len());

        let enter = if self.message.is_empty() && chosen > 0 { "draft" } else { "commit" };
        let keys = [
            ("Enter", enter, theme.button_primary, KeyCode::Enter.into()),
            ("^R", "draft again", theme.button, KeyEvent::new(KeyCode::Char('r'), KeyModifiers::CONTROL)),
            ("Esc", "cancel", theme.button, KeyCode::Esc.into()),
        ];
        keys.into_iter().fold(buttons.x, |x, (name, label, style, key)| {
            1 + crate::app::canvas::button(app, buf, buttons, x, name, label, style, move |app| {
                app.press_in_overlay(key)
            })
        });
    }
}
