//! Marks the lines of open files that differ from the index, unsaved edits included.

use std::path::{Path, PathBuf};
use std::time::Duration;

use benchmate_project::line_changes;

use crate::app::App;
use crate::app::editor::{self, GutterMark, MarkKind};

/// The editor carries the marks along while the user types, so they are worked out in a pause.
const PAUSE: Duration = Duration::from_millis(200);
const MAX_BYTES: usize = 8 << 20;

/// A file has been loaded into a tab.
pub(crate) fn opened(app: &mut App, path: &Path) {
    update(app, path.to_owned());
}

pub(super) fn update_all(app: &mut App) {
    editor::open_paths(&app.editor).into_iter().for_each(|path| update(app, path));
}

pub(super) fn update_soon(app: &mut App, path: &Path) {
    if app.git.found().is_none() {
        return;
    }
    app.git.stale_gutters.insert(path.to_owned());
    app.after("git.gutter", PAUSE, |app| {
        let stale = std::mem::take(&mut app.git.stale_gutters);
        editor::open_paths(&app.editor)
            .into_iter()
            .filter(|path| stale.contains(path))
            .for_each(|path| update(app, path));
    });
}

fn update(app: &mut App, path: PathBuf) {
    let (Some((git, _)), Some(document)) = (app.git.found(), app.project.document(&path)) else { return };
    let (git, snapshot) = (git.clone(), document.snapshot());
    let version = snapshot.version;
    let compare = move || {
        let indexed =
            (snapshot.text.len_bytes() <= MAX_BYTES).then(|| git.indexed_text(&path).ok().flatten()).flatten();
        indexed.map(|indexed| marks(&indexed, &String::from(&snapshot.text))).unwrap_or_default()
    };
    app.spawn(compare, move |app, marks| {
        // A later edit has asked for marks of its own.
        if document.snapshot().version == version {
            editor::set_gutter(&mut app.editor, &document.path(), marks);
        }
    });
}

fn marks(indexed: &str, text: &str) -> Vec<GutterMark> {
    // git may convert line endings, which is no change to any line.
    let changes = line_changes(&indexed.replace("\r\n", "\n"), &text.replace("\r\n", "\n"));
    let mark = |(old, new): (std::ops::Range<usize>, std::ops::Range<usize>)| {
        let kind = match (old.is_empty(), new.is_empty()) {
            (true, _) => MarkKind::Added,
            (_, true) => MarkKind::Removed,
            _ => MarkKind::Changed,
        };
        GutterMark { lines: new, kind }
    };
    changes.into_iter().map(mark).collect()
}
