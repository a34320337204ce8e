//! What can be told of a project's store without arriving in it, which would take over other stores' hunks.

use std::path::Path;

use crate::Project;
use crate::store::Store;

impl Project {
    /// Whether another benchmate has this project open. Changes nothing. Blocks.
    pub fn is_open_elsewhere(&self) -> bool {
        self.store.has_company()
    }

    /// Whether its own store may hold hunks of a `wanted` path. Changes nothing. Blocks.
    pub fn may_have_hunks(&self, wanted: impl Fn(&Path) -> bool) -> bool {
        let store = &self.store;
        store.all_instances().iter().any(|instance| Store::has_activity(instance))
            || store.moves().is_ok_and(|moves| moves.pending.iter().any(|it| wanted(&it.from) || wanted(&it.to)))
            || store.reviewed_paths(&[]).into_iter().flatten().any(|path| wanted(&path))
    }
}
