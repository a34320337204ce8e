//! The sandbox policy that goes with the gate's idea of places.

use std::path::{Path, PathBuf};

use super::Gate;
use super::places::Zone;
use crate::sandbox::{Confinement, Policy, Rights};

impl Gate {
    /// `temporary` is the command's own scratch folder, and `secret_files` those that the user hasn't approved.
    pub(crate) fn policy(&self, confinement: Confinement, temporary: &Path, secret_files: &[PathBuf]) -> Policy {
        let (places, settings) = (&self.0.places, self.0.sandbox.read());
        let writes = matches!(confinement, Confinement::Project | Confinement::ProjectAndGit);

        let mut policy = Policy::new(&places.root, writes && settings.network);
        if writes {
            policy.allow_scratch_space();
            settings.writable.iter().for_each(|folder| policy.set(places.resolve(folder), Rights::Write));
        }
        policy.set(temporary, Rights::Write);
        for folder in places.open_folders() {
            if writes { policy.allow_project(&folder) } else { policy.set(folder, Rights::Read) }
        }
        if writes {
            for tree in self.working_trees() {
                policy.guard_repository(&tree, confinement == Confinement::ProjectAndGit);
            }
        }
        for folder in places.readable().into_iter().filter(|folder| folder.starts_with(&places.workspace)) {
            policy.set(folder, Rights::Read);
        }
        for hidden in places.key_stores().iter().chain([&places.workspace]) {
            policy.set(hidden, Rights::Hidden);
        }
        for file in self.0.secrets.to_hide(secret_files) {
            policy.guard(file, Rights::Hidden);
        }
        policy
    }

    /// The folders whose `.git` the sandbox protects, if they have one.
    pub(super) fn working_trees(&self) -> Vec<PathBuf> {
        let mut nested = self.0.secrets.repositories();
        nested.retain(|tree| self.0.places.zone(tree) == Zone::Project);
        [self.0.places.open_folders(), nested].concat()
    }
}
