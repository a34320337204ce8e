//! The stored queue, the notes for the agent, and the marks of writes in place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Blob, FOLDERS, OVERWRITES, QUEUE, Store, any_path, damaged, path_key, read_record, record_path, records_in,
    remove_file, write_file, write_record,
};
use crate::disk::{self, Body, Content, Shape, Stamp};
use crate::document::texts::Texts;
use crate::project::Io;
use crate::review::Note;
use crate::text::side::{Mark, Side};
use crate::text::tick;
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

#[derive(Serialize, Deserialize)]
struct ReviewRecord {
    #[serde(with = "any_path")]
    path: PathBuf,
    content: StoredContent,
    /// The edits of `content` that give the base.
    hunks: Vec<(Edit, Mark)>,
    base_shape: Option<Shape>,
    whole: Mark,
    head: Option<String>,
}

/// A file's pending hunks, as they were stored.
pub(crate) struct StoredReview {
    /// The settled content at the time.
    pub then: Content,
    pub base: Side,
    pub base_shape: Option<Shape>,
    pub whole: Mark,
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

    pub fn review(&self, path: &Path) -> Result<Option<StoredReview>> {
        let (record_path, stamp) = (self.review_path(path), self.review_stamp(path));
        let Some(ReviewRecord { content, hunks, base_shape, whole, head, .. }) = read_record(&record_path)? else {
            return Ok(None);
        };
        let then = self.content(&content).map_err(|_| damaged(&record_path))?;
        let base = Side::rebuilt(&then.text, hunks).ok_or_else(|| damaged(&record_path))?;
        Ok(Some(StoredReview { then, base, base_shape, whole, head, stamp }))
    }

    pub fn put_review(&self, path: &Path, texts: &Texts, head: Option<String>, durable: bool) -> Result<Option<Stamp>> {
        let content = self.put_content(&texts.settled())?;
        if durable {
            content.blobs().chain(binary_blob(texts.base_shape.as_ref())).for_each(|blob| self.make_durable(&blob));
        }
        let hunks = texts.base.marked_edits();
        let (base_shape, whole) = (texts.base_shape.clone(), texts.whole);
        let record = ReviewRecord { path: path.to_owned(), content, hunks, base_shape, whole, head };
        write_record(&self.review_path(path), &record, durable)?;
        Ok(self.review_stamp(path))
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
            if let Some(ReviewRecord { content, base_shape, .. }) = read_record(&path)? {
                blobs.extend(content.blobs().chain(binary_blob(base_shape.as_ref())));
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

    /// Reads the notes that the agent hasn't taken yet, and stores what `change` leaves of them.
    pub fn change_notes<T>(&self, change: impl FnOnce(&mut Vec<Note>) -> T) -> Result<T> {
        let path = self.notes_path();
        let mut notes = read_record(&path)?.map_or_else(Vec::new, |record: NotesRecord| record.notes);
        let value = change(&mut notes);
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
        [record.old, record.new].iter().for_each(|blob| self.make_durable(blob));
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
