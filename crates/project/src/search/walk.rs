//! Which files a search looks at.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::overrides::{Override, OverrideBuilder};
use ignore::{WalkBuilder, WalkState};

use super::firsts::Firsts;
use super::{Error, Results};

/// Which files to look at. Ignore files apply, also without git. Hidden files are included, `.git` is not, and links
/// are not followed.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    /// A folder, or one file. It is searched even if an ignore file names it.
    pub root: &'a Path,
    /// A filter in the syntax of an ignore file: `*.rs` at any depth, `src/**/*.rs` from the root, `!*.lock`.
    pub glob: Option<&'a str>,
    /// Files and folders that must not be read.
    pub skip: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Ends the search soon after it is set.
    pub cancel: &'a AtomicBool,
    /// The most results to return.
    pub limit: usize,
}

impl<'a> Walk<'a> {
    /// Everything under `root`.
    pub fn new(root: &'a Path) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { root, glob: None, skip: &|_| false, cancel: &NEVER, limit: usize::MAX }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    fn filter(&self) -> Result<Override, Error> {
        let Some(glob) = self.glob.map(str::trim).filter(|glob| !glob.is_empty()) else {
            return Ok(Override::empty());
        };
        let anchored = self.root.to_str().and_then(|root| glob.strip_prefix(root)).or_else(|| glob.strip_prefix('.'));
        let glob = anchored.filter(|rest| rest.starts_with('/')).unwrap_or(glob);
        let built = OverrideBuilder::new(self.root).add(glob).and_then(|builder| builder.build());
        built.map_err(|error| Error::Glob(error.to_string()))
    }

    /// Runs a visitor, one made for each thread, on every file and on those of `unwritten` that the walk covers.
    pub(super) fn collect<T: Send, V: FnMut(&Path) -> Vec<T> + Send>(
        &self,
        unwritten: &[&Path],
        visitor: impl Fn() -> V,
    ) -> Result<Results<T>, Error> {
        let filter = self.filter()?;
        if !unwritten.iter().any(|path| path.starts_with(self.root)) {
            self.root.metadata().map_err(|source| Error::Root { path: self.root.to_owned(), source })?;
        }
        let firsts = Firsts::new(self.limit);
        let admits = |path: &Path, is_dir: bool| {
            if firsts.is_too_late(path) || (filter.matched(path, is_dir).is_ignore() && path != self.root) {
                return false;
            }
            let skipped = (self.skip)(path);
            if skipped {
                firsts.skip(path);
            }
            !skipped
        };
        walker(self.root).build_parallel().run(|| {
            let (mut visit, admits, firsts) = (visitor(), &admits, &firsts);
            Box::new(move |entry| {
                if self.is_cancelled() {
                    return WalkState::Quit;
                }
                let Ok(entry) = entry else { return WalkState::Continue };
                let Some(kind) = entry.file_type().filter(|kind| kind.is_dir() || kind.is_file()) else {
                    return WalkState::Continue;
                };
                if !admits(entry.path(), kind.is_dir()) {
                    return WalkState::Skip;
                }
                if kind.is_file() {
                    firsts.add(entry.path(), visit(entry.path()));
                }
                WalkState::Continue
            })
        });
        for path in unwritten.iter().filter(|path| path.starts_with(self.root) && admits(path, false)) {
            firsts.add(path, visitor()(path));
        }
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(firsts.finish()) }
    }
}

/// A walk with the project's one idea of what is ignored.
pub(crate) fn walker(root: &Path) -> WalkBuilder {
    // Only when git is required does the library stop at the repository's top, as git does.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).require_git(in_repository).filter_entry(|entry| entry.file_name() != ".git");
    builder
}

/// The files of a walk.
pub fn glob(walk: &Walk) -> Result<Results<PathBuf>, Error> {
    walk.collect(&[], || |path: &Path| vec![path.to_owned()])
}
