//! Telling the agent's lines in its checklists from those that the user has added.

use std::collections::HashSet;

use benchmate_project::Change;
use parking_lot::Mutex;

/// The lines that the agent has put in checklists in this run. Any other may be the user's.
#[derive(Default)]
pub(crate) struct OwnLines(Mutex<HashSet<String>>);

/// Ticking a box loses nothing.
fn lines(text: String) -> HashSet<String> {
    let unticked = |line: &str| line.trim().replacen("[x]", "[ ]", 1).replacen("[X]", "[ ]", 1);
    text.lines().map(unticked).filter(|line| !line.is_empty()).collect()
}

impl OwnLines {
    pub fn note(&self, change: &Change) {
        self.0.lock().extend(&lines(change.new.to_string()) - &lines(change.old.to_string()));
    }

    pub fn are_all_that_it_drops(&self, change: &Change) -> bool {
        (&lines(change.old.to_string()) - &lines(change.new.to_string())).is_subset(&self.0.lock())
    }
}
