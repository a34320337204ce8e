//! Taking a prepared change through the review, in either timing.

use benchmate_project::{Change, Outcome};
use benchmate_protocol::{Answer, Subject};
use tokio::sync::oneshot;
use tracing::{Instrument, debug_span};

use super::{Access, Refusal, blocking};
use crate::approver::Query;
use crate::gate::Permit;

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

impl Access {
    /// Makes a change that the gate has allowed. With [`Review::First`] it waits for the user, and gives their decision.
    pub async fn submit(&self, change: &Change, review: Review) -> Result<Option<Outcome>, Refusal> {
        if review == Review::First {
            return self.propose(change).instrument(debug_span!("approval")).await.map(Some);
        }
        let (project, change) = (self.host.project.clone(), change.clone());
        let write =
            move || if review == Review::Never { project.apply_accepted(&change) } else { project.apply(&change) };
        blocking(write).instrument(debug_span!("write")).await.map(|_| None).map_err(Refusal::Failed)
    }

    /// Shows the hunks, and waits until the user has decided each or has stopped the session.
    async fn propose(&self, change: &Change) -> Result<Outcome, Refusal> {
        let reason = match change.repeats_rejected {
            true => "The user has rejected this same change before.",
            false => "Edits are reviewed before they are written.",
        };
        if !self.interactive() {
            return Err(self.noted(Refusal::Unattended(reason.into())));
        }
        let (sender, mut decided) = oneshot::channel();
        let (project, proposed) = (self.host.project.clone(), change.clone());
        let show = move || {
            let diff = proposed.diff();
            project.propose(&proposed, |outcome| drop(sender.send(outcome))).map(|proposal| (proposal, diff))
        };
        let (proposal, diff) = blocking(show).await.map_err(Refusal::Failed)?;
        let query = Query {
            call: self.call.clone(),
            subject: Subject::Edit(change.path.clone()),
            reason: reason.into(),
            rule: None,
            diff: Some(diff),
            yolo_answers: !change.repeats_rejected,
        };
        let gone = |_| Refusal::Failed("The proposal was dropped before the user decided.".into());
        let answer = tokio::select! {
            biased;
            outcome = &mut decided => return outcome.map_err(gone),
            () = self.cancel.cancelled() => None,
            answer = self.approver.ask(query) => answer,
        };
        let (project, is_yes) = (self.host.project.clone(), matches!(answer, Some(Answer::Yes | Answer::Rule)));
        let settle = move || {
            let accepted = if is_yes { project.release_proposal(proposal) } else { Ok(()) };
            project.withdraw(proposal);
            accepted
        };
        blocking(settle).await.map_err(Refusal::Failed)?;
        match (decided.await.map_err(gone)?, answer) {
            (Outcome { accepted: 0, .. }, Some(Answer::No { comment })) => Err(Refusal::Declined(comment)),
            (outcome, _) => Ok(outcome),
        }
    }
}
