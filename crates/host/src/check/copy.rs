//! A scratch copy of the project, in which a change can be tested.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::snapshot::Snapshot;
use crate::Host;

const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 200 << 20;
/// Ignored folders that tests read. Any other is likely to be written, and is made anew.
const DEPENDENCIES: [&str; 5] = ["node_modules", ".venv", "venv", "env", "vendor"];

pub(super) struct ScratchCopy {
    /// Holds `root`, and is ours otherwise.
    pub folder: TempDir,
    pub root: PathBuf,
}

impl ScratchCopy {
    /// Of the files in `snapshot`, less the secret ones. Blocks.
    pub fn make(host: &Host, snapshot: &Snapshot) -> io::Result<Self> {
        let files = snapshot.files();
        if files.len() > MOST_FILES || snapshot.bytes() > MOST_BYTES {
            return Err(io::Error::other(format!("it has over {MOST_FILES} files or {} MB", MOST_BYTES >> 20)));
        }
        let folder = tempfile::tempdir_in(host.shell.temporary_folder()?.canonicalize()?)?;
        let root = folder.path().join("copy").join(host.root.file_name().unwrap_or_default());
        let twin = |path: &Path| root.join(path.strip_prefix(&host.root).unwrap_or(Path::new("")));
        let folders = files.iter().flat_map(|file| file.ancestors().skip(1)).filter(|it| it.starts_with(&host.root));
        let (folders, listed): (BTreeSet<_>, HashSet<_>) = (folders.collect(), files.iter().collect());
        for folder in &folders {
            fs::create_dir_all(twin(folder))?;
            for entry in fs::read_dir(folder)?.flatten() {
                let (path, kind) = (entry.path(), entry.file_type()?);
                if folders.contains(&*path) || path.ends_with(".git") || host.secrets.is_secret_file(&path) {
                    continue;
                }
                if kind.is_symlink() {
                    symlink(fs::read_link(&path)?, twin(&path))?;
                } else if kind.is_file() && listed.contains(&path) {
                    fs::copy(&path, twin(&path))?;
                } else if kind.is_file() || DEPENDENCIES.iter().any(|name| path.ends_with(name)) {
                    symlink(&path, twin(&path))?;
                }
            }
        }
        Ok(Self { folder, root })
    }

    /// Never through a link, which a test could have pointed at the user's files. Blocks.
    pub fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        let path = self.root.join(path);
        if !path.parent().map(Path::canonicalize).transpose()?.is_some_and(|it| it.starts_with(self.folder.path())) {
            return Err(io::Error::other(format!("{} lies outside the copy", path.display())));
        }
        let permissions = path.symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.permissions());
        let _ = fs::remove_file(&path);
        let mut file = fs::File::create_new(&path)?;
        file.write_all(text.as_bytes())?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))
    }
}
