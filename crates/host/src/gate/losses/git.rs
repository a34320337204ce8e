//! What git's commands do to files in the working tree.

use std::path::{Path, PathBuf};

use git2::{Repository, Status, StatusOptions};

use super::Change;
use crate::gate::git;
use crate::gate::options::Parsed;
use crate::gate::places::resolve;

pub(super) fn changes(arguments: &[String], folder: &Path) -> Vec<Change> {
    let (_, subcommand, rest) = git::split(arguments);
    let folder = git::folders(arguments).fold(folder.to_owned(), |folder, next| folder.join(next));
    let parsed = Parsed::new(rest, "b B m s source message");
    let edited = |paths: &[&str]| {
        let named = paths.iter().map(|path| folder.join(path)).filter(|path| path.is_file());
        named
            .chain(with_status(&folder, paths, Status::WT_MODIFIED | Status::INDEX_MODIFIED | Status::INDEX_NEW))
            .collect()
    };
    let lost = match (subcommand, parsed.operands.as_slice()) {
        ("rm", paths) if !parsed.has("cached n dry-run") => edited(paths),
        ("restore", paths) if parsed.has("W worktree") || !parsed.has("S staged") => edited(paths),
        ("checkout", paths) => edited(paths),
        ("mv", [.., destination]) if parsed.has("f force") => edited(&[destination]),
        ("stash", [] | ["save", ..] | ["push"]) if parsed.has("a all") => untracked(&folder, &[":/"]),
        ("stash", ["push", paths @ ..] | paths) if parsed.has("a all") => untracked(&folder, paths),
        _ => Vec::new(),
    };
    lost.into_iter().map(Change::Remove).collect()
}

/// The files at these paths that git doesn't track, ignored or not.
pub(super) fn untracked(folder: &Path, paths: &[&str]) -> Vec<PathBuf> {
    with_status(folder, paths, Status::IGNORED | Status::WT_NEW)
}

/// What git's status lists at these paths. Git holds a copy of every other file.
pub(super) fn with_status(folder: &Path, paths: &[&str], wanted: Status) -> Vec<PathBuf> {
    // A branch is no path, and shouldn't cost a look at the whole tree.
    let may_be_path = |path: &&&str| path.contains(['*', '?', '[', ':']) || folder.join(path).exists();
    let paths: Vec<_> = paths.iter().filter(may_be_path).collect();
    let Some(repository) = paths.first().and_then(|_| Repository::discover(folder).ok()) else { return Vec::new() };
    let Some(top) = repository.workdir() else { return Vec::new() };
    let mut options = StatusOptions::new();
    options.include_ignored(wanted.is_ignored()).include_untracked(wanted.is_wt_new()).exclude_submodules(true);
    let mut absolute = Vec::new();
    for path in paths {
        let path = path.strip_prefix(":/").map_or_else(|| resolve(&folder.join(path)), |path| top.join(path));
        if let Ok(inside) = path.strip_prefix(top) {
            // It fails only on a NUL, which no command line holds.
            let _ = options.pathspec(if inside.as_os_str().is_empty() { Path::new("*") } else { inside });
        }
        absolute.push(path);
    }
    let Ok(statuses) = repository.statuses(Some(&mut options)) else { return absolute };
    let listed = statuses.iter().filter(|entry| entry.status().intersects(wanted));
    listed.map(|entry| top.join(String::from_utf8_lossy(entry.path_bytes()).trim_end_matches('/'))).collect()
}
