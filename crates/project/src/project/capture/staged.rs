//! What the user has staged and then changed again is only in git's index, and goes with the next `git add` or `reset`.

use std::collections::HashSet;
use std::path::PathBuf;

use git2::{Oid, Repository};

use super::git_news::tree_of;
use super::rules::Rules;
use crate::clock::tick;
use crate::project::review::repository;
use crate::text::diff::{body, lines};
use crate::{Project, Result, disk};

type Files = HashSet<(PathBuf, Oid)>;

#[derive(Default)]
pub(super) struct Staged {
    /// What the user had staged when a command that writes with git began.
    users: Option<Files>,
    /// Those of them with lines that their file lacked.
    at_risk: Files,
    /// What such commands have staged.
    agents: Files,
}

fn staged_files(git: &Repository) -> Option<Files> {
    let (diff, top) = (git.diff_tree_to_index(tree_of(git, Some("HEAD")).as_ref(), None, None).ok()?, git.workdir()?);
    Some(diff.deltas().filter_map(|it| Some((top.join(it.new_file().path()?), it.new_file().id()))).collect())
}

/// Whether `old` has a line that none of `others` has.
fn has_own_lines(old: &[u8], others: &[Vec<u8>]) -> bool {
    let others: Vec<_> = others.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    let known: HashSet<_> = others.iter().flat_map(|text| lines(text)).map(body).collect();
    lines(&String::from_utf8_lossy(old)).into_iter().any(|line| !known.contains(body(line)))
}

impl Project {
    /// Before a command that may change the index.
    pub(super) fn note_staged(&self, git: &Repository) {
        let (mut staged, rules) = (self.captures.staged.lock(), Rules::new(self));
        let is_only_there = |(path, id): &&(PathBuf, Oid)| {
            disk::Stamp::of_file(path).is_none_or(|stamp| rules.clean_blob(path, &stamp).is_none())
                && rules.blob_bytes(*id).is_some_and(|bytes| {
                    has_own_lines(&bytes, &Vec::from_iter(disk::read_bytes(path, crate::MAX_FILE_BYTES)))
                })
        };
        let users = &staged_files(git).unwrap_or_default() - &staged.agents;
        staged.at_risk.extend(users.iter().filter(is_only_there).cloned());
        staged.users.get_or_insert_default().extend(users);
    }

    /// After it: keeps what has left the index without reaching a commit or a stash.
    pub(super) fn keep_unstaged(&self) -> Result<()> {
        let mut staged = self.captures.staged.lock();
        let Some((users, git)) = staged.users.clone().and_then(|users| Some((users, repository(self.root())?))) else {
            return Ok(());
        };
        let (now, at, mut kept) = (staged_files(&git).unwrap_or_default(), tick(), false);
        for (path, id) in staged.at_risk.difference(&now) {
            let in_tree = |name| {
                let entry = tree_of(&git, Some(name))?.get_path(path.strip_prefix(git.workdir()?).ok()?).ok()?;
                Some(git.find_blob(entry.id()).ok()?.content().to_vec())
            };
            let on_disk = disk::read_bytes(path, crate::MAX_FILE_BYTES).ok();
            let others: Vec<_> = [on_disk, in_tree("HEAD"), in_tree("refs/stash^2")].into_iter().flatten().collect();
            if let Some(blob) = git.find_blob(*id).ok().filter(|blob| has_own_lines(blob.content(), &others)) {
                self.store.keep_file(at, self.relative(path), &mut blob.content())?;
                kept = true;
            }
        }
        if kept {
            let copies = self.store.copies_folder(at);
            self.notice(format!("A command replaced what you had staged. That is now in {}.", copies.display()));
        }
        *staged = Staged { agents: &now - &users, ..Staged::default() };
        Ok(())
    }
}
