//! The last resort for files without a copy. They are held open during a command, which keeps their bytes if they are
//! removed or replaced. Whoever would write into one is held up until it has been copied.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;

use benchmate_sys::lease;
use parking_lot::Mutex;

use super::inventory::Inventory;
use crate::Project;
use crate::disk::{self, Stamp};

const MOST_HELD: usize = 100;
/// The most that is copied out of them, ahead of writers and by one sweep.
pub(super) const RESCUED_BYTES: u64 = 2 << 30;
/// How often to look for waiting writers.
const INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Open,
    Leased,
    /// It is a nameless copy. That serves later commands too, since a database is opened for writing just to be read.
    Copy,
}

pub(super) struct Held {
    file: File,
    /// Of the original, when it was opened.
    stamp: Stamp,
    hold: Hold,
}

impl Held {
    fn is_of(&self, stamp: &Stamp) -> bool {
        let is_same = |other: Stamp| (other.inode, other.modified) == (stamp.inode, stamp.modified);
        is_same(self.stamp) && (self.hold == Hold::Copy || self.file.metadata().is_ok_and(|it| is_same(Stamp::of(&it))))
    }

    pub fn bytes_from_start(&mut self) -> io::Result<&mut File> {
        self.file.rewind().map(|()| &mut self.file)
    }

    fn copy_into(&mut self, folder: &Path) -> io::Result<File> {
        let mut copy = tempfile::tempfile_in(folder)?;
        io::copy(self.bytes_from_start()?, &mut copy).map(|_| copy)
    }

    fn release(&mut self) {
        lease::release(&self.file);
        self.hold = Hold::Open;
    }
}

#[derive(Default)]
pub(super) struct HeldFiles(Mutex<Vec<Held>>);

impl HeldFiles {
    /// Takes out the file that had this stamp, if its bytes are still what they were.
    pub fn take(&self, stamp: &Stamp) -> Option<Held> {
        self.0.lock().extract_if(.., |held| held.is_of(stamp)).next()
    }

    pub fn put_back(&self, held: Held) {
        self.0.lock().push(held);
    }

    /// For when no agent's span is left.
    pub fn close(&self) {
        self.0.lock().retain(|held| held.hold == Hold::Copy);
    }
}

/// Holds the files that are hardest to replace, for a command that has begun.
pub(super) fn hold(project: &Project, inventory: &Inventory, hold_up_writers: bool) {
    let mut all = project.captures.held.0.lock();
    let mut earlier = std::mem::take(&mut *all);
    for (path, entry) in inventory.without_copy().take(MOST_HELD) {
        let open = || Some(Held { file: disk::open(path).ok()?, stamp: entry.stamp, hold: Hold::Open });
        let Some(mut held) = earlier.extract_if(.., |it| it.is_of(&entry.stamp)).next().or_else(open) else { continue };
        if held.hold == Hold::Open && hold_up_writers && !entry.rewritten && lease::take(&held.file) {
            held.hold = Hold::Leased;
        }
        all.push(held);
    }
    if all.iter().any(|held| held.hold == Hold::Leased) {
        let project = project.downgrade();
        std::thread::spawn(move || {
            while project.upgrade().is_some_and(|project| copy_for_writers(&project)) {
                std::thread::sleep(INTERVAL);
            }
        });
    }
}

/// Returns whether any lease is left. None outlasts the commands, since a job may run for days.
fn copy_for_writers(project: &Project) -> bool {
    let mut all = project.captures.held.0.lock();
    let has_command = project.captures.running.lock().has_command();
    let mut copied: u64 = all.iter().filter(|held| held.hold == Hold::Copy).map(|held| held.stamp.size).sum();
    for held in all.iter_mut().filter(|it| it.hold == Hold::Leased && (!has_command || lease::is_wanted(&it.file))) {
        let fits = has_command && copied + held.stamp.size <= RESCUED_BYTES;
        // Without a copy, the loss is named when the command ends.
        let copy = fits.then(|| held.copy_into(project.store.instance_folder()).ok()).flatten();
        held.release();
        if let Some(copy) = copy {
            (held.file, held.hold) = (copy, Hold::Copy);
            copied += held.stamp.size;
        }
    }
    all.iter().any(|held| held.hold == Hold::Leased)
}
