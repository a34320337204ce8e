//! Keeping the store under its cap. What is pending or unsaved is never pruned, and a kept copy only by age.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::records::binary_blob;
use super::{BLOBS, Blob, Entry, FOLDERS, KEPT, Store, children};
use crate::Result;
use crate::clock::{KEPT_FOR, has_expired, now};
use crate::lock::Io;

/// The most that one project's blobs take, unless more than that is pending.
const CAP_BYTES: u64 = 512 << 20;
/// Pruning reads the whole store's listing, so it waits until the store has grown by this much, or a day has passed.
const GROWTH_BETWEEN_PRUNINGS: u64 = 32 << 20;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn size_of_tree(path: &Path) -> u64 {
    path.symlink_metadata().map_or(0, |metadata| match metadata.is_dir() {
        true => children(path).iter().map(|child| size_of_tree(child)).sum(),
        false => metadata.len(),
    })
}

fn age(path: &Path) -> Duration {
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

fn blobs_of(entry: &Entry) -> Vec<Blob> {
    match entry {
        Entry::Change(past) => {
            [&past.before, &past.after].into_iter().chain(&past.base).flat_map(|content| content.blobs()).collect()
        }
        _ => Vec::new(),
    }
}

impl Store {
    /// Removes what has expired, and then, while over `cap`: spare copies, and the oldest rewind points.
    fn prune(&self, mut needed: HashSet<Blob>, cap: u64) -> Result<()> {
        needed.extend(self.pending_blobs()?.into_iter().chain(self.unsaved_blobs()?));
        let mut journal = self.journal()?;
        let mut uses = HashMap::<Blob, usize>::new();
        journal.entries.iter().flat_map(blobs_of).for_each(|blob| *uses.entry(blob).or_default() += 1);
        let (mut total, mut spare) = (0, Vec::new());
        for path in children(&self.folder.join(BLOBS)) {
            let Ok(metadata) = path.metadata() else { continue };
            total += metadata.len();
            let blob = path.file_name().and_then(|name| Blob::try_from(name.to_str()?.to_owned()).ok());
            if !blob.is_some_and(|blob| needed.contains(&blob) || uses.contains_key(&blob)) {
                spare.push((age(&path), path));
            }
        }
        let remove = |path: &Path, total: &mut u64| {
            *total = total.saturating_sub(size_of_tree(path));
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        };
        spare.sort();
        for (age, path) in spare.iter().rev() {
            if total > cap || *age > KEPT_FOR {
                remove(path, &mut total);
            }
        }
        for note in children(&self.folder.join(FOLDERS)).iter().filter(|note| age(note) > KEPT_FOR) {
            remove(note, &mut total);
        }
        let mut oldest_first: Vec<_> = journal.entries.iter().collect();
        oldest_first.sort_by_key(|entry| entry.at());
        let (mut floor, mut freed) = (journal.floor, Vec::new());
        for entry in oldest_first {
            if total <= cap && entry.at() > floor && !has_expired(entry.at()) {
                break;
            }
            floor = floor.max(entry.at());
            for blob in blobs_of(entry) {
                let left = uses.entry(blob).and_modify(|uses| *uses -= 1).or_default();
                if *left == 0 && !needed.contains(&blob) {
                    total = total.saturating_sub(size_of_tree(&self.blob_path(&blob)));
                    freed.push(self.blob_path(&blob));
                }
            }
        }
        if journal.entries.iter().any(|entry| entry.at() <= floor) {
            journal.entries.retain(|entry| entry.at() > floor);
            journal.floor = floor;
            self.replace_journal(&journal)?;
            freed.iter().for_each(|path| drop(fs::remove_file(path)));
        }
        for folder in children(&self.folder.join(KEPT)) {
            let made = folder.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            if made.is_some_and(has_expired) && age(&folder) > KEPT_FOR {
                remove(&folder, &mut total);
            }
        }
        Ok(())
    }

    /// Adds this process's growth to the count that runs share, and says whether it is time to prune.
    fn is_due(&self) -> bool {
        let counter = self.folder.join("growth");
        let growth = self.growth.swap(0, Ordering::Relaxed);
        let earlier = fs::read_to_string(&counter).ok().and_then(|text| {
            let (pruned, bytes) = text.split_once(' ')?;
            Some((pruned.parse::<u64>().ok()?, bytes.parse::<u64>().ok()?))
        });
        let (pruned, bytes) = earlier.map_or((now(), growth), |(pruned, bytes)| (pruned, bytes.saturating_add(growth)));
        let due = bytes > GROWTH_BETWEEN_PRUNINGS || now().saturating_sub(pruned) > DAY.as_nanos() as u64;
        if due || growth > 0 {
            let _ = fs::write(counter, if due { format!("{} 0", now()) } else { format!("{pruned} {bytes}") });
        }
        due
    }
}

impl Io<'_> {
    pub fn prune_if_due(&mut self) {
        if self.project.store.is_due() {
            self.prune();
        }
    }

    pub fn prune(&mut self) {
        self.project.report(self.prune_to(CAP_BYTES));
    }

    fn prune_to(&self, cap: u64) -> Result<()> {
        let store = &self.project.store;
        store.remove_ended_instances();
        // Another instance, what a killed one left, or a sweep under way relies on blobs that no record names.
        let (running, ended) = store.other_instances();
        let alone = running.is_empty() && !ended.iter().any(|instance| Store::has_activity(instance));
        let Some(_sweeping) = self.project.captures.sweeping.try_lock().filter(|_| alone) else {
            return Ok(());
        };
        let loaded: Vec<_> = self.project.all_loaded().iter().map(|file| file.lock().texts.clone()).collect();
        let in_memory = loaded.iter().chain(self.state.undo.iter().flat_map(|undoable| undoable.earlier_texts()));
        let shapes = in_memory.flat_map(|texts| [texts.shape.as_ref(), texts.base_shape.as_ref()]);
        store.prune(shapes.filter_map(binary_blob).chain(self.project.captures.blobs()).collect(), cap)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Decision, Project, Rewind, Seen, Target};

    #[test]
    fn pruning_drops_the_oldest_rewind_points_and_nothing_pending() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Project::open(&folder.path().join("project"), &folder.path().join("state"));
        std::fs::create_dir(folder.path().join("project")).unwrap();
        let project = open();
        let write = |name: &str, letter: &str| {
            let checkpoint = Rewind::to(project.checkpoint(), Default::default());
            let change = project.prepare_write(name.as_ref(), &letter.repeat(10_000), &Seen::default()).unwrap();
            project.apply(&change).unwrap();
            checkpoint
        };
        let first = write("accepted", "a");
        write("accepted", "b");
        write("accepted", "c");
        write("pending", "p");
        project.decide(&Target::all(&project.queue()), &Decision::Accept).unwrap();
        let last = write("pending", "q");

        project.io().prune_to(25_000).unwrap();
        assert!(project.preview_rewind(&first).unwrap_err().to_string().contains("no longer"));
        assert_eq!(project.preview_rewind(&last).unwrap().files.len(), 1);

        project.io().prune_to(0).unwrap();
        drop(project);
        let project = open();
        project.restore();
        assert_eq!(
            project.decide(&Target::all(&project.queue()), &Decision::Reject { comment: None }).unwrap().hunks,
            1
        );
        assert_eq!(std::fs::read_to_string(project.root().join("pending")).unwrap(), "p".repeat(10_000));
    }
}
