//! Secret files that appeared while a sandboxed command ran, such as a test's key. Hiding one would break the next run
//! of that test. The disk can't say that it wasn't the user who made it, so it stays secret, and is in sight only of
//! that command's reruns.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use benchmate_workspace::StateFile;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::runners::runs_a_check;

const VERSION: u32 = 1;
/// File times come from a clock that lags by up to a tick.
const TICK: Duration = Duration::from_millis(20);

/// Any later change to a file changes this, and hides the file again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        file.metadata().ok().map(|it| Self { inode: it.ino(), changed: (it.ctime(), it.ctime_nsec()) })
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Origin {
    stamp: Stamp,
    command: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    files: BTreeMap<PathBuf, Origin>,
}

/// How things stood before a command.
#[derive(Clone, Debug)]
pub(crate) struct Census {
    taken: SystemTime,
    command: String,
    /// The user's secret files, and their inodes.
    users: Vec<(PathBuf, u64)>,
    made: Vec<PathBuf>,
}

pub(super) struct Made {
    file: StateFile<Stored>,
    loaded: Mutex<Option<Stored>>,
}

impl Made {
    pub fn new(state: &Path) -> Self {
        Self { file: StateFile::new(state.join("seen-by-commands.json"), VERSION), loaded: Mutex::default() }
    }

    /// Without the list, every such file is hidden.
    fn stored(&self) -> MappedMutexGuard<'_, Stored> {
        MutexGuard::map(self.loaded.lock(), |it| it.get_or_insert_with(|| self.file.load().unwrap_or_default()))
    }

    /// Tests are run again with other arguments, so one run of them counts as a rerun of another.
    pub fn is_open_to(&self, command: &str, file: &Path) -> bool {
        let is_rerun = |first: &str| first == command || (runs_a_check(first) && runs_a_check(command));
        self.stored().files.get(file).is_some_and(|it| is_rerun(&it.command) && Stamp::of(file) == Some(it.stamp))
    }

    pub fn census(&self, command: &str, secret_files: &[PathBuf]) -> Census {
        let mut made: Vec<PathBuf> = self.stored().files.keys().cloned().collect();
        made.retain(|file| self.is_open_to(command, file));
        let users = secret_files.iter().filter(|file| !made.contains(file));
        let users = users.filter_map(|file| Some((file.clone(), Stamp::of(file)?.inode))).collect();
        Census { taken: SystemTime::now(), command: command.to_owned(), users, made }
    }

    /// Goes by a file's birth, since moving a folder gives the user's files in it new paths.
    pub fn note(&self, before: &Census, secret_files: &[PathBuf]) -> Result<(), String> {
        let is_new = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| {
                let is_recent = |time: SystemTime| time + TICK >= before.taken;
                it.created().ok().is_none_or(is_recent)
                    && it.modified().is_ok_and(is_recent)
                    && before.users.iter().all(|(path, inode)| path != file && *inode != it.ino())
            })
        };
        let made: Vec<_> = (secret_files.iter().filter(|file| before.made.contains(file) || is_new(file)))
            .filter(|file| file.to_str().is_some() && !self.is_open_to(&before.command, file))
            .filter_map(|file| {
                Some((file.clone(), Origin { stamp: Stamp::of(file)?, command: before.command.clone() }))
            })
            .collect();
        if made.is_empty() {
            return Ok(());
        }
        let add = |stored: &mut Stored| {
            stored.files.retain(|file, origin| Stamp::of(file) == Some(origin.stamp));
            stored.files.extend(made.iter().cloned());
        };
        add(&mut self.stored());
        self.file.update(add).map_err(|error| error.to_string())
    }
}
