//! Finding where the user has moved a file with hunks, unsaved text or a tab, when no sweep saw it go.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::disk::{self, Content, Stamp};
use crate::project::capture::{Rules, tree_of};
use crate::project::document::transaction::Cause;
use crate::project::document::{File, is_idle};
use crate::project::lock::Locked;
use crate::text::diff::lines;
use crate::text::side::Side;
use crate::versions::Texts;
use crate::{Project, Result, Source};

/// At most so many files are read in the search for each that was renamed and changed at once.
const MOST_COMPARED: usize = 200;

/// A file that someone removed, as it was last seen.
pub(crate) struct Vanished {
    pub file: File,
    pub content: Content,
    /// When it was last known to be there, by the wall clock.
    pub seen: u64,
}

struct Candidate {
    path: PathBuf,
    stamp: Stamp,
}

fn is_similar(old: &Content, new: &Content) -> bool {
    let [old, new] = [old, new].map(|content| String::from(&content.text));
    let [old, new] = [&old, &new].map(|text| HashSet::<_>::from_iter(lines(text)));
    let shared = old.intersection(&new).count();
    shared > 0 && 2 * shared >= old.len().max(new.len())
}

impl Project {
    /// Has the files that have vanished since the last call followed to their new names. Blocks.
    pub(crate) fn follow_vanished(&self) {
        let mut vanished = std::mem::take(&mut *self.vanished.lock());
        vanished.retain(|it| it.file.lock().path.clone().symlink_metadata().is_err());
        if vanished.is_empty() {
            return;
        }
        let files = Rules::new(self).walker().build().flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
            Some(Candidate { stamp: Stamp::of(&metadata), path: entry.into_path() })
        });
        let (candidates, mut taken) = (files.collect::<Vec<_>>(), HashSet::new());
        for lost in &vanished {
            if let Some((found, surely)) = self.find_among(lost, &candidates, &taken) {
                taken.insert(found);
                self.report(self.locked().follow_to(&lost.file, found, surely));
            }
        }
    }

    /// The file that it has become, and whether that is sure. One of another name that was written since may only be
    /// like it.
    fn find_among<'a>(
        &self,
        lost: &Vanished,
        all: &'a [Candidate],
        taken: &HashSet<&Path>,
    ) -> Option<(&'a Path, bool)> {
        let (old, head) = {
            let state = lost.file.lock();
            (state.path.clone(), state.head.clone())
        };
        // A rename leaves its time on what was renamed, which may be a folder above the file.
        let is_recent = |path: &Path| Stamp::at(path).is_some_and(|it| it.may_have_changed_since(lost.seen));
        let has_name = |it: &Candidate| it.path.file_name() == old.file_name();
        let may_be_it = |it: &&Candidate| {
            let mut above = it.path.ancestors().skip(1).take_while(|folder| !old.starts_with(folder));
            (it.stamp.may_have_changed_since(lost.seen) || (has_name(it) && above.any(is_recent)))
                && !taken.contains(it.path.as_path())
                && (has_name(it) || self.store.review_stamp(&it.path).is_none())
        };
        let mut candidates: Vec<_> = all.iter().filter(may_be_it).collect();
        let size = lost.content.text.len_bytes() as u64;
        candidates.sort_by_key(|it| (!has_name(it), it.stamp.size.abs_diff(size)));
        let repository = super::repository(self.root());
        let was_tracked = |path: &Path| {
            let git = repository.as_ref()?;
            tree_of(git, head.as_deref().or(Some("HEAD")))?.get_path(path.strip_prefix(git.workdir()?).ok()?).ok()
        };
        let is_it = |it: &&&Candidate| {
            let found = (it.stamp.size <= crate::project::capture::MAX_KEPT_BYTES)
                .then(|| disk::read(&it.path, Some(&lost.content), None));
            found.and_then(Result::ok).is_some_and(|found| match found.differs_from(&lost.content) {
                false => has_name(it) || it.stamp.size > 0,
                true => is_similar(&lost.content, &found) && was_tracked(&it.path).is_none(),
            })
        };
        candidates.iter().take(MOST_COMPARED).find(is_it).map(|it| {
            let written = Stamp { changed: it.stamp.modified, ..it.stamp }.changed_at();
            (it.path.as_path(), has_name(it) || written <= lost.seen)
        })
    }
}

impl Locked<'_> {
    fn follow_to(&mut self, file: &File, new: &Path, surely: bool) -> Result<()> {
        let (project, old) = (self.project, file.lock().path.clone());
        if project.loaded(&old).is_none_or(|loaded| !std::sync::Arc::ptr_eq(&loaded, file)) {
            return Ok(());
        }
        let is_free = project.store.review_stamp(new).is_none() && project.loaded(new).is_none_or(|it| is_idle(&it));
        if surely && is_free && !self.suspects().any() {
            self.follow_moves(vec![(old, new.to_owned(), None)], false);
            return self.sync(file);
        }
        if !file.lock().texts.needs_record() {
            return Ok(());
        }
        // The new name has a history of its own, so only the hunks go there.
        let (texts, target) = (file.lock().texts.clone(), self.load(new)?);
        self.transact(&target, Cause::Noting(Source::Disk), |there| {
            for hunks in texts.shelf.iter().map(|it| it.hunks.clone()).chain([texts.pending()]) {
                there.receive(&if surely { hunks } else { hunks.doubted() });
            }
        })?;
        self.store_review_or_owe(&target, true);
        if !surely {
            return Ok(());
        }
        self.transact(file, Cause::Noting(Source::Disk), |here: &mut Texts| {
            (here.base, here.base_shape, here.shelf) = (Side::equal_to(&here.primary), here.shape.clone(), [].into());
        })?;
        self.store_review_or_owe(file, true);
        Ok(())
    }
}
