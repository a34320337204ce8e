//! Loading files, and keeping them in step with the disk and with the stored queue, which other instances share.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::texts::Texts;
use super::transaction::Cause;
use super::{File, State, is_idle};
use crate::capture::MAX_KEPT_BYTES;
use crate::disk::{self, Content, Stamp};
use crate::project::Io;
use crate::store::StoredReview;
use crate::text::side::{Mark, Side};
use crate::text::{same, tick};
use crate::{Author, Error, Result};

impl Io<'_> {
    /// The file at a resolved path, up to date. It may be binary, a link or missing.
    pub fn load(&mut self, path: &Path) -> Result<File> {
        if self.project.loaded(path).is_none() && self.is_capturing() {
            // A command may have changed it already, and loading it as it is would hide that.
            self.sweep(&[path.to_owned()]);
        }
        if let Some(file) = self.project.loaded(path) {
            self.sync(&file)?;
            return Ok(file);
        }
        let store = &self.project.store;
        let review = store.review(path)?;
        let known = review.as_ref().map(|review| &review.then);
        let (content, stamp) = match disk::read(path, known, review.as_ref().map(|_| store)) {
            Err(Error::Folder(_)) if review.is_some() => (Content::default(), None),
            other => other?,
        };
        self.register(path, content, stamp, review)
    }

    /// The text file at a resolved path, up to date. It may be missing.
    pub fn load_text(&mut self, path: &Path) -> Result<File> {
        let file = self.load(path)?;
        let texts = file.lock().texts.clone();
        if texts.exists() && texts.format().is_none() && !texts.is_dirty() {
            if is_idle(&file) && Arc::strong_count(&file) == 2 {
                self.project.files.lock().remove(path);
            }
            return Err(Error::Binary(path.to_owned()));
        }
        Ok(file)
    }

    /// Loads a file as having `content`, whatever is on disk.
    pub fn register(
        &mut self,
        path: &Path,
        content: Content,
        stamp: Option<Stamp>,
        review: Option<StoredReview>,
    ) -> Result<File> {
        let file = Arc::new(Mutex::new(State::new(path.to_owned(), content, stamp)));
        self.project.files.lock().insert(path.to_owned(), file.clone());
        if review.is_some() {
            let _ = std::fs::remove_file(disk::temporary(path));
            self.adopt(&file, review)?;
            if file.lock().texts.is_pending() {
                self.catch_up_with_head(&file);
            } else if !self.project.store.is_unsaved_elsewhere(path) {
                // Otherwise the hunks may lie in that text.
                self.store_current_review(&file)?;
            }
        }
        Ok(file)
    }

    fn adopt(&mut self, file: &File, review: Option<StoredReview>) -> Result<()> {
        self.transact(file, Cause::Noting(Author::Disk), |texts| match &review {
            Some(review) => texts.adopt(review),
            None => (texts.base, texts.base_shape) = (Side::equal_to(&texts.hub), texts.shape.clone()),
        })?;
        let mut state = file.lock();
        state.record_stamp = review.as_ref().and_then(|review| review.stamp);
        state.head = review.and_then(|review| review.head);
        Ok(())
    }

    /// Takes in what has changed on disk. While a command runs, that becomes a hunk.
    pub fn sync(&mut self, file: &File) -> Result<()> {
        let (path, record_stamp) = {
            let state = file.lock();
            (state.path.clone(), state.record_stamp)
        };
        let mut blame = self.is_capturing();
        let store = &self.project.store;
        if store.review_stamp(&path) != record_stamp {
            // Another instance has worked on this file, and its record says what is pending in it.
            let review = store.review(&path)?;
            let explains_disk = |review: &StoredReview| {
                disk::read(&path, Some(&review.then), None)
                    .is_ok_and(|(content, _)| same(&content.text, &review.then.text))
            };
            blame = blame && !review.as_ref().is_none_or(explains_disk);
            if !blame {
                self.reload(file, &path, false)?;
            }
            self.adopt(file, review)?;
        }
        self.reload(file, &path, blame)
    }

    fn reload(&mut self, file: &File, path: &Path, blame: bool) -> Result<()> {
        let (known, stamp) = {
            let state = file.lock();
            (state.texts.clone(), state.stamp)
        };
        if stamp.is_some() && stamp == Stamp::at(path) {
            return Ok(());
        }
        if !blame && known.disk.text.len_bytes() > 0 {
            disk::wait_while_empty(path);
        }
        let (content, stamp) = match disk::read(path, Some(&known.on_disk()), Some(&self.project.store)) {
            Err(Error::Folder(_)) => (Content::default(), None),
            other => other?,
        };
        let shape = known.shape.as_ref().filter(|_| !known.gone);
        if content.shape.as_ref() != shape || (shape.is_some() && !same(&content.text, &known.disk.text)) {
            let too_large = known.hub.len_bytes() as u64 > MAX_KEPT_BYTES && !known.is_pending();
            if blame && too_large {
                self.note_not_kept(path);
            }
            self.take_in(file, path, &content, blame && !too_large)?;
        }
        file.lock().stamp = stamp;
        Ok(())
    }

    fn take_in(&mut self, file: &File, path: &Path, content: &Content, blame: bool) -> Result<()> {
        let mark = blame.then(|| Mark { during_command: true, ..Mark::new() });
        let cause = mark.map_or(Cause::Noting(Author::Disk), |mark| Cause::Command(mark.since));
        let rejected = self.state.rejected.clone();
        let done = self.transact(file, cause, |texts| {
            let started = tick();
            let conflict = texts.reload(content, mark);
            if blame {
                rejected.flag(path, texts, started);
            }
            conflict
        })?;
        if blame {
            self.note_captured(path, done.before.exists(), done.after.exists());
        }
        if done.value && content.shape.is_some() {
            let copy = self.keep_copy(tick(), path, content)?;
            self.project.notice(format!(
                "{} changed on disk in lines that you haven't saved. Your text stays; the other version is in {}.",
                self.project.relative(path).display(),
                copy.display()
            ));
        }
        self.conclude_proposals(file);
        Ok(())
    }

    /// Puts a plain copy of `content` where the user can get it back.
    pub fn keep_copy(&self, at: u64, path: &Path, content: &Content) -> Result<std::path::PathBuf> {
        self.project.store.keep_copy(at, self.project.relative(path), content)
    }

    /// Does the work of [`Io::keep_copy`] for many files at once, before any of them is replaced.
    pub fn keep_copies_ahead(&self, at: u64, files: impl Iterator<Item = File>) {
        let copy = |file: File| {
            let state = file.lock();
            state.texts.shape.is_some().then(|| (self.project.relative(&state.path).to_owned(), state.texts.settled()))
        };
        self.project.store.keep_copies_ahead(at, &files.filter_map(copy).collect::<Vec<_>>());
    }

    /// Syncs the loaded files that `chosen` picks.
    pub fn sync_loaded(&mut self, chosen: impl Fn(&State) -> bool) {
        for file in self.project.all_loaded() {
            if chosen(&file.lock()) {
                let synced = self.sync(&file);
                self.project.report(synced);
            }
        }
    }

    /// Loads every file that has a stored review.
    pub fn load_queue(&mut self) {
        let loaded = self.project.files.lock().keys().cloned().collect::<Vec<_>>();
        for path in self.project.store.reviewed_paths(&loaded) {
            let loaded = path.and_then(|path| self.load(&path));
            self.project.report(loaded);
        }
    }

    /// Makes the stored review say what `texts` do.
    pub fn store_review(&mut self, file: &File, texts: &Texts, durable: bool) -> Result<()> {
        self.sync_folders();
        let (path, head, stored) = {
            let state = file.lock();
            (state.path.clone(), state.head.clone(), state.record_stamp.is_some())
        };
        let store = &self.project.store;
        let (stamp, head) = if texts.is_pending() {
            let head = if stored { head } else { self.head() };
            (store.put_review(&path, texts, head.clone(), durable)?, head)
        } else {
            if stored {
                store.remove_review(&path)?;
            }
            (None, None)
        };
        let mut state = file.lock();
        (state.record_stamp, state.head) = (stamp, head);
        Ok(())
    }

    pub fn store_current_review(&mut self, file: &File) -> Result<()> {
        let texts = file.lock().texts.clone();
        self.store_review(file, &texts, true)
    }

    /// A record must not reach the disk before the write that it tells of.
    fn sync_folders(&mut self) {
        std::mem::take(&mut self.unsynced_folders).iter().for_each(|folder| disk::sync(folder));
    }

    /// Makes what was written durable, with one sync for each folder, and only then takes it out of the stored queue.
    pub fn finish_writes(&mut self) {
        self.sync_folders();
        for file in std::mem::take(&mut self.leaving_queue) {
            self.project.report(self.store_current_review(&file));
        }
    }

    /// Forgets the files that nobody needs. Not while a command runs: only a loaded file knows that the user saved it.
    pub fn unload_idle(&mut self) {
        if self.is_capturing() {
            return;
        }
        let unneeded = |_: &_, file: &mut File| Arc::strong_count(file) == 1 && is_idle(file);
        let unloaded: Vec<_> = self.project.files.lock().extract_if(.., unneeded).collect();
        // Freeing a large rope takes time, which is why that happens here, outside the lock.
        drop(unloaded);
    }
}
