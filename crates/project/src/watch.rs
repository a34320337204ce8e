//! Watching the unignored folders, git's own files and the stored queue, on one thread that otherwise sleeps.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

use crate::capture::Rules;
use crate::disk;
use crate::project::WeakProject;
use crate::review::repository;
use crate::text::tick;
use crate::{Event, Project};

/// A batch ends after this much quiet, so that a file isn't read half written, but never later than `LONGEST_BATCH`.
const QUIET: Duration = Duration::from_millis(25);
const LONGEST_BATCH: Duration = Duration::from_millis(250);
/// After this much quiet, a command that goes on has its changes so far stored, so that they outlive a kill.
const LULL: Duration = Duration::from_secs(1);
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);
/// More changed paths than this are remembered as "anything".
const MAX_REMEMBERED: usize = 50_000;

enum Message {
    Changed(notify::Result<notify::Event>),
    Stop,
}

/// The project's end of the watcher.
#[derive(Default)]
pub(crate) struct Watch {
    messages: OnceLock<Sender<Message>>,
    /// Every folder is watched, so no change goes unreported.
    complete: AtomicBool,
    /// What the inventory hasn't looked at yet.
    changes: Mutex<BTreeSet<PathBuf>>,
    /// The newest cookie whose event has arrived.
    cookie: Mutex<u64>,
    cookie_arrived: Condvar,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.messages.get().map(|messages| messages.send(Message::Stop));
    }
}

impl Watch {
    /// Starts the watcher unless it runs already, and waits until it watches.
    pub fn start(&self, project: &Project) {
        self.messages.get_or_init(|| {
            let (sender, messages) = mpsc::channel();
            match Watcher::new(project, sender.clone()) {
                Ok(watcher) => {
                    let project = project.downgrade();
                    std::thread::spawn(move || watcher.run(&project, &messages));
                }
                Err(error) => {
                    project.notice(format!("Changes on disk will show late, as they can't be watched: {error}."))
                }
            }
            sender
        });
    }

    pub fn is_running(&self) -> bool {
        self.complete.load(Ordering::Acquire)
    }

    /// Waits until every change so far has been reported, and returns false if that can't be had. Events arrive in
    /// order, so it makes one of its own, a cookie, and waits for that.
    pub fn flush(&self, project: &Project) -> bool {
        if !self.is_running() {
            return false;
        }
        let cookie = tick();
        let path = project.store.instance_folder().join(cookie.to_string());
        if std::fs::write(&path, "").is_err() {
            return false;
        }
        let waited = self.cookie_arrived.wait_while_for(&mut self.cookie.lock(), |seen| *seen < cookie, FLUSH_PATIENCE);
        let _ = std::fs::remove_file(path);
        !waited.timed_out() && self.is_running()
    }

    /// The paths reported since the last call.
    pub fn take_changes(&self) -> Vec<PathBuf> {
        outermost(std::mem::take(&mut *self.changes.lock()))
    }

    fn has_changes(&self) -> bool {
        !self.changes.lock().is_empty()
    }

    fn remember(&self, root: &Path, path: PathBuf) {
        let mut changes = self.changes.lock();
        changes.insert(path);
        if changes.len() > MAX_REMEMBERED {
            *changes = BTreeSet::from([root.to_owned()]);
        }
    }
}

/// The paths that don't lie under another of them.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

#[derive(Default)]
struct Batch {
    paths: BTreeSet<PathBuf>,
    git: bool,
    queue: bool,
}

struct Watcher {
    watcher: RecommendedWatcher,
    git_folders: Vec<PathBuf>,
    queue_folder: PathBuf,
    /// False for good once a folder couldn't be watched.
    healthy: bool,
}

impl Watcher {
    fn run(mut self, weak: &WeakProject, messages: &Receiver<Message>) -> Option<()> {
        loop {
            // A command may be running already, and have made its changes before any folder was watched.
            let command_goes_on = weak
                .upgrade()
                .map(|project| project.watch.has_changes() && project.io().state.captures.in_foreground())?;
            let mut next = if command_goes_on { messages.recv_timeout(LULL).ok() } else { Some(messages.recv().ok()?) };
            let (project, mut batch, started) = (weak.upgrade()?, Batch::default(), Instant::now());
            if next.is_none() {
                project.io().sweep(&project.watch.take_changes());
            }
            while let Some(message) = next {
                let Message::Changed(event) = message else { return None };
                self.sort(&project, event, &mut batch);
                next = (started.elapsed() < LONGEST_BATCH).then(|| messages.recv_timeout(QUIET).ok()).flatten();
            }
            react(&project, &batch);
        }
    }

    fn new(project: &Project, sender: Sender<Message>) -> notify::Result<Self> {
        // A write through a memory map shows only when the file is closed.
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watcher = RecommendedWatcher::new(move |event| _ = sender.send(Message::Changed(event)), config)?;
        let queue_folder = project.store.queue_folder();
        let store_folders = [&queue_folder, project.store.instance_folder()];
        let healthy = store_folders.iter().all(|folder| watcher.watch(folder, RecursiveMode::NonRecursive).is_ok());
        let mut this = Self { watcher, git_folders: Vec::new(), queue_folder, healthy };
        this.watch_git(project);
        this.watch_tree(project, project.root());
        project.watch.remember(project.root(), project.root().to_owned());
        project.watch.complete.store(this.healthy, Ordering::Release);
        Ok(this)
    }

    fn watch_git(&mut self, project: &Project) {
        let Some(repository) = repository(project.root()) else { return };
        self.git_folders = vec![disk::resolve(repository.path()), disk::resolve(repository.commondir())];
        for folder in &self.git_folders {
            // Without these the branch and the marks are merely late.
            let _ = self.watcher.watch(folder, RecursiveMode::NonRecursive);
            let _ = self.watcher.watch(&folder.join("refs"), RecursiveMode::Recursive);
        }
    }

    /// Watches a folder and those under it, each before it is listed, so that nothing falls between the two.
    fn watch_tree(&mut self, project: &Project, top: &Path) {
        let (mut rules, mut folders) = (Rules::new(project), vec![top.to_owned()]);
        while let Some(folder) = folders.pop() {
            if folder != project.root() && rules.skips_folder(&folder) {
                continue;
            }
            if let Err(notify::Error { kind: notify::ErrorKind::MaxFilesWatch, .. }) =
                self.watcher.watch(&folder, RecursiveMode::NonRecursive)
            {
                project.watch.complete.store(false, Ordering::Release);
                if std::mem::take(&mut self.healthy) {
                    let advice = "Some changes on disk will show late. Raise fs.inotify.max_user_watches, or ignore large folders.";
                    project.notice(format!("This project has more folders than the system can watch. {advice}"));
                }
                return;
            }
            let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            folders.extend(
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
            );
        }
    }

    /// Files an event in the batch, and does at once whatever a flush relies on.
    fn sort(&mut self, project: &Project, event: notify::Result<notify::Event>, batch: &mut Batch) {
        let (root, watch) = (project.root(), &project.watch);
        let event = event.ok().filter(|event| !event.need_rescan());
        let lost_events = event.is_none();
        let of_content = event.as_ref().is_some_and(|event| {
            matches!(event.kind, EventKind::Access(_) | EventKind::Modify(notify::event::ModifyKind::Data(_)))
        });
        batch.git |= lost_events;
        batch.queue |= lost_events;
        for path in event.map_or_else(|| vec![root.to_owned()], |event| event.paths) {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            if path.starts_with(project.store.instance_folder()) {
                let mut cookie = watch.cookie.lock();
                *cookie = name.parse().unwrap_or(0).max(*cookie);
                watch.cookie_arrived.notify_all();
            } else if path.starts_with(&self.queue_folder) {
                batch.queue = true;
            } else if self.git_folders.iter().any(|folder| path.starts_with(folder)) {
                batch.git |= !name.ends_with(".lock");
            } else if path.starts_with(root) && !disk::is_temporary(&path) {
                let rules_changed = matches!(name, ".gitignore" | ".ignore");
                let changed = path.parent().filter(|_| rules_changed).unwrap_or(&path).to_owned();
                if (rules_changed || !of_content) && changed.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    self.watch_tree(project, &changed);
                }
                watch.remember(root, changed);
                batch.paths.insert(path);
            }
        }
        if self.git_folders.is_empty() && batch.paths.contains(&root.join(".git")) {
            self.watch_git(project);
            batch.git = true;
        }
    }
}

/// Takes in and announces whatever changed before its folder was watched.
pub(crate) fn catch_up(project: &Project) {
    react(project, &Batch { paths: BTreeSet::from([project.root().to_owned()]), git: true, queue: true });
}

fn react(project: &Project, batch: &Batch) {
    if batch.paths.is_empty() && !batch.git && !batch.queue {
        return;
    }
    let mut io = project.io();
    let busy = io.state.captures.in_foreground();
    if io.is_capturing() && !busy {
        io.sweep(&project.watch.take_changes());
    }
    io.sync_loaded(|state| {
        let reported = state.path.ancestors().any(|path| batch.paths.contains(path))
            || (batch.queue && project.store.review_stamp(&state.path) != state.record_stamp);
        // A command may be halfway through a file. That does a clean one no harm, but would tangle hunks and unsaved text.
        reported && !(busy && (state.texts.is_dirty() || state.texts.has_hunks()))
    });
    if batch.queue && io.state.restored && !busy {
        io.load_queue();
    }
    if batch.git && !busy {
        io.follow_head();
    }
    drop(io);
    if !batch.paths.is_empty() {
        project.feed.emit(Event::Disk(batch.paths.iter().cloned().collect()));
    }
    if batch.git {
        project.feed.emit(Event::Git);
    }
}
