//! The stored queue, the notes for the agent, and the marks of writes in place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Blob, FOLDERS, OVERWRITES, QUEUE, Store, any_path, damaged, path_key, read_record, record_path, records_in,
    remove_file, write_file, write_record,
};
use crate::clock::{has_expired, tick};
use crate::disk::{self, Body, Content, Shape, Stamp};
use crate::document::texts::Texts;
use crate::lock::Io;
use crate::review::{MovesRecord, Note, Pending, Shelved};
use crate::text::side::{Mark, Side};
use crate::{Edit, Error, Result};

/// A [`Content`] whose text is a blob.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredContent {
    text: Blob,
    shape: Option<Shape>,
}

pub(super) fn binary_blob(shape: Option<&Shape>) -> Option<Blob> {
    match shape?.body {
        Body::Binary(blob) => Some(blob),
        _ => None,
    }
}

impl StoredContent {
    pub(super) fn blobs(&self) -> impl Iterator<Item = Blob> + use<> {
        [self.text].into_iter().chain(binary_blob(self.shape.as_ref()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct PendingRecord {
    content: StoredContent,
    /// The edits of `content` that give the base.
    hunks: Vec<(Edit, Mark)>,
    base_shape: Option<Shape>,
    whole: Mark,
}

impl PendingRecord {
    fn has_hunks(&self) -> bool {
        !self.hunks.is_empty() || self.base_shape != self.content.shape
    }

    fn blobs(&self) -> impl Iterator<Item = Blob> + use<> {
        self.content.blobs().chain(binary_blob(self.base_shape.as_ref()))
    }
}

#[derive(Serialize, Deserialize)]
struct ReviewRecord {
    #[serde(with = "any_path")]
    path: PathBuf,
    #[serde(flatten)]
    pending: PendingRecord,
    head: Option<String>,
    /// When it was stored, and what was on disk then, if that wasn't `content`.
    #[serde(default)]
    at: u64,
    #[serde(default)]
    disk: Option<StoredContent>,
    #[serde(default)]
    gone: bool,
    #[serde(default)]
    shelf: Vec<(u64, PendingRecord)>,
    #[serde(default)]
    overruled: Option<PendingRecord>,
}

/// A file's pending hunks, as they were stored.
pub(crate) struct StoredReview {
    pub pending: Pending,
    pub shelf: Arc<[Shelved]>,
    /// See [`Texts::overruled`].
    pub overruled: Option<Pending>,
    pub disk: Content,
    pub gone: bool,
    pub at: u64,
    pub head: Option<String>,
    pub stamp: Option<Stamp>,
}

#[derive(Serialize, Deserialize)]
struct OverwriteRecord {
    #[serde(with = "any_path")]
    path: PathBuf,
    old: Blob,
    new: Blob,
}

#[derive(Serialize, Deserialize)]
struct NotesRecord {
    notes: Vec<Note>,
}

impl Store {
    pub(super) fn put_content(&self, content: &Content) -> Result<StoredContent> {
        Ok(StoredContent { text: self.put_text(&content.text)?, shape: content.shape.clone() })
    }

    pub fn content(&self, stored: &StoredContent) -> Result<Content> {
        Ok(Content { text: self.text(&stored.text)?, shape: stored.shape.clone() })
    }

    fn review_path(&self, path: &Path) -> PathBuf {
        record_path(&self.folder.join(QUEUE), path)
    }

    /// Changes whenever the review of `path` is stored, by any instance.
    pub fn review_stamp(&self, path: &Path) -> Option<Stamp> {
        Stamp::at(&self.review_path(path))
    }

    fn pending(&self, PendingRecord { content, hunks, base_shape, whole }: PendingRecord) -> Option<Pending> {
        let then = self.content(&content).ok()?;
        Some(Pending { base: Side::rebuilt(&then.text, hunks)?, then, base_shape, whole })
    }

    fn put_pending(&self, Pending { then, base, base_shape, whole }: &Pending) -> Result<PendingRecord> {
        let (content, base_shape) = (self.put_content(then)?, base_shape.clone());
        Ok(PendingRecord { content, hunks: base.marked_edits(), base_shape, whole: *whole })
    }

    pub fn review(&self, path: &Path) -> Result<Option<StoredReview>> {
        let (record_path, stamp) = (self.review_path(path), self.review_stamp(path));
        let Some(ReviewRecord { pending, head, at, disk, gone, shelf, overruled, .. }) = read_record(&record_path)?
        else {
            return Ok(None);
        };
        let read = || {
            let pending = self.pending(pending)?;
            let disk = disk.map_or_else(|| Some(pending.then.clone()), |disk| self.content(&disk).ok())?;
            let shelf = shelf.into_iter().filter(|(at, _)| !has_expired(*at));
            let shelf =
                shelf.map(|(at, hunks)| Some(Shelved { at, hunks: self.pending(hunks)? })).collect::<Option<_>>()?;
            let overruled = overruled.map_or(Some(None), |hunks| self.pending(hunks).map(Some))?;
            Some(StoredReview { pending, shelf, overruled, disk, gone, at, head, stamp })
        };
        read().map(Some).ok_or_else(|| damaged(&record_path))
    }

    pub fn put_review(&self, path: &Path, texts: &Texts, head: Option<String>, durable: bool) -> Result<Option<Stamp>> {
        let pending = self.put_pending(&texts.pending())?;
        let disk = texts.is_dirty().then(|| self.put_content(&texts.on_disk())).transpose()?;
        if durable {
            pending
                .blobs()
                .chain(disk.iter().flat_map(|it| it.blobs()))
                .try_for_each(|blob| self.make_durable(&blob))?;
        }
        let shelf = texts.shelf.iter().map(|it| Ok((it.at, self.put_pending(&it.hunks)?))).collect::<Result<_>>()?;
        let overruled = texts.overruled().map(|hunks| self.put_pending(&hunks)).transpose()?;
        let record =
            ReviewRecord { path: path.to_owned(), pending, overruled, head, at: tick(), disk, gone: texts.gone, shelf };
        write_record(&self.review_path(path), &record, durable)?;
        Ok(self.review_stamp(path))
    }

    /// Has the stored review of a file, if there is one, follow it to another path. Git still has shelved and committed
    /// hunks under the old one, so those stay on a shelf there too; it returns whether any do. A record that isn't
    /// known to be current may have such hunks among its pending ones.
    pub fn move_review(&self, from: &Path, to: &Path, is_current: bool) -> Result<bool> {
        let Some(record) = read_record::<ReviewRecord>(&self.review_path(from))? else { return Ok(false) };
        let has_committed =
            record.pending.whole.committed || record.pending.hunks.iter().any(|(_, mark)| mark.committed);
        let committed =
            (has_committed || (!is_current && record.pending.has_hunks())).then(|| (tick(), record.pending.clone()));
        let shelf: Vec<_> = record.shelf.iter().cloned().chain(committed).collect();
        write_record(&self.review_path(to), &ReviewRecord { path: to.to_owned(), ..record }, false)?;
        if shelf.is_empty() {
            return self.remove_review(from).map(|()| false);
        }
        let (path, pending) = (from.to_owned(), self.put_pending(&Texts::new(Content::default()).pending())?);
        let left =
            ReviewRecord { path, pending, head: None, at: tick(), disk: None, gone: false, shelf, overruled: None };
        write_record(&self.review_path(from), &left, false).map(|()| true)
    }

    /// It lies among the reviews so that the watcher tells of it, and isn't named like one.
    fn moves_path(&self) -> PathBuf {
        self.folder.join(QUEUE).join("moves")
    }

    pub fn moves_stamp(&self) -> Option<Stamp> {
        Stamp::at(&self.moves_path())
    }

    pub fn moves(&self) -> Result<MovesRecord> {
        Ok(read_record(&self.moves_path())?.unwrap_or_default())
    }

    pub fn put_moves(&self, moves: Option<&MovesRecord>) -> Result<()> {
        moves.map_or_else(|| remove_file(&self.moves_path()), |moves| write_record(&self.moves_path(), moves, true))
    }

    pub fn remove_review(&self, path: &Path) -> Result<()> {
        remove_file(&self.review_path(path))
    }

    /// The paths that have a stored review, apart from `known`.
    pub fn reviewed_paths(&self, known: &[PathBuf]) -> Vec<Result<PathBuf>> {
        let known: HashSet<_> = known.iter().map(|path| self.review_path(path)).collect();
        let records = records_in(&self.folder.join(QUEUE)).filter(|record| !known.contains(record));
        let path = |record: PathBuf| Some(read_record(&record).transpose()?.map(|record: ReviewRecord| record.path));
        records.filter_map(path).collect()
    }

    /// The blobs that pending hunks and unfinished writes depend on.
    pub(super) fn pending_blobs(&self) -> Result<Vec<Blob>> {
        let mut blobs = Vec::new();
        for path in records_in(&self.folder.join(QUEUE)) {
            if let Some(ReviewRecord { pending, disk, shelf, overruled, .. }) = read_record(&path)? {
                blobs.extend(
                    shelf
                        .iter()
                        .map(|(_, hunks)| hunks)
                        .chain([&pending])
                        .chain(&overruled)
                        .flat_map(PendingRecord::blobs),
                );
                blobs.extend(disk.iter().flat_map(StoredContent::blobs));
            }
        }
        for path in records_in(&self.folder.join(OVERWRITES)) {
            blobs.extend(read_record(&path)?.into_iter().flat_map(|record: OverwriteRecord| [record.old, record.new]));
        }
        Ok(blobs)
    }

    fn notes_path(&self) -> PathBuf {
        self.folder.join("notes.json")
    }

    pub fn has_notes(&self) -> bool {
        self.notes_path().exists()
    }

    /// Reads the notes that the agents haven't taken yet, and stores what `change` leaves of them.
    pub fn change_notes<T>(&self, change: impl FnOnce(&mut Vec<Note>) -> T) -> Result<T> {
        let path = self.notes_path();
        let mut notes = read_record(&path)?.map_or_else(Vec::new, |record: NotesRecord| record.notes);
        let count = notes.len();
        notes.retain(|note: &Note| !has_expired(note.hunk));
        let value = change(&mut notes);
        if notes.len() == count {
            return Ok(value);
        }
        if notes.is_empty() { remove_file(&path) } else { write_record(&path, &NotesRecord { notes }, false) }?;
        Ok(value)
    }

    /// Notes a folder as made for the agent's files.
    pub fn note_made(&self, folder: &Path) {
        // Without the note an empty folder stays behind, which is no loss.
        let _ = write_file(&self.folder.join(FOLDERS).join(path_key(folder)), b"", false);
    }

    /// Removes the empty folders above `path` that were made for the agent's files.
    pub fn remove_made_folders(&self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            let note = self.folder.join(FOLDERS).join(path_key(folder));
            if !note.exists() || std::fs::remove_dir(folder).is_err() {
                return;
            }
            let _ = remove_file(&note);
        }
    }

    /// Keeps what it takes to repair a file if its write in place is cut short.
    pub fn begin_overwrite(&self, path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
        let record = OverwriteRecord { path: path.to_owned(), old: self.put(old)?, new: self.put(new)? };
        [record.old, record.new].iter().try_for_each(|blob| self.make_durable(blob))?;
        write_record(&record_path(&self.folder.join(OVERWRITES), path), &record, true)
    }

    pub fn end_overwrite(&self, path: &Path) {
        // If the record stays, the next start finds the file whole and removes it then.
        let _ = remove_file(&record_path(&self.folder.join(OVERWRITES), path));
    }
}

impl Io<'_> {
    /// Puts the old bytes back in any file whose write in place was cut short.
    pub fn repair_overwrites(&mut self) {
        for record in records_in(&self.project.store.folder.join(OVERWRITES)) {
            self.project.report(self.repair(&record));
        }
    }

    fn repair(&self, record: &Path) -> Result<()> {
        let Some(OverwriteRecord { path, old, new }) = read_record(record)? else { return Ok(()) };
        let store = &self.project.store;
        let (old, new) = (store.get(&old)?, store.get(&new)?);
        // Anything but a mixture of the two is someone's later work.
        let from_either = |(index, byte): (usize, &u8)| [&old, &new].iter().any(|bytes| bytes.get(index) == Some(byte));
        if let Ok(found) = disk::read_bytes(&path, u64::MAX)
            && found != old
            && found != new
            && found.len() >= old.len()
            && found.iter().enumerate().all(from_either)
        {
            let copy = self.keep_copy(tick(), &path, &Content::from_bytes(&found, 0, None, Some(store))?)?;
            disk::fill(&path, &old).map_err(Error::writing(&path))?;
            let name = self.project.relative(&path).display();
            self.project.notice(format!(
                "A write to {name} was cut short, so its old content is back. What it held is in {}.",
                copy.display()
            ));
        }
        remove_file(record)
    }
}
