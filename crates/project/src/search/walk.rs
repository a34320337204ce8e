//! Which files a search looks at.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::WalkState;
use ignore::overrides::{Override, OverrideBuilder};

use super::firsts::Firsts;
use super::ignored::{
    SearchRules, has_rules_above, is_environment, is_generated, is_ignore_file, is_only_environment, walker,
};
use super::tracked::Tracked;
use super::{Error, Reason, Results, composed};

/// Which files to look at. Ignore files apply, also without git, but hide nothing that git tracks. Hidden files are
/// included; `.git`, installed packages and caches are not.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    /// A folder, or one file. It is searched even if an ignore file names it.
    pub root: &'a Path,
    /// A filter in the syntax of an ignore file: `*.rs` at any depth, `src/**/*.rs` from the root, `!*.lock`.
    /// Commas may part several that have a `*`, and a folder's name stands for its files.
    pub glob: Option<&'a str>,
    /// Files and folders that must not be read.
    pub skip: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Ends the search soon after it is set.
    pub cancel: &'a AtomicBool,
    /// The most results to return.
    pub limit: usize,
    /// A link to a file counts as one, although it may lead anywhere. Links to folders are never followed.
    pub links: bool,
}

impl<'a> Walk<'a> {
    /// Everything under `root`.
    pub fn new(root: &'a Path) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { root, glob: None, skip: &|_| false, cancel: &NEVER, limit: usize::MAX, links: false }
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
        let (glob, mut builder) = (composed(glob), OverrideBuilder::new("."));
        let is_list = !glob.contains('{') && glob.split(',').all(|part| part.contains('*'));
        let mut globs: Vec<_> = glob.split(|it| is_list && it == ',').map(|part| part.trim().to_owned()).collect();
        let name = glob.trim_end_matches('/');
        if !name.starts_with('!') && !name.rsplit('/').next().is_some_and(|last| last.contains('*')) {
            globs.push(format!("{}{name}/**", if name.contains('/') { "" } else { "**/" }));
        }
        let built = globs.iter().try_for_each(|glob| builder.add(glob).map(drop)).and_then(|()| builder.build());
        built.map_err(|error| Error::Glob(error.to_string()))
    }

    /// Runs a visitor, one made for each thread, on every file and on those of `unwritten` that the walk covers.
    pub(super) fn collect<T: Send, V: FnMut(&Path) -> Result<Vec<T>, Reason> + Send>(
        &self,
        unwritten: &[&Path],
        visitor: impl Fn() -> V,
    ) -> Result<Results<T>, Error> {
        let run = Run { walk: self, filter: self.filter()?, firsts: Firsts::new(self.limit) };
        if !unwritten.iter().any(|path| path.starts_with(self.root)) {
            self.root.metadata().map_err(|source| Error::Root { path: self.root.to_owned(), source })?;
        }
        let tracked = if self.root.is_dir() { Tracked::under(self.root) } else { Tracked::default() };
        let reached: Vec<_> = std::iter::repeat_with(AtomicBool::default).take(tracked.len()).collect();
        let has_rules = AtomicBool::new(has_rules_above(self.root));
        walker(self.root, &tracked).build_parallel().run(|| {
            let (mut visit, run, tracked, reached, has_rules) = (visitor(), &run, &tracked, &reached, &has_rules);
            Box::new(move |entry| {
                if self.is_cancelled() {
                    return WalkState::Quit;
                }
                let entry = entry.inspect_err(|error| run.note_failure(error)).ok();
                let Some((kind, path)) = entry.as_ref().and_then(|it| Some((it.file_type()?, it.path()))) else {
                    return WalkState::Continue;
                };
                if kind.is_dir() {
                    return if run.enters(path) { WalkState::Continue } else { WalkState::Skip };
                }
                tracked.position(path).inspect(|index| reached[*index].store(true, Ordering::Relaxed));
                if !has_rules.load(Ordering::Relaxed) && is_ignore_file(path) {
                    has_rules.store(true, Ordering::Relaxed);
                }
                run.take(path, Some(kind), &mut visit);
                WalkState::Continue
            })
        });
        let mut visit = visitor();
        let missed = (0..tracked.len()).filter(|index| !reached[*index].load(Ordering::Relaxed));
        run.take_tracked(missed.map(|index| tracked.path(index)), &mut visit);
        unwritten.iter().filter(|path| path.starts_with(self.root)).for_each(|path| run.take(path, None, &mut visit));
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(run.firsts.finish(has_rules.into_inner())) }
    }
}

/// A walk under way.
struct Run<'a, T> {
    walk: &'a Walk<'a>,
    filter: Override,
    firsts: Firsts<T>,
}

impl<T> Run<'_, T> {
    fn admits(&self, path: &Path, is_dir: bool) -> bool {
        let is_filtered = || {
            let inside = path.strip_prefix(self.walk.root).unwrap_or(path).to_string_lossy();
            !inside.is_empty() && self.filter.matched(&*composed(&inside), is_dir).is_ignore()
        };
        if self.firsts.is_too_late(path) || (!self.filter.is_empty() && is_filtered()) {
            return false;
        }
        let skipped = (self.walk.skip)(path);
        if skipped {
            self.firsts.pass_over(path, Reason::Skipped);
        }
        !skipped
    }

    fn enters(&self, folder: &Path) -> bool {
        let admitted = self.admits(folder, true);
        // Whoever searches an environment means its packages.
        let is_asked_for = || {
            folder == self.walk.root
                || (folder.parent() == Some(self.walk.root)
                    && is_environment(folder)
                    && is_only_environment(self.walk.root))
        };
        if admitted && is_generated(folder) && !is_asked_for() {
            self.firsts.pass_over(folder, Reason::Generated);
            return false;
        }
        admitted
    }

    /// A file that has no `kind` isn't on the disk yet.
    fn take(&self, path: &Path, kind: Option<FileType>, visit: &mut impl FnMut(&Path) -> Result<Vec<T>, Reason>) {
        if !kind.is_none_or(|kind| kind.is_file() || kind.is_symlink()) || !self.admits(path, false) {
            return;
        }
        let is_left = kind.is_some_and(|kind| kind.is_symlink()) && !(self.walk.links && path.is_file());
        match if is_left { Err(Reason::Link) } else { visit(path) } {
            Ok(items) => self.firsts.add(path, items),
            Err(reason) => self.firsts.pass_over(path, reason),
        }
    }

    /// For the tracked files that the walk didn't reach, in sorted order.
    fn take_tracked(
        &self,
        files: impl Iterator<Item = PathBuf>,
        visit: &mut impl FnMut(&Path) -> Result<Vec<T>, Reason>,
    ) {
        let (root, mut rules) = (self.walk.root, SearchRules::new(self.walk.root));
        let is_open = |folder: &Path| {
            self.admits(folder, true)
                && folder.symlink_metadata().is_ok_and(|it| it.is_dir())
                && !is_environment(folder)
        };
        let mut last = (root.to_owned(), true);
        for path in files.take_while(|_| !self.walk.is_cancelled()) {
            let folder = path.parent().unwrap_or(root);
            if last.0.as_os_str() != folder.as_os_str() {
                last = (folder.to_owned(), folder.ancestors().take_while(|it| *it != root).all(is_open));
            }
            if last.1
                && let Ok(metadata) = path.symlink_metadata()
                && !rules.hide(&path, false)
            {
                self.take(&path, Some(metadata.file_type()), visit);
            }
        }
    }

    fn note_failure(&self, error: &ignore::Error) {
        match error {
            ignore::Error::WithDepth { err, .. } => self.note_failure(err),
            ignore::Error::WithPath { path, err } if err.is_io() && path.starts_with(self.walk.root) => {
                self.firsts.pass_over(path, Reason::Unreadable);
            }
            _ => {}
        }
    }
}

/// The files of a walk.
pub fn glob(walk: &Walk) -> Result<Results<PathBuf>, Error> {
    walk.collect(&[], || |path: &Path| Ok(vec![path.to_owned()]))
}
