//! Turning what a command changes on disk into hunks.

mod inventory;
mod loss;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use self::inventory::{Difference, Inventory, MAX_FILES};
pub use self::loss::irreplaceable;
pub(crate) use self::rules::Rules;
use crate::disk::{self, Content, Stamp};
use crate::project::Io;
use crate::review::repository;
use crate::store::Blob;
use crate::text::tick;
use crate::{Error, Event, FileKind, Project, Result};

/// The largest file of which a copy is kept.
pub(crate) const MAX_KEPT_BYTES: u64 = 16 << 20;
/// The same for an ignored file.
const MAX_IGNORED_BYTES: u64 = 1 << 20;

/// What changed while a command ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Captured {
    /// The files that are now in the review, sorted.
    pub changed: Vec<(PathBuf, FileKind)>,
    /// What changed too, with no copy kept: large files, and ignored folders that were removed.
    pub not_kept: Vec<PathBuf>,
}

struct Running {
    id: u64,
    background: bool,
    names_git: bool,
    /// Whether each changed file existed before, and whether it does now.
    changed: BTreeMap<PathBuf, (bool, bool)>,
    not_kept: BTreeSet<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Captures {
    running: Vec<Running>,
    inventory: Option<Inventory>,
    /// Set while the user's own changes are taken in.
    paused: bool,
    /// `HEAD` and its branch when a command last began or ended.
    pub head: Option<String>,
    branch: Option<Vec<u8>>,
}

impl Captures {
    /// Whether a move of `HEAD` could be the agent's doing.
    pub fn may_move_head(&self) -> bool {
        self.running.iter().any(|running| running.names_git || !running.background)
    }

    pub fn in_foreground(&self) -> bool {
        self.running.iter().any(|running| !running.background)
    }

    pub fn blobs(&self) -> Vec<Blob> {
        self.inventory.as_ref().map(Inventory::blobs).unwrap_or_default()
    }
}

/// While one of these lives, whatever changes on disk becomes a hunk. Dropping it finishes it.
#[derive(Debug)]
pub struct Capture {
    project: Project,
    id: Option<u64>,
}

impl Capture {
    /// Takes in the last changes, and says what changed since the capture began. Blocks.
    pub fn finish(mut self) -> Captured {
        self.end()
    }

    fn end(&mut self) -> Captured {
        let Some(id) = self.id.take() else { return Captured::default() };
        let mut io = self.project.caught_up();
        let captures = &mut io.state.captures;
        let Some(running) = captures.running.extract_if(.., |running| running.id == id).next() else {
            return Captured::default();
        };
        let lasting = running.changed.into_iter().filter(|(_, (existed, exists))| *existed || *exists);
        let changed: Vec<_> = lasting.map(|(path, (existed, exists))| (path, FileKind::of(existed, exists))).collect();
        let not_kept: Vec<_> = running.not_kept.into_iter().collect();
        io.prune_if_due();
        // The watcher tells of them too, but perhaps too late for the agent's next step.
        if changed.len() + not_kept.len() > 0 {
            let paths = changed.iter().map(|(path, _)| path).chain(&not_kept);
            self.project.feed.emit(Event::Disk(paths.cloned().collect()));
        }
        Captured { changed, not_kept }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.end();
    }
}

impl Project {
    /// Begins capturing for a command, a background job or a hook. Captures may overlap. Blocks.
    pub fn begin_capture(&self, command: &str, background: bool) -> Capture {
        let fresh = self.take_stock();
        let mut io = if fresh { self.io() } else { self.caught_up() };
        if fresh {
            io.catch_up(&[]);
        }
        let id = tick();
        let names_git = command.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "git" | "gh" | "jj"));
        let running = Running { id, background, names_git, changed: BTreeMap::new(), not_kept: BTreeSet::new() };
        io.state.captures.running.push(running);
        Capture { project: self.clone(), id: Some(id) }
    }

    /// Starts the watcher and takes stock of the tree, on a thread of its own. After that a capture costs only as much
    /// as there are changes. Calls after the first do nothing.
    pub fn warm_capture(&self) {
        self.warming.call_once(|| {
            let project = self.clone();
            std::thread::spawn(move || {
                project.watch.start(&project);
                project.take_stock();
            });
        });
    }

    /// Makes sure that there is an inventory, and returns whether it was taken just now.
    fn take_stock(&self) -> bool {
        let _turn = self.taking_stock.lock();
        if self.io().state.captures.inventory.is_some() {
            return false;
        }
        // What the watcher has seen so far is about to be seen directly.
        self.watch.take_changes();
        let inventory = Inventory::take(self.root(), &mut Rules::new(self), &self.store);
        if inventory.is_partial() {
            self.notice(format!(
                "This project has more than {MAX_FILES} files. What commands change beyond those is not reviewed."
            ));
        }
        self.io().state.captures.inventory = Some(inventory);
        true
    }

    /// Takes the lock, with everything that has happened on disk taken in.
    fn caught_up(&self) -> Io<'_> {
        let reported = self.watch.flush(self);
        let mut io = self.io();
        let changes = self.watch.take_changes();
        io.catch_up(&if reported { changes } else { vec![self.root().to_owned()] });
        io
    }
}

impl Io<'_> {
    pub fn is_capturing(&self) -> bool {
        !self.state.captures.running.is_empty() && !self.state.captures.paused
    }

    /// Takes in the changes at `paths`, those of the loaded files, and any move of `HEAD`.
    fn catch_up(&mut self, paths: &[PathBuf]) {
        self.sweep(paths);
        self.sync_loaded(|_| true);
        self.follow_head();
    }

    /// Decides whose a move of `HEAD` was. Nothing records that, so it is taken for the agent's if a running command
    /// names git, or if it is a commit during a command in the foreground, which may have run a script.
    pub fn follow_head(&mut self) {
        let head = self.read_head();
        let branch = repository(self.project.root())
            .and_then(|repository| Some(repository.find_reference("HEAD").ok()?.symbolic_target_bytes()?.to_vec()));
        let captures = &mut self.state.captures;
        let switched = std::mem::replace(&mut captures.branch, branch.clone()) != branch;
        if captures.head == head {
            return;
        }
        let by_agent = captures.running.iter().any(|running| running.names_git || (!running.background && !switched));
        if by_agent {
            self.load_queue();
            self.pass_over_head();
        }
        let earlier = std::mem::replace(&mut self.state.captures.head, head.clone());
        if by_agent {
            return;
        }
        self.catch_up_all_with_head();
        // The files of a checkout may have become hunks before `HEAD` was seen to move.
        let blamed: BTreeSet<_> =
            self.state.captures.running.iter().flat_map(|running| running.changed.keys().cloned()).collect();
        for (path, file) in blamed.iter().filter_map(|path| Some((path, self.project.loaded(path)?))) {
            self.accept_committed(&file, earlier.as_deref(), head.as_deref());
            if switched && !file.lock().texts.is_pending() {
                self.disown(path);
            }
        }
    }

    /// Takes a file out of the running captures, and their changes to it out of the journal.
    fn disown(&mut self, path: &Path) {
        let running = &mut self.state.captures.running;
        let since = running.iter().map(|running| running.id).min().unwrap_or(u64::MAX);
        running.iter_mut().for_each(|running| _ = running.changed.remove(path));
        self.project.report(self.project.store.journal_disown(path, since));
    }

    /// Runs `work`, and takes in what it does at or under `paths` as the user's.
    pub fn as_user<T>(&mut self, paths: &[PathBuf], work: impl FnOnce(&mut Self) -> T) -> T {
        let inside = |path: &Path| paths.iter().any(|top| path.starts_with(top));
        let take_in = |io: &mut Self, capturing: bool| {
            if capturing {
                io.sweep(paths);
            }
            io.sync_loaded(|state| inside(&state.path));
        };
        let capturing = self.is_capturing();
        take_in(self, capturing);
        self.state.captures.paused = true;
        let value = work(self);
        take_in(self, capturing);
        self.state.captures.paused = false;
        value
    }

    /// Brings the inventory up to date at or under `paths`. While a command runs, the differences become hunks,
    /// except in files that are loaded already: syncing those is the caller's job.
    pub fn sweep(&mut self, paths: &[PathBuf]) {
        let project = self.project;
        let Some(inventory) = &mut self.state.captures.inventory else { return };
        let mut rules = Rules::new(project);
        let found = inventory.refresh(project.root(), paths, &mut rules, &project.store);
        if !self.is_capturing() {
            return;
        }
        found.new_folders.iter().for_each(|folder| project.store.note_made(folder));
        found.lost_folders.iter().for_each(|folder| self.note_not_kept(folder));
        for difference in found.differences {
            match self.blame(&difference, &mut rules) {
                Ok(true) => {}
                Ok(false) | Err(Error::TooLarge { .. }) => self.note_not_kept(&difference.path),
                Err(error) => {
                    self.note_not_kept(&difference.path);
                    project.notice(error.to_string());
                }
            }
        }
    }

    /// Makes hunks of a difference. Returns false if it should have, but the bytes weren't kept.
    fn blame(&mut self, Difference { path, before }: &Difference, rules: &mut Rules) -> Result<bool> {
        let store = &self.project.store;
        if self.project.loaded(path).is_some() {
            return Ok(true);
        }
        let before = match before {
            Some(known) => match known.content(rules, store) {
                Some(content) => content,
                None => return Ok(false),
            },
            None => {
                let size = Stamp::at(path).map_or(0, |stamp| stamp.size);
                let is_text = || disk::read(path, None, None).is_ok_and(|(new, _)| new.format().is_some());
                if rules.ignores_file(path) && (size > MAX_IGNORED_BYTES || !is_text()) {
                    // A build product.
                    return Ok(true);
                }
                if size > MAX_KEPT_BYTES {
                    return Ok(false);
                }
                Content::default()
            }
        };
        let file = self.register(path, before, None, store.review(path)?)?;
        self.sync(&file).map(|()| true)
    }

    pub fn note_captured(&mut self, path: &Path, existed: bool, exists: bool) {
        for running in &mut self.state.captures.running {
            running.changed.entry(path.to_owned()).or_insert((existed, exists)).1 = exists;
        }
    }

    pub fn note_not_kept(&mut self, path: &Path) {
        let news = self.state.captures.running.iter_mut().map(|running| running.not_kept.insert(path.to_owned()));
        if news.filter(|new| *new).count() > 0 {
            self.project.report(self.project.store.journal_not_kept(path));
        }
    }
}
