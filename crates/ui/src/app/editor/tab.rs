//! One open file: the latest snapshot of its document, its cursors and its view.

use std::path::PathBuf;
use std::sync::Arc;

use benchmate_ast::Language;
use benchmate_project::{Bias, Document, Hunk, Snapshot};
use ropey::Rope;

use super::GutterMark;
use super::colours::Colours;
use super::conventions::Conventions;
use super::layout::{Layout, bytes_of};
use super::session::Place;
use super::shading::Shading;
use super::view::{Reveal, View};
use crate::app::Action;
use crate::editing::change::{self, Change, Edit, Selection};
use crate::editing::rows::{self, LONG_LINE};
use crate::editing::text::Text;
use crate::editing::typing::Habits;

/// How far a tab has come with its file.
pub(super) enum Load {
    /// Restored from the last run, and not looked at since.
    Later,
    Running,
    Text(Document),
    /// Why it can't be shown.
    Refused(String),
}

/// A kind of edit that goes on in one step of undo while it is repeated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Run {
    Typing,
    Deleting,
}

pub(super) struct Tab {
    pub id: u64,
    pub path: PathBuf,
    pub load: Load,
    /// Keys that were pressed while the file loaded.
    pub waiting: Vec<Action>,
    /// Where the last run left off, until the file is loaded.
    pub place: Option<Place>,
    /// It is here only because it was in the last run.
    pub left_over: bool,
    /// It was only shown, not opened: the next file to be shown takes its place.
    pub transient: bool,
    pub text: Rope,
    pub version: u64,
    pub dirty: bool,
    pub exists: bool,
    pub encoding: &'static str,
    pub hunks: Arc<[Hunk]>,
    /// Sorted, apart, and never empty.
    selections: Vec<Selection>,
    primary: usize,
    /// The column that moves up and down aim for.
    goal: Option<usize>,
    run: Option<Run>,
    pub view: View,
    /// Old lines stand beside new ones.
    pub split: bool,
    pub conventions: Conventions,
    pub colours: Colours,
    pub shading: Shading,
    pub marks: Vec<GutterMark>,
}

impl Tab {
    pub(super) fn new(id: u64, path: PathBuf) -> Self {
        Self {
            id,
            colours: Colours::new(Language::from_path(&path)),
            path,
            load: Load::Later,
            waiting: Vec::new(),
            place: None,
            left_over: false,
            transient: false,
            text: Rope::new(),
            version: 0,
            dirty: false,
            exists: true,
            encoding: "UTF-8",
            hunks: Arc::new([]),
            selections: vec![Selection::default()],
            primary: 0,
            goal: None,
            run: None,
            view: View::default(),
            split: false,
            conventions: Conventions::default(),
            shading: Shading::default(),
            marks: Vec::new(),
        }
    }

    pub(super) fn document(&self) -> Option<&Document> {
        if let Load::Text(document) = &self.load { Some(document) } else { None }
    }

    /// Takes up the document that a worker opened.
    pub(super) fn adopt(&mut self, document: Document) {
        self.path = document.path();
        self.take(document.snapshot());
        self.load = Load::Text(document);
        self.colours = Colours::new(Language::from_path(&self.path));
        self.view.top = self.layout().first_at(0).map(|row| self.layout().anchor(&row)).unwrap_or_default();
        self.select(Selection::default());
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        Layout { text: &self.text, hunks: &self.hunks, shape: self.view.shape, split: self.split }
    }

    /// The view, with what its methods need.
    pub(super) fn viewing(&mut self) -> (&mut View, Layout<'_>, usize) {
        let cursor = self.selection().head;
        let layout = Layout { text: &self.text, hunks: &self.hunks, shape: self.view.shape, split: self.split };
        (&mut self.view, layout, cursor)
    }

    /// Whether every line of every hunk is short enough to be laid out beside another.
    pub(super) fn can_split(&self) -> bool {
        let short = |text: &Rope, lines| {
            let bytes = bytes_of(text, lines);
            bytes.len() <= LONG_LINE || text.byte_slice(bytes).lines().all(|line| line.len_bytes() <= LONG_LINE)
        };
        self.hunks.iter().all(|hunk| short(&self.text, &hunk.lines) && short(&hunk.old_text, &hunk.old_lines))
    }

    /// The selection that the view follows.
    pub(super) fn selection(&self) -> Selection {
        self.selections[self.primary]
    }

    pub(super) fn selections(&self) -> &[Selection] {
        &self.selections
    }

    /// Makes `selection` the only one.
    pub(super) fn select(&mut self, selection: Selection) {
        self.select_many(vec![selection], 0);
    }

    /// Adds a selection, which the view then follows.
    pub(super) fn select_also(&mut self, selection: Selection) {
        let all = [&self.selections[..], &[selection]].concat();
        self.select_many(all, self.selections.len());
    }

    fn select_many(&mut self, selections: Vec<Selection>, primary: usize) {
        self.place_selections(selections, primary);
        (self.goal, self.run) = (None, None);
    }

    fn place_selections(&mut self, mut selections: Vec<Selection>, primary: usize) {
        for selection in &mut selections {
            *selection = selection.map(|offset| self.text.clamp_offset(offset));
        }
        let primary = primary.min(selections.len() - 1);
        (self.selections, self.primary) = change::normalize(selections, primary);
    }

    /// Replaces each selection, and keeps the cursor in view.
    pub(super) fn reselect(&mut self, each: impl Fn(&Self, Selection) -> Selection) {
        self.select_many(self.selections.iter().map(|&selection| each(self, selection)).collect(), self.primary);
        self.view.reveal = Some(Reveal::Cursor);
    }

    /// Moves each cursor down by `count` rows, or up if negative.
    pub(super) fn move_rows(&mut self, count: isize, extend: bool) {
        let goal = self.goal.unwrap_or_else(|| self.column_of(self.selection().head));
        let main = self.selection();
        self.reselect(|tab, selection| {
            let column = if selection == main { goal } else { tab.column_of(selection.head) };
            let from = match (extend, count < 0) {
                (true, _) => selection.head,
                (false, true) => selection.range().start,
                (false, false) => selection.range().end,
            };
            let head = tab.rows_away(from, count, column);
            Selection { head, anchor: if extend { selection.anchor } else { head } }
        });
        self.goal = Some(goal);
    }

    /// The cell of its row at which `offset` is drawn.
    pub(super) fn column_of(&self, offset: usize) -> usize {
        self.view.shape.column_of(&self.text, &self.layout().row_at(offset), offset)
    }

    /// The place `count` rows from `offset` that is nearest to `column`. Beyond the last row lies the text's end.
    pub(super) fn rows_away(&self, offset: usize, count: isize, column: usize) -> usize {
        let mut row = self.layout().row_at(offset);
        for _ in 0..count.unsigned_abs() {
            match if count < 0 { rows::above(&self.text, &row) } else { rows::below(&self.text, &row) } {
                Some(offset) => row = self.layout().row_at(offset),
                None => return if count < 0 { 0 } else { self.text.len_bytes() },
            }
        }
        self.view.shape.offset_in(&self.text, &row, column)
    }

    /// Makes a change at each selection, as one edit.
    pub(super) fn change(&mut self, run: Option<Run>, each: impl Fn(&Rope, Selection, &Habits) -> Change) {
        let changes = self.selections.iter().map(|&selection| each(&self.text, selection, &self.conventions.habits));
        let (edits, selections) = change::combine(changes);
        self.commit(edits, Some(selections), run);
        self.view.reveal = Some(Reveal::Cursor);
    }

    /// Ends the present step of undo.
    pub(super) fn end_run(&mut self) {
        self.run = None;
    }

    /// Edits the document as the user. `selections` are in the new text; without them, the present ones are carried.
    pub(super) fn commit(&mut self, edits: Vec<Edit>, selections: Option<Vec<Selection>>, run: Option<Run>) {
        let Some(document) = self.document().cloned() else { return };
        let (primary, before, earlier) = (self.primary, self.version, self.selections.clone());
        if !edits.is_empty() {
            document.edit(before, change::transaction(edits), run.is_some() && run == self.run);
            self.transient = false;
            self.sync();
        }
        if let Some(mut selections) = selections {
            // If the agent got an edit in meanwhile, they are for a text that never was.
            if self.version > before + 1 {
                let behind_the_edit = |offset| document.map_offset(offset, before, self.version, Bias::After);
                selections = earlier.into_iter().map(|selection| selection.map(behind_the_edit)).collect();
            }
            self.select_many(selections, primary);
        }
        self.run = run;
    }

    /// Catches up with the document, keeping the cursors and the view on the text that they were on.
    /// Returns whether the text changed.
    pub(super) fn sync(&mut self) -> bool {
        let Some(document) = self.document().cloned() else { return false };
        let (old, from, had_hunks) = (self.text.clone(), self.version, self.hunks.len());
        self.take(document.snapshot());
        if self.version != from {
            let (text, to) = (self.text.clone(), self.version);
            let map = |offset, bias| text.clamp_offset(document.map_offset(offset, from, to, bias));
            let carry = |offset| carried(&old, &text, offset, map(offset, Bias::Before), map(offset, Bias::After));
            self.place_selections(self.selections.iter().map(|selection| selection.map(carry)).collect(), self.primary);
            if self.view.top.offset > 0 {
                self.view.top.offset = carry(old.clamp_offset(self.view.top.offset));
            }
            if text.len_lines() != old.len_lines() {
                let line = |line| text.byte_to_line(map(old.line_start(line), Bias::After));
                self.marks.iter_mut().for_each(|mark| mark.lines = line(mark.lines.start)..line(mark.lines.end));
            }
            self.colours.shift(|offset, bias| document.map_offset(offset, from, to, bias));
            self.run = None;
        }
        if self.hunks.len() > had_hunks
            && self.view.top.offset == 0
            && let Some(header) = self.layout().first_at(0)
        {
            self.view.top = self.layout().anchor(&header);
        }
        self.version != from
    }

    /// `sync` after a change by someone else: the cursor also keeps its row of the screen.
    pub(super) fn follow(&mut self) {
        // At the very top, new lines push the text down instead, or they would never be seen.
        if self.sync() && self.view.reveal.is_none() && self.view.top.offset > 0 {
            self.view.reveal = self.view.cursor_row.map(Reveal::Pin);
        }
    }

    fn take(&mut self, snapshot: Snapshot) {
        let Snapshot { text, version, dirty, exists, hunks, encoding, .. } = snapshot;
        (self.text, self.version, self.hunks) = (text, version, hunks);
        (self.dirty, self.exists, self.encoding) = (dirty, exists, encoding);
    }
}

/// Where `offset` of `old` belongs in `new`, given that the text there became `start..end`.
fn carried(old: &Rope, new: &Rope, offset: usize, start: usize, end: usize) -> usize {
    if start == end {
        return start;
    }
    let (line, column) = old.line_and_column(offset);
    let rest_survives = old.bytes_at(offset).take(64).eq(new.bytes_at(end).take(64));
    if rest_survives { end } else { new.offset_at(line, column).clamp(start.min(end), end.max(start)) }
}

#[cfg(test)]
mod tests {
    use benchmate_project::Project;

    use super::*;

    #[test]
    fn the_cursor_follows_typing_that_races_with_another_edit() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::write(root.join("a"), "top\nbottom\n").unwrap();
        let document = Project::open(&root, &root.join("state")).open_document(&root.join("a")).unwrap();
        let mut tab = Tab::new(1, document.path());
        tab.adopt(document.clone());
        document.edit(tab.version, change::transaction(vec![(4..10, "changed".into())]), false);
        for typed in ["y", "es "] {
            tab.change(None, |_, selection, _| Change::replace(selection.range(), typed));
        }
        assert_eq!(tab.text, "yes top\nchanged\n");
    }
}
