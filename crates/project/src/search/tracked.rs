//! The files that git tracks, which no `.gitignore` hides from a search.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_sys::paths::repository_top;
use git2::{IndexEntryExtendedFlag, Repository};
use parking_lot::Mutex;

use crate::disk::Stamp;

/// The sorted names in an index, from the top of its working tree.
type Names = Arc<[Box<[u8]>]>;

/// The index that was read last. Reading a large one takes longer than searching a folder.
static LAST: Mutex<Option<(PathBuf, Stamp, Names)>> = Mutex::new(None);

/// The tracked files under one folder.
#[derive(Default)]
pub(super) struct Tracked {
    top: PathBuf,
    names: Names,
    under: Range<usize>,
}

fn read(top: &Path) -> Option<Names> {
    let usual = Stamp::at(&top.join(".git/index"));
    let stamp = usual.or_else(|| Stamp::at(&Repository::open(top).ok()?.path().join("index")))?;
    if let Some((.., names)) = LAST.lock().as_ref().filter(|(known, then, _)| known == top && *then == stamp) {
        return Some(names.clone());
    }
    let index = Repository::open(top).ok()?.index().ok()?;
    let checked_out = index.iter().filter(|it| it.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() == 0);
    let mut names: Vec<_> = checked_out.map(|entry| entry.path.into_boxed_slice()).collect();
    // Where names ignore case, so does the index's order; and a conflict has several entries.
    names.sort();
    names.dedup();
    Some(LAST.lock().insert((top.to_owned(), stamp, names.into())).2.clone())
}

impl Tracked {
    /// Empty outside of a repository, and if its index can't be read.
    pub fn under(folder: &Path) -> Tracked {
        let Some((top, names)) = repository_top(folder).and_then(|top| Some((top.join(""), read(top)?))) else {
            return Tracked::default();
        };
        let inside = folder.join("");
        let prefix = &inside.as_os_str().as_bytes()[top.as_os_str().len()..];
        let start = names.partition_point(|name| **name < *prefix);
        let end = start + names[start..].partition_point(|name| name.starts_with(prefix));
        Tracked { top, names, under: start..end }
    }

    pub fn len(&self) -> usize {
        self.under.len()
    }

    pub fn path(&self, index: usize) -> PathBuf {
        self.top.join(OsStr::from_bytes(&self.names[self.under.start + index]))
    }

    pub fn position(&self, path: &Path) -> Option<usize> {
        let name = path.as_os_str().as_bytes().get(self.top.as_os_str().len()..)?;
        self.names[self.under.clone()].binary_search_by(|known| (**known).cmp(name)).ok()
    }

    /// Whether `path` is one of the files, or a folder with some.
    pub fn covers(&self, path: &Path) -> bool {
        let (names, folder) = (&self.names[self.under.clone()], path.join(""));
        let Some(prefix) = folder.as_os_str().as_bytes().get(self.top.as_os_str().len()..) else { return false };
        let next = names.get(names.partition_point(|name| **name < *prefix));
        next.is_some_and(|name| name.starts_with(prefix)) || self.position(path).is_some()
    }
}
