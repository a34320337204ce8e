//! Copies a folder so that nothing in the copy leads back into the original.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{Work, git};
use crate::{Error, Result};

/// Files that mark a folder as rebuildable. A copied virtual environment would still install into the original.
const REBUILDABLE: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

pub(super) fn copy(source: &Path, copy: &Path, work: &mut Work) -> Result<()> {
    // A worktree or submodule keeps its history elsewhere, so the copy needs a repository of its own.
    let git = source.join(".git");
    let borrows_history = git.is_file() || git.is_symlink();
    if borrows_history {
        git::clone(&source.to_string_lossy(), copy, &["--no-checkout"], work)?;
        git::run(copy, &["reset", "--quiet"], work)?;
    }
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let listed = source.join(&folder);
        for entry in fs::read_dir(&listed).map_err(Error::io("read", &listed))? {
            work.check()?;
            let entry = entry.map_err(Error::io("read", &listed))?;
            let (relative, from) = (folder.join(entry.file_name()), entry.path());
            let to = copy.join(&relative);
            let metadata = entry.metadata().map_err(Error::io("read", &from))?;
            let mode = metadata.permissions().mode();
            let points_at_history = entry.file_name() == ".git" && !metadata.is_dir();
            if relative.ends_with(".git/worktrees") || (points_at_history && borrows_history) {
                continue;
            }
            if points_at_history && !is_inner_pointer(&from, source) {
                work.left_out.push(relative);
            } else if metadata.is_symlink() {
                let target = fs::read_link(&from).map_err(Error::io("read", &from))?;
                symlink(within_copy(target, source, &folder), &to).map_err(Error::io("copy", &from))?;
            } else if metadata.is_file() {
                let mut content = File::open(&from).map_err(Error::io("read", &from))?;
                let file = work.write_file(&mut content, &from, &to, mode)?;
                metadata.modified().and_then(|time| file.set_modified(time)).map_err(Error::io("copy", &from))?;
            } else if metadata.is_dir() && !REBUILDABLE.iter().any(|marker| from.join(marker).is_file()) {
                DirBuilder::new().mode(mode & 0o777 | 0o700).create(&to).map_err(Error::io("copy", &from))?;
                folders.push(relative);
            } else {
                work.left_out.push(relative);
            }
        }
    }
    work.left_out.sort();
    Ok(())
}

/// Whether a `.git` file, as a submodule has, points to a place that is copied too.
fn is_inner_pointer(file: &Path, source: &Path) -> bool {
    let pointer = crate::read_text(file).ok().flatten().unwrap_or_default();
    let target = Path::new(pointer.trim().trim_start_matches("gitdir: "));
    target.is_relative() && file.with_file_name(target).canonicalize().is_ok_and(|target| target.starts_with(source))
}

/// A link's target, made relative if it is an absolute path into the original.
fn within_copy(target: PathBuf, source: &Path, folder: &Path) -> PathBuf {
    match target.strip_prefix(source) {
        Ok(inside) => Path::new(".").join(folder.iter().map(|_| "..").collect::<PathBuf>()).join(inside),
        Err(_) => target,
    }
}
