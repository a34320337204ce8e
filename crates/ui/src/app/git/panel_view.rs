//! Draws the git panel.

use benchmate_project::git::{Area, Change};
use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::pages::{self, Detail, Page, Row};
use super::panel::Panel;
use super::{Repository, describe};
use crate::app::App;
use crate::app::canvas::Canvas;
use crate::text;
use crate::theme::Theme;
use crate::widgets::{self, below, fill, put, put_line, put_paragraphs, put_right, row};

/// The tabs, the rule below them, the body and the buttons.
fn areas(screen: Rect) -> [Rect; 4] {
    let one = Constraint::Length(1);
    Layout::vertical([one, one, Constraint::Fill(1), one]).areas(widgets::inside(screen))
}

fn inset(area: Rect) -> Rect {
    Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area }
}

impl Panel {
    /// The list, the divider and the detail.
    fn columns(&self, body: Rect) -> [Rect; 3] {
        let share = if self.page == Page::Log { body.width / 2 } else { (body.width * 3 / 10).min(50) };
        Layout::horizontal([Constraint::Length(share), Constraint::Length(2), Constraint::Fill(1)]).areas(body)
    }

    /// What stands in place of the body, if there are no rows to show.
    fn message<'a>(&'a self, repository: &'a Repository) -> Option<&'a str> {
        Some(match (repository, self.current_rows(), &self.rows.failure) {
            (Repository::Missing, ..) => "This project is not in a git repository.",
            (Repository::Unreadable(failure), ..) | (_, Some(_), Some(failure)) => failure,
            (_, None, _) => "Reading…",
            (_, Some([]), _) => self.page.emptiness(),
            _ => return None,
        })
    }

    /// What stands above the diff.
    fn note(&self) -> Option<&str> {
        let Detail::File(diff, view) = &self.detail.value else { return None };
        diff.note.as_deref().or((view.rows() == 0).then_some("No lines differ"))
    }

    /// The rows of a text, as far as they are in view and a screen more, and how many rows the detail has in all.
    fn detail_rows(&self) -> (Vec<Line<'static>>, usize) {
        match &self.detail.value {
            Detail::Text(lines) => {
                let rows = lines
                    .iter()
                    .flat_map(|line| text::wrap(&line.as_str().into(), inset(self.detail_area).width.into()));
                let wrapped: Vec<_> = rows.take(self.top + 2 * usize::from(self.detail_area.height)).collect();
                let total = wrapped.len().max(lines.len());
                (wrapped, total)
            }
            Detail::File(_, view) => (Vec::new(), view.rows()),
        }
    }

    pub(super) fn place_panel(&mut self, repository: &Repository, screen: Rect) {
        if self.message(repository).is_none() {
            let [list, _, detail] = self.columns(areas(screen)[2]);
            self.list.fit(list, self.rows.value.len());
            self.detail_area = below(detail, self.note().is_some().into());
            self.top = self.top.min(self.detail_rows().1.saturating_sub(self.detail_area.height.into()));
        }
    }

    pub(super) fn draw_panel(&self, app: &App, canvas: &mut Canvas, screen: Rect) {
        let (theme, [tabs, rule, body, buttons]) = (&app.theme, areas(screen));
        widgets::popup(canvas, theme, screen, "Git");
        self.draw_tabs(app, canvas, tabs);
        widgets::rule(canvas, rule, theme.border);
        let mut x = buttons.x;
        for (key, label) in self.buttons(app) {
            let name = match key {
                KeyCode::Char(' ') => "Space".to_owned(),
                KeyCode::Left => "←".to_owned(),
                KeyCode::Enter => "Enter".to_owned(),
                key => key.to_string(),
            };
            x = 1 + canvas.button(buttons, x, &name, label, theme.button, move |app| app.press_in_overlay(key));
        }

        match self.message(&app.git.repository) {
            Some(message) => put_paragraphs(canvas, below(body, 1), message, theme.dim),
            None => self.draw_body(theme, canvas, body),
        }
    }

    fn draw_tabs(&self, app: &App, canvas: &mut Canvas, line: Rect) {
        let (theme, mut x) = (&app.theme, line.x);
        for ((index, (_, label)), digit) in Page::TABS.iter().enumerate().zip('1'..) {
            let style = if index == self.page.tab() { theme.button_primary } else { theme.dim };
            x = 1 + canvas.button(line, x, &digit.to_string(), label, style, move |app| {
                app.press_in_overlay(KeyCode::Char(digit))
            });
        }
        let working = if app.git.working { canvas.spinner() } else { "" };
        let head = app.git.found().map(|(_, status)| describe(&status.head, false)).unwrap_or_default();
        let rest = Rect { x, width: line.right().saturating_sub(x), ..line };
        put_right(canvas, rest, &format!("{working} {head}"), theme.accent);
    }

    /// What can be done with the selection.
    fn buttons(&self, app: &App) -> Vec<(KeyCode, &'static str)> {
        let letter = KeyCode::Char;
        let by_hunk =
            self.hunk.is_some() && matches!(self.current_detail(), Some(Detail::File(diff, _)) if diff.has_hunks());
        let mut buttons = match (self.selected(), by_hunk) {
            _ if matches!(app.git.repository, Repository::Missing) => {
                return vec![(letter('i'), "create a repository")];
            }
            (Some(Row::Heading(_, Area::Unstaged)), _) => vec![(letter(' '), "stage all")],
            (Some(Row::Heading(_, Area::Staged)), _) => vec![(letter(' '), "unstage all")],
            (Some(Row::Change(Change { area: Area::Unstaged, .. })), true) => {
                vec![(letter(' '), "stage hunk"), (letter('d'), "discard hunk")]
            }
            (Some(Row::Change(Change { area: Area::Unstaged, .. })), false) => {
                vec![(letter(' '), "stage"), (letter('a'), "all"), (letter('d'), "discard")]
            }
            (Some(Row::Change(Change { area: Area::Staged, .. })), true) => vec![(letter(' '), "unstage hunk")],
            (Some(Row::Change(Change { area: Area::Staged, .. })), false) => vec![(letter(' '), "unstage")],
            (Some(Row::Commit(_)), _) => vec![(KeyCode::Enter, "files")],
            (Some(Row::Branch(branch)), _) if !branch.current => {
                vec![(KeyCode::Enter, "switch"), (letter('v'), "compare"), (letter('d'), "delete")]
            }
            _ => Vec::new(),
        };
        if matches!(self.selected(), Some(Row::Change(_))) {
            buttons.extend([
                if self.hunk.is_some() { (KeyCode::Left, "files") } else { (KeyCode::Enter, "hunks") },
                (letter('e'), "edit"),
            ]);
        }
        match self.page {
            Page::Changes if self.selected().is_some() => buttons.push((letter('c'), "commit")),
            Page::Branches => buttons.push((letter('n'), "new branch")),
            _ => {}
        }
        buttons.extend((!app.git.discarded.is_empty()).then_some((letter('u'), "undo discard")));
        buttons
    }

    fn draw_body(&self, theme: &Theme, buf: &mut Buffer, body: Rect) {
        let [list, divider, detail] = self.columns(body);
        (0..body.height).for_each(|y| _ = put(buf, row(divider, y.into()), divider.x + 1, "│", theme.border));
        let rows = &self.rows.value;
        let visible = self.list.visible(rows.len());
        for (offset, index) in visible.clone().enumerate() {
            let line = row(list, offset);
            if index == self.list.selected {
                fill(
                    buf,
                    line,
                    theme.popup.patch(if self.hunk.is_some() { theme.selected_blur } else { theme.selected }),
                );
            }
            draw_row(theme, buf, line, &rows[index]);
        }
        widgets::scrollbar(buf, theme, Rect { width: list.width + 1, ..list }, visible.start, rows.len());
        self.draw_detail(theme, buf, detail);
    }

    /// Draws the last detail that was read, so that moving through the list doesn't flicker.
    fn draw_detail(&self, theme: &Theme, buf: &mut Buffer, area: Rect) {
        if let Some(failure) = &self.detail.failure {
            return put_paragraphs(buf, inset(area), failure, theme.error);
        }
        put(buf, row(area, 0), area.x + 1, self.note().unwrap_or_default(), theme.info);
        let (area, (wrapped, total)) = (self.detail_area, self.detail_rows());
        let in_view = self.top..total.min(self.top + usize::from(area.height));
        match &self.detail.value {
            Detail::Text(_) => {
                for (offset, line) in wrapped.into_iter().skip(self.top).take(area.height.into()).enumerate() {
                    put_line(buf, row(inset(area), offset), &line.style(theme.text));
                }
            }
            Detail::File(_, view) => {
                let shown = inset(area).intersection(buf.area);
                let mut wide = Buffer::empty(Rect { width: shown.width + self.left, ..shown });
                fill(&mut wide, Rect { width: shown.width + self.left, ..shown }, theme.base);
                view.draw(theme, self.top, wide.area, &mut wide);
                shown.positions().for_each(|cell| buf[cell] = wide[(cell.x + self.left, cell.y)].clone());
                let selected = self.hunk.and_then(|hunk| view.hunk_rows().get(hunk));
                for index in in_view.filter(|index| selected.is_some_and(|rows| rows.contains(index))) {
                    put(buf, row(area, index - self.top), area.x, "▌", theme.accent);
                }
            }
        }
        widgets::scrollbar(buf, theme, Rect { width: area.width + 1, ..area }, self.top, total);
    }
}

fn draw_row(theme: &Theme, buf: &mut Buffer, line: Rect, entry: &Row) {
    let (mark, mark_style, label, style) = match entry {
        Row::Change(change) => return draw_change(theme, buf, line, line.x + 1, change),
        Row::Heading(title, _) => ("", theme.dim, title.as_str(), theme.title),
        Row::Commit(commit) => (commit.short_id(), theme.accent, commit.subject(), theme.text),
        Row::Branch(branch) => (
            if branch.current { "*" } else { " " },
            theme.accent,
            branch.name.as_str(),
            if branch.remote { theme.dim } else { theme.text },
        ),
    };
    let x = put(buf, line, line.x, mark, mark_style) + u16::from(!mark.is_empty());
    put(buf, line, x, &text::truncate(label, line.right().saturating_sub(x).into()), style);
}

/// Draws a file's letter and name from `x` to the end of the line.
pub(super) fn draw_change(theme: &Theme, buf: &mut Buffer, line: Rect, x: u16, change: &Change) {
    let x = put(buf, line, x, change.kind.letter(), theme.git(change.kind)) + 1;
    put(buf, line, x, &text::truncate_start(&pages::name(change), line.right().saturating_sub(x).into()), theme.text);
}
