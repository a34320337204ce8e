//! Review before the write: the agent waits while its hunks are in the document but not on disk.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ropey::Rope;

use super::feedback::render;
use super::hunk::Hunk;
use crate::clock::tick;
use crate::project::document::File;
use crate::project::document::transaction::Cause;
use crate::project::lock::Locked;
use crate::store::Note;
use crate::text::diff::unified_diff;
use crate::text::encoding::Format;
use crate::text::side::Mark;
use crate::{Author, Change, Event, Project, Result, Seen, Source};

/// Names a proposal that waits for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProposalId(u64);

/// What became of a proposal's hunks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// How many are on disk.
    pub accepted: usize,
    /// How many the user turned down.
    pub rejected: usize,
    /// How many were still undecided when the proposal was withdrawn.
    pub withdrawn: usize,
    /// For the model: what was rejected or rewritten, as exact diffs with the user's comments. Empty if nothing was.
    pub report: String,
}

pub(crate) struct OpenProposal {
    id: u64,
    file: File,
    /// That of the file, if the proposal creates it.
    pub format: Format,
    /// The text if every hunk were accepted as it is.
    wanted: Rope,
    hunks: usize,
    /// The hunks decided so far, with a note for each rejected one.
    verdicts: BTreeMap<u64, Option<Note>>,
    withdrawn: usize,
    edited: bool,
    seen: Seen,
    decided: Box<dyn FnOnce(Outcome) + Send>,
}

impl OpenProposal {
    pub fn record(&mut self, hunk: &Hunk, rejection: Option<Note>) {
        self.edited |= hunk.touched && rejection.is_none();
        self.verdicts.insert(hunk.id.0, rejection);
    }

    pub fn forget(&mut self, hunk: &Hunk) {
        self.verdicts.remove(&hunk.id.0);
    }

    fn undecided(&self) -> Vec<Mark> {
        self.file.lock().texts.proposed().filter(|mark| mark.proposal == Some(self.id)).copied().collect()
    }
}

impl Project {
    /// Shows a change as hunks in its document, without writing it. `decided` is called once, on any thread, when the
    /// last of them is decided or the proposal is withdrawn. Blocks.
    pub fn propose(&self, change: &Change, decided: impl FnOnce(Outcome) + Send + 'static) -> Result<ProposalId> {
        let mut locked = self.locked();
        let file = locked.load_text(&change.path)?;
        let mark = Mark::by(Author::of(change.seen.agent()));
        let (id, rejected) = (mark.id, locked.state.rejected.clone());
        file.lock().badge = None;
        let done = locked.try_transact(&file, Cause::Noting(Source::Agent), |texts| {
            texts.forget_if_gone();
            let wanted = change.rebased(&texts.primary)?;
            texts.propose(&wanted, Mark { proposal: Some(id), ..mark });
            rejected.flag(&change.path, texts, id);
            Ok(wanted)
        })?;
        locked.state.proposals.push(OpenProposal {
            id,
            file: file.clone(),
            format: change.format,
            hunks: done.after.proposed().filter(|mark| mark.proposal == Some(id)).count(),
            wanted: done.value,
            verdicts: BTreeMap::new(),
            withdrawn: 0,
            edited: false,
            seen: change.seen.clone(),
            decided: Box::new(decided),
        });
        self.feed.emit(Event::Proposed(change.path.clone()));
        locked.conclude_proposals(&file);
        Ok(ProposalId(id))
    }

    /// Takes back a proposal's undecided hunks. Those that the user typed in stay for them to decide. Blocks.
    pub fn withdraw(&self, proposal: ProposalId) {
        let mut locked = self.locked();
        let Some(index) = locked.state.proposals.iter().position(|open| open.id == proposal.0) else { return };
        let mut open = locked.state.proposals.remove(index);
        open.withdrawn = open.undecided().len();
        self.report(locked.transact(&open.file, Cause::Noting(Source::Agent), |texts| {
            let untouched = texts.proposed().filter(|mark| mark.proposal == Some(open.id) && !mark.touched);
            texts.reject_proposed(&untouched.map(|mark| mark.id).collect());
        }));
        locked.conclude(open);
    }

    /// Writes a proposal's undecided hunks and leaves them pending, as if they had been applied. Blocks.
    pub fn release_proposal(&self, proposal: ProposalId) -> Result<()> {
        let mut locked = self.locked();
        let Some(open) = locked.state.proposals.iter().find(|open| open.id == proposal.0) else { return Ok(()) };
        let (file, format, author) = (open.file.clone(), open.format, Author::of(open.seen.agent()));
        locked.sync(&file)?;
        let done = locked.transact(&file, Cause::Adding(Source::Agent, tick(), author), |texts| {
            let marks: Vec<_> = texts.proposed().filter(|mark| mark.proposal == Some(proposal.0)).copied().collect();
            let ids: HashSet<_> = marks.iter().map(|mark| mark.id).collect();
            let pending = marks.iter().copied().fold(Mark::new(), Mark::joined);
            texts.track_for_agent(author);
            texts.accept_proposed(&ids, format, Some(Mark { proposal: None, ..pending }), true);
            marks
        })?;
        locked.note_accepted(&file, &done.before.primary, &done.after.primary);
        if let Some(open) = locked.state.proposals.iter_mut().find(|open| open.id == proposal.0) {
            open.edited |= done.value.iter().any(|mark| mark.touched);
            open.verdicts.extend(done.value.iter().map(|mark| (mark.id, None)));
        }
        locked.conclude_proposals(&file);
        Ok(())
    }
}

impl Locked<'_> {
    /// The proposal that a hunk belongs to, if the agent still waits for it.
    pub fn open_proposal(&mut self, hunk: &Hunk) -> Option<&mut OpenProposal> {
        self.state.proposals.iter_mut().find(|open| hunk.proposed && Some(open.id) == hunk.mark.proposal)
    }

    /// Lets the waiting agent's idea of the file follow an accepted hunk.
    pub fn note_accepted(&self, file: &File, before: &Rope, after: &Rope) {
        let path = file.lock().path.clone();
        for open in self.state.proposals.iter().filter(|open| Arc::ptr_eq(&open.file, file)) {
            open.seen.follow(&path, before, after);
        }
    }

    /// Answers the file's proposals that have no hunk left.
    pub fn conclude_proposals(&mut self, file: &File) {
        let finished = |open: &mut OpenProposal| Arc::ptr_eq(&open.file, file) && open.undecided().is_empty();
        let finished: Vec<_> = self.state.proposals.extract_if(.., finished).collect();
        finished.into_iter().for_each(|open| self.conclude(open));
    }

    /// The same for every file: the user can also make a hunk vanish by typing or undoing.
    pub fn conclude_all_proposals(&mut self) {
        let files: Vec<_> = self.state.proposals.iter().map(|open| open.file.clone()).collect();
        files.iter().for_each(|file| self.conclude_proposals(file));
    }

    fn conclude(&mut self, open: OpenProposal) {
        let decided = open.verdicts.len();
        let mut notes: Vec<_> = open.verdicts.into_values().flatten().collect();
        let mut outcome = Outcome {
            accepted: decided - notes.len(),
            rejected: notes.len(),
            withdrawn: open.withdrawn,
            report: String::new(),
        };
        let vanished = open.hunks.saturating_sub(decided + open.withdrawn);
        if open.edited || vanished > 0 {
            let (path, primary) = {
                let state = open.file.lock();
                (state.path.clone(), state.texts.primary.clone())
            };
            let diff = unified_diff(&String::from(&open.wanted), &String::from(&primary), 1);
            if diff.is_empty() {
                outcome.accepted += vanished;
            } else {
                outcome.rejected += vanished;
                notes.push(Note::hand_edits(self.project.relative(&path), &path, diff));
            }
        }
        outcome.report = render(&notes);
        self.state.afterwards.push(Box::new(move || (open.decided)(outcome)));
    }
}
