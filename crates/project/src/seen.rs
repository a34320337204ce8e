//! The version of each file that a conversation's writes start from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use ropey::Rope;

use crate::text::merge::merge;
use crate::{AgentId, disk};

/// The files as one conversation last saw them, so that a write based on an old read can be merged. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    agent: AgentId,
    texts: Arc<Mutex<HashMap<PathBuf, Rope>>>,
}

impl Seen {
    /// For the conversation of this agent, which is the author of the changes prepared with it.
    pub fn by(agent: AgentId) -> Self {
        Self { agent, texts: Arc::default() }
    }

    /// Whose conversation it is.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// Records that the model was shown this text. Blocks.
    pub fn note(&self, path: &Path, text: &Rope) {
        self.texts.lock().insert(disk::resolve(path), text.clone());
    }

    /// Each file that the model was shown, as it was then.
    pub fn texts(&self) -> Vec<(PathBuf, Rope)> {
        self.texts.lock().iter().map(|(path, text)| (path.clone(), text.clone())).collect()
    }

    /// Adds the conversation's own change, and nothing else that it hasn't been shown.
    pub(crate) fn follow(&self, path: &Path, before: &Rope, after: &Rope) {
        let seen = self.get(path).map_or_else(|| after.clone(), |seen| merge(before, after, &seen).text);
        self.texts.lock().insert(path.to_owned(), seen);
    }

    pub(crate) fn get(&self, path: &Path) -> Option<Rope> {
        self.texts.lock().get(path).cloned()
    }
}
