//! What a command writes and then stashes, or commits on a branch that it leaves, is in no file when it ends. Those
//! hunks go on the shelf, and are pending when git brings their lines back.

use std::path::PathBuf;

use git2::{Oid, Repository};

use super::git_news::{commits_since, files_of_stash, tree_of};
use super::sweep::Sweep;
use crate::disk::Content;
use crate::project::document::transaction::Cause;
use crate::project::lock::Locked;
use crate::project::review::committed;
use crate::text::side::Mark;
use crate::versions::Texts;
use crate::{Author, Result, Source};

/// The most files that one sweep looks at. More come from a bulk change, which git shows better.
const MOST_FILES: usize = 5000;

/// A file in a stash or a commit, given as git's names for the trees that hold it after and before.
struct PutAway {
    path: PathBuf,
    after: Vec<String>,
    parent: Option<String>,
}

fn in_commit(git: &Repository, id: Oid) -> Option<Vec<PutAway>> {
    let [old, new] = [format!("{id}^"), id.to_string()].map(|name| tree_of(git, Some(&name)));
    let (diff, top) = (git.diff_tree_to_tree(old.as_ref(), new.as_ref(), None).ok()?, git.workdir()?);
    let paths = diff.deltas().filter_map(|it| Some(top.join(it.new_file().path()?)));
    Some(paths.map(|path| PutAway { path, after: vec![id.to_string()], parent: Some(format!("{id}^")) }).collect())
}

fn in_stash(git: &Repository, stash: &str) -> Vec<PutAway> {
    let after = vec![stash.to_owned(), format!("{stash}^3")];
    let files = files_of_stash(git, stash).into_iter().flatten();
    files.map(|(path, _)| PutAway { path, after: after.clone(), parent: None }).collect()
}

impl Sweep<'_> {
    pub(super) fn shelve_what_was_put_away(&self, locked: &mut Locked) -> Result<()> {
        let suspects = &self.suspects;
        let Some(agent) =
            suspects.spans().iter().filter(|it| it.is_command() || it.drives_git()).find_map(|it| it.agent())
        else {
            return Ok(());
        };
        let (Some(seen), Some(news), Some(git)) = (suspects.seen_git(), suspects.news(), suspects.repository()) else {
            return Ok(());
        };
        let head = news.now.head.as_deref().and_then(|id| id.parse::<Oid>().ok());
        let is_left =
            |id: &Oid| head.is_some_and(|head| head != *id && git.graph_descendant_of(head, *id) == Ok(false));
        let drives_git = suspects.spans().iter().any(|span| span.agent().is_some() && span.drives_git());
        let commits = drives_git.then(|| commits_since(git, seen)).into_iter().flatten().filter(is_left);
        let stashes = news.now.stashes.iter().filter(|stash| !seen.stashes.contains(stash));
        let files =
            stashes.flat_map(|it| in_stash(git, it)).chain(commits.filter_map(|id| in_commit(git, id)).flatten());
        for PutAway { path, after, parent } in
            files.filter(|it| it.path.starts_with(self.project.root())).take(MOST_FILES)
        {
            let Ok(Some(began)) = suspects.baseline(&path, 0) else { continue };
            let version = |name: Option<&str>| committed(git, tree_of(git, name).as_ref(), &path, &began);
            let after = after.iter().map(|name| version(Some(name))).find(|it| it.shape.is_some()).unwrap_or_default();
            // Work that was in the file before the command isn't the agent's, though the commit has it too.
            let parent = parent.map(|name| version(Some(&name)));
            let is_own_start = |it: &Content| it.differs_from(&version(seen.head.as_deref()));
            let (is_commit, before) = (parent.is_some(), parent.filter(is_own_start).unwrap_or_else(|| began.clone()));
            if before.text == after.text && before.shape.is_some() == after.shape.is_some() {
                continue;
            }
            // The user may have saved the file before it was put away.
            let author = Author { agent: Some(agent), uncertain: true };
            let mut texts = Texts::new(before);
            texts.reload(&after, Some(Mark { during_command: true, committed: is_commit, ..Mark::by(author) }));
            locked.let_others_in();
            let Ok(file) = locked.load(&path) else { continue };
            locked.transact(&file, Cause::Noting(Source::Disk), |there| there.shelve(texts.pending()))?;
            locked.store_review_or_owe(&file, false);
        }
        Ok(())
    }
}
