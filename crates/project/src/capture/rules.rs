//! Which folders are watched and captured, and which files git already has.

use std::cell::OnceCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Index, IndexEntry, IndexEntryExtendedFlag, IndexEntryFlag, Oid, Repository};
use ignore::IncrementalIgnore;

use super::{MAX_IGNORED_BYTES, MAX_KEPT_BYTES};
use crate::Project;
use crate::disk::{self, Stamp};
use crate::review::repository;

/// Folders that tools fill, which are left out even where no ignore file says so.
const GENERATED: [&str; 2] = ["node_modules", "__pycache__"];
/// Files that mark their folder as a cache or a Python environment.
const GENERATED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Ignored folders that a build or a test run fills again.
const BUILD_OUTPUT: &str = "target build dist out bin obj coverage htmlcov tmp .cache .gradle .next .nuxt .parcel-cache \
                            .svelte-kit .tox .turbo .vite";

pub(super) fn has_generated_name(folder: &Path) -> bool {
    GENERATED.iter().any(|name| folder.ends_with(name))
}

fn is_generated(folder: &Path) -> bool {
    has_generated_name(folder) || GENERATED_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether tools can make all that is in this folder again.
pub(super) fn can_be_rebuilt(folder: &Path) -> bool {
    is_generated(folder)
        || BUILD_OUTPUT.split(' ').any(|name| folder.ends_with(name))
        || folder.extension().is_some_and(|extension| extension == "egg-info")
}

/// How far the bytes in a checkout may be from those in git.
#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    None,
    /// Line endings, which show in the size.
    Endings,
    /// A filter, which could do anything.
    Any,
}

struct Git {
    repository: Repository,
    index: Index,
    workdir: PathBuf,
    index_written: (i64, i64),
    conversion: OnceCell<Conversion>,
}

impl Git {
    fn open(root: &Path) -> Option<Self> {
        let repository = repository(root)?;
        let index_written = Stamp::at(&repository.path().join("index"))?.modified;
        let (index, workdir) = (repository.index().ok()?, repository.workdir()?.to_owned());
        Some(Self { repository, index, workdir, index_written, conversion: OnceCell::new() })
    }

    fn entry(&self, path: &Path) -> Option<IndexEntry> {
        self.index.get_path(path.strip_prefix(&self.workdir).ok()?, 0)
    }

    fn find_conversion(&self) -> Conversion {
        let config = self.repository.config().ok();
        let tracked = self.index.iter().filter(|entry| entry.path.ends_with(b".gitattributes"));
        let mut files: Vec<_> =
            tracked.map(|entry| self.workdir.join(std::ffi::OsStr::from_bytes(&entry.path))).collect();
        files.extend([self.workdir.join(".gitattributes"), self.repository.commondir().join("info/attributes")]);
        files.extend(config.as_ref().and_then(|config| config.get_path("core.attributesFile").ok()));
        let user_folder = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".config")));
        files.extend(user_folder.map(|folder| folder.join("git/attributes")));
        let attributes: Vec<u8> =
            files.iter().flat_map(|path| disk::read_bytes(path, 1 << 20).unwrap_or_default()).collect();
        let mentions =
            |words: &[&str]| words.iter().any(|word| memchr::memmem::find(&attributes, word.as_bytes()).is_some());
        let autocrlf =
            config.and_then(|config| config.get_string("core.autocrlf").ok()).is_some_and(|value| value != "false");
        if mentions(&["filter", "ident", "working-tree-encoding"]) {
            Conversion::Any
        } else if autocrlf || mentions(&["text", "eol", "crlf"]) {
            Conversion::Endings
        } else {
            Conversion::None
        }
    }
}

/// A snapshot of the ignore files and the index, each read when it is first needed.
pub(crate) struct Rules {
    root: PathBuf,
    left_out: Vec<PathBuf>,
    ignore: Option<IncrementalIgnore>,
    git: OnceCell<Option<Git>>,
}

impl Rules {
    pub fn new(project: &Project) -> Self {
        Self { left_out: project.left_out.lock().clone(), ..Self::at(project.root()) }
    }

    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), left_out: Vec::new(), ignore: None, git: OnceCell::new() }
    }

    fn git(&self) -> Option<&Git> {
        self.git.get_or_init(|| Git::open(&self.root)).as_ref()
    }

    fn matches_ignore_file(&mut self, path: &Path, is_dir: bool) -> bool {
        let ignore = self.ignore.get_or_insert_with(|| crate::search::walker(&self.root).build_matchers().remove(0));
        path.strip_prefix(&self.root).is_ok_and(|path| ignore.matched(path, is_dir).is_ignore())
    }

    /// Whether a file of this size is left without a copy.
    pub fn is_too_large(&mut self, path: &Path, size: u64) -> bool {
        size > MAX_KEPT_BYTES || (size > MAX_IGNORED_BYTES && self.ignores_file(path))
    }

    pub fn ignores_file(&mut self, path: &Path) -> bool {
        self.matches_ignore_file(path, false) && self.indexed_blob(path).is_none()
    }

    pub fn indexed_blob(&self, path: &Path) -> Option<Oid> {
        Some(self.git()?.entry(path)?.id)
    }

    /// Whether a folder is left out. One that holds a tracked file never is for being ignored.
    pub fn skips_folder(&mut self, path: &Path) -> bool {
        if path.ends_with(".git") || self.left_out.iter().any(|folder| folder == path) {
            return true;
        }
        let tracks_some =
            |git: &Git| path.strip_prefix(&git.workdir).is_ok_and(|path| git.index.find_prefix(path.join("")).is_ok());
        (is_generated(path) || self.matches_ignore_file(path, true)) && !self.git().is_some_and(tracks_some)
    }

    /// The blob that has a file's bytes, if the index can vouch for that without the file being read.
    pub fn clean_blob(&self, path: &Path, stamp: &Stamp) -> Option<Oid> {
        let git = self.git()?;
        let entry = git.entry(path)?;
        let time = |time: git2::IndexTime| (i64::from(time.seconds()), i64::from(time.nanoseconds()));
        let unchanged = (time(entry.mtime), time(entry.ctime), u64::from(entry.file_size))
            == (stamp.modified, stamp.changed, stamp.size);
        // A write in the same tick as the index's could have gone unnoticed.
        let settled = stamp.modified < git.index_written;
        let unexamined = IndexEntryFlag::from_bits_truncate(entry.flags).is_valid()
            || !IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended)
                .difference(IndexEntryExtendedFlag::UPTODATE)
                .is_empty();
        if !unchanged || !settled || unexamined {
            return None;
        }
        let same_size = || Some(git.repository.odb().ok()?.read_header(entry.id).ok()?.0 as u64 == stamp.size);
        match git.conversion.get_or_init(|| git.find_conversion()) {
            Conversion::None => Some(entry.id),
            Conversion::Endings => same_size()?.then_some(entry.id),
            Conversion::Any => None,
        }
    }

    pub fn blob_bytes(&self, id: Oid) -> Option<Vec<u8>> {
        let from = |repository: &Repository| Some(repository.find_blob(id).ok()?.content().to_vec());
        match self.git.get() {
            Some(Some(git)) => from(&git.repository),
            // Reading the index would cost as much as the tree is large.
            _ => from(&repository(&self.root)?),
        }
    }
}
