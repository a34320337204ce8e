//! Long command output, kept in the workspace directory for the model to read on request.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use benchmate_workspace::append_private;

const MIB: u64 = 1024 * 1024;
const MOST_IN_A_FILE: u64 = 64 * MIB;
/// Older files are removed when a new one would join more than this.
const MOST_IN_THE_FOLDER: u64 = 192 * MIB;
const MOST_FILES: usize = 200;

pub(super) struct SavedOutput {
    path: PathBuf,
    file: Result<File, String>,
    offered: u64,
}

impl SavedOutput {
    pub fn create(folder: &Path) -> Self {
        prune(folder);
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let path = folder.join(format!("{time}-{:06x}.log", fastrand::u32(..1 << 24)));
        Self { file: append_private(&path).map_err(|error| error.to_string()), path, offered: 0 }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let room = MOST_IN_A_FILE.saturating_sub(self.offered).min(bytes.len() as u64) as usize;
        self.offered += bytes.len() as u64;
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(&bytes[..room])
        {
            self.file = Err(format!("{}: {error}.", self.path.display()));
        }
    }
}

impl fmt::Display for SavedOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.file {
            Err(error) => write!(f, "They could not be saved: {error}"),
            Ok(_) if self.offered > MOST_IN_A_FILE => {
                write!(f, "Read or grep the first {} MiB in {path}", MOST_IN_A_FILE / MIB)
            }
            Ok(_) => write!(f, "Read or grep the whole output in {path}"),
        }
    }
}

/// Names begin with the time, so they sort by age.
fn prune(folder: &Path) {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    let mut total = 0;
    for (newer, file) in files.iter().rev().enumerate() {
        total += file.metadata().map_or(0, |metadata| metadata.len());
        if total > MOST_IN_THE_FOLDER || newer >= MOST_FILES {
            // Another instance may have been quicker.
            let _ = fs::remove_file(file);
        }
    }
}
