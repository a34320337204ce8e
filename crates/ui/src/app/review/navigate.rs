//! Entering and leaving the review, and moving from hunk to hunk.

use std::path::{Path, PathBuf};
use std::time::Instant;

use benchmate_project::{Hunk, HunkId};

use super::approvals::{attended, question};
use super::decide::Step;
use super::{DEAF, deafen, is_active, recheck};
use crate::app::App;
use crate::app::area::Focus;
use crate::app::editor::diff::DiffView;
use crate::app::editor::{self, hunks};

/// Larger files get no peek: comparing them would outlast the user's patience.
const PEEK_BYTES: usize = 1 << 20;

/// The index, among the active tab's hunks, of the one that the keys would decide.
pub(crate) fn current_hunk(app: &App) -> Option<usize> {
    let shown = hunks::shown(&app.editor).filter(|_| is_active(app) && attended(app).is_none())?;
    let chosen = app.review.current.as_ref().filter(|(path, _)| path == shown.path);
    let by_id = chosen.and_then(|(_, id)| shown.hunks.iter().position(|hunk| hunk.id == *id));
    by_id.or_else(|| {
        Some(shown.hunks.partition_point(|hunk| hunk.lines.end < shown.line).min(shown.hunks.len().checked_sub(1)?))
    })
}

/// Where the review of a file begins: at a hunk that the agent waits for, else at the first.
fn first_of(hunks: &[Hunk]) -> Option<HunkId> {
    hunks.iter().find(|hunk| hunk.proposed).or(hunks.first()).map(|hunk| hunk.id)
}

fn is_pending(project: &benchmate_project::Project, (path, id): &(PathBuf, HunkId)) -> bool {
    project.hunks(path).iter().any(|hunk| hunk.id == *id)
}

/// Gives the review the keyboard: at `path`, or else at the proposal that waits, or else at the first pending hunk.
/// Only without any hunk does it go to a question, which may have come since the user last looked.
pub(crate) fn enter(app: &mut App, path: Option<&Path>) {
    app.review.files = app.project.queue();
    let files = &app.review.files;
    let file =
        path.or_else(|| files.iter().find(|file| file.proposed).or(files.first()).map(|file| file.path.as_path()));
    let first = file.and_then(|path| Some((path.to_owned(), first_of(&app.project.hunks(path))?)));
    let edited = app
        .review
        .editing
        .take()
        .filter(|edited| path.is_none_or(|path| path == edited.0) && is_pending(&app.project, edited));
    match edited.or(first) {
        Some((path, id)) => enter_at(app, &path, id),
        None if question(&app.session).is_some() && path.is_none() => go_to_card(app),
        None => app.notify("Nothing to review."),
    }
}

/// Gives the keyboard to the first waiting approval.
pub(crate) fn go_to_card(app: &mut App) {
    let Some(id) = question(&app.session).map(|approval| approval.id) else { return enter(app, None) };
    app.review.is_visit = !is_active(app);
    app.set_focus(Focus::Review);
    app.review.attended = Some(id);
    app.review.steps.retain(Step::names_its_subject);
}

/// Gives the review the keyboard at one hunk.
pub(super) fn enter_at(app: &mut App, path: &Path, id: HunkId) {
    announce(app);
    app.set_focus(Focus::Review);
    app.review.attended = None;
    go_to(app, path, id);
}

/// Hands the keyboard back.
pub(super) fn leave(app: &mut App) {
    let pane = app.review.came_from.take().unwrap_or(Focus::Chat);
    app.set_focus(pane);
}

/// Hands the keyboard to the editor, at the current hunk.
pub(super) fn edit(app: &mut App) {
    editor::when_loaded(app, |app| {
        let Some((index, shown)) = current_hunk(app).zip(hunks::shown(&app.editor)) else { return };
        let (path, hunk) = (shown.path.to_owned(), &shown.hunks[index]);
        let id = hunk.id;
        if hunk.whole.is_some() {
            return app.notify("This change has no lines to edit.");
        }
        app.review.editing = Some((path, id));
        hunks::reveal(&mut app.editor, id, true);
        app.set_focus(Focus::Editor);
    });
}

pub(super) fn go_to(app: &mut App, path: &Path, id: HunkId) {
    app.review.current = Some((path.to_owned(), id));
    let now = Instant::now();
    app.review.noticed = app.project.hunks(path).iter().map(|hunk| (hunk.id, now)).collect();
    editor::display(app, path);
    editor::refresh(app, path);
    editor::when_loaded(app, move |app| hunks::reveal(&mut app.editor, id, true));
}

/// Whether the user can have known of a hunk of `path`, which they can't of one that has only just arrived.
pub(super) fn is_noticed(review: &super::State, path: &Path, id: HunkId) -> bool {
    let is_watched = review.current.as_ref().is_some_and(|(current, _)| current == path);
    !is_watched || review.noticed.get(&id).is_some_and(|from| *from <= Instant::now())
}

fn note_arrivals(app: &mut App) {
    let Some((path, _)) = &app.review.current else { return };
    let (known, from) = (std::mem::take(&mut app.review.noticed), Instant::now() + DEAF);
    let since = |hunk: &Hunk| (hunk.id, known.get(&hunk.id).copied().unwrap_or(from));
    app.review.noticed = app.project.hunks(path).iter().map(since).collect();
}

/// Notes every proposed hunk as known to the user, and is deaf for a moment if one of them wasn't.
pub(super) fn announce(app: &mut App) {
    let mut proposed = std::collections::HashSet::new();
    for file in app.project.queue().iter().filter(|file| file.proposed) {
        proposed.extend(app.project.hunks(&file.path).iter().filter(|hunk| hunk.proposed).map(|hunk| hunk.id));
    }
    if !proposed.is_subset(&app.review.announced) {
        deafen(app);
    }
    app.review.announced = proposed;
}

/// Shows a proposal that has just arrived, without moving the keyboard or what the user is typing in.
pub(super) fn present(app: &mut App, path: &Path) {
    let hunks = app.project.hunks(path);
    let Some(hunk) = hunks.iter().find(|hunk| hunk.proposed) else { return };
    let (id, is_new) = (hunk.id, !app.review.announced.contains(&hunk.id));
    announce(app);
    app.review.peek = None;
    match app.focus {
        Focus::Review if is_new => go_to(app, path, id),
        Focus::Review => {}
        Focus::Editor if editor::current_path(&app.editor).is_some() => {
            editor::open_behind(app, path);
            peek(app, path, hunk);
        }
        _ => {
            editor::display(app, path);
            editor::when_loaded(app, move |app| hunks::reveal(&mut app.editor, id, false));
        }
    }
}

/// Prepares the diff that the banner shows while the proposal itself is out of sight.
fn peek(app: &mut App, path: &Path, hunk: &Hunk) {
    let Some(new) = app.project.document(path).map(|document| document.snapshot().text) else { return };
    let (path, old) = (path.to_owned(), hunk.old_text.clone());
    if old.len_bytes().max(new.len_bytes()) <= PEEK_BYTES {
        let compare = move || (DiffView::new(&path, &old.to_string(), &new.to_string()), path);
        app.spawn(compare, |app, (view, path)| app.review.peek = Some((path, view)));
    }
}

/// The pending file after `path`, or before it, round the ends; `path` itself if it is the only one.
fn neighbour(review: &super::State, path: &Path, forwards: bool) -> Option<PathBuf> {
    let mut paths = review.files.iter().map(|file| &file.path);
    let (first, last) = (paths.clone().next(), paths.clone().next_back());
    if forwards { paths.find(|other| *other > path).or(first) } else { paths.rfind(|other| *other < path).or(last) }
        .cloned()
}

/// Goes to the next hunk, or the one before, across files; with `by_file`, straight to the next file.
pub(super) fn step(app: &mut App, forwards: bool, by_file: bool) {
    let path = editor::current_path(&app.editor).map(Path::to_owned).unwrap_or_default();
    let index = current_hunk(app).and_then(|index| index.checked_add_signed(if forwards { 1 } else { -1 }));
    if let Some(id) = index.filter(|_| !by_file).and_then(|index| Some(hunks::shown(&app.editor)?.hunks.get(index)?.id))
    {
        return go_to(app, &path, id);
    }
    let Some(path) = neighbour(&app.review, &path, forwards) else { return };
    let hunks = app.project.hunks(&path);
    if let Some(hunk) = if forwards || by_file { hunks.first() } else { hunks.last() } {
        go_to(app, &path, hunk.id);
    }
}

/// Moves on after the `index`th hunk of `path` has gone.
pub(super) fn advance(app: &mut App, path: &Path, index: usize) {
    let hunks = app.project.hunks(path);
    let waited_for = hunks.iter().skip(index).chain(hunks.iter()).find(|hunk| hunk.proposed);
    let here = waited_for.or(hunks.get(index)).map(|hunk| (path.to_owned(), hunk.id));
    let proposed = app.review.files.iter().find(|file| file.proposed).map(|file| file.path.clone());
    let elsewhere = || {
        let path = proposed.or_else(|| neighbour(&app.review, path, true))?;
        first_of(&app.project.hunks(&path)).map(|id| (path, id))
    };
    match here.or_else(elsewhere) {
        Some((path, id)) => go_to(app, &path, id),
        None => app.review.current = None,
    }
}

/// Keeps the review on something that is still to be decided, and ends it when nothing is left and the turn is over.
pub(super) fn settle(app: &mut App) {
    app.review.files = app.project.queue();
    note_arrivals(app);
    recheck::run_if_due(app);
    if !is_active(app) || app.review.working > 0 || attended(app).is_some() {
        return;
    }
    if app.review.files.is_empty() {
        app.review.current = None;
        if !app.busy() && question(&app.session).is_none() {
            leave(app);
        }
    } else if !app.review.current.as_ref().is_some_and(|current| is_pending(&app.project, current)) {
        let path = app.review.current.take().map(|(path, _)| path).unwrap_or_default();
        let index = current_hunk(app).filter(|_| editor::current_path(&app.editor) == Some(&path));
        advance(app, &path, index.unwrap_or(0));
        deafen(app);
    }
}
