//! The active tab's hunks, as the review needs to see and move among them.

use std::path::Path;

use benchmate_project::{Hunk, HunkId};
use ropey::Rope;

use super::layout::bytes_of;
use super::tab::{Load, Tab};
use super::view::Reveal;
use super::words;
use crate::app::App;
use crate::editing::change::Selection;
use crate::editing::text::Text;

/// The active tab, once its file is loaded or refused.
pub(crate) struct Shown<'a> {
    /// Its file.
    pub path: &'a Path,
    text: &'a Rope,
    /// Its pending hunks.
    pub hunks: &'a [Hunk],
    /// The line with the cursor.
    pub line: usize,
}

/// How much of a hunk the user has before their eyes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sight {
    /// Every row.
    Whole,
    /// Some rows.
    Part,
    /// None.
    Hidden,
}

/// The active tab; `None` while it loads.
pub(crate) fn shown(app: &App) -> Option<Shown<'_>> {
    let tab = app.editor.tab().filter(|tab| matches!(tab.load, Load::Text(_) | Load::Refused(_)))?;
    let line = tab.text.byte_to_line(tab.selection().head);
    Some(Shown { path: &tab.path, text: &tab.text, hunks: &tab.hunks, line })
}

impl Shown<'_> {
    /// Whether a hunk changes nothing but blanks and line breaks, which its rows hardly show.
    pub(crate) fn is_only_whitespace(&self, hunk: &Hunk) -> bool {
        let (old, new) = (hunk.old(), self.text.byte_slice(bytes_of(self.text, &hunk.lines)));
        let is_ink = |byte: &u8| !byte.is_ascii_whitespace();
        let comparable = (1..=words::MOST_BYTES).contains(&old.len_bytes()) && !hunk.lines.is_empty();
        comparable && old.bytes().filter(is_ink).eq(new.bytes().filter(is_ink))
    }
}

/// The hunks of the active tab that the last frame showed, and whether each was whole.
fn drawn(app: &App) -> &[(HunkId, bool)] {
    let drawn = &app.editor.drawn;
    if drawn.tab == app.editor.tab().map(|tab| tab.id) { &drawn.hunks } else { &[] }
}

/// How much of a hunk of the active tab the last frame showed.
pub(crate) fn sight(app: &App, id: HunkId) -> Sight {
    match drawn(app).iter().find(|(shown, _)| *shown == id) {
        Some((_, true)) => Sight::Whole,
        Some((_, false)) => Sight::Part,
        None => Sight::Hidden,
    }
}

/// How many of the active tab's hunks the last frame didn't show at all, and how many only in part.
pub(crate) fn out_of_sight(app: &App) -> (usize, usize) {
    let (all, drawn) = (shown(app).map_or(0, |shown| shown.hunks.len()), drawn(app));
    (all.saturating_sub(drawn.len()), drawn.iter().filter(|(_, whole)| !whole).count())
}

/// Whether the next frame is to scroll to that hunk.
pub(crate) fn is_coming(app: &App, id: HunkId) -> bool {
    app.editor.tab().is_some_and(|tab| tab.view.reveal == Some(Reveal::Hunk(id)))
}

/// Scrolls to a hunk of the active tab; with `cursor`, the cursor goes to its first line.
pub(crate) fn reveal(app: &mut App, id: HunkId, cursor: bool) {
    let Some(tab) = app.editor.tab_mut() else { return };
    if let Some(hunk) = tab.hunks.iter().find(|hunk| hunk.id == id && cursor) {
        let line = hunk.lines.start.min(tab.text.last_line());
        tab.select(Selection::at(tab.text.indent_end(line)));
    }
    tab.view.reveal = Some(Reveal::Hunk(id));
}

/// The rows of one screen of the active tab.
pub(crate) fn page(app: &App) -> isize {
    app.editor.tab().map_or(1, |tab| tab.view.page())
}

/// Whether the active tab's old and new lines can stand side by side.
pub(crate) fn can_split(app: &App) -> bool {
    app.editor.tab().is_none_or(Tab::can_split)
}
