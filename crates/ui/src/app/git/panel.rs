//! The git panel: a list on the left, and the selected row's diff on the right.

use std::collections::VecDeque;

use benchmate_project::git::{Area, Change};
use crossterm::event::{KeyCode, KeyEvent, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::pages::{Detail, Page, Row};
use super::{Repository, actions, watch};
use crate::app::App;
use crate::app::canvas::Canvas;
use crate::app::overlay::{Flow, Overlay};
use crate::command_id::CommandId;
use crate::keys;
use crate::widgets::{self, ListState};

/// How far `h` and `l` move a diff with long lines, and how far in all.
const SIDEWAYS: u16 = 24;
const MAX_LEFT: u16 = 2000;

pub(super) fn open(app: &mut App, page: Page) {
    app.close_overlay::<Panel>();
    app.show(Panel {
        page,
        rows: Loaded::default(),
        list: ListState::default(),
        log_place: ListState::default(),
        detail: Loaded::default(),
        hunk: None,
        top: 0,
        left: 0,
        typed_ahead: VecDeque::new(),
        detail_area: Rect::ZERO,
    });
    watch::refresh(app);
}

/// Something read on a worker, with what it was read for and at which reading of the status.
pub(super) struct Loaded<K, T> {
    key: Option<(K, u64)>,
    loading: bool,
    pub(super) value: T,
    pub(super) failure: Option<String>,
}

impl<K, T: Default> Default for Loaded<K, T> {
    fn default() -> Self {
        Self { key: None, loading: false, value: T::default(), failure: None }
    }
}

impl<K: PartialEq, T: Default> Loaded<K, T> {
    pub(super) fn subject(&self) -> Option<&K> {
        self.key.as_ref().map(|(subject, _)| subject)
    }

    /// Whether a worker should now read it. One runs at a time.
    fn begin(&mut self, subject: &K, reading: u64) -> bool {
        let wanted = !self.loading && self.key.as_ref().is_none_or(|(known, at)| known != subject || *at != reading);
        self.loading |= wanted;
        wanted
    }

    fn finish(&mut self, key: (K, u64), outcome: benchmate_project::git::Result<T>) {
        let failure = outcome.as_ref().err().map(ToString::to_string);
        *self = Self { key: Some(key), loading: false, value: outcome.unwrap_or_default(), failure };
    }
}

pub(super) struct Panel {
    pub(super) page: Page,
    pub(super) rows: Loaded<Page, Vec<Row>>,
    pub(super) list: ListState,
    /// Where the log was when one of its commits was opened.
    log_place: ListState,
    pub(super) detail: Loaded<Row, Detail>,
    /// The selected hunk, while the keyboard is in the diff.
    pub(super) hunk: Option<usize>,
    /// The detail's first row in view.
    pub(super) top: usize,
    /// The diff's first column in view.
    pub(super) left: u16,
    pub(super) detail_area: Rect,
    /// Keys that wait for the lists to show the effect of those before them.
    typed_ahead: VecDeque<KeyCode>,
}

impl Panel {
    /// The rows of this page, once they are there.
    pub(super) fn current_rows(&self) -> Option<&[Row]> {
        (self.rows.subject() == Some(&self.page)).then_some(&self.rows.value)
    }

    pub(super) fn selected(&self) -> Option<&Row> {
        self.current_rows()?.get(self.list.selected)
    }

    /// The detail, if it is that of the selected row.
    pub(super) fn current_detail(&self) -> Option<&Detail> {
        self.selected().filter(|row| self.detail.subject() == Some(row)).map(|_| &self.detail.value)
    }

    fn hunk_rows(&self) -> &[std::ops::Range<usize>] {
        match self.current_detail() {
            Some(Detail::File(_, view)) => view.hunk_rows(),
            _ => &[],
        }
    }

    pub(super) fn turn_to(&mut self, page: Page) {
        let place = std::mem::take(&mut self.list);
        match (&self.page, &page) {
            (Page::Log, Page::Commit(_)) => self.log_place = place,
            (Page::Commit(_), Page::Log) => self.list = self.log_place.clone(),
            _ => {}
        }
        (self.page, self.hunk) = (page, None);
    }

    fn select_hunk(&mut self, index: usize) {
        let index = index.min(self.hunk_rows().len().saturating_sub(1));
        let rows = self.hunk_rows().get(index).cloned();
        self.hunk = rows.is_some().then_some(index);
        if let Some(rows) =
            rows.filter(|rows| rows.start < self.top || rows.end > self.top + usize::from(self.detail_area.height))
        {
            self.top = rows.start.saturating_sub(3);
        }
    }

    fn rows_arrived(&mut self, key: (Page, u64), rows: benchmate_project::git::Result<Vec<Row>>) {
        let before = self.selected().cloned();
        self.rows.finish(key, rows);
        let Some(rows) = self.current_rows() else { return };
        let same = before.as_ref().and_then(|before| rows.iter().position(|row| row.is_like(before)));
        let from = self.list.selected.min(rows.len().saturating_sub(1));
        // When the selected file has gone, as a staged one does, its neighbour in the same section takes its place.
        let area = |row: &Row| if let Row::Change(change) = row { Some(change.area) } else { None };
        let nearest =
            || (from..rows.len()).chain((0..from).rev()).filter(|&index| !matches!(rows[index], Row::Heading(..)));
        let neighbour = nearest().find(|&index| area(&rows[index]) == before.as_ref().and_then(area));
        let index = same.or(neighbour).or(nearest().next()).unwrap_or(from);
        if index != self.list.selected {
            self.list.select(index);
        }
    }

    fn detail_arrived(&mut self, key: (Row, u64), detail: benchmate_project::git::Result<Detail>) {
        if !self.detail.subject().is_some_and(|row| row.is_like(&key.0)) {
            (self.top, self.left, self.hunk) = (0, 0, None);
        }
        let hunks_before = self.hunk_rows().len();
        self.detail.finish(key, detail);
        if let Some(hunk) = self.hunk.filter(|_| self.hunk_rows().len() != hunks_before) {
            self.select_hunk(hunk);
        }
    }

    /// Whether a key can be carried out now. One that uses the selection needs it to show the last operation's effect.
    fn can_take(&self, app: &App, key: KeyCode) -> bool {
        let knows = |reading: Option<u64>| reading.is_some_and(|reading| app.git.watch.knows_all_at(reading));
        let has_rows = self.current_rows().is_some() && knows(self.rows.key.as_ref().map(|key| key.1));
        let has_detail = self.current_detail().is_some() && knows(self.detail.key.as_ref().map(|key| key.1));
        match (key, &app.git.repository) {
            // What is typed after a key that opens a dialog belongs to the dialog.
            (KeyCode::Char('q' | 'c' | 'n' | '1'..='4') | KeyCode::F(_) | KeyCode::Tab | KeyCode::BackTab, _) => true,
            _ if app.git.working => false,
            (_, Repository::NotReadYet) => false,
            (_, Repository::Missing | Repository::Unreadable(_)) => true,
            (KeyCode::Up | KeyCode::Down | KeyCode::Home | KeyCode::End, _) if self.hunk.is_none() => has_rows,
            _ => has_rows && (has_detail || self.selected().is_none()),
        }
    }

    fn take_typed(&mut self, app: &mut App) -> Flow {
        let depth = app.overlays.len();
        while let Some(&key) = self.typed_ahead.front().filter(|&&key| self.can_take(app, key)) {
            self.typed_ahead.pop_front();
            if self.carry_out(app, key) == Flow::Close {
                return Flow::Close;
            }
            if app.overlays.len() > depth {
                self.typed_ahead.clear();
            }
        }
        Flow::Stay
    }

    /// The selected hunk, if the file can be divided into hunks.
    fn selected_hunk(&self) -> Option<actions::Hunk> {
        match self.current_detail()? {
            Detail::File(diff, _) if diff.has_hunks() => Some((diff.clone(), self.hunk?)),
            _ => None,
        }
    }

    fn changes_in(&self, area: Area) -> Vec<Change> {
        let change = |row: &Row| if let Row::Change(change) = row { Some(change.clone()) } else { None };
        self.rows.value.iter().filter_map(change).filter(|change| change.area == area).collect()
    }

    /// The keys that change the repository.
    fn act(&mut self, app: &mut App, letter: char) {
        match (letter, self.selected().cloned()) {
            (' ', Some(Row::Heading(_, area))) if area != Area::History => {
                actions::toggle_all(app, self.changes_in(area))
            }
            ('a', _) if self.page == Page::Changes => {
                let unstaged = self.changes_in(Area::Unstaged);
                actions::toggle_all(app, if unstaged.is_empty() { self.changes_in(Area::Staged) } else { unstaged });
            }
            (' ', Some(Row::Change(change))) if change.area != Area::History => {
                actions::toggle(app, change, self.selected_hunk())
            }
            ('d', Some(Row::Change(change))) if change.area != Area::History => {
                actions::discard(app, change, self.selected_hunk())
            }
            ('u', _) => actions::undo_discard(app),
            (' ', Some(Row::Branch(branch))) => actions::switch(app, branch),
            ('d', Some(Row::Branch(branch))) => actions::delete_branch(app, branch),
            ('n', _) if self.page == Page::Branches => actions::ask_for_branch(app),
            _ => {}
        }
    }

    fn enter(&mut self, app: &mut App) {
        match self.selected().cloned() {
            Some(Row::Change(_)) => self.select_hunk(self.hunk.unwrap_or(0)),
            Some(Row::Commit(commit)) => self.turn_to(Page::Commit(commit)),
            Some(Row::Branch(branch)) => actions::switch(app, branch),
            _ => {}
        }
    }

    /// Goes up one level, and says whether there was one.
    fn back(&mut self) -> bool {
        let in_commit = matches!(self.page, Page::Commit(_));
        match self.hunk.take() {
            None if in_commit => self.turn_to(Page::Log),
            hunk => return hunk.is_some(),
        }
        true
    }

    fn carry_out(&mut self, app: &mut App, code: KeyCode) -> Flow {
        let (tabs, page) = (Page::TABS.len(), usize::from(self.detail_area.height).saturating_sub(2).max(1));
        let tab = |index: usize| Page::TABS[index % tabs].0.clone();
        match (code, self.hunk) {
            (KeyCode::Char('q') | KeyCode::F(9), _) => return Flow::Close,
            (KeyCode::Char('e'), _) => return self.edit(app),
            (KeyCode::Char('i'), _) if matches!(app.git.repository, Repository::Missing) => actions::init(app),
            (KeyCode::Char('c'), _) => app.run(CommandId::GitCommit),
            (KeyCode::Char('v'), _) => {
                if let Some(Row::Branch(branch)) = self.selected() {
                    self.turn_to(Page::Since(Some(branch.name.clone())));
                }
            }
            (KeyCode::Char(digit @ '1'..='4'), _) => self.turn_to(tab(digit as usize - '1' as usize)),
            (KeyCode::Char('h'), _) => self.left = self.left.saturating_sub(SIDEWAYS),
            (KeyCode::Char('l'), _) => self.left = (self.left + SIDEWAYS).min(MAX_LEFT),
            (KeyCode::Char(letter), _) => self.act(app, letter),
            (KeyCode::Tab, _) => self.turn_to(tab(self.page.tab() + 1)),
            (KeyCode::BackTab, _) => self.turn_to(tab(self.page.tab() + tabs - 1)),
            (KeyCode::Enter, _) => self.enter(app),
            (KeyCode::Right, _) if self.page != Page::Branches => self.enter(app),
            (KeyCode::Left, _) => _ = self.back(),
            (KeyCode::Up, Some(hunk)) => self.select_hunk(hunk.saturating_sub(1)),
            (KeyCode::Down, Some(hunk)) => self.select_hunk(hunk + 1),
            (KeyCode::PageUp, _) if self.hunk.is_some() || self.top > 0 => self.top = self.top.saturating_sub(page),
            (KeyCode::PageDown, _) if self.hunk.is_some() || self.page == Page::Changes => self.top += page,
            (_, None) => _ = self.list.key(code.into(), self.current_rows().map_or(0, <[Row]>::len)),
            _ => {}
        }
        Flow::Stay
    }

    fn edit(&self, app: &mut App) -> Flow {
        let (Some(Row::Change(change)), Some((git, _))) = (self.selected(), app.git.found()) else { return Flow::Stay };
        let line = match self.current_detail() {
            Some(Detail::File(diff, _)) => {
                benchmate_project::line_changes(&diff.old, &diff.new).into_iter().nth(self.hunk.unwrap_or(0))
            }
            _ => None,
        };
        app.open(crate::Location::at(git.root().join(&change.path), line.map_or(0, |(_, new)| new.start) + 1, 1));
        Flow::Close
    }
}

impl Overlay for Panel {
    fn lay_out(&mut self, app: &App, screen: Rect) {
        self.place_panel(&app.git.repository, screen);
    }

    fn draw(&self, app: &App, canvas: &mut Canvas, screen: Rect) {
        self.draw_panel(app, canvas, screen);
    }

    fn update(&mut self, app: &mut App) -> Flow {
        if self.take_typed(app) == Flow::Close {
            return Flow::Close;
        }
        let Some((git, status)) = app.git.found() else { return Flow::Stay };
        let reading = app.git.watch.readings;
        if self.rows.begin(&self.page, reading) {
            let (git, status, page) = (git.clone(), status.clone(), self.page.clone());
            app.spawn(
                move || (page.rows(&git, &status), page),
                move |app, (rows, page)| {
                    app.overlay_mut::<Self>().map_or((), |panel| panel.rows_arrived((page, reading), rows))
                },
            );
        }
        // The detail follows the rows, so that it is never read for a row that is out of date.
        if let (Some(row), Some(&(_, reading))) = (self.selected().cloned(), self.rows.key.as_ref())
            && self.detail.begin(&row, reading)
        {
            let git = git.clone();
            app.spawn(
                move || (row.detail(&git), row),
                move |app, (detail, row)| {
                    app.overlay_mut::<Self>().map_or((), |panel| panel.detail_arrived((row, reading), detail))
                },
            );
        }
        Flow::Stay
    }

    fn key(&mut self, app: &mut App, key: KeyEvent) -> Flow {
        self.typed_ahead.extend(match keys::typed(key) {
            Some('j') => Some(KeyCode::Down),
            Some('k') => Some(KeyCode::Up),
            None if matches!(key.code, KeyCode::Char(_)) => None,
            _ => Some(key.code),
        });
        self.take_typed(app)
    }

    fn escape(&mut self, _: &mut App) -> Flow {
        self.typed_ahead.clear();
        if self.back() { Flow::Stay } else { Flow::Close }
    }

    fn mouse(&mut self, app: &mut App, mouse: MouseEvent) -> Flow {
        if self.detail_area.contains(Position::new(mouse.column, mouse.row)) {
            self.top = self.top.saturating_add_signed(widgets::wheel(mouse));
            let row = self.top + usize::from(mouse.row - self.detail_area.y);
            if matches!(mouse.kind, MouseEventKind::Down(_)) {
                self.hunk = self.hunk_rows().iter().position(|rows| rows.contains(&row)).or(self.hunk);
            }
        } else if self.list.mouse(mouse, self.current_rows().map_or(0, <[Row]>::len)).is_some() {
            self.hunk = None;
            if app.clicks == 2 {
                return self.key(app, KeyCode::Enter.into());
            }
        }
        Flow::Stay
    }

    fn hints(&self) -> Vec<(&'static str, &'static str)> {
        vec![
            ("↑↓", if self.hunk.is_some() { "next hunk" } else { "move" }),
            ("PgDn", "scroll"),
            ("h l", "sideways"),
            ("Tab", "next page"),
        ]
    }
}
