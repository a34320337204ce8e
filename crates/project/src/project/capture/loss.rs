//! What a removal or an overwrite would lose, as far as the review goes.

use std::path::{Path, PathBuf};

use super::inventory::{Entry, Kind, under};
use super::rules::{Rules, Standing, is_bytecode};
use super::sweep::Pace;
use crate::Project;

fn is_irreplaceable(entry: &Entry) -> bool {
    match entry.kind {
        Kind::Folder | Kind::Generated | Kind::Output | Kind::Link(_) => false,
        Kind::Unfollowed | Kind::Uncopied => true,
        Kind::InGit(_) | Kind::Copied(_) => entry.standing == Standing::InIgnoredFolder,
    }
}

impl Project {
    /// The first thing at or under these resolved paths that neither a reject nor a tool would bring back: the user's
    /// files in an ignored folder, a repository, or a file without a copy. Blocks.
    pub fn irreplaceable(&self, paths: &[PathBuf]) -> Option<PathBuf> {
        let exists = |path: &&PathBuf| path.starts_with(self.root()) && path.symlink_metadata().is_ok();
        let mut paths = paths.iter().filter(exists).peekable();
        paths.peek()?;
        let _sweeping = self.captures.sweeping.lock();
        // What couldn't be copied is then listed as having no copy.
        let _ = self.take_stock_and_catch_up(Pace::Unhurried);
        let inventory = self.captures.inventory.read();
        let is_output =
            |file: &Path, entry: &Entry| entry.has_copy() && self.captures.running.lock().rewritten.contains(file);
        paths.find_map(|path| {
            let around = |folder: &Path| inventory.entries.get(folder).filter(|entry| entry.is_opaque_folder());
            if path.ancestors().any(is_bytecode) {
                return None;
            }
            match path.ancestors().find_map(around) {
                Some(folder) => is_irreplaceable(folder).then(|| path.clone()),
                None => {
                    let (file, _) = under(&inventory.entries, path)
                        .find(|(file, it)| is_irreplaceable(it) && !is_output(file, it))?;
                    let top = Rules::new(self).ignored_top(file);
                    Some(if top.starts_with(path) { top } else { path }.to_owned())
                }
            }
        })
    }
}
