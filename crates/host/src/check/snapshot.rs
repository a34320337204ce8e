//! Telling whether any file has changed, whoever changed it and whether or not a watcher runs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use benchmate_project::search::{self, Walk};

use super::changes::is_checklist;

pub(super) struct Snapshot {
    /// All that aren't ignored.
    pub files: Vec<PathBuf>,
    /// Of their names, sizes and times. `None` if the project can't be read.
    pub digest: Option<u64>,
}

impl Snapshot {
    /// Blocks.
    pub fn take(root: &Path) -> Self {
        // Many projects don't ignore these, and none is the project's own work.
        let is_foreign =
            |path: &Path| ["__pycache__", "node_modules", "site-packages"].iter().any(|it| path.ends_with(it));
        let skip = |path: &Path| path != root && (is_foreign(path) || is_checklist(path));
        let Ok(found) = search::glob(&Walk { skip: &skip, ..Walk::new(root) }) else {
            return Self { files: Vec::new(), digest: None };
        };
        let mut hasher = DefaultHasher::new();
        for file in &found.items {
            (file, file.metadata().ok().map(|it| (it.len(), it.modified().ok()))).hash(&mut hasher);
        }
        Self { files: found.items, digest: Some(hasher.finish()) }
    }
}
