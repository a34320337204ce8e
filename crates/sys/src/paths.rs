//! Finding the folders around a path.

use std::path::{Path, PathBuf};

/// The top of the git working tree that holds `path`. Like git, it passes over an empty `.git`, which some sandboxes
/// leave behind in `/tmp` and other folders that they guard.
pub fn repository_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| {
        let git = folder.join(".git");
        git.read_dir().map_or_else(|_| git.exists(), |mut entries| entries.next().is_some())
    })
}

/// Where a Python environment keeps its packages.
pub fn site_packages(venv: &Path) -> Option<PathBuf> {
    venv.join("lib").read_dir().ok()?.flatten().map(|it| it.path().join("site-packages")).find(|it| it.is_dir())
}
