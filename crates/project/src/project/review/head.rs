//! Commits and branch switches: a hunk that the user puts into `HEAD` counts as accepted.

use std::collections::HashSet;
use std::path::Path;

use git2::{Repository, RepositoryOpenFlags, Tree, TreeEntry};
use ropey::Rope;

use super::hunk::lines_of;
use crate::clock::tick;
use crate::disk::{Content, Shape};
use crate::project::capture::tree_of;
use crate::project::document::File;
use crate::project::document::transaction::Cause;
use crate::project::lock::Locked;
use crate::text::diff::line_changes;
use crate::text::endings::with_lf;
use crate::versions::Texts;
use crate::{Author, Project, Source};

/// The repository that `root` lies in. It is only read, by a library that takes no lock and runs no program.
pub(crate) fn repository(root: &Path) -> Option<Repository> {
    root.ancestors().find(|folder| folder.join(".git").exists())?;
    Repository::open_ext(root, RepositoryOpenFlags::CROSS_FS, [] as [&Path; 0]).ok().filter(|found| !found.is_bare())
}

/// The content of a file in a tree. `known` is what it holds now.
fn committed(repository: &Repository, tree: Option<&Tree>, path: &Path, known: &Content) -> Content {
    let find = || {
        let entry = entry_at(repository, tree, path)?;
        let blob = repository.find_blob(entry.id()).ok()?;
        if entry.filemode() == i32::from(git2::FileMode::Link) {
            return Some(Content::link(String::from_utf8_lossy(blob.content()).as_ref().into()));
        }
        Content::from_bytes(blob.content(), entry.filemode() as u32, Some(known), None).ok()
    };
    find().unwrap_or_default()
}

fn entry_at(repository: &Repository, tree: Option<&Tree>, path: &Path) -> Option<TreeEntry<'static>> {
    tree?.get_path(path.strip_prefix(repository.workdir()?).ok()?).ok()
}

/// Line endings are left out of comparisons with git, since it may convert them.
fn plain(text: &Rope) -> String {
    with_lf(&String::from(text)).into_owned()
}

/// Whether a file holds what `HEAD` has for it.
pub(crate) fn is_in_head(repository: Option<&Repository>, path: &Path, content: &Content) -> bool {
    repository.is_some_and(|repository| {
        let head = committed(repository, tree_of(repository, Some("HEAD")).as_ref(), path, content);
        Shape::is_same_to_git(head.shape.as_ref(), content.shape.as_ref()) && plain(&head.text) == plain(&content.text)
    })
}

/// The ids of the pending hunks that `version` contains.
fn contained(version: &Content, texts: &Texts) -> HashSet<u64> {
    let differences = line_changes(&plain(&version.text), &plain(&texts.primary));
    let agrees = |bytes| {
        let lines = lines_of(&texts.primary, bytes);
        !differences.iter().any(|(_, differing)| match lines.is_empty() || differing.is_empty() {
            true => lines.start <= differing.end && differing.start <= lines.end,
            false => lines.start < differing.end && differing.start < lines.end,
        })
    };
    let mut ids: HashSet<_> =
        texts.base.gaps.iter().filter(|gap| agrees(&gap.primary)).map(|gap| gap.mark.id).collect();
    let is_a_hunk = texts.base.gaps.is_empty() || texts.only_mode_differs();
    if is_a_hunk && Shape::is_same_to_git(version.shape.as_ref(), texts.shape.as_ref()) {
        ids.insert(texts.whole.id);
    }
    ids
}

impl Project {
    /// After the user's own commit or checkout: accepts the pending hunks that it brought into `HEAD`. Blocks.
    pub fn user_moved_head(&self) {
        let mut locked = self.locked();
        self.captures.running.lock().note_head(locked.read_head());
        let synced = locked.sync_loaded(|state| state.texts.is_pending());
        synced.and(locked.publish_activity()).unwrap_or_else(|error| _ = locked.fail(error));
        locked.follow_head();
    }
}

impl Locked<'_> {
    /// The commit that `HEAD` names now.
    fn read_head(&mut self) -> Option<String> {
        let read = || Some(repository(self.project.root())?.refname_to_id("HEAD").ok()?.to_string());
        self.head.get_or_insert_with(read).clone()
    }

    /// The commit that the user is known to have made `HEAD`.
    pub fn head(&mut self) -> Option<String> {
        self.suspects().user_head().unwrap_or_else(|| self.read_head())
    }

    /// Accepts what the user has committed. What an agent has stays pending, in this run and the next.
    pub fn follow_head(&mut self) {
        let suspects = self.suspects();
        let by_agent = suspects.head_moved_by_agent();
        if by_agent.is_some() {
            self.load_queue();
        }
        for file in self.project.all_loaded().into_iter().filter(|file| file.lock().texts.is_pending()) {
            self.let_others_in();
            self.catch_up_with_head(&file);
            if let Some((repository, head)) = suspects.repository().zip(by_agent.as_ref()) {
                self.pass_over(&file, repository, head);
            }
        }
        self.catch_up_moves_with_head(by_agent);
    }

    /// Accepts the hunks that the user has brought into `HEAD` since the file was last compared with it.
    pub fn catch_up_with_head(&mut self, file: &File) {
        let head = self.head();
        let compared = file.lock().head.clone();
        if compared == head || self.suspects().head_moved_by_agent() == Some(compared) {
            return;
        }
        // Another instance may know that the commit was an agent's.
        let synced = self.sync(file);
        self.project.report(synced);
        let (suspects, earlier) = (self.suspects(), std::mem::replace(&mut file.lock().head, head.clone()));
        let Some(repository) = suspects.repository() else { return };
        let (path, settled) = {
            let state = file.lock();
            (state.path.clone(), state.texts.settled())
        };
        let [from, to] = [earlier, head]
            .map(|it| committed(repository, tree_of(repository, it.as_deref()).as_ref(), &path, &settled));
        let accepted = self.transact(file, Cause::Deciding(tick(), Author::default()), |texts| {
            let marks = texts.base.gaps.iter().map(|gap| &gap.mark).chain([&texts.whole]);
            let agents: HashSet<_> = marks.filter(|mark| mark.committed).map(|mark| mark.id).collect();
            texts.accept_pending(&(&(&contained(&to, texts) - &contained(&from, texts)) - &agents));
        });
        self.project.report(accepted);
    }

    fn pass_over(&mut self, file: &File, repository: &Repository, head: &Option<String>) {
        let path = file.lock().path.clone();
        let tree = tree_of(repository, head.as_deref());
        let marked = self.transact(file, Cause::Noting(Source::Disk), |texts| {
            let ids = contained(&committed(repository, tree.as_ref(), &path, &texts.settled()), texts);
            let marks = texts.base.gaps.iter_mut().map(|gap| &mut gap.mark).chain([&mut texts.whole]);
            marks.for_each(|mark| mark.committed |= ids.contains(&mark.id));
        });
        self.project.report(marked);
        file.lock().head.clone_from(head);
        self.store_review_or_owe(file, true);
    }

    fn catch_up_moves_with_head(&mut self, by_agent: Option<Option<String>>) {
        self.sync_moves();
        let moves = self.project.pending_moves();
        if moves.is_empty() {
            return;
        }
        let (suspects, users) = (self.suspects(), self.head());
        let now = by_agent.unwrap_or_else(|| users.clone());
        let Some(repository) = suspects.repository().filter(|_| moves.iter().any(|it| it.head != now)) else { return };
        self.change_moves(|pending| {
            pending.retain(|_, it| {
                let is_in = |commit: &Option<String>| {
                    let tree = tree_of(repository, commit.as_deref());
                    entry_at(repository, tree.as_ref(), &it.to).is_some()
                };
                let accepted = !it.mark.committed && is_in(&users) && !is_in(&it.head);
                let committed = it.mark.committed || is_in(&now);
                (it.mark.committed, it.head) = (committed, now.clone());
                !accepted
            });
        });
    }
}
