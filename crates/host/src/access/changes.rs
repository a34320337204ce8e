//! Taking prepared changes through the review, in either timing.

use benchmate_project::{Change, ChangeSet, Outcome};
use benchmate_protocol::{Answer, Event, FileEdit, Subject};
use tokio::sync::oneshot;
use tracing::{Instrument, debug_span};

use super::{Access, Refusal, blocking};
use crate::approver::Query;
use crate::gate::Permit;

/// A larger file is not sent to the front end whole.
const SHOWN_BYTES: usize = 1 << 20;

/// When the user sees a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    /// Before it is written.
    First,
    /// In the queue, once it is written.
    Afterwards,
    /// It counts as accepted.
    Never,
}

impl Review {
    /// As the permit says, except that what the user has rejected before is never written unasked.
    pub fn of(change: &Change, permit: &Permit) -> Review {
        if permit.review_first || change.repeats_rejected { Review::First } else { Review::Afterwards }
    }
}

/// What became of a [`ChangeSet`].
pub struct Submitted {
    /// The user's decision on each of its writes, if they saw them first.
    pub outcomes: Vec<Outcome>,
    /// False if the moves and removals were left out, because not all of the writes were accepted.
    pub is_whole: bool,
}

impl Access {
    /// Makes a change that the gate has allowed. With [`Review::First`] it waits for the user, and gives their decision.
    pub async fn submit(&self, change: &Change, review: Review) -> Result<Option<Outcome>, Refusal> {
        if review == Review::First {
            return Ok(self.propose(std::slice::from_ref(change)).instrument(debug_span!("approval")).await?.pop());
        }
        let (project, change) = (self.host.project.clone(), change.clone());
        let write =
            move || if review == Review::Never { project.apply_accepted(&change) } else { project.apply(&change) };
        blocking(write).instrument(debug_span!("write")).await.map(|_| None).map_err(Refusal::Failed)
    }

    /// As [`Access::submit`], for changes that are made together. If the user sees them `first`, the hunks of all files
    /// are one approval. A move or a removal can't be shown as a proposed hunk, so those are one question before it.
    pub async fn submit_all(&self, set: &ChangeSet, first: bool) -> Result<Submitted, Refusal> {
        let (mut rest, mut outcomes) = (set.clone(), Vec::new());
        self.announce(set);
        if first {
            self.ask_to_move_and_remove(set).await?;
            outcomes = self.propose(&std::mem::take(&mut rest.writes)).instrument(debug_span!("approval")).await?;
        }
        let is_whole = outcomes.iter().all(|outcome| outcome.rejected + outcome.withdrawn == 0);
        if is_whole {
            let (project, seen) = (self.host.project.clone(), self.seen.clone());
            let write = blocking(move || project.apply_all(&rest, &seen)).instrument(debug_span!("write"));
            let accepted = if outcomes.is_empty() { "" } else { "\nThe edits that the user accepted are written." };
            write.await.map_err(|error| Refusal::Failed(error + accepted))?;
        }
        for change in &set.writes {
            self.meet_editor(&change.path).await;
        }
        Ok(Submitted { outcomes, is_whole })
    }

    fn announce(&self, ChangeSet { writes, removals, .. }: &ChangeSet) {
        let changes = writes.iter().chain(removals);
        let shown = changes.filter(|change| change.old.len_bytes().max(change.new.len_bytes()) <= SHOWN_BYTES);
        let edit = |change: &Change| FileEdit {
            path: change.path.clone(),
            old: (!change.created).then(|| String::from(&change.old)),
            new: String::from(&change.new),
            line: change.first_line + 1,
        };
        let files: Vec<_> = shown.map(edit).collect();
        if let Some(id) = self.call.clone().filter(|_| !files.is_empty()) {
            self.emit(Event::Editing { id, files });
        }
    }

    async fn ask_to_move_and_remove(&self, ChangeSet { moves, removals, .. }: &ChangeSet) -> Result<(), Refusal> {
        let shown = |path| self.host.shown(path);
        let removed = removals.iter().map(|it| (&it.path, format!("deletes {} ({})", shown(&it.path), it.extent())));
        let moved = moves.iter().map(|(from, to)| (from, format!("moves {} to {}", shown(from), shown(to))));
        let (paths, words): (Vec<_>, Vec<_>) = removed.chain(moved).unzip();
        let Some(path) = paths.first() else { return Ok(()) };
        self.ask(Subject::Write(path.to_path_buf()), format!("This {}.", words.join(", ")), None).await.map(drop)
    }

    /// Shows the hunks, and waits until the user has decided each or has stopped the session.
    async fn propose(&self, changes: &[Change]) -> Result<Vec<Outcome>, Refusal> {
        let Some(first) = changes.first() else { return Ok(Vec::new()) };
        let repeats_rejected = changes.iter().any(|change| change.repeats_rejected);
        let reason = match repeats_rejected {
            true => "The user has rejected this same change before.",
            false => "Edits are reviewed before they are written.",
        };
        if !self.interactive() {
            return Err(self.noted(Refusal::Unattended(reason.into())));
        }
        let (project, proposed) = (self.host.project.clone(), changes.to_vec());
        let show = move || {
            let heading = |change: &Change| format!("+++ {}\n", project.relative(&change.path).display());
            let diff = match &proposed[..] {
                [only] => only.diff(),
                all => all.iter().map(|change| heading(change) + &change.diff()).collect(),
            };
            let (senders, receivers): (Vec<_>, Vec<_>) = proposed.iter().map(|_| oneshot::channel()).unzip();
            let tell = senders.into_iter().map(|sender| move |outcome: Outcome| drop(sender.send(outcome)));
            project.propose_all(proposed.iter().zip(tell)).map(|proposals| (proposals, receivers, diff))
        };
        let (proposals, receivers, diff) = blocking(show).await.map_err(Refusal::Failed)?;
        let query = Query {
            call: self.call.clone(),
            subject: Subject::Edit(first.path.clone()),
            reason: reason.into(),
            rule: None,
            diff: Some(diff),
            yolo_answers: !repeats_rejected,
        };
        let mut decided = std::pin::pin!(async {
            let mut outcomes = Vec::new();
            for receiver in receivers {
                let gone = |_| Refusal::Failed("The proposal was dropped before the user decided.".into());
                outcomes.push(receiver.await.map_err(gone)?);
            }
            Ok::<Vec<Outcome>, Refusal>(outcomes)
        });
        let answer = tokio::select! {
            biased;
            outcomes = &mut decided => return outcomes,
            () = self.cancel.cancelled() => None,
            answer = self.approver.ask(query) => answer,
        };
        let (project, is_yes) = (self.host.project.clone(), matches!(answer, Some(Answer::Yes | Answer::Rule)));
        let settle = move || {
            let accepted = proposals.iter().filter(|_| is_yes).try_for_each(|it| project.release_proposal(*it));
            proposals.into_iter().for_each(|proposal| project.withdraw(proposal));
            accepted
        };
        blocking(settle).await.map_err(Refusal::Failed)?;
        match (decided.await?, answer) {
            (outcomes, Some(Answer::No { comment })) if outcomes.iter().all(|outcome| outcome.accepted == 0) => {
                Err(Refusal::Declined(comment))
            }
            (outcomes, _) => Ok(outcomes),
        }
    }
}
