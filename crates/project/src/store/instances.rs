//! The instances that share a store: the lock among them, their sequence, and what each tells the others.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use benchmate_sys::files::in_folder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, children, read_record, records_in, remove_file, write_record};
use crate::clock::{tick, witness};
use crate::{Error, Result};

const INSTANCES: &str = "instances";
/// The file in an instance's folder that it keeps locked while it lives. Its time is the last sign of that life.
const ALIVE: &str = "alive";
const ACTIVITY: &str = "activity";
const INVENTORY: &str = "inventory.jsonl";
/// Nobody holds the lock for longer than one file takes, so after this long its holder has been stopped.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_POLL: Duration = Duration::from_millis(1);
/// The lock file holds the last tick, and then the process that last took it, each in this many digits.
const DIGITS: usize = 20;

/// The lock among instances.
pub(crate) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        write_number(&self.0, 0, tick());
        // A child that is being started shares the descriptor, so closing it might not release the lock.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    in_folder(path, |_| OpenOptions::new().create(true).read(true).write(true).truncate(false).mode(0o600).open(path))
}

fn read_number(file: &File, index: usize) -> Option<u64> {
    let mut digits = [0; DIGITS];
    file.read_exact_at(&mut digits, (index * DIGITS) as u64).ok()?;
    str::from_utf8(&digits).ok()?.parse().ok()
}

fn write_number(file: &File, index: usize, number: u64) {
    // It fails only on a full disk before the first write, when nothing else has been stored to put in order.
    let _ = file.write_all_at(format!("{number:0DIGITS$}").as_bytes(), (index * DIGITS) as u64);
}

fn is_alive(instance: &Path) -> bool {
    File::open(instance.join(ALIVE)).is_ok_and(|alive| alive.try_lock_shared().is_err())
}

impl Store {
    pub(super) fn new_instance_folder(store: &Path) -> PathBuf {
        store.join(INSTANCES).join(format!("{}-{}", tick(), std::process::id()))
    }

    pub fn instance_folder(&self) -> &Path {
        &self.instance
    }

    /// Takes the lock among instances. Without it files can still be read and saved, so the caller goes on either way.
    /// The error is `None` if the user has heard of its cause.
    pub fn lock(&self) -> std::result::Result<Lock, Option<Error>> {
        let path = self.folder.join("lock");
        let started = Instant::now();
        let mut trouble = self.lock_trouble.lock();
        let earlier = trouble.take();
        let mut once = |cause: Option<u64>, error| {
            *trouble = Some(cause);
            (earlier != *trouble).then_some(error)
        };
        let file = open(&path).map_err(|cause| once(None, Error::writing(&path)(cause)))?;
        while let Err(failure) = file.try_lock() {
            let holder = read_number(&file, 1).unwrap_or_default();
            if let TryLockError::Error(cause) = failure {
                return Err(once(None, Error::writing(&path)(cause)));
            }
            if earlier == Some(Some(holder)) || started.elapsed() > LOCK_PATIENCE {
                let words =
                    format!("Another benchmate (process {holder}) is stuck in a write. This one goes on without it.");
                return Err(once(Some(holder), Error::Refused(words)));
            }
            std::thread::sleep(LOCK_POLL);
        }
        self.catch_up_with_sequence(&file);
        write_number(&file, 1, std::process::id().into());
        Ok(Lock(file))
    }

    fn catch_up_with_sequence(&self, lock: &File) {
        let journalled = || self.journal().ok()?.entries.iter().map(|entry| entry.at()).max();
        read_number(lock, 0).or_else(journalled).into_iter().for_each(witness);
    }

    /// A tick that comes after all that any instance has stored, and before all that any will. Never waits.
    pub fn next_in_sequence(&self) -> u64 {
        let Ok(lock) = open(&self.folder.join("lock")) else { return tick() };
        self.catch_up_with_sequence(&lock);
        let next = tick();
        write_number(&lock, 0, next);
        next
    }

    /// Makes this instance known to the others, unless it is. What keeps it from that keeps it from the lock too.
    pub fn register(&self) {
        let mut alive = self.alive.lock();
        if alive.is_none() {
            *alive = open(&self.instance.join(ALIVE)).ok().filter(|file| file.lock().is_ok());
        }
    }

    /// Leaves a sign of life, by which the next run can tell what was written before a kill.
    pub fn show_life(&self) {
        // Without it, what was written since counts as uncertain.
        self.alive.lock().as_ref().map(|alive| alive.set_modified(SystemTime::now()));
    }

    pub fn all_instances(&self) -> Vec<PathBuf> {
        children(&self.folder.join(INSTANCES))
    }

    /// The folders of the other instances: those that still run, and those that have ended.
    pub fn other_instances(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        self.all_instances().into_iter().filter(|folder| *folder != self.instance).partition(|folder| is_alive(folder))
    }

    pub fn has_company(&self) -> bool {
        !self.other_instances().0.is_empty()
    }

    pub fn publish_activity(&self, activity: Option<&impl Serialize>) -> Result<()> {
        match activity {
            Some(activity) => write_record(&self.instance.join(ACTIVITY), activity, false),
            None => Self::withdraw_activity(&self.instance),
        }
    }

    pub fn withdraw_activity(instance: &Path) -> Result<()> {
        remove_file(&instance.join(ACTIVITY))
    }

    pub fn has_activity(instance: &Path) -> bool {
        instance.join(ACTIVITY).exists()
    }

    /// What the other instances have published, each with its folder, whether it lives, and its last sign of that.
    pub fn other_activities<T: DeserializeOwned>(&self) -> Vec<(PathBuf, T, bool, u64)> {
        let read = |folder: PathBuf| {
            let activity = read_record(&folder.join(ACTIVITY)).ok()??;
            let last_sign = || folder.join(ALIVE).metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
            let (alive, last_sign) = (is_alive(&folder), last_sign().map_or(0, |time| time.as_nanos() as u64));
            Some((folder, activity, alive, last_sign))
        };
        self.all_instances().into_iter().filter(|folder| *folder != self.instance).filter_map(read).collect()
    }

    pub fn inventory_log(instance: &Path) -> PathBuf {
        instance.join(INVENTORY)
    }

    /// The inventory of the instance that ended last.
    pub fn last_inventory(&self) -> PathBuf {
        self.folder.join(INVENTORY)
    }

    /// Removes the folders of instances that ended with nothing unsaved and nothing unrecorded.
    pub fn remove_ended_instances(&self) {
        let mut ended = self.other_instances().1;
        ended.sort();
        for folder in ended.iter().filter(|folder| records_in(folder).next().is_none() && !Self::has_activity(folder)) {
            let _ = fs::rename(Self::inventory_log(folder), self.last_inventory());
            let _ = fs::remove_dir_all(folder);
        }
    }
}
