//! Opening, switching and closing tabs.

use std::path::{Path, PathBuf};

use benchmate_project::Document;

use super::conventions::Conventions;
use super::editorconfig;
use super::tab::{Load, Tab};
use super::view::Reveal;
use super::{jumps, saving};
use crate::Location;
use crate::app::App;
use crate::app::area::Focus;
use crate::app::overlay::{Confirm, Item, Picker};
use crate::app::{git, intel};
use crate::editing::change::Selection;
use crate::editing::text::Text;

/// A file larger than this shows its first lines while the rest loads.
const PREVIEW_BYTES: u64 = 2 << 20;

/// Opens a file at a place and gives the editor the keyboard. "Back" returns to where the cursor was.
pub(crate) fn open(app: &mut App, location: Location) {
    jumps::remember(app);
    visit(app, location);
}

/// Shows a file at a place without taking the keyboard. Unless the user goes on to work in its tab, the next file
/// that is shown takes it over.
pub(crate) fn show(app: &mut App, location: Location) {
    display(app, &location.path);
    jump(app, location);
}

pub(super) fn visit(app: &mut App, location: Location) {
    let index = tab_for(app, &location.path);
    let tab = &mut app.editor.tabs[index];
    (tab.transient, tab.left_over) = (false, false);
    activate(app, index);
    app.set_focus(Focus::Editor);
    jump(app, location);
}

/// Makes `path` the active tab, reusing the transient one, and leaves its cursor alone.
pub(crate) fn display(app: &mut App, path: &Path) {
    let count = app.editor.tabs.len();
    let index = tab_for(app, path);
    activate(app, index);
    if app.editor.tabs.len() > count {
        let replaced = app.editor.tabs.iter().find(|tab| tab.transient && !tab.dirty).map(|tab| tab.id);
        app.editor.tabs[index].transient = true;
        replaced.into_iter().for_each(|id| remove(app, id));
    }
}

/// Gives `path` a tab without making it the active one, unless it is the first.
pub(crate) fn open_behind(app: &mut App, path: &Path) {
    let index = tab_for(app, path);
    load(app, index);
}

/// The index of the tab for `path`, which is added after the active one if need be.
fn tab_for(app: &mut App, path: &Path) -> usize {
    let path = app.root().join(path);
    let editor = &mut app.editor;
    editor.tabs.iter().position(|tab| tab.path == path).unwrap_or_else(|| {
        let (index, tab) = ((editor.active + 1).min(editor.tabs.len()), editor.new_tab(path));
        editor.tabs.insert(index, tab);
        index
    })
}

pub(super) fn activate(app: &mut App, index: usize) {
    app.editor.active = index;
    load(app, index);
    if let Some(document) = app.editor.tab().and_then(Tab::document).cloned() {
        intel::opened(app, &document.path());
        // Ignored folders and files outside the project aren't watched.
        app.spawn(move || document.reload(), App::report);
    }
}

/// A click on a tab, or a pick from the list of tabs.
pub(super) fn choose(app: &mut App, id: u64) {
    if let Some(path) = app.editor.by_id(id).map(|tab| tab.path.clone()) {
        visit(app, Location::file(path));
    }
}

/// Goes to the next tab, or the one before, round the ends.
pub(super) fn cycle(app: &mut App, forwards: bool) {
    let count = app.editor.tabs.len();
    activate(app, (app.editor.active + if forwards { 1 } else { count - 1 }) % count);
}

/// Lets the user pick among the tabs.
pub(super) fn list(app: &mut App) {
    let item = |tab: &Tab| Item::new(app.relative(&tab.path), tab.id).right(if tab.dirty { "unsaved" } else { "" });
    let items = app.editor.tabs.iter().map(item).collect();
    let picker = Picker::new("Open tabs", choose).items(items).selected(app.editor.active);
    app.show(picker);
}

/// Runs `action` with the active tab up to date. While its file loads, actions wait, in order.
pub(crate) fn when_loaded(app: &mut App, action: impl FnOnce(&mut App) + 'static) {
    let action = app.on_behalf_of_this_key(|app, ()| action(app));
    match app.editor.tab_mut() {
        Some(Tab { load: Load::Running, waiting, .. }) => waiting.push(Box::new(|app| action(app, ()))),
        Some(tab) => {
            tab.follow();
            action(app, ());
        }
        None => {}
    }
}

/// `when_loaded`, for an action on the tab's text alone.
pub(super) fn with_text(app: &mut App, action: impl FnOnce(&mut Tab) + 'static) {
    when_loaded(app, |app| app.editor.text_tab_mut().map_or((), action));
}

/// Puts the cursor of the active tab at `location`, and selects its lines if it names several.
pub(super) fn jump(app: &mut App, location: Location) {
    let Some(line) = location.line.map(|line| line.saturating_sub(1)) else { return };
    with_text(app, move |tab| {
        let head = tab.text.offset_at(line, location.column.unwrap_or(1).saturating_sub(1));
        let anchor = location.end_line.map_or(head, |end| tab.text.line_end(end.saturating_sub(1).max(line)));
        tab.select(Selection { anchor, head });
        tab.view.reveal = Some(Reveal::Jump);
    });
}

/// Starts to read the file of a tab that hasn't got it yet.
pub(super) fn load(app: &mut App, index: usize) {
    let Some(tab) = app.editor.tabs.get_mut(index).filter(|tab| matches!(tab.load, Load::Later | Load::Refused(_)))
    else {
        return;
    };
    tab.load = Load::Running;
    let (id, path, project, handle) = (tab.id, tab.path.clone(), app.project.clone(), app.handle());
    let read = move || {
        if path.metadata().is_ok_and(|file| file.len() > PREVIEW_BYTES)
            && let Some(start) = benchmate_project::preview(&path)
        {
            handle.post(move |app| {
                let loading = app.editor.by_id(id).filter(|tab| matches!(tab.load, Load::Running));
                loading.into_iter().for_each(|tab| tab.text = start.clone());
            });
        }
        let document = project.open_document(&path).map_err(|error| error.to_string())?;
        let config = editorconfig::properties_of(&document.path()).unwrap_or_else(|error| {
            handle.post(move |app| app.warn(format!("{error}. No .editorconfig is used until that is put right.")));
            Default::default()
        });
        Ok((Conventions::of(&document.path(), &document.snapshot().text, config), document))
    };
    app.spawn(read, move |app, result| loaded(app, id, result));
}

fn loaded(app: &mut App, mut id: u64, result: Result<(Conventions, Document), String>) {
    let opened = result.as_ref().ok().map(|(_, document)| document);
    let twin = app.editor.tabs.iter().find(|tab| opened.is_some() && tab.document() == opened).map(|tab| tab.id);
    let was_active = app.editor.tab().map(|tab| tab.id);
    let project = app.project.clone();
    let Some(tab) = app.editor.by_id(id) else { return };
    let (waiting, back_to) = (std::mem::take(&mut tab.waiting), was_active.filter(|&active| active != id));
    match (result, twin) {
        // The path led, by a link or `..`, to a file that has a tab already.
        (Ok(_), Some(twin)) => {
            remove(app, id);
            id = twin;
        }
        (Ok((conventions, document)), None) => {
            tab.conventions = conventions;
            tab.adopt(document);
            if let Some(place) = tab.place.take() {
                place.restore(tab);
            }
            // A file that has gone since the last run doesn't come back as an empty one.
            if tab.left_over && !tab.exists && !tab.dirty && tab.hunks.is_empty() {
                return remove(app, id);
            }
        }
        (Err(why), _) => (tab.load, tab.text, tab.hunks) = (Load::Refused(why), "".into(), project.hunks(&tab.path)),
    }
    // What waited is meant for this tab, even if another has come to the front since.
    app.editor.active = app.editor.index_of(id).unwrap_or(app.editor.active);
    if let Some(path) = app.editor.text_tab().map(|tab| tab.path.clone()) {
        intel::opened(app, &path);
        git::opened(app, &path);
    }
    waiting.into_iter().for_each(|action| when_loaded(app, action));
    if let Some(index) = back_to.and_then(|id| app.editor.index_of(id)) {
        activate(app, index);
    }
}

/// Closes a tab, asking first if it has unsaved text.
pub(super) fn close(app: &mut App, id: u64) {
    let Some(tab) = app.editor.index_of(id).map(|index| &app.editor.tabs[index]) else { return };
    let Some(document) = tab.document().filter(|_| saving::is_unsaved(app, tab)).cloned() else {
        return dismiss(app, id);
    };
    let question = Confirm::new("Unsaved changes", format!("{} has unsaved changes.", app.relative(&tab.path)))
        .choice('s', "Save", move |app| saving::save(app, id, move |app| dismiss(app, id)))
        .choice('d', "Don't save", move |app| {
            document.discard();
            dismiss(app, id);
        });
    app.show(question);
}

/// Closes every tab that has nothing unsaved, but for `keep`.
pub(super) fn close_saved(app: &mut App, keep: Option<u64>) {
    let closing = app.editor.tabs.iter().filter(|tab| Some(tab.id) != keep && !saving::is_unsaved(app, tab));
    closing.map(|tab| tab.id).collect::<Vec<_>>().into_iter().for_each(|id| dismiss(app, id));
}

/// Closes a tab so that it can be reopened.
fn dismiss(app: &mut App, id: u64) {
    if let Some(tab) = app.editor.by_id(id) {
        let (line, column) = tab.text.line_and_column(tab.selection().head);
        let location = Location::at(tab.path.clone(), line + 1, column + 1);
        app.editor.closed.push(location);
    }
    remove(app, id);
}

pub(super) fn remove(app: &mut App, id: u64) {
    let Some(index) = app.editor.index_of(id) else { return };
    let (tab, active) = (app.editor.tabs.remove(index), app.editor.active);
    if tab.document().is_some() {
        intel::closed(app, &tab.path);
    }
    let active = if index <= active { active.saturating_sub(1) } else { active };
    activate(app, active);
    // Freeing a huge text takes longer than a frame.
    let heavy = (tab.load, tab.text, tab.colours);
    app.runtime.spawn_blocking(move || drop(heavy));
}

/// Brings back the tab that was closed last.
pub(super) fn reopen(app: &mut App) {
    if let Some(location) = app.editor.closed.pop() {
        open(app, location);
    }
}

/// Follows a file or folder that was renamed or moved.
pub(crate) fn renamed(app: &mut App, from: &Path, to: &Path) {
    let moved = |path: &Path| {
        path.strip_prefix(from).ok().map(|rest| to.components().chain(rest.components()).collect::<PathBuf>())
    };
    let mut renames = Vec::new();
    for tab in &mut app.editor.tabs {
        if let Some(path) = moved(&tab.path) {
            tab.colours = super::colours::Colours::new(benchmate_ast::Language::from_path(&path));
            let old = std::mem::replace(&mut tab.path, path.clone());
            renames.extend(tab.document().map(|_| (old, path)));
        }
    }
    for (old, new) in renames {
        intel::closed(app, &old);
        intel::opened(app, &new);
        git::opened(app, &new);
    }
    let editor = &mut app.editor;
    for location in editor.back.iter_mut().chain(&mut editor.forward).chain(&mut editor.closed) {
        location.path = moved(&location.path).unwrap_or_else(|| location.path.clone());
    }
}
