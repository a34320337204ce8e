//! The names of the project's files, and ranking them by a query.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use benchmate_project::search::{self, Walk};
use parking_lot::Mutex;

use crate::app::overlay::Fuzzy;

/// The most files that the index holds.
pub(super) const MAX_FILES: usize = 500_000;
/// Past this many changes, walking again is quicker than checking each.
const MAX_CHANGES: usize = 500;
/// The watcher can miss changes, as when the system's limit of watches is reached.
const MAX_AGE: Duration = Duration::from_secs(120);

/// Paths from the root, sorted. Folders end in `/`.
pub(super) struct Names {
    all: Vec<String>,
    pub(super) files: usize,
    made: Instant,
}

/// Built on first use, and again only when files have come or gone.
#[derive(Default)]
pub(super) struct Index {
    names: Mutex<Option<Arc<Names>>>,
    changed: Mutex<Vec<PathBuf>>,
}

impl Index {
    pub(super) fn note_changed(&self, paths: &[PathBuf]) {
        let mut changed = self.changed.lock();
        let room = (MAX_CHANGES + 1).saturating_sub(changed.len());
        changed.extend(paths.iter().take(room).cloned());
    }

    /// Blocks while the tree is walked.
    pub(super) fn names(&self, root: &Path) -> Result<Arc<Names>, search::Error> {
        let mut names = self.names.lock();
        let changed = std::mem::take(&mut *self.changed.lock());
        let current = names.take().filter(|names| {
            names.made.elapsed() < MAX_AGE
                && changed.len() <= MAX_CHANGES
                && changed.iter().all(|p| names.agrees(root, p))
        });
        Ok(names.insert(current.map_or_else(|| Names::read(root).map(Arc::new), Ok)?).clone())
    }
}

impl Names {
    fn read(root: &Path) -> Result<Self, search::Error> {
        let paths = search::glob(&Walk { limit: MAX_FILES, links: true, ..Walk::new(root) })?.items;
        let mut all: Vec<String> = Vec::with_capacity(paths.len());
        let mut files = 0;
        for name in paths.iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str()) {
            // The walk is in path order, so a folder is new if the name before is not inside it.
            let before = all.last().map_or("", String::as_str);
            let folders = name.match_indices('/').map(|(slash, _)| &name[..=slash]);
            let new: Vec<String> = folders.filter(|folder| !before.starts_with(folder)).map(str::to_owned).collect();
            all.extend(new);
            all.push(name.to_owned());
            files += 1;
        }
        all.sort();
        Ok(Self { all, files, made: Instant::now() })
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.all.binary_search_by(|known| known.as_str().cmp(name)).is_ok()
    }

    /// Whether a changed path is only a known file with new content.
    fn agrees(&self, root: &Path, path: &Path) -> bool {
        let Some(name) = path.strip_prefix(root).ok().and_then(Path::to_str) else { return true };
        match path.symlink_metadata() {
            Ok(metadata) => metadata.is_file() && self.contains(name) && !search::is_ignore_file(path),
            Err(_) => !self.contains(name) && !self.contains(&format!("{name}/")),
        }
    }

    /// The best matches, best first. A match within the file's own name beats one spread over its folders; among
    /// equals, `recent` ones come first, then short ones.
    pub(super) fn rank(&self, query: &str, wanted: &Wanted, cancel: &AtomicBool) -> Vec<&str> {
        let mut fuzzy = Fuzzy::new(&search::composed(query));
        let candidates = self.all.iter().take_while(|_| !cancel.load(Ordering::Relaxed));
        let ranked = candidates.filter(|name| wanted.folders || !name.ends_with('/')).filter_map(|name| {
            let typed = search::composed(name);
            let score = fuzzy.score_path(&typed, &typed[own_name_start(&typed)..])?;
            let recency = wanted.recent.iter().position(|recent| recent == name).unwrap_or(usize::MAX);
            let size = if query.is_empty() { name.trim_end_matches('/').matches('/').count() } else { name.len() };
            Some((Reverse(score), recency, size, name.as_str()))
        });
        let mut ranked: Vec<_> = ranked.collect();
        if ranked.len() > wanted.limit {
            ranked.select_nth_unstable(wanted.limit);
            ranked.truncate(wanted.limit);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., name)| name).collect()
    }
}

/// What to rank.
pub(super) struct Wanted {
    pub(super) folders: bool,
    /// Newest first.
    pub(super) recent: Vec<String>,
    pub(super) limit: usize,
}

/// Where the last part of a path begins.
pub(super) fn own_name_start(name: &str) -> usize {
    name.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn project(names: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for name in names {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), "").unwrap();
        }
        root
    }

    #[test]
    fn own_names_then_recent_then_short_ones_come_first() {
        let root = project(&["main/x.rs", "a/b/main.rs", "a/main.rs", "old/deep/main.rs", "zzz"]);
        let names = Index::default().names(root.path()).unwrap();
        let wanted = Wanted { folders: false, recent: vec!["old/deep/main.rs".into()], limit: 9 };
        let go = AtomicBool::new(false);
        assert_eq!(names.rank("MAIN", &wanted, &go), ["old/deep/main.rs", "a/main.rs", "a/b/main.rs", "main/x.rs"]);
        assert_eq!(names.rank("deep", &Wanted { folders: true, limit: 1, ..wanted }, &go), ["old/deep/"]);
    }

    #[test]
    fn a_folder_and_a_name_beat_letters_strewn_over_one_name() {
        let root = project(&["kernel/sched/core.c", "dts/sc7280-herobrine-crd-pro-evoker.dts", "sched/cond_resched.h"]);
        let names = Index::default().names(root.path()).unwrap();
        let wanted = Wanted { folders: false, recent: Vec::new(), limit: 1 };
        assert_eq!(names.rank("sched core", &wanted, &AtomicBool::new(false)), ["kernel/sched/core.c"]);
    }

    #[test]
    fn only_a_file_that_came_or_went_costs_a_walk() {
        let root = project(&["a", "d/b"]);
        let (root, index) = (root.path(), Index::default());
        let first = index.names(root).unwrap();
        index.note_changed(&[root.join("a"), root.join("gone.tmp")]);
        assert!(Arc::ptr_eq(&first, &index.names(root).unwrap()));
        fs::remove_dir_all(root.join("d")).unwrap();
        index.note_changed(&[root.join("d")]);
        assert_eq!(index.names(root).unwrap().all, ["a"]);
    }
}
