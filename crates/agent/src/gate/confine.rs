//! The sandbox policy that goes with the gate's idea of places.

use std::path::{Path, PathBuf};

use super::Gate;
use crate::sandbox::{Access, Confinement, Policy};

impl Gate {
    /// `temporary` is the command's own scratch folder, and `secret_files` those that the user hasn't approved.
    pub(crate) fn policy(&self, confinement: Confinement, temporary: &Path, secret_files: &[PathBuf]) -> Policy {
        let (places, settings) = (&self.0.places, self.0.sandbox.read());
        let writes = confinement == Confinement::Project;

        let mut policy = Policy::new(&places.root, writes && settings.network);
        if writes {
            policy.allow_scratch_space();
            settings.writable.iter().for_each(|folder| policy.set(places.resolve(folder), Access::Write));
        }
        policy.set(temporary, Access::Write);
        for folder in places.open_folders() {
            if writes { policy.allow_project(&folder) } else { policy.set(folder, Access::Read) }
        }
        for folder in places.readable().into_iter().filter(|folder| folder.starts_with(&places.workspace)) {
            policy.set(folder, Access::Read);
        }
        for hidden in places.key_stores().iter().chain([&places.workspace]) {
            policy.set(hidden, Access::Hidden);
        }
        for file in self.0.secrets.untracked(secret_files) {
            policy.guard(file, Access::Hidden);
        }
        policy
    }
}
