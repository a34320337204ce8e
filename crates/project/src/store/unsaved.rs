//! Unsaved text on disk, so that it outlives a kill. Each instance has a folder for its own.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::{Blob, Store, any_path, damaged, read_record, record_path, records_in, remove_file, write_record};
use crate::clock::tick;
use crate::disk::{Content, Stamp};
use crate::document::texts::Texts;
use crate::document::transaction::Cause;
use crate::lock::Io;
use crate::text::edit::{applied, fit};
use crate::text::merge::merge;
use crate::text::same;
use crate::text::side::{Mark, Side};
use crate::{Edit, Event, Result, Source};

/// Only the changed lines are written each time; the text that they apply to is a blob.
#[derive(Serialize, Deserialize)]
struct Record {
    #[serde(with = "any_path")]
    path: PathBuf,
    disk: Blob,
    /// From the disk's text to the settled one.
    unsaved: Vec<Edit>,
    /// From there to the proposed hunks that the user typed in.
    proposed: Vec<Edit>,
    /// The bytes of the disk's text that a command changed, and that unsaved text keeps out of the document.
    overruled: Vec<Range<usize>>,
    /// From the settled text to the base. Typing doesn't rewrite the stored review, so while that still has the stamp
    /// `review`, these are newer.
    hunks: Vec<(Edit, Mark)>,
    review: Option<Stamp>,
}

struct Written {
    revision: u64,
    disk: (Rope, Blob),
}

/// What this instance has stored, by path.
#[derive(Default)]
pub(crate) struct UnsavedRecords {
    written: HashMap<PathBuf, Written>,
    pub failing: bool,
}

impl Store {
    pub(super) fn unsaved_blobs(&self) -> Result<Vec<Blob>> {
        let records = self.all_instances().into_iter().flat_map(|folder| records_in(&folder));
        records.filter_map(|path| Some(read_record(&path).transpose()?.map(|record: Record| record.disk))).collect()
    }

    /// Whether another instance, running or ended, has unsaved text for a file.
    pub fn is_unsaved_elsewhere(&self, path: &Path) -> bool {
        let folders = self.all_instances();
        folders.iter().any(|folder| folder != self.instance_folder() && record_path(folder, path).exists())
    }

    /// Moves what ended instances left unsaved in another store to this one. `here` gives each file's new path.
    pub(super) fn take_over_unsaved(&self, other: &Self, here: impl Fn(&Path) -> Option<PathBuf>) -> Result<()> {
        for instance in other.other_instances().1 {
            for old in records_in(&instance) {
                let Some(record) = read_record::<Record>(&old)? else { continue };
                let Some(path) = here(&record.path) else { continue };
                self.make_durable(&self.put(&other.get(&record.disk)?)?)?;
                let folder = self.instance_folder().with_file_name(instance.file_name().unwrap_or_default());
                write_record(&record_path(&folder, &path), &Record { path, ..record }, true)?;
                remove_file(&old)?;
            }
        }
        Ok(())
    }
}

impl Io<'_> {
    /// Makes this instance's records say what is unsaved now.
    pub fn store_unsaved(&mut self) -> Result<()> {
        self.project.typed.store(false, Ordering::Release);
        self.store_late_hunks();
        let stored = self.try_store_unsaved();
        let was_failing = std::mem::replace(&mut self.state.unsaved.failing, stored.is_err());
        if let (Err(error), false) = (&stored, was_failing) {
            self.project.notice(format!("Unsaved text would not survive a crash. {error}"));
            self.project.wake_keeper();
        }
        stored
    }

    fn try_store_unsaved(&mut self) -> Result<()> {
        let store = &self.project.store;
        let written = &mut self.state.unsaved.written;
        let mut stale: HashSet<_> = written.keys().cloned().collect();
        for file in self.project.all_loaded() {
            let state = file.lock();
            if !state.texts.is_dirty() && !state.texts.proposed().any(|mark| mark.touched) {
                continue;
            }
            let (path, revision, texts) = (state.path.clone(), state.revision, state.texts.clone());
            let review = state.record_stamp;
            drop(state);
            stale.remove(&path);
            let disk = match written.get(&path) {
                Some(last) if last.revision == revision => continue,
                Some(Written { disk: (text, blob), .. }) if text.is_instance(&texts.disk.text) => *blob,
                _ => store.put_text(&texts.disk.text).and_then(|blob| store.make_durable(&blob).map(|()| blob))?,
            };
            let unsaved = texts.disk.gaps.iter();
            let unsaved =
                unsaved.map(|gap| Edit { range: gap.side.clone(), text: texts.hub.byte_slice(gap.hub.clone()).into() });
            let proposed = texts.shown.gaps.iter().filter(|gap| gap.mark.touched).map(|gap| texts.shown.edit_of(gap));
            let overruled = texts.disk.gaps.iter().filter(|gap| gap.mark.during_command).map(|gap| gap.side.clone());
            let (unsaved, proposed, overruled) = (unsaved.collect(), proposed.collect(), overruled.collect());
            let hunks = texts.base.marked_edits();
            let record = Record { path: path.clone(), disk, unsaved, proposed, overruled, hunks, review };
            write_record(&record_path(store.instance_folder(), &path), &record, true)?;
            written.insert(path, Written { revision, disk: (texts.disk.text, disk) });
        }
        for path in stale {
            remove_file(&record_path(store.instance_folder(), &path))?;
            written.remove(&path);
        }
        Ok(())
    }

    /// Brings back what instances that have ended left unsaved.
    pub fn recover_unsaved(&mut self) {
        let mut ended = self.project.store.other_instances().1;
        ended.sort();
        let mut recovered = Vec::new();
        for record in ended.iter().flat_map(|folder| records_in(folder)) {
            let result = self.recover(&record).inspect(|()| recovered.push(record));
            self.project.report(result);
        }
        if self.store_unsaved().is_ok() {
            recovered.iter().for_each(|record| self.project.report(remove_file(record)));
        }
        self.project.store.remove_ended_instances();
    }

    fn recover(&mut self, record: &Path) -> Result<()> {
        let Some(Record { path, disk, unsaved, proposed, overruled, hunks, review: stamp }) = read_record(record)?
        else {
            return Ok(());
        };
        let disk = self.project.store.text(&disk).map_err(|_| damaged(record))?;
        let settled = applied(&disk, &fit(&disk, unsaved));
        let shown = applied(&settled, &fit(&settled, proposed));
        let name = self.project.relative(&path).display().to_string();
        let file = match self.load_text(&path) {
            Ok(file) => file,
            Err(error) => {
                let copy = self.keep_copy(tick(), &path, &Content { text: shown, shape: None })?;
                self.project.notice(format!("{error} Your unsaved text for it is in {}.", copy.display()));
                return Ok(());
            }
        };
        let mut review = self.project.store.review(&path)?;
        if let Some(review) = review.as_mut().filter(|review| review.stamp == stamp)
            && let Some(base) = Side::rebuilt(&settled, hunks)
        {
            (review.pending.then.text, review.pending.base) = (settled.clone(), base);
        }
        let done = self.transact(&file, Cause::Noting(Source::User), |texts: &mut Texts| {
            let loaded = texts.pending();
            let merged = merge(&disk, &settled, if texts.exists() || texts.is_dirty() { &texts.hub } else { &disk });
            texts.set_unsaved(&merged.text);
            texts.mark_overruling(&disk, &overruled, Default::default());
            // The review was made of the unsaved text. The detour through the disk's has blurred whose lines are whose.
            review.iter().for_each(|review| texts.adopt(&review.pending));
            // The file may have been given hunks back since.
            texts.receive(&loaded);
            if !same(&settled, &shown) {
                texts.propose(&merge(&settled, &shown, &texts.hub).text, Mark { touched: true, ..Mark::new() });
            }
            !merged.conflicts.is_empty()
        })?;
        if done.value {
            let copy = self.keep_copy(tick(), &path, &done.before.settled())?;
            self.project.notice(format!(
                "{name} changed in lines that you had left unsaved. Your text is back; the other version is in {}.",
                copy.display()
            ));
        }
        if !same(&done.before.shown.text, &done.after.shown.text) {
            self.project.feed.emit(Event::Recovered(path));
        }
        Ok(())
    }
}
