//! What git has done while an agent's command ran, and who had it done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository, Tree};
use serde::{Deserialize, Serialize};

use super::activity::{Actor, Span};
use super::copies::hashes_to;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct GitState {
    pub head: Option<String>,
    branch: Option<String>,
    pub stashes: Vec<String>,
}

impl GitState {
    pub fn read(repository: Option<&Repository>) -> Self {
        let Some(repository) = repository else { return Self::default() };
        let head = repository.find_reference("HEAD").ok();
        let branch = head.as_ref().and_then(|head| head.symbolic_target_bytes());
        // Asking libgit2 for a reflog that doesn't exist would create it.
        let stashes = repository.commondir().join("logs/refs/stash").exists().then(|| repository.reflog("refs/stash"));
        let stashes = stashes.into_iter().flatten();
        Self {
            head: repository.refname_to_id("HEAD").ok().map(|id| id.to_string()),
            branch: branch.map(|name| String::from_utf8_lossy(name).into_owned()),
            stashes: stashes.flat_map(|log| Vec::from_iter(log.iter().map(|it| it.id_new().to_string()))).collect(),
        }
    }
}

pub(super) struct GitNews {
    pub now: GitState,
    /// `HEAD` has moved, and one of the two did it.
    pub agent_moved_head: bool,
    pub user_moved_head: bool,
    /// The files of the user's stashes that are gone: the files may now be the only place that has that work.
    pub unstashed: HashSet<PathBuf>,
}

pub(crate) fn tree_of<'a>(repository: &'a Repository, commit: Option<&str>) -> Option<Tree<'a>> {
    repository.revparse_single(commit?).ok()?.peel_to_tree().ok()
}

fn last_move_was_a_commit(repository: &Repository) -> bool {
    let log = repository.path().join("logs/HEAD").exists().then(|| repository.reflog("HEAD").ok()).flatten();
    log.as_ref().and_then(|log| Some(log.get(0)?.message_bytes()?.starts_with(b"commit"))).unwrap_or(true)
}

fn files_of_stash(repository: &Repository, stash: &str) -> Option<Vec<PathBuf>> {
    let tree = |suffix: &str| tree_of(repository, Some(&format!("{stash}{suffix}")));
    // Its third parent holds the untracked files.
    let diffs = [(tree("^1"), tree("")), (None, tree("^3"))];
    let diffs =
        diffs.iter().filter_map(|(old, new)| repository.diff_tree_to_tree(old.as_ref(), new.as_ref(), None).ok());
    let top = repository.workdir()?;
    Some(
        diffs
            .flat_map(|diff| Vec::from_iter(diff.deltas().filter_map(|it| Some(top.join(it.new_file().path()?)))))
            .collect(),
    )
}

impl GitNews {
    /// Nothing records who moved `HEAD`. It is taken for the agent if one of its commands drives git, or if it is a
    /// commit during a command that the agent waits for, which may have run a script.
    pub fn since(seen: &GitState, repository: Option<&Repository>, spans: &[Span], own: &HashSet<String>) -> Self {
        let now = GitState::read(repository);
        let moved = now.head != seen.head;
        let committed = || now.branch == seen.branch && repository.is_some_and(last_move_was_a_commit);
        let by_agent = |span: &Span| match span.actor {
            Actor::Command(_) => span.drives_git || committed(),
            Actor::Job(_) => span.drives_git,
            Actor::UserCommand | Actor::UserChange => false,
        };
        let agent_moved_head = moved && spans.iter().any(by_agent);
        let dropped = seen.stashes.iter().filter(|stash| !now.stashes.contains(stash) && !own.contains(*stash));
        let unstashed = dropped.filter_map(|stash| files_of_stash(repository?, stash)).flatten().collect();
        Self { now, agent_moved_head, user_moved_head: moved && !agent_moved_head, unstashed }
    }
}

/// Whether `bytes`, or no file at all, is what a tree has at `path`.
pub(super) fn has(repository: &Repository, tree: Option<&Tree>, path: &Path, bytes: Option<&[u8]>) -> bool {
    let id = || -> Option<Oid> { Some(tree?.get_path(path.strip_prefix(repository.workdir()?).ok()?).ok()?.id()) };
    match (id(), bytes) {
        (Some(id), Some(bytes)) => hashes_to(bytes, id),
        (id, bytes) => id.is_none() && bytes.is_none(),
    }
}
