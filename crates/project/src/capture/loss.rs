//! What a removal would lose for good, since no capture has a copy of it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::rules::{Rules, can_be_rebuilt};
use crate::disk::Stamp;

/// The search gives up after so many entries, the shallowest first.
const MOST_ENTRIES: usize = 20_000;

/// The first thing at or under these resolved paths that neither a rewind nor a build would bring back: an ignored
/// folder, a repository, or a large file that git doesn't have. Blocks.
pub fn irreplaceable(root: &Path, paths: &[PathBuf]) -> Option<PathBuf> {
    let mut rules = Rules::at(root);
    let mut waiting = VecDeque::new();
    for path in paths.iter().filter(|path| path.starts_with(root) && path.symlink_metadata().is_ok()) {
        let around = || path.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root);
        if around().any(can_be_rebuilt) {
            continue;
        }
        if around().any(|folder| rules.skips_folder(folder)) {
            return Some(path.clone());
        }
        waiting.push_back(path.clone());
    }
    for _ in 0..MOST_ENTRIES {
        let path = waiting.pop_front()?;
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if !metadata.is_dir() {
            if rules.is_too_large(&path, metadata.len()) && rules.clean_blob(&path, &Stamp::of(&metadata)).is_none() {
                return Some(path);
            }
        } else if !can_be_rebuilt(&path) {
            let mut entries = std::fs::read_dir(&path).into_iter().flatten().flatten().peekable();
            if entries.peek().is_some() && rules.skips_folder(&path) {
                return Some(path);
            }
            waiting.extend(entries.map(|entry| entry.path()));
        }
    }
    None
}
