//! The one way in which anything but typing changes a file: in memory first, then in the store and on disk.

use std::path::Path;
use std::sync::atomic::Ordering;

use super::File;
use super::history::Filing;
use super::texts::Texts;
use crate::disk;
use crate::project::Io;
use crate::store::Origin;
use crate::text::side::Side;
use crate::text::tick;
use crate::{Author, Event, Result};

/// How often a change is computed beside the typing user before it takes the document's lock to do so.
const OPTIMISTIC_TRIES: usize = 3;

/// Why a file changes. A time in it says which rewinds take the change back: those to a checkpoint before that time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Save,
    /// Hunks appear on disk: the agent's edit, or the undoing of a decision.
    Adding(Author, u64),
    /// Hunks are accepted or rewound.
    Deciding(u64),
    /// Without a time, a rewind treats it as an edit of the user's.
    Rejecting(Option<u64>),
    /// The disk changed while a command ran.
    Command(u64),
    /// Nothing is written: an outside change, a proposal, something read from the store.
    Noting(Author),
}

/// A finished transaction.
pub(crate) struct Done<T> {
    pub before: Texts,
    pub after: Texts,
    pub value: T,
}

impl<T> Done<T> {
    /// Whether the settled text or the shape changed.
    pub fn changed(&self) -> bool {
        self.before.settled().differs_from(&self.after.settled())
    }
}

/// A command's hunks that appeared when the user dropped unsaved text. That never waits for the store, so whoever next
/// has the lock stores them.
pub(crate) struct LateHunks {
    pub file: File,
    pub at: u64,
    pub before: Texts,
    pub after: Texts,
}

impl Io<'_> {
    pub fn store_late_hunks(&mut self) {
        let project = self.project;
        let late = std::mem::take(&mut *project.late_hunks.lock());
        for LateHunks { file, at, before, after } in late {
            let path = file.lock().path.clone();
            project.report(project.store.journal_change(at, &path, &before, &after, Origin::Command));
            project.report(self.store_current_review(&file));
        }
    }

    /// Runs `work` on the file's texts, possibly more than once, and makes the result real. If the file can't be
    /// written, the document is put back.
    pub fn transact<T>(&mut self, file: &File, cause: Cause, work: impl Fn(&mut Texts) -> T) -> Result<Done<T>> {
        self.try_transact(file, cause, |texts| Ok(work(texts)))
    }

    /// As [`Io::transact`], for work that may refuse.
    pub fn try_transact<T>(
        &mut self,
        file: &File,
        cause: Cause,
        work: impl Fn(&mut Texts) -> Result<T>,
    ) -> Result<Done<T>> {
        let author = match cause {
            Cause::Save => Author::User,
            Cause::Adding(author, _) | Cause::Noting(author) => author,
            Cause::Deciding(_) | Cause::Rejecting(_) => Author::Review,
            Cause::Command(_) => Author::Command,
        };
        let mut tries = 0;
        let (done, revision) = loop {
            tries += 1;
            let mut state = file.lock();
            let (before, revision) = (state.texts.clone(), state.revision);
            let mut after = before.clone();
            let value = if tries > OPTIMISTIC_TRIES {
                work(&mut after)
            } else {
                parking_lot::MutexGuard::unlocked(&mut state, || work(&mut after))
            }?;
            if state.revision == revision {
                state.install(after, author, Filing::Other, &self.project.feed);
                break (Done { before, after: state.texts.clone(), value }, state.revision);
            }
        };
        let path = file.lock().path.clone();
        let stored = self.make_real(file, &path, cause, &done).map_err(|error| error.while_writing(&path));
        if stored.is_err() {
            self.roll_back(file, &done.before, revision);
        }
        if done.before.is_dirty() || done.after.is_dirty() || done.before.proposed().any(|mark| mark.touched) {
            self.project.wake_keeper();
        }
        self.project.feed.deliver();
        // The keeper waits for the lock, which a job on thousands of files holds for seconds.
        if self.project.typed.load(Ordering::Acquire) {
            self.store_unsaved();
        }
        stored.map(|()| done)
    }

    /// The order of the writes leaves the queue whole after a kill between any two: a stored hunk that isn't in the
    /// file vanishes when it is loaded, whereas a change with no stored hunk would pass for the user's.
    fn make_real<T>(&mut self, file: &File, path: &Path, cause: Cause, done: &Done<T>) -> Result<()> {
        let project = self.project;
        let journal = |at, origin| match done.changed() {
            true => project.store.journal_change(at, path, &done.before, &done.after, origin),
            false => Ok(()),
        };
        if matches!(cause, Cause::Adding(Author::Agent, _) | Cause::Command(_))
            && done.before.loses_hand_edits(&done.after.hub)
        {
            let copy = self.keep_copy(tick(), path, &done.before.settled())?;
            let name = project.relative(path).display();
            project.notice(format!(
                "The agent changed a hunk of {name} that you had edited. Your version is in {}.",
                copy.display()
            ));
        }
        let written = match cause {
            Cause::Noting(_) => return Ok(()),
            Cause::Adding(_, at) => {
                journal(at, Origin::Edit)?;
                self.store_review(file, &done.after, true)?;
                return self.write(file, path, cause, done).map(drop);
            }
            Cause::Command(_) if !done.changed() => return Ok(()),
            Cause::Command(at) => {
                project.report(journal(at, Origin::Command));
                false
            }
            Cause::Deciding(at) => {
                project.report(journal(at, Origin::Edit));
                self.write(file, path, cause, done)?
            }
            Cause::Rejecting(at) => {
                project.report(at.map_or(Ok(()), |at| journal(at, Origin::Rejection)));
                self.write(file, path, cause, done)?
            }
            Cause::Save => self.write(file, path, cause, done)?,
        };
        if written && !done.after.is_pending() {
            self.leaving_queue.push(file.clone());
        } else {
            project.report(self.store_review(file, &done.after, !matches!(cause, Cause::Command(_))));
        }
        Ok(())
    }

    /// Brings the file on disk up to date, and returns whether that took a write.
    fn write<T>(
        &mut self,
        file: &File,
        path: &Path,
        cause: Cause,
        Done { before, after, .. }: &Done<T>,
    ) -> Result<bool> {
        let (store, folders) = (&self.project.store, path.ancestors().skip(1));
        let revived = before.gone && !after.gone && after.shape.is_some();
        if !revived && !before.on_disk().differs_from(&after.on_disk()) {
            return Ok(false);
        }
        let missing: Vec<_> = folders.clone().take_while(|folder| !folder.exists()).collect();
        if !before.exists() && after.exists() && cause != Cause::Save && before.base_shape.is_none() {
            missing.iter().for_each(|folder| store.note_made(folder));
        }
        disk::write(path, &after.on_disk(), store).inspect_err(|_| store.remove_made_folders(path))?;
        // A folder that was made or removed with the file is a change to the one above it.
        let changed = folders.filter(|folder| folder.exists()).take(missing.len() + 1);
        self.unsynced_folders.extend(changed.map(Path::to_owned));
        file.lock().stamp = None;
        self.project.feed.queue(Event::Saved(path.to_owned()));
        Ok(true)
    }

    fn roll_back(&mut self, file: &File, before: &Texts, revision: u64) {
        let mut state = file.lock();
        let mut texts = state.texts.clone();
        if state.revision == revision {
            texts.show(before.shown.clone());
            texts = Texts { steps: texts.steps, ..before.clone() };
        } else {
            // The user has typed since. Their text stays, and what didn't reach the disk is unsaved with it.
            texts.disk = Side::aligned(&texts.hub, before.disk.text.clone());
            texts.set_shape(before.shape.clone(), None);
            texts.gone = before.gone;
        }
        state.install(texts, Author::Review, Filing::Other, &self.project.feed);
        let texts = state.texts.clone();
        drop(state);
        // The caller reports the failure that led here, which most likely is this one's cause too.
        let _ = self.store_review(file, &texts, true);
    }
}
