//! Finds the secret files of a project, without making each command pay for the size of the tree.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use git2::Repository;
use parking_lot::Mutex;

use super::patterns::Patterns;
use super::values;

/// So many entries, the shallowest first, are looked at before every command. That is all of a small project.
const QUICK_ENTRIES: usize = 500;
const MOST_ENTRIES: usize = 200_000;
const MOST_FILES: usize = 500;
/// How old the search of a larger project may get before it is repeated in the background.
const MOST_AGE: Duration = Duration::from_secs(30);

/// Installed and generated trees hold other people's test keys, not the user's secrets.
const SKIPPED: &[&str] = &[".git", "node_modules", "target", "site-packages", "__pycache__", ".venv", ".cache"];

pub(super) struct Inventory {
    folders: Mutex<Vec<PathBuf>>,
    full_search: Arc<Mutex<Option<Search>>>,
    in_git: Mutex<HashMap<PathBuf, Option<Vec<String>>>>,
}

struct Search {
    files: BTreeSet<PathBuf>,
    is_complete: bool,
    time: Instant,
}

impl Inventory {
    pub fn new(root: &Path) -> Self {
        Self { folders: Mutex::new(vec![root.to_owned()]), full_search: Arc::default(), in_git: Mutex::default() }
    }

    pub fn cover(&self, folder: &Path) {
        self.folders.lock().push(folder.to_owned());
        self.forget();
    }

    pub fn forget(&self) {
        *self.full_search.lock() = None;
    }

    /// The secret files that exist now, sorted.
    pub fn files(&self, patterns: &Arc<Patterns>) -> Vec<PathBuf> {
        let folders = self.folders.lock().clone();
        let mut quick = search(&folders, patterns, QUICK_ENTRIES);
        if !quick.is_complete {
            let mut full = self.full_search.lock();
            let full = full.get_or_insert_with(|| search(&folders, patterns, MOST_ENTRIES));
            quick.files.extend(full.files.iter().filter(|file| file.is_file()).cloned());
            if full.time.elapsed() > MOST_AGE {
                full.time = Instant::now();
                let (slot, patterns) = (self.full_search.clone(), patterns.clone());
                std::thread::spawn(move || {
                    let fresh = search(&folders, &patterns, MOST_ENTRIES);
                    *slot.lock() = Some(fresh);
                });
            }
        }
        quick.files.into_iter().collect()
    }

    /// Those of `files` that git tracked when they were first seen, each with the values that git has for it.
    pub fn tracked(&self, files: &[PathBuf]) -> HashMap<PathBuf, Vec<String>> {
        let mut in_git = self.in_git.lock();
        let new: Vec<_> = files.iter().filter(|file| !in_git.contains_key(*file)).collect();
        if !new.is_empty() {
            let folders = self.folders.lock().clone();
            let repositories: Vec<_> = folders.iter().filter_map(|folder| Repository::discover(folder).ok()).collect();
            for file in new {
                in_git.insert(file.clone(), repositories.iter().find_map(|repository| values_in(repository, file)));
            }
        }
        files.iter().filter_map(|file| Some((file.clone(), in_git.get(file)?.clone()?))).collect()
    }
}

/// The values of a file in the index and in `HEAD`, which `git diff` would show. `None` if it isn't tracked.
fn values_in(repository: &Repository, file: &Path) -> Option<Vec<String>> {
    let name = file.strip_prefix(repository.workdir()?).ok()?;
    let staged = repository.index().ok()?.get_path(name, 0)?.id;
    let committed = || Some(repository.head().ok()?.peel_to_tree().ok()?.get_path(name).ok()?.id());
    let blobs = [staged].into_iter().chain(committed()).filter_map(|id| repository.find_blob(id).ok());
    Some(blobs.flat_map(|blob| values::in_bytes(blob.content())).collect())
}

/// Ignore files are not consulted: they are exactly where secret files are listed.
fn search(folders: &[PathBuf], patterns: &Patterns, most_entries: usize) -> Search {
    let mut waiting: VecDeque<PathBuf> = folders.iter().cloned().collect();
    let mut files = BTreeSet::new();
    let mut seen = 0;
    while seen < most_entries
        && let Some(folder) = waiting.pop_front()
    {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            seen += 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !SKIPPED.iter().any(|skipped| path.ends_with(skipped)) {
                    waiting.push_back(path);
                }
            } else if files.len() < MOST_FILES && patterns.matches(&path) && path.is_file() {
                files.extend(path.canonicalize());
            }
        }
    }
    Search { files, is_complete: waiting.is_empty(), time: Instant::now() }
}
