//! Which folder a store is for, so that it is found when that is renamed, or from another in the same repository.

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

/// `commits.json`: the latest commits that agents have made from other folders of the same repository.
#[derive(Default, Serialize, Deserialize)]
struct Commits {
    by_agents: Vec<String>,
}

const MOST_COMMITS: usize = 20;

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

    /// Keeps the other projects in the repository at `top` from taking an agent's commit for the user's.
    pub fn tell_relatives_of_commit(&self, top: &Path, commit: &str) {
        for other in self.siblings().filter(|other| other.root().is_some_and(|root| root.path.starts_with(top))) {
            let mut by_agents = other.commits_of_relatives();
            by_agents.retain(|it| it != commit);
            by_agents.insert(0, commit.to_owned());
            by_agents.truncate(MOST_COMMITS);
            // This project's own writes report a store that can't be written.
            let _ = write_record(&other.folder.join("commits.json"), &Commits { by_agents }, false);
        }
    }

    pub fn commits_of_relatives(&self) -> Vec<String> {
        read_record::<Commits>(&self.folder.join("commits.json")).ok().flatten().unwrap_or_default().by_agents
    }

    pub fn note_root(&self, path: &Path) {
        let root = Root::at(path);
        if root.identity.is_some() && self.root().as_ref() != Some(&root) {
            // Without it the hunks are found only under the same name, and any other write reports the cause.
            let _ = write_record(&self.folder.join("root.json"), &root, false);
        }
    }
}
