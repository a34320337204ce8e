//! Opening a file by a few letters of its name.

mod index;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use index::{Index, MAX_FILES, Wanted};

use crate::app::App;
use crate::app::area::Area;
use crate::app::command::Command;
use crate::app::overlay::{Feed, Fuzzy, Item, Picker};
use crate::command_id::CommandId;
use crate::{Location, text};

/// How many matches the list holds.
const LISTED: usize = 200;
/// How many opened files are remembered.
const RECENT: usize = 20;

pub(crate) const AREA: Area = Area {
    commands: &[Command::new(CommandId::FinderOpen, "Open a file", open).keys(&["ctrl+p"]).when(App::has_project)],
    leave: |app| app.finder = State::default(),
    save: |app| serde_json::to_value(&app.finder.recent).ok(),
    restore,
    ..Area::named("finder")
};

#[derive(Default)]
pub(crate) struct State {
    index: Arc<Index>,
    /// Paths from the root, newest first.
    recent: Vec<String>,
}

fn restore(app: &mut App, stored: serde_json::Value) {
    let mut earlier: Vec<String> = serde_json::from_value(stored).unwrap_or_default();
    earlier.retain(|name| !app.finder.recent.contains(name));
    app.finder.recent.extend(earlier);
}

/// Files that were opened lately are offered first.
pub(crate) fn note_opened(app: &mut App, path: &Path) {
    let name = crate::paths::relative(&app.project, path);
    let recent = &mut app.finder.recent;
    recent.retain(|known| *known != name);
    recent.insert(0, name);
    recent.truncate(RECENT);
}

/// These paths may have come or gone.
pub(crate) fn note_changed(finder: &State, paths: &[PathBuf]) {
    finder.index.note_changed(paths);
}

/// Finds files and `folders/` by their paths from the root, for completing `@`.
pub(crate) fn complete(
    app: &mut App,
    query: String,
    limit: usize,
    then: impl FnOnce(&mut App, Vec<String>) + Send + 'static,
) {
    let (index, root) = (app.finder.index.clone(), app.root().to_owned());
    let wanted = Wanted { folders: true, recent: app.finder.recent.clone(), limit };
    let find = move || match index.names(&root) {
        Ok(names) => names.rank(&query, &wanted, &AtomicBool::new(false)).into_iter().map(str::to_owned).collect(),
        Err(_) => Vec::new(),
    };
    app.spawn(find, then);
}

fn open(app: &mut App, _: &str) {
    let picker = Picker::new("Open a file", App::open)
        .placeholder("Part of a name, with :line if you like")
        .empty("No file matches. A whole path also opens an ignored file, or one outside the project.")
        .preview(|location| location)
        .search(|app, query, feed| {
            let (index, root, query) = (app.finder.index.clone(), app.root().to_owned(), query.trim().to_owned());
            let mut recent = app.finder.recent.clone();
            // Enter alone goes back to the file before this one.
            if crate::app::editor::current_path(&app.editor).is_some() && recent.len() > 1 {
                recent.swap(0, 1);
            }
            let wanted = Wanted { folders: false, recent, limit: LISTED };
            app.runtime.spawn_blocking(move || find(&index, &root, &query, &wanted, &feed));
        });
    app.show(picker);
}

/// Splits `name:line:column`, also while it is half typed.
fn split_place(query: &str) -> (&str, Option<usize>, Option<usize>) {
    let number = |text: &'_ str| text.parse::<usize>().ok();
    let query = query.trim_end_matches(':');
    let Some((rest, last)) = query.rsplit_once(':').filter(|(_, last)| number(last).is_some()) else {
        return (query, None, None);
    };
    match rest.rsplit_once(':').filter(|(_, line)| number(line).is_some()) {
        Some((name, line)) => (name, number(line), number(last)),
        None => (rest, number(last), None),
    }
}

fn find(index: &Index, root: &Path, query: &str, wanted: &Wanted, feed: &Feed<Location>) {
    let names = match index.names(root) {
        Ok(names) => names,
        Err(error) => return feed.fail(error),
    };
    let (query, line, column) = split_place(query);
    let query = query.strip_prefix("./").unwrap_or(query);
    let mut fuzzy = Fuzzy::new(query);
    let mut item = |name: &str, path| Item {
        lead: index::own_name_start(name),
        marks: fuzzy.marks(name),
        ..Item::new(name, Location { path, line, column, end_line: None })
    };
    let whole = root.join(benchmate_workspace::expand_home(Path::new(query)));
    let mut items = Vec::from_iter(whole.is_file().then(|| item(query, whole)));
    let ranked = names.rank(query, wanted, feed.cancelled());
    items.extend(ranked.into_iter().filter(|name| *name != query).map(|name| item(name, root.join(name))));
    let files = text::plural(names.files, "file");
    feed.note(if names.files < MAX_FILES { files } else { format!("the first {files}") });
    feed.set(items);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_may_follow_the_name() {
        assert_eq!(split_place("a.rs:12:4"), ("a.rs", Some(12), Some(4)));
        assert_eq!(split_place("a.rs:12:"), ("a.rs", Some(12), None));
        assert_eq!(split_place("a:b"), ("a:b", None, None));
    }
}
