//! Accepting and rejecting hunks.

use std::collections::HashSet;
use std::path::PathBuf;

use super::feedback::{Note, hunk_key};
use super::hunk::{Hunk, HunkId, hunks_of};
use super::undo::{FileUndo, Undoable};
use crate::document::File;
use crate::document::transaction::Cause;
use crate::project::Io;
use crate::text::tick;
use crate::{Error, Project, Result};

/// The hunks that a decision is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// One of them.
    Hunk(PathBuf, HunkId),
    /// Those of one file.
    File(PathBuf),
    /// Those of several files, as one decision to undo.
    Files(Vec<PathBuf>),
    /// The whole queue.
    All,
}

/// What the user makes of a hunk.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It stays, and is written if it was only proposed.
    Accept,
    /// The old lines come back.
    Reject {
        /// What the agent is told about it.
        comment: Option<String>,
    },
}

/// One decision, as it goes from file to file.
struct Deciding<'a> {
    decision: &'a Decision,
    at: u64,
    notes: Vec<Note>,
    undo: Vec<FileUndo>,
    count: usize,
}

fn may_hold_users_text(hunk: &Hunk) -> bool {
    !hunk.proposed && (hunk.touched || hunk.during_command)
}

impl Project {
    /// Decides the hunks that the target has now, and returns how many that was. If one file fails, the others are
    /// still decided. Asking the user first is the caller's job. Blocks.
    pub fn decide(&self, target: &Target, decision: &Decision) -> Result<usize> {
        let (paths, only) = match target {
            Target::Hunk(path, id) => (vec![path.clone()], Some(*id)),
            Target::File(path) => (vec![path.clone()], None),
            Target::Files(paths) => (paths.clone(), None),
            Target::All => (self.queue().into_iter().map(|file| file.path).collect(), None),
        };
        // The hunks are named before the disk is looked at again, so one that changes meanwhile is not decided unseen.
        let named = |path: &PathBuf| {
            let hunks = self.hunks(path);
            let ids = hunks.iter().map(|hunk| hunk.id).filter(|id| only.is_none_or(|only| only == *id));
            Some((self.loaded(path)?, ids.chain(only).collect::<HashSet<_>>()))
        };
        let mut chosen: Vec<_> = paths.iter().filter_map(named).collect();
        // What was created goes first, since it may stand where a deleted file or folder has to return.
        chosen.sort_by_cached_key(|(file, _)| file.lock().texts.base_shape.is_some());
        let mut io = self.io();
        let mut deciding = Deciding { decision, at: tick(), notes: Vec::new(), undo: Vec::new(), count: 0 };
        if *decision != Decision::Accept {
            let at_stake = |(file, ids): &&(File, HashSet<_>)| {
                file.lock().hunks().iter().any(|hunk| ids.contains(&hunk.id) && may_hold_users_text(hunk))
            };
            io.keep_copies_ahead(deciding.at, chosen.iter().filter(at_stake).map(|(file, _)| file.clone()));
        }
        let results: Vec<_> = chosen.iter().map(|(file, ids)| io.decide_in(file, ids, &mut deciding)).collect();
        io.tell_agent(deciding.notes);
        io.remember(Undoable { files: deciding.undo, rewind: None });
        results.into_iter().collect::<Result<()>>().map(|()| deciding.count)
    }
}

impl Io<'_> {
    fn decide_in(&mut self, file: &File, ids: &HashSet<HunkId>, deciding: &mut Deciding) -> Result<()> {
        self.sync(file)?;
        let (path, texts) = {
            let state = file.lock();
            (state.path.clone(), state.texts.clone())
        };
        let hunks: Vec<Hunk> = hunks_of(&texts).into_iter().filter(|hunk| ids.contains(&hunk.id)).collect();
        if hunks.len() < ids.len() {
            let name = self.project.relative(&path).display();
            return Err(Error::Refused(format!("{name} has just changed, so nothing in it was decided. Look again.")));
        }
        if hunks.is_empty() {
            return Ok(());
        }
        let named = |proposed| hunks.iter().filter(|hunk| hunk.proposed == proposed).map(|hunk| hunk.id.0).collect();
        let (proposed, pending): (HashSet<_>, HashSet<_>) = (named(true), named(false));
        let accept = *deciding.decision == Decision::Accept;
        let awaited = hunks.iter().find_map(|hunk| self.open_proposal(hunk).map(|open| open.format));
        if !accept && texts.shape.is_some() && hunks.iter().any(may_hold_users_text) {
            self.keep_copy(deciding.at, &path, &texts.settled())?;
        }
        // A rejection belongs with the change that it takes back: a rewind has to include both or neither.
        let at = hunks.iter().map(|hunk| hunk.mark.since).min().filter(|_| !accept).unwrap_or(deciding.at);
        let rejecting = Cause::Rejecting(hunks.iter().all(|hunk| !hunk.touched).then_some(at));
        let done = self.transact(file, if accept { Cause::Deciding(at) } else { rejecting }, |texts| {
            texts.keep_told();
            if accept {
                texts.accept_pending(&pending);
                texts.accept_proposed(&proposed, awaited.unwrap_or_default(), None, awaited.is_some());
            } else {
                texts.reject_proposed(&proposed);
                texts.reject_pending(&pending);
            }
        })?;
        let name = self.project.relative(&path);
        for hunk in &hunks {
            self.state.rejected.set(hunk_key(&path, &texts, hunk), !accept);
            let note = match deciding.decision {
                Decision::Accept => None,
                Decision::Reject { comment } => Some(Note::rejection(name, &path, &texts, hunk, comment.as_deref())),
            };
            match self.open_proposal(hunk) {
                Some(open) => open.record(hunk, note),
                None => deciding.notes.extend(note),
            }
        }
        if accept && awaited.is_some() {
            self.note_accepted(file, &done.before.hub, &done.after.hub);
        }
        deciding.count += hunks.len();
        deciding.undo.push(FileUndo { file: file.clone(), at, before: done.before, after: done.after, hunks });
        self.conclude_proposals(file);
        Ok(())
    }
}
