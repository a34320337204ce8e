//! Earlier versions of files, kept in case they hold the user's lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::clock::tick;
use crate::{Project, Result};

/// How many versions of one file a run keeps just in case, and about how many bytes of them.
const VERSIONS: usize = 100;
const VERSION_BYTES: usize = 32 << 20;

/// The tick that names a run's folder of versions, and how many each file has had.
pub(crate) type EarlierVersions = Option<(u64, HashMap<PathBuf, usize>)>;

impl Project {
    /// Keeps bytes that are most likely a program's, but that the user's other editor may have written. That can happen
    /// at every save while a job runs, so their folder is named once, and only the latest versions stay.
    pub(crate) fn keep_version(&self, path: &Path, mut bytes: &[u8]) -> Result<()> {
        let (mut versions, name) = (self.earlier_versions.lock(), self.relative(path));
        let (at, counts) = versions.get_or_insert_with(|| (tick(), HashMap::new()));
        let (is_first, count) = (counts.is_empty(), counts.get(path).copied().unwrap_or(0));
        let slot = count % (VERSION_BYTES / bytes.len().max(1)).clamp(2, VERSIONS);
        self.store.keep_file(*at, &Path::new(&slot.to_string()).join(name), &mut bytes)?;
        counts.insert(path.to_owned(), count + 1);
        let folder = self.store.copies_folder(*at);
        drop(versions);
        if is_first {
            self.notice(format!(
                "What a command seemed to write in {} has been replaced. In case any such text is yours, earlier \
                 versions are kept in {}.",
                name.display(),
                folder.display()
            ));
        }
        Ok(())
    }
}
