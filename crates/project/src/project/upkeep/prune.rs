//! Pruning the store, apart from what is only needed in memory.

use crate::Result;
use crate::project::lock::Locked;
use crate::store::{Store, binary_blob};

/// The most that one project's blobs take, unless more than that is pending.
const CAP_BYTES: u64 = 512 << 20;

impl Locked<'_> {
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

        project.locked().prune_to(25_000).unwrap();
        assert!(project.preview_rewind(&first).unwrap_err().to_string().contains("no longer"));
        assert_eq!(project.preview_rewind(&last).unwrap().files.len(), 1);

        project.locked().prune_to(0).unwrap();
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
