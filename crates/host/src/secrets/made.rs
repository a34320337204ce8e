//! Files with a secret's name that sandboxed commands made themselves, such as a test's key. Hiding one would break the
//! next run of that test, and it holds nothing that the command couldn't read.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use benchmate_workspace::StateFile;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// File times come from a clock that lags by up to a tick.
const TICK: Duration = Duration::from_millis(20);

/// Any later change to a file changes this, and makes the file secret again.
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

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    files: BTreeMap<PathBuf, Stamp>,
}

/// How things stood before a command.
#[derive(Clone, Debug)]
pub(crate) struct Census {
    taken: SystemTime,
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
        Self { file: StateFile::new(state.join("made-by-commands.json"), VERSION), loaded: Mutex::default() }
    }

    /// Without the list, every such file is secret.
    fn stored(&self) -> MappedMutexGuard<'_, Stored> {
        MutexGuard::map(self.loaded.lock(), |it| it.get_or_insert_with(|| self.file.load().unwrap_or_default()))
    }

    pub fn has(&self, file: &Path) -> bool {
        self.stored().files.get(file).is_some_and(|stamp| Stamp::of(file) == Some(*stamp))
    }

    pub fn census(&self, secret_files: &[PathBuf]) -> Census {
        let mut made: Vec<PathBuf> = self.stored().files.keys().cloned().collect();
        made.retain(|file| self.has(file));
        let users = secret_files.iter().filter(|file| !made.contains(file));
        let users = users.filter_map(|file| Some((file.clone(), Stamp::of(file)?.inode))).collect();
        Census { taken: SystemTime::now(), users, made }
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
        let made = secret_files.iter().filter(|file| (before.made.contains(file) || is_new(file)) && !self.has(file));
        let made: Vec<_> = made
            .filter(|file| file.to_str().is_some())
            .filter_map(|file| Some((file.clone(), Stamp::of(file)?)))
            .collect();
        if made.is_empty() {
            return Ok(());
        }
        let add = |stored: &mut Stored| {
            stored.files.retain(|file, stamp| Stamp::of(file) == Some(*stamp));
            stored.files.extend(made.iter().cloned());
        };
        add(&mut self.stored());
        self.file.update(add).map_err(|error| error.to_string())
    }
}
