//! When the check runs, and what follows from its result.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use benchmate_project::Checkpoint;
use benchmate_protocol::{Evidence, Mode};
use benchmate_sys::text::headline;

use super::changes::{self, TurnChanges};
use super::choice::{Check, Choice};
use super::request::{self, Request};
use super::run::{self, Purpose, Run};
use super::{Account, Conclusion, Feedback, failures, feedback};
use crate::gate::{Effect, Permit};
use crate::runners;
use crate::{Access, Refusal};

/// How often a failure goes back to the agent for one message.
const MOST_RETURNS: u32 = 3;

/// One session's check, and what is known of its results.
#[derive(Default)]
pub struct Checker {
    choice: Choice,
    last: Option<Arc<Run>>,
    /// A command that took too long to be run before a change.
    too_slow: Option<String>,
    /// The failures that the agent has heard of in this conversation.
    told: HashSet<String>,
    /// What the user has said, oldest first. It is read only when it matters, which is after the first request.
    messages: Vec<String>,
    request: OnceLock<Request>,
    work: Work,
}

/// The work on one request, which a bare "continue" carries into the next turn.
#[derive(Default)]
struct Work {
    since: Option<Checkpoint>,
    /// The run before the first change. `Some(None)` once it is too late for one.
    baseline: Option<Option<Arc<Run>>>,
    wrote: bool,
    /// The last run came after the agent's last call that could change anything.
    is_checked: bool,
    returns: u32,
    /// What the gate, or the user, said to running this command in this mode.
    clearance: Option<(String, Mode, Result<Permit, Refusal>)>,
    /// Why the check that was due did not run.
    not_run: Option<String>,
    /// The agent's own last run of tests, if that failed.
    failed_command: Option<String>,
}

impl Checker {
    /// Starts a turn. `messages` are all that the user has said in the conversation, the new one last.
    pub fn begin(&mut self, access: &Access, messages: &[String]) {
        if self.work.since.is_none() || !messages.last().is_some_and(|last| request::only_goes_on(last)) {
            self.work = Work { since: Some(access.host.project.checkpoint()), ..Work::default() };
        }
        (self.work.is_checked, self.work.clearance, self.work.not_run) = (false, None, None);
        self.hear(messages);
    }

    /// The same for a message that arrives during a turn, and before a run between turns.
    pub fn hear(&mut self, messages: &[String]) {
        self.messages = messages[messages.len().saturating_sub(request::MESSAGES_READ)..].to_vec();
        (self.request, self.work.returns) = Default::default();
    }

    /// For another conversation in the same working tree.
    pub fn start_over(&mut self) {
        (self.work, self.told, self.messages, self.request) = Default::default();
    }

    /// Call it before the agent has an effect. Ahead of its first change, this finds out what fails already.
    pub async fn before(&mut self, access: &Access, effect: &Effect) {
        if matches!(effect, Effect::None | Effect::Read(_) | Effect::Network(_) | Effect::WriteNotes) {
            return;
        }
        self.work.is_checked = false;
        if self.work.baseline.is_none()
            && let Some(check) = self.due_check(access, &self.request(access))
            && changes::may_follow_from(access, effect, &check.line)
        {
            self.work.baseline = Some(self.baseline(access, &check).await);
        }
    }

    /// If the task is to make the check pass, runs it now, for an agent that wouldn't think of that.
    pub async fn failure_to_start_from(&mut self, access: &Access, room: usize) -> Option<Feedback> {
        let request = self.request(access);
        let check =
            self.due_check(access, &request).filter(|_| request.wants_a_pass && self.work.baseline.is_none())?;
        let run = self.baseline(access, &check).await;
        self.work.baseline = Some(run.clone());
        run.filter(|run| !run.passed()).map(|run| feedback::before_work(&run, room))
    }

    /// The agent has changed a file.
    pub fn note_write(&mut self) {
        (self.work.wrote, self.work.is_checked) = (true, false);
    }

    /// The agent has run a command. If that ran tests and failed, the evidence says so where no check does.
    pub fn note_command(&mut self, command: &str, failed: bool) {
        if runners::runs_a_check(command) {
            self.work.failed_command = failed.then(|| headline(command, 80));
        }
    }

    /// The agent wants to finish. A failure for it takes at most about `room` bytes.
    pub async fn conclude(&mut self, access: &Access, room: usize) -> Conclusion {
        let request = self.request(access);
        let Some(check) = self.due_check(access, &request) else { return Conclusion::Done };
        let is_red = self.last.as_ref().is_some_and(|last| !last.passed());
        let is_the_task = request.wants_a_pass || (request.wants_a_fix && (check.is_from_flag || is_red));
        let baseline = self.work.baseline.clone().flatten().filter(|baseline| baseline.command == check.line);
        if !is_the_task && self.changes(access).await.is_some_and(|changes| !changes.matter()) {
            // It set out to change something and didn't, so the run from before that still stands.
            return if is_red && baseline.is_some() { Conclusion::Failed } else { Conclusion::Done };
        }
        // The agent has heard of this very result, and has left it at that.
        if let Some(run) = self.current_run(access, &check).await.filter(|_| self.work.is_checked) {
            return if run.passed() { Conclusion::Done } else { Conclusion::Failed };
        }
        let run = match self.run(access, &check, Purpose::Verdict).await {
            Ok(run) if run.passed() => return Conclusion::Done,
            Ok(run) => run,
            Err(refusal) => {
                self.work.not_run = Some(run::why_not(&check, &refusal));
                // The one is the user's own choice, and the other has an ending of its own.
                let is_excused = matches!(refusal, Refusal::Declined(_) | Refusal::Unattended(_));
                return if is_excused { Conclusion::Done } else { Conclusion::Failed };
            }
        };
        let is_old_news = |failure: &failures::Failure| {
            self.told.contains(&failure.name) && run::is_new(failure, baseline.as_deref()) == Some(false)
        };
        let has_news = run.failures.is_empty() || !run.failures.iter().all(is_old_news);
        if self.work.returns == MOST_RETURNS || !(is_the_task || has_news) {
            return Conclusion::Failed;
        }
        self.work.returns += 1;
        self.told.extend(run.failures.iter().map(|failure| failure.name.clone()));
        Conclusion::GoOn(feedback::after_work(&run, baseline.as_deref(), request.wants_a_pass, room))
    }

    /// `/check [COMMAND]`: runs the check, or else the one that the project's files suggest. `None` if that
    /// switches the check off.
    pub async fn run_for_user(
        &mut self,
        access: &Access,
        command: Option<&str>,
        room: usize,
    ) -> Result<Option<Account>, String> {
        if access.host.chat {
            return Err("Chat mode has no project to check.".into());
        }
        let request = self.request(access);
        let Some(check) = self.choice.for_user(access, command, &request)? else { return Ok(None) };
        self.run_between_turns(access, &check, Purpose::Asked, room).await
    }

    /// The same after a review, if there is a check and not just a proposal.
    pub async fn run_again(&mut self, access: &Access, room: usize) -> Result<Option<Account>, String> {
        let Some(check) = self.due_check(access, &self.request(access)) else { return Ok(None) };
        self.run_between_turns(access, &check, Purpose::Verdict, room).await
    }

    async fn run_between_turns(
        &mut self,
        access: &Access,
        check: &Check,
        purpose: Purpose,
        room: usize,
    ) -> Result<Option<Account>, String> {
        self.work.clearance = None;
        let run = self.run(access, check, purpose).await.map_err(|refusal| run::why_not(check, &refusal))?;
        let evidence = Evidence { check: Some(run.report(None)), ..Evidence::default() };
        let (command, output) = (access.host.mask_keys(&check.line).into_owned(), feedback::account(&run, room));
        Ok(Some(Account { command, output, passed: run.passed(), evidence }))
    }

    /// The facts at the end of the agent's turn.
    pub async fn evidence(&self, access: &Access) -> Evidence {
        let (changes, work) = (self.changes(access).await, &self.work);
        let check = self.choice.check(&access.host, &self.request(access));
        let mut evidence = Evidence { changed: changes.as_ref().map(TurnChanges::size), ..Evidence::default() };
        if let Some(run) = self.last.as_ref().filter(|run| check.as_ref().is_some_and(|it| it.line == run.command)) {
            let baseline = work.baseline.clone().flatten().filter(|baseline| !Arc::ptr_eq(baseline, run));
            let mut report = run.report(baseline.as_deref());
            report.stale = !run.is_current(access).await;
            if let Some(changes) = changes.as_ref().filter(|_| report.passed && !report.stale) {
                report.changed_tests = changes.tests(&access.host, &run.command);
            }
            evidence.check = Some(report);
        }
        evidence.unchecked = work.not_run.clone();
        if evidence.check.is_none() && evidence.unchecked.is_none() {
            let failed = work.failed_command.iter().map(|command| format!("The agent's last `{command}` failed."));
            let gap = changes.is_none_or(|changes| changes.matter()).then(|| self.choice.gap(&access.host, check));
            let sentences: Vec<_> = failed.chain(gap.flatten()).collect();
            evidence.unchecked = (!sentences.is_empty()).then(|| access.host.mask_keys(&sentences.join(" ")).into());
        }
        evidence
    }

    fn request(&self, access: &Access) -> Request {
        self.request.get_or_init(|| Request::read(&self.messages, &access.host.root)).clone()
    }

    /// The check that goes with the agent's work. A plan changes nothing, and so has none.
    fn due_check(&self, access: &Access, request: &Request) -> Option<Check> {
        self.choice.check(&access.host, request).filter(|_| access.mode() != Mode::Plan)
    }

    /// `None` if they can't be worked out.
    async fn changes(&self, access: &Access) -> Option<TurnChanges> {
        match self.work.since.filter(|_| self.work.wrote) {
            Some(since) => TurnChanges::since(access, since).await,
            None => Some(TurnChanges::default()),
        }
    }

    /// The last run, if it was of this check and on the files as they are.
    async fn current_run(&self, access: &Access, check: &Check) -> Option<Arc<Run>> {
        let run = self.last.clone().filter(|run| run.command == check.line)?;
        run.is_current(access).await.then_some(run)
    }

    async fn baseline(&mut self, access: &Access, check: &Check) -> Option<Arc<Run>> {
        if self.work.wrote {
            return None;
        }
        if let Some(run) = self.current_run(access, check).await {
            return run.exit_code().map(|_| run);
        }
        let would_ask = access.mode() == Mode::Strict || (access.mode() == Mode::Ask && !access.interactive());
        if would_ask || self.too_slow.as_ref() == Some(&check.line) {
            return None;
        }
        let earlier = self.last.clone();
        let run = self.run(access, check, Purpose::Baseline).await.ok()?;
        self.work.is_checked = false;
        if run.exit_code().is_none() {
            (self.too_slow, self.last) = (Some(check.line.clone()), earlier);
            return None;
        }
        Some(run)
    }

    async fn run(&mut self, access: &Access, check: &Check, purpose: Purpose) -> Result<Arc<Run>, Refusal> {
        let mode = access.mode();
        // One answer holds for the turn, except in the mode that asks before every command.
        let known = self.work.clearance.take().filter(|it| it.0 == check.line && it.1 == mode && mode != Mode::Strict);
        let row = run::Row::begin(access, check, purpose);
        let clearance = match known {
            Some((.., clearance)) => clearance,
            None => row.clear().await,
        };
        self.work.clearance = Some((check.line.clone(), mode, clearance.clone()));
        let run = Arc::new(row.run(clearance).await?);
        (self.last, self.work.is_checked) = (Some(run.clone()), true);
        Ok(run)
    }
}
