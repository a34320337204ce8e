//! The project: its loaded files, its feed, and the lock under which files are read and written.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use ropey::Rope;

use crate::capture::Captures;
use crate::disk;
use crate::document::File;
use crate::document::transaction::LateHunks;
use crate::event::Feed;
use crate::review::{OpenProposal, Rejected, Undoable};
use crate::store::{Store, UnsavedRecords};
use crate::watch::{self, Watch};
use crate::{Document, Event, Result};

/// Unsaved text is stored this long after an edit, so that a burst of typing costs one write.
const KEEPER_DELAY: Duration = Duration::from_millis(100);

/// The one owner of a project's text. Clones share everything.
#[derive(Clone)]
pub struct Project(Arc<Shared>);

/// What the clones of a [`Project`] share.
pub struct Shared {
    root: PathBuf,
    pub(crate) store: Store,
    pub(crate) feed: Feed,
    pub(crate) files: Mutex<BTreeMap<PathBuf, File>>,
    pub(crate) left_out: Mutex<Vec<PathBuf>>,
    pub(crate) watch: Watch,
    /// Held while the first inventory is taken, which happens outside `io` so that saves needn't wait for it.
    pub(crate) taking_stock: Mutex<()>,
    pub(crate) warming: Once,
    /// The user has edited a document since unsaved text was last stored.
    pub(crate) typed: AtomicBool,
    pub(crate) late_hunks: Mutex<Vec<LateHunks>>,
    io: Mutex<IoState>,
    keeper: OnceLock<SyncSender<()>>,
}

impl Deref for Project {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl std::fmt::Debug for Project {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Project").field(&self.root).finish()
    }
}

/// What a background thread holds, so that it ends with the project.
pub(crate) struct WeakProject(Weak<Shared>);

impl WeakProject {
    pub fn upgrade(&self) -> Option<Project> {
        self.0.upgrade().map(Project)
    }
}

#[derive(Default)]
pub(crate) struct IoState {
    /// What an earlier run left half written has been seen to.
    repaired: bool,
    /// The whole stored queue is wanted, not only the files that are worked on.
    pub restored: bool,
    pub captures: Captures,
    pub proposals: Vec<OpenProposal>,
    pub rejected: Rejected,
    pub undo: Vec<Undoable>,
    pub unsaved: UnsavedRecords,
    /// Callbacks that wait for the lock to be released, since they may call the project.
    pub afterwards: Vec<Box<dyn FnOnce() + Send>>,
}

/// The right to read and write the project's files and its store, in this process and among instances.
pub(crate) struct Io<'a> {
    pub project: &'a Project,
    pub state: MutexGuard<'a, IoState>,
    /// `HEAD`, read at most once for each time that the lock is taken.
    pub head: Option<Option<String>>,
    /// The folders in which files were replaced or removed.
    pub unsynced_folders: BTreeSet<PathBuf>,
    /// Files that were written and have no hunk left, but still a stored review.
    pub leaving_queue: Vec<File>,
    among_instances: Option<std::fs::File>,
}

impl<'a> Io<'a> {
    fn new(project: &'a Project, state: MutexGuard<'a, IoState>, among_instances: Option<std::fs::File>) -> Self {
        Self {
            project,
            state,
            head: None,
            unsynced_folders: BTreeSet::new(),
            leaving_queue: Vec::new(),
            among_instances,
        }
    }
}

impl Drop for Io<'_> {
    fn drop(&mut self) {
        self.finish_writes();
        // A child that is being started shares the descriptor, so closing it might not release the lock.
        let _ = self.among_instances.take().map(|lock| lock.unlock());
        let afterwards = std::mem::take(&mut self.state.afterwards);
        if !afterwards.is_empty() {
            MutexGuard::unlocked(&mut self.state, || afterwards.into_iter().for_each(|callback| callback()));
        }
    }
}

impl Project {
    /// Opens the project at `root`, creating nothing. `state_dir` is its private folder in the workspace directory.
    pub fn open(root: &Path, state_dir: &Path) -> Self {
        let resolved = |path: &Path| disk::resolve(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        let state_dir = resolved(state_dir);
        Self(Arc::new(Shared {
            root: resolved(root),
            left_out: Mutex::new(vec![state_dir.clone()]),
            store: Store::new(state_dir),
            feed: Feed::default(),
            files: Mutex::default(),
            watch: Watch::default(),
            taking_stock: Mutex::default(),
            warming: Once::new(),
            typed: AtomicBool::new(false),
            late_hunks: Mutex::default(),
            io: Mutex::default(),
            keeper: OnceLock::new(),
        }))
    }

    /// The project directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The project's private folder in the workspace directory.
    pub fn state_dir(&self) -> &Path {
        self.store.state_dir()
    }

    /// For display: relative to the root, if it is inside it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Keeps a folder inside the project, such as the workspace directory, from being watched and captured.
    pub fn leave_out(&self, folder: &Path) {
        self.left_out.lock().push(folder.to_owned());
    }

    /// Does [`Project::restore`] on a thread of its own, and then watches the disk.
    pub fn start(&self) {
        let project = self.clone();
        std::thread::spawn(move || {
            project.restore();
            project.watch.start(&project);
            watch::catch_up(&project);
        });
    }

    /// Loads the stored queue, brings back the text that earlier runs left unsaved, and prunes the store. Blocks.
    pub fn restore(&self) {
        let mut io = self.io();
        io.state.restored = true;
        io.load_queue();
        io.recover_unsaved();
        io.prune();
    }

    /// Stores unsaved text now, and waits for any write under way. Blocks.
    pub fn flush(&self) {
        // After a panic the lock's holder may never return.
        if let Some(state) = self.io.try_lock_for(Duration::from_secs(10)) {
            Io::new(self, state, None).store_unsaved();
        }
    }

    /// Does [`Project::flush`] for the last time, and leaves the unsaved text to whoever opens the project next, even
    /// while clones of this one linger. Blocks.
    pub fn close(&self) {
        self.flush();
        self.store.retire();
    }

    /// Has `listener` called with every event, in order, on whichever thread caused it. It must be quick, and must not
    /// call anything that blocks.
    pub fn subscribe(&self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.feed.subscribe(Arc::new(listener));
    }

    /// Opens a text file, inside the project or not. One that doesn't exist opens empty. Blocks.
    pub fn open_document(&self, path: &Path) -> Result<Document> {
        let file = self.io().load_text(&self.resolve(path))?;
        Ok(Document { project: self.clone(), file })
    }

    /// The document at a path that came from this project, if it is loaded.
    pub fn document(&self, path: &Path) -> Option<Document> {
        self.loaded(path).map(|file| Document { project: self.clone(), file })
    }

    /// The files that a save would change.
    pub fn unsaved_files(&self) -> Vec<PathBuf> {
        self.unsaved_texts().into_iter().map(|(path, _)| path).collect()
    }

    /// Those files, each with the text that a save would write.
    pub fn unsaved_texts(&self) -> Vec<(PathBuf, Rope)> {
        let unsaved = |file: File| {
            let state = file.lock();
            state.texts.is_dirty().then(|| (state.path.clone(), state.texts.hub.clone()))
        };
        self.all_loaded().into_iter().filter_map(unsaved).collect()
    }

    /// Runs `work`, by which the user changes what is at or under `path`, and takes the result in without blaming it
    /// on a running command. `work` must not call the project. Blocks.
    pub fn user_change<T>(&self, path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.io().as_user(&[self.entry_path(path)], |_| work())
    }

    /// As [`Project::user_change`], for `work` that moves a file or folder. Documents and hunks follow it. Blocks.
    pub fn user_move<T>(&self, from: &Path, to: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let paths = [self.entry_path(from), self.entry_path(to)];
        let mut io = self.io();
        io.load_queue();
        io.as_user(&paths, |io| work().inspect(|_| io.follow_move(&paths[0], &paths[1])))
    }

    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        disk::resolve(&self.root.join(path))
    }

    /// Resolves the folder but not the name in it, which may be a link.
    fn entry_path(&self, path: &Path) -> PathBuf {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => self.resolve(folder).join(name),
            _ => self.resolve(path),
        }
    }

    pub(crate) fn io(&self) -> Io<'_> {
        let state = self.io.lock();
        let mut io = Io::new(self, state, self.store.lock());
        if !std::mem::replace(&mut io.state.repaired, true) {
            io.repair_overwrites();
        }
        io.store_late_hunks();
        io
    }

    pub(crate) fn downgrade(&self) -> WeakProject {
        WeakProject(Arc::downgrade(&self.0))
    }

    pub(crate) fn loaded(&self, path: &Path) -> Option<File> {
        self.files.lock().get(&self.root.join(path)).cloned()
    }

    pub(crate) fn all_loaded(&self) -> Vec<File> {
        self.files.lock().values().cloned().collect()
    }

    pub(crate) fn notice(&self, text: String) {
        self.feed.emit(Event::Notice(text));
    }

    /// Tells the user of a failure that no caller waits for.
    pub(crate) fn report<T>(&self, result: Result<T>) {
        if let Err(error) = result {
            self.notice(error.to_string());
        }
    }

    /// Has the slow consequences of an edit seen to on a thread that otherwise sleeps.
    pub(crate) fn wake_keeper(&self) {
        let keeper = self.keeper.get_or_init(|| {
            let (sender, wakes) = mpsc::sync_channel(1);
            let project = self.downgrade();
            std::thread::spawn(move || {
                while wakes.recv().is_ok() {
                    std::thread::sleep(KEEPER_DELAY);
                    let Some(project) = project.upgrade() else { return };
                    let mut io = project.io();
                    io.store_unsaved();
                    io.conclude_all_proposals();
                    io.unload_idle();
                }
            });
            sender
        });
        // A full channel means that a wake-up is already waiting.
        let _ = keeper.try_send(());
    }
}

impl Io<'_> {
    fn follow_move(&mut self, from: &Path, to: &Path) {
        for file in self.project.all_loaded() {
            let old = file.lock().path.clone();
            let Ok(rest) = old.strip_prefix(from) else { continue };
            let new: PathBuf = to.components().chain(rest.components()).collect();
            let mut files = self.project.files.lock();
            files.remove(&old);
            files.insert(new.clone(), file.clone());
            drop(files);
            file.lock().path = new.clone();
            let stored = self.store_current_review(&file).and_then(|()| self.project.store.remove_review(&old));
            self.project.report(stored);
            self.project.feed.queue(Event::Moved { from: old.clone(), to: new.clone() });
            [old, new].into_iter().for_each(|path| self.project.feed.emit(Event::Review(path)));
        }
        self.project.report(self.project.store.journal_move(from, to));
        self.project.wake_keeper();
    }
}
