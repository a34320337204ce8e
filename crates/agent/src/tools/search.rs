//! What the searching tools share: a walk that keeps out of secrets and stops when its call is dropped, and the words
//! for what it left out.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use benchmate_host::blocking;
use benchmate_project::search::{Error, Reason, Results, Walk};
use benchmate_project::tree;

use crate::{Call, Effect, Scope};

/// So many paths are named for each reason.
const NAMED: usize = 4;

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// For a tool whose `path` may be left out.
pub(super) fn read_effect(path: Option<&str>) -> Effect {
    Effect::Read(path.filter(|path| !path.trim().is_empty()).unwrap_or(".").into())
}

/// Runs `search` with a walk of everything under the call's path.
pub(super) async fn run(
    call: &Call,
    search: impl FnOnce(&Scope, Walk<'_>) -> Result<String, Error> + Send + 'static,
) -> Result<String, String> {
    let stop = StopOnDrop(Arc::default());
    let (scope, root, cancel) = (call.scope.clone(), call.path().to_owned(), stop.0.clone());
    blocking(move || {
        // The gate has judged the root itself, which may be a secret file that the user approved.
        let skip = |path: &Path| path != root && !scope.gate.is_searchable(path);
        search(&scope, Walk { skip: &skip, cancel: &cancel, ..Walk::new(&root) })
    })
    .await
}

/// As many of the rows as fit, a line each, and whether that is all of them.
pub(super) fn fit(rows: impl IntoIterator<Item = String>, byte_limit: usize) -> (Vec<String>, bool) {
    let (mut fitting, mut bytes) = (Vec::new(), 0);
    for row in rows {
        bytes += row.len() + 1;
        if bytes > byte_limit && !fitting.is_empty() {
            return (fitting, false);
        }
        fitting.push(row);
    }
    (fitting, true)
}

/// A row for each thing found, as many as fit, and the notes.
pub(super) fn table<T>(
    scope: &Scope,
    walk: &Walk<'_>,
    found: &Results<T>,
    byte_limit: usize,
    row: impl Fn(&T) -> String,
) -> String {
    let (mut rows, is_all) = fit(found.items.iter().map(row), byte_limit);
    if found.truncated || !is_all {
        rows.push(format!("[These are the first {}; there are more. Narrow the search.]", rows.len()));
    }
    with_notes(scope, walk, found, rows)
}

/// Adds what wasn't searched. Where nothing was found it says all of that, since the thing may be there.
pub(super) fn with_notes<T>(scope: &Scope, walk: &Walk<'_>, found: &Results<T>, mut rows: Vec<String>) -> String {
    let of = |wanted| found.passed_over.iter().filter(move |(_, why)| *why == wanted).map(|(path, _)| path.clone());
    let is_empty = found.items.is_empty();
    let in_json = named(scope, of(Reason::OutsideView));
    if is_empty && in_json.is_none() {
        rows.push("No matches.".into());
    }
    rows.extend(in_json.map(|names| {
        format!("[In no cell's text, but in the outputs or other JSON of {names}. A command can search that.]")
    }));
    rows.extend(of(Reason::Skipped).next().map(|_| "[Secret files were not searched.]".to_owned()));
    rows.extend(named(scope, of(Reason::Unreadable)).map(|names| format!("[Could not be read: {names}.]")));
    if is_empty {
        rows.extend(named(scope, of(Reason::Binary)).map(|names| format!("[Not searched, being binary: {names}.]")));
        let ignored = tree::list(walk.root, true).unwrap_or_default().into_iter().filter(|entry| entry.ignored);
        let left_out =
            ignored.map(|entry| walk.root.join(entry.name)).chain(of(Reason::Generated)).chain(of(Reason::Link));
        let examples = named(scope, left_out).map(|names| format!(", such as {names}"));
        if examples.is_some() || (found.has_ignore_rules && walk.root.is_dir()) {
            rows.push(format!(
                "[Ignored files, installed packages and links were left out{}. To search one, give it as `path`.]",
                examples.unwrap_or_default()
            ));
        }
    }
    rows.join("\n")
}

fn named(scope: &Scope, paths: impl Iterator<Item = PathBuf>) -> Option<String> {
    let mut paths = paths.filter(|path| !path.ends_with("__pycache__"));
    let mut names: Vec<_> = paths.by_ref().take(NAMED).map(|path| scope.shown(&path)).collect();
    names.extend(Some(paths.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    (!names.is_empty()).then(|| names.join(", "))
}
