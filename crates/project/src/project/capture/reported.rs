//! Capturing for an agent that writes by itself, and only reports its calls.
//!
//! Its whole turn is a span, as weak a suspect as a job, so that nothing escapes. Each call that it reports is a span
//! within that one, and makes certain what changed in its time and within its reach. Its changes become hunks as they come.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::activity::{Actor, Program, Span};
use super::{Capture, Captured, pulse};
use crate::{AgentId, Project, Result};

/// How many nanoseconds after a write the report of its call may arrive.
const LATEST_REPORT: u64 = 500_000_000;

/// The files that a reported call may change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Any, as a command does.
    Anywhere,
    /// Those that its [`Program`] names.
    Named,
}

impl Span {
    /// Whether it can be what changed `path` at the time `at`, as far as its report goes.
    pub(super) fn reaches(&self, path: &Path, at: u64) -> bool {
        self.reach.is_none_or(|reach| {
            at + LATEST_REPORT >= self.began
                && (reach == Reach::Anywhere || self.named().any(|named| path.starts_with(named)))
        })
    }
}

impl Project {
    /// Begins capturing for such an agent's turn. What none of its calls accounts for is uncertain. Blocks.
    pub fn begin_turn(&self, agent: AgentId) -> Result<Capture> {
        let capture = self.begin_capture(agent, Program { live: true, ..Program::default() })?;
        capture.change_span(|span| (span.actor, span.awaits_reports) = (Actor::Job(agent), true));
        self.publish_reports();
        Ok(capture)
    }

    /// Begins the span of a call that may have written already, while the capture of its turn lives. Doesn't look at
    /// the disk, and waits for nothing that does.
    pub fn begin_reported(&self, agent: AgentId, program: &Program, reach: Reach) -> Capture {
        let id = self.store.next_in_sequence();
        let mut span = Span::new(id, Actor::Command(agent), self.root(), program);
        (span.reach, span.live) = (Some(reach), true);
        self.captures.running.lock().add(span);
        pulse::start(self);
        Capture { project: self.clone(), id: Some(id) }
    }

    /// Lets the other instances know of the calls that were reported. Blocks.
    pub fn publish_reports(&self) {
        // They know of the turn, so a failure only leaves them less sure.
        let _ = self.locked().publish_activity();
    }
}

impl Capture {
    /// Takes up what has since become known of a call.
    pub fn describe(&self, program: &Program, reach: Reach) {
        self.change_span(|span| {
            let began = span.began;
            *span = Span::new(span.id, span.actor, self.project.root(), program);
            (span.began, span.reach, span.live) = (began, Some(reach), true);
        });
    }

    /// Ends the span of a call that turns out not to have run yet, so that it is blamed for nothing.
    pub fn withdraw(mut self) {
        let id = self.id.take();
        self.project.captures.running.lock().remove(|span| Some(span.id) == id);
    }

    /// For a turn: takes in its changes so far, and says what they were. Blocks.
    pub fn take_in(&self) -> Captured {
        self.continue_as_job()
    }

    fn change_span(&self, change: impl FnOnce(&mut Span)) {
        let mut running = self.project.captures.running.lock();
        running.activity.spans.iter_mut().find(|span| Some(span.id) == self.id).map(change);
    }
}
