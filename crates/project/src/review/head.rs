//! Commits and branch switches: a hunk that the user puts into `HEAD` counts as accepted.

use std::collections::HashSet;
use std::path::Path;

use git2::{Repository, RepositoryOpenFlags};
use ropey::Rope;

use super::hunk::lines_of;
use crate::Project;
use crate::disk::{Body, Content};
use crate::document::File;
use crate::document::texts::Texts;
use crate::document::transaction::Cause;
use crate::project::Io;
use crate::text::diff::line_changes;
use crate::text::endings::with_lf;
use crate::text::tick;

/// The repository that `root` lies in. It is only read, by a library that takes no lock and runs no program.
pub(crate) fn repository(root: &Path) -> Option<Repository> {
    root.ancestors().find(|folder| folder.join(".git").exists())?;
    Repository::open_ext(root, RepositoryOpenFlags::CROSS_FS, [] as [&Path; 0]).ok().filter(|found| !found.is_bare())
}

/// The content of a file in a commit.
fn committed(repository: &Repository, commit: Option<&str>, path: &Path, texts: &Texts) -> Content {
    let find = || {
        let tree = repository.revparse_single(commit?).ok()?.peel_to_tree().ok()?;
        let entry = tree.get_path(path.strip_prefix(repository.workdir()?).ok()?).ok()?;
        let blob = repository.find_blob(entry.id()).ok()?;
        if entry.filemode() == i32::from(git2::FileMode::Link) {
            return Some(Content::link(String::from_utf8_lossy(blob.content()).as_ref().into()));
        }
        Content::from_bytes(blob.content(), entry.filemode() as u32, Some(&texts.settled()), None).ok()
    };
    find().unwrap_or_default()
}

/// The ids of the pending hunks that `version` contains.
fn contained(version: &Content, texts: &Texts) -> HashSet<u64> {
    fn essence(content: &Content) -> Option<(&Body, bool)> {
        // Of the mode, git keeps only whether the owner may run the file.
        content.shape.as_ref().map(|shape| (&shape.body, shape.mode & 0o100 != 0))
    }
    // Line endings are left out of it, since git may convert them.
    let plain = |text: &Rope| with_lf(&String::from(text)).into_owned();
    let differences = line_changes(&plain(&version.text), &plain(&texts.hub));
    let agrees = |bytes| {
        let lines = lines_of(&texts.hub, bytes);
        !differences.iter().any(|(_, differing)| match lines.is_empty() || differing.is_empty() {
            true => lines.start <= differing.end && differing.start <= lines.end,
            false => lines.start < differing.end && differing.start < lines.end,
        })
    };
    let mut ids: HashSet<_> = texts.base.gaps.iter().filter(|gap| agrees(&gap.hub)).map(|gap| gap.mark.id).collect();
    if texts.base.gaps.is_empty() && essence(version) == essence(&texts.settled()) {
        ids.insert(texts.whole.id);
    }
    ids
}

impl Project {
    /// After the user's own commit or checkout: accepts the pending hunks that it brought into `HEAD`. Blocks.
    pub fn user_moved_head(&self) {
        let mut io = self.io();
        io.state.captures.head = io.read_head();
        io.catch_up_all_with_head();
    }
}

impl Io<'_> {
    /// The commit that `HEAD` names now.
    pub fn read_head(&mut self) -> Option<String> {
        let read = || Some(repository(self.project.root())?.refname_to_id("HEAD").ok()?.to_string());
        self.head.get_or_insert_with(read).clone()
    }

    /// The commit that the user is known to have made `HEAD`. A move during a command that may be the agent's doesn't
    /// count until the command has ended.
    pub fn head(&mut self) -> Option<String> {
        if self.state.captures.may_move_head() { self.state.captures.head.clone() } else { self.read_head() }
    }

    pub fn catch_up_all_with_head(&mut self) {
        for file in self.project.all_loaded() {
            if file.lock().texts.is_pending() {
                self.catch_up_with_head(&file);
            }
        }
    }

    /// Accepts the hunks that came into `HEAD` since the file was last compared with it.
    pub fn catch_up_with_head(&mut self, file: &File) {
        let head = self.head();
        let earlier = std::mem::replace(&mut file.lock().head, head.clone());
        if earlier != head {
            self.accept_committed(file, earlier.as_deref(), head.as_deref());
        }
    }

    /// Accepts the pending hunks that are in the commit `to` but not in `from`.
    pub fn accept_committed(&mut self, file: &File, from: Option<&str>, to: Option<&str>) {
        let Some(repository) = repository(self.project.root()) else { return };
        let (path, texts) = {
            let state = file.lock();
            (state.path.clone(), state.texts.clone())
        };
        let [from, to] = [from, to].map(|commit| committed(&repository, commit, &path, &texts));
        let accepted = self.transact(file, Cause::Deciding(tick()), |texts| {
            texts.accept_pending(&(&contained(&to, texts) - &contained(&from, texts)));
        });
        self.project.report(accepted);
    }

    /// After a move of `HEAD` by the agent: its hunks stay pending, in this run and the next.
    pub fn pass_over_head(&mut self) {
        let head = self.read_head();
        for file in self.project.all_loaded() {
            if file.lock().texts.is_pending() {
                file.lock().head.clone_from(&head);
                let stored = self.store_current_review(&file);
                self.project.report(stored);
            }
        }
    }
}
