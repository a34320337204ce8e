//! The values that secret files had in earlier commits, which `git log -p` and `git show` print.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use git2::{ObjectType, Oid, Repository};

use super::patterns::Patterns;
use super::values::{self, Value};

/// How long one command waits for the search. The next one takes it further.
const PATIENCE: Duration = Duration::from_secs(1);
/// The search ends for good after so many commits and trees.
const MOST_OBJECTS: usize = 200_000;
const MOST_VALUES: usize = 20_000;

#[derive(Default)]
pub(super) struct History {
    /// Commits and trees that were searched whole, and secret files that were read.
    seen: HashSet<Oid>,
    /// Commits still to search, with their dates.
    waiting: BTreeSet<(i64, Oid)>,
    count: usize,
    pub values: BTreeMap<PathBuf, BTreeSet<Value>>,
}

/// How long a command line should wait for the search, if it may print files as they once were.
pub(super) fn patience_for(command: &str) -> Option<Duration> {
    let words = command.split(|c: char| !c.is_alphanumeric() && c != '-').skip_while(|word| *word != "git");
    let has = |wanted: &[&str]| words.clone().any(|word| wanted.contains(&word));
    let prints_patches = has(&["log", "reflog", "whatchanged"]) && has(&["-p", "-u", "--patch", "--cc", "-L"]);
    if prints_patches || has(&["show", "grep", "blame", "cat-file", "format-patch", "diff-tree"]) {
        Some(PATIENCE)
    } else {
        // A diff is asked for all the time, and nearly always against a recent commit.
        has(&["diff"]).then_some(PATIENCE / 20)
    }
}

impl History {
    /// Goes through the commits of every branch, tag and stash that it hasn't seen, the newest first.
    pub fn search(&mut self, folder: &Path, patterns: &Patterns, patience: Duration) -> Result<(), git2::Error> {
        let (repository, deadline) = (Repository::discover(folder)?, Instant::now() + patience);
        let Some(top) = repository.workdir() else { return Ok(()) };
        if let Ok(head) = repository.head().and_then(|head| head.peel_to_tree()) {
            self.search_tree(&repository, head.id(), top, patterns);
        }
        let reflogs = ["refs/stash", "HEAD"].map(|name| repository.reflog(name));
        let mut tips: Vec<Oid> =
            reflogs.iter().flatten().flat_map(|log| log.iter().map(|entry| entry.id_new())).collect();
        tips.extend(repository.references()?.flatten().filter_map(|tip| Some(tip.peel_to_commit().ok()?.id())));
        tips.extend(repository.refname_to_id("HEAD"));
        let dated = |id: Oid| Some((repository.find_commit(id).ok()?.time().seconds(), id));
        self.waiting.extend(tips.into_iter().filter(|tip| !self.seen.contains(tip)).filter_map(dated));
        while Instant::now() < deadline
            && self.seen.len() < MOST_OBJECTS
            && let Some((_, id)) = self.waiting.pop_last()
        {
            // A shallow or partial clone lacks some objects, and then can't show them either.
            if let Ok(commit) = repository.find_commit(id)
                && self.seen.insert(id)
            {
                self.search_tree(&repository, commit.tree_id(), top, patterns);
                self.waiting.extend(commit.parent_ids().filter_map(dated));
            }
        }
        Ok(())
    }

    fn search_tree(&mut self, repository: &Repository, root: Oid, top: &Path, patterns: &Patterns) {
        let mut trees = vec![(root, top.to_owned())];
        while let Some((id, folder)) = trees.pop() {
            let Some(tree) = self.seen.insert(id).then(|| repository.find_tree(id).ok()).flatten() else { continue };
            for entry in tree.iter() {
                let path = folder.join(&*String::from_utf8_lossy(entry.name_bytes()));
                if entry.kind() == Some(ObjectType::Tree) {
                    trees.push((entry.id(), path));
                } else if let Some(kind) = patterns.kind(&path)
                    && self.count < MOST_VALUES
                    && self.seen.insert(entry.id())
                    && let Ok(blob) = repository.find_blob(entry.id())
                {
                    let found = values::in_bytes(blob.content(), kind);
                    self.count += found.len();
                    self.values.entry(path).or_default().extend(found);
                }
            }
        }
    }
}
