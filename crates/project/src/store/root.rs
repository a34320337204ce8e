//! Which folder a store is for, so that it is found when that is renamed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, children, read_record, write_record};
use crate::disk::{self, Identity};
use crate::names::any_path;

/// `root.json`: the folder that a store is for.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Root {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub identity: Option<Identity>,
}

impl Root {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), identity: disk::identity(path) }
    }
}

impl Store {
    /// The stores of the other projects.
    pub fn siblings(&self) -> impl Iterator<Item = Self> {
        self.state_dir.parent().map(children).into_iter().flatten().filter(|it| *it != self.state_dir).map(Self::new)
    }

    pub fn root(&self) -> Option<Root> {
        read_record(&self.folder.join("root.json")).ok()?
    }

    pub fn note_root(&self, path: &Path) {
        let root = Root::at(path);
        if root.identity.is_some() && self.root().as_ref() != Some(&root) {
            // Without it the hunks are found only under the same name, and any other write reports the cause.
            let _ = write_record(&self.folder.join("root.json"), &root, false);
        }
    }
}
