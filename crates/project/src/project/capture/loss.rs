//! What a removal or an overwrite would lose, as far as the review goes.

use std::path::{Path, PathBuf};

use super::inventory::{Entry, Inventory, Kind, moved, under};
use super::rules::{Rules, Standing, is_bytecode};
use super::sweep::Pace;
use crate::names::Blob;
use crate::store::Move;
use crate::{Project, disk};

fn is_irreplaceable(entry: &Entry) -> bool {
    match entry.kind {
        Kind::Folder | Kind::Generated | Kind::Output | Kind::Link(_) => false,
        Kind::Unfollowed | Kind::Uncopied => true,
        Kind::InGit(_) | Kind::Copied(_) => entry.standing == Standing::InIgnoredFolder && !entry.is_output(),
    }
}

impl Project {
    /// Whether all that is at or under `path` is what agents' commands have left outside the review. The caller holds
    /// `sweeping`.
    pub(crate) fn holds_only_output(&self, path: &Path) -> bool {
        let is_current = self.take_stock_and_catch_up(Pace::Final).is_ok();
        let inventory = self.captures.inventory.read();
        let mut entries = under(&inventory.entries, path).map(|(_, entry)| entry).peekable();
        is_current
            && entries.peek().is_some()
            && entries.all(|it| matches!(it.kind, Kind::Folder | Kind::Generated) || it.is_output())
    }

    /// For a pending move whose files have been removed under their new name. `git clean` does that to uncommitted work
    /// that it would have spared under the old one.
    pub(crate) fn keep_files_of_lost_move(&self, Move { from, to, mark, .. }: &Move) {
        let copies = self.store.copies_folder(mark.since);
        let blobs_in = |inventory: &Inventory| -> Vec<_> {
            let blob = |(path, entry): (&PathBuf, &Entry)| match entry.kind {
                Kind::Copied(blob) => Some((moved(path, to, from)?, blob)),
                _ => None,
            };
            under(&inventory.entries, to).filter_map(blob).collect()
        };
        let mut blobs = blobs_in(&self.captures.inventory.read());
        if blobs.is_empty() {
            blobs = Inventory::read(&self.store.last_inventory(), "").map(|it| blobs_in(&it)).unwrap_or_default();
        }
        let rules = Rules::new(self);
        let is_elsewhere = |path: &Path, bytes: Vec<u8>| {
            disk::read_bytes(path, bytes.len() as u64 + 1).is_ok_and(|there| there == bytes) || rules.has_bytes(&bytes)
        };
        blobs.retain(|(path, blob)| {
            !copies.join(self.relative(path)).exists() && self.store.get(blob).is_ok_and(|it| !is_elsewhere(path, it))
        });
        let keep = |(path, blob): &(PathBuf, Blob)| {
            self.store.keep_file(mark.since, self.relative(path), &mut self.store.get(blob)?.as_slice()).map(drop)
        };
        if !blobs.is_empty() {
            let (from, to) = (self.relative(from).display(), self.relative(to).display());
            let kept = blobs.iter().try_for_each(keep);
            let words = format!("An agent moved {from} to {to}, which is now gone. A copy is in {}.", copies.display());
            self.report(kept.map(|()| self.notice(words)));
        }
    }

    /// The first thing at or under these resolved paths that neither a reject nor a tool would bring back: the user's
    /// files in an ignored folder, a repository, or a file without a copy. Blocks.
    pub fn irreplaceable(&self, paths: &[PathBuf]) -> Option<PathBuf> {
        let exists = |path: &&PathBuf| path.starts_with(self.root()) && path.symlink_metadata().is_ok();
        let mut paths = paths.iter().filter(exists).peekable();
        paths.peek()?;
        let _sweeping = self.captures.sweeping.lock();
        // What couldn't be copied is then listed as having no copy.
        let _ = self.take_stock_and_catch_up(Pace::Unhurried);
        let inventory = self.captures.inventory.read();
        paths.find_map(|path| {
            let around = |folder: &Path| inventory.entries.get(folder).filter(|entry| entry.is_opaque_folder());
            if path.ancestors().any(is_bytecode) {
                return None;
            }
            match path.ancestors().find_map(around) {
                Some(folder) => is_irreplaceable(folder).then(|| path.clone()),
                None => {
                    let (file, _) = under(&inventory.entries, path).find(|(_, it)| is_irreplaceable(it))?;
                    let top = Rules::new(self).ignored_top(file);
                    Some(if top.starts_with(path) { top } else { path }.to_owned())
                }
            }
        })
    }
}
