//! What searches and listings leave out: ignored files, and folders that a tool has filled.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use benchmate_sys::paths::repository_top;
use ignore::gitignore::Gitignore;
use ignore::{IncrementalIgnore, WalkBuilder};

use super::tracked::Tracked;

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
/// The folders that `venv`, `uv` and `conda` fill.
const ENVIRONMENT: [&str; 10] =
    ["bin", "lib", "lib64", "include", "share", "etc", "conda-meta", "Lib", "Scripts", "Include"];
/// A name that only a rule for everything matches.
const ANY_NAME: &str = "benchmate any name";

/// Whether a file has rules for what to ignore.
pub fn is_ignore_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| IGNORE_FILES.iter().any(|known| name == *known))
}

/// Whether `root` is in a repository, or below an ignore file.
pub(super) fn has_rules_above(root: &Path) -> bool {
    let has_rules = |folder: &Path| IGNORE_FILES.iter().chain(&[".git"]).any(|name| folder.join(name).exists());
    root.ancestors().any(has_rules)
}

/// A walk without `.git` and without what ignore files name. Rules from above that would hide all of `root` don't
/// count: they are about what surrounds it, or the folder was asked for in spite of them.
pub(super) fn walker(root: &Path, tracked: &Tracked) -> WalkBuilder {
    let top = repository_top(root);
    let mut builder = WalkBuilder::new(root);
    // Only when git is required does the library stop at the repository's top, as git does.
    builder.hidden(false).require_git(top.is_some()).filter_entry(|entry| entry.file_name() != ".git");
    if top == Some(root) || !root.is_dir() || !is_hidden_from_above(root, top, tracked) {
        return builder;
    }
    builder.parents(false).require_git(false);
    let above = root.ancestors().skip(1).take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
    let hides_root =
        |file: &Path| Gitignore::new(file).0.matched_path_or_any_parents(root.join(ANY_NAME), false).is_ignore();
    let nearer: Vec<_> =
        above.take_while(|folder| !IGNORE_FILES.iter().any(|name| hides_root(&folder.join(name)))).collect();
    for folder in nearer.into_iter().rev() {
        IGNORE_FILES.iter().for_each(|name| _ = builder.current_dir(folder).add_ignore(folder.join(name)));
    }
    builder
}

fn is_hidden_from_above(root: &Path, top: Option<&Path>, tracked: &Tracked) -> bool {
    let base = top.unwrap_or(Path::new("/"));
    let rules = WalkBuilder::new(base).hidden(false).parents(false).require_git(top.is_some()).build_matchers().pop();
    let (Some(mut rules), Ok(inside)) = (rules, root.strip_prefix(base)) else { return false };
    // A repository may ignore everything but what it lists.
    rules.matched(inside, true).is_ignore()
        || (tracked.len() == 0 && rules.matched(inside.join(ANY_NAME), false).is_ignore())
}

/// The `.ignore` files alone. Unlike git's, they are there to keep even tracked files out of searches.
pub(super) struct SearchRules<'a> {
    root: &'a Path,
    rules: Option<IncrementalIgnore>,
}

impl<'a> SearchRules<'a> {
    pub fn new(root: &'a Path) -> Self {
        let rules = WalkBuilder::new(root).standard_filters(false).ignore(true).parents(true).build_matchers().pop();
        Self { root, rules }
    }

    pub fn hide(&mut self, path: &Path, is_dir: bool) -> bool {
        let inside = path.strip_prefix(self.root).unwrap_or(path);
        self.rules.as_mut().is_some_and(|rules| rules.matched(inside, is_dir).is_ignore())
    }
}

/// The names in a folder that aren't ignored.
pub(crate) fn unignored_names(folder: &Path) -> HashSet<OsString> {
    let (tracked, mut rules) = (Tracked::under(folder), SearchRules::new(folder));
    let walk = walker(folder, &tracked).max_depth(Some(1)).build().flatten().filter(|entry| entry.depth() == 1);
    let mut names: HashSet<_> = walk.map(|entry| entry.file_name().to_owned()).collect();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if !names.contains(&entry.file_name()) && tracked.covers(&path) && !rules.hide(&path, path.is_dir()) {
            names.insert(entry.file_name());
        }
    }
    names
}

/// Whether a folder is the installed part of a Python environment, which may share its top with the user's own code.
pub(crate) fn is_environment(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| ENVIRONMENT.iter().any(|part| name == *part))
        && ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.with_file_name(mark).exists())
}

/// Whether a folder is the top of a Python environment, with nothing of the user's in it.
pub(crate) fn is_only_environment(folder: &Path) -> bool {
    let is_its_own = |path: &Path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(b".") || name == b"pyvenv.cfg" || name == b"CACHEDIR.TAG" || is_environment(path)
    };
    folder.read_dir().is_ok_and(|entries| entries.flatten().all(|entry| is_its_own(&entry.path())))
}

/// Whether a folder holds installed packages or a cache. This is asked of every folder, so most cost no system call.
pub(super) fn is_generated(folder: &Path) -> bool {
    match folder.file_name().map_or(&b""[..], |name| name.as_encoded_bytes()) {
        b"node_modules" | b"__pycache__" => true,
        b"target" | [b'.', ..] => folder.join("CACHEDIR.TAG").exists(),
        _ => is_environment(folder),
    }
}
