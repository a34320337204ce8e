//! What a bare `benchmate` opens, and the recent projects.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Result, StateFile, Workspace};

const MAX_RECENT: usize = 30;

/// The choices that outlive a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// The project last chosen in the picker or with `benchmate project`.
    pub project: Option<PathBuf>,
    /// Whether the user last chose Chat rather than Code.
    pub chat: bool,
    /// Projects opened in any way, the latest first.
    pub recent: Vec<PathBuf>,
}

impl Saved {
    fn note(&mut self, project: &Path) {
        self.recent.retain(|recent| recent != project);
        self.recent.insert(0, project.to_owned());
        self.recent.truncate(MAX_RECENT);
    }
}

impl Workspace {
    fn saved_file(&self) -> StateFile<Saved> {
        StateFile::new(self.root().join("state.json"), 1)
    }

    /// The saved project and mode, and the recent projects.
    pub fn saved(&self) -> Result<Saved> {
        self.saved_file().load()
    }

    /// The recent projects that still exist, and then the other imported ones.
    pub fn known_projects(&self, saved: &Saved) -> Vec<PathBuf> {
        let mut known: Vec<_> = saved.recent.iter().filter(|project| project.is_dir()).cloned().collect();
        known.extend(self.imported_projects().into_iter().filter(|project| !saved.recent.contains(project)));
        known
    }

    /// Makes `project`, in Coding mode, what a bare `benchmate` opens.
    pub fn save_project(&self, project: &Path) -> Result<()> {
        self.saved_file().update(|saved| {
            saved.project = Some(project.to_owned());
            saved.chat = false;
            saved.note(project);
        })
    }

    /// Lists `project` first among the recent ones, without changing the saved project.
    pub fn note_recent(&self, project: &Path) -> Result<()> {
        self.saved_file().update(|saved| saved.note(project))
    }

    /// Saves whether a bare `benchmate` opens in Chat mode.
    pub fn save_chat_mode(&self, chat: bool) -> Result<()> {
        self.saved_file().update(|saved| saved.chat = chat)
    }
}
