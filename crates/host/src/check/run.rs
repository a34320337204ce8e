//! One run of the check: through the gate, shown as a call, and read for its failures.

use std::time::{Duration, Instant};

use benchmate_protocol::{self as protocol, CheckReport, Event, Mode, ToolCall, ToolKind};
use benchmate_sys::text::head_and_tail;
use serde_json::json;
use tracing::{Instrument, debug_span};

use super::choice::Check;
use super::failures::{self, Failure};
use super::snapshot::Snapshot;
use crate::gate::{Effect, Permit, Verdict};
use crate::shell::{End, Request};
use crate::{Access, Refusal, blocking};

/// The first edit waits for the run that finds the failures that are there already, so that run can't be long.
const BASELINE_PATIENCE: Duration = Duration::from_secs(60);
/// How much output is searched for failures, and how much of it the user is shown.
const READ_BYTES: usize = 1 << 20;
const SHOWN_BYTES: usize = 24_000;
const REPORTED_FAILURES: usize = 50;
/// An obstacle's advice is for the agent's own commands.
const ONLY_SETTINGS_HELP: &str =
    "The check itself can't ask for more. Only the user can allow it, under [sandbox] in the settings";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// To know what fails before the agent changes anything.
    Baseline,
    /// To know whether the work holds.
    Verdict,
    /// The user asked for it.
    Asked,
}

pub(super) struct Run {
    pub command: String,
    pub end: End,
    pub output: String,
    pub failures: Vec<Failure>,
    /// What the sandbox kept it from doing.
    pub obstacles: Vec<String>,
    /// Of the files as it left them.
    digest: Option<u64>,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.exit_code() == Some(0)
    }

    pub fn exit_code(&self) -> Option<i32> {
        if let End::Exited(code) = self.end { Some(code) } else { None }
    }

    /// What goes after the output of a failure that the sandbox may have caused, each note on a new line.
    pub fn sandbox_notes(&self) -> String {
        if self.passed() || self.obstacles.is_empty() {
            return String::new();
        }
        let notes = self.obstacles.iter().map(String::as_str).chain([ONLY_SETTINGS_HELP]);
        notes.map(|note| format!("\n[{note}]")).collect()
    }

    /// Whether no file has changed since.
    pub async fn is_current(&self, access: &Access) -> bool {
        let root = access.host.root.clone();
        let now = blocking(move || Ok::<_, String>(Snapshot::take(&root).digest)).await;
        self.digest.is_some() && now == Ok(self.digest)
    }

    /// Its failures, those that are known to be old last, each with whether it is new.
    pub fn ranked(&self, baseline: Option<&Run>) -> Vec<(&Failure, Option<bool>)> {
        let mut failures: Vec<_> = self.failures.iter().map(|failure| (failure, is_new(failure, baseline))).collect();
        failures.sort_by_key(|(_, new)| *new == Some(false));
        failures
    }

    pub fn report(&self, baseline: Option<&Run>) -> CheckReport {
        let baseline = baseline.filter(|baseline| baseline.command == self.command);
        let reported = |(Failure { name, place, message, .. }, new): (&Failure, _)| protocol::Failure {
            name: name.clone(),
            place: place.clone(),
            message: message.clone(),
            new,
        };
        CheckReport {
            command: self.command.clone(),
            passed: self.passed(),
            exit_code: self.exit_code(),
            ending: self.end.to_string(),
            failed_before: baseline.map(|baseline| !baseline.passed()),
            failures: self.ranked(baseline).into_iter().take(REPORTED_FAILURES).map(reported).collect(),
            failure_count: self.failures.len(),
            met_sandbox: !self.passed() && !self.obstacles.is_empty(),
            ..CheckReport::default()
        }
    }
}

/// Whether a failure came after `baseline`. A run that didn't get as far as the tests says nothing about them.
pub(super) fn is_new(failure: &Failure, baseline: Option<&Run>) -> Option<bool> {
    let before = baseline?;
    if before.failures.iter().any(|old| old.name == failure.name) {
        return Some(false);
    }
    let could_be_hidden = before.failures.is_empty()
        || failures::may_have_skipped(&before.output, &failure.name)
        || (failure.is_test && before.failures.iter().any(|old| !old.is_test));
    (before.passed() || !could_be_hidden).then_some(true)
}

/// For the user.
pub(super) fn why_not(check: &Check, refusal: &Refusal) -> String {
    let why = match refusal {
        Refusal::Declined(_) => "You said no.".to_owned(),
        Refusal::Interrupted => "It was stopped.".to_owned(),
        Refusal::Unattended(_) => "It needs approval, which --check gives.".to_owned(),
        Refusal::Forbidden(why) | Refusal::Failed(why) => why.clone(),
    };
    format!("Not checked with `{}`. {why}", check.line)
}

/// A run as a front end sees it: a call, on which its question and its output are shown.
pub(super) struct Row<'a> {
    access: Access,
    id: String,
    check: &'a Check,
    purpose: Purpose,
    started: Instant,
}

impl<'a> Row<'a> {
    pub fn begin(access: &Access, check: &'a Check, purpose: Purpose) -> Self {
        let (id, line) = (format!("check-{:08x}", fastrand::u32(..)), access.host.mask_keys(&check.line));
        access.emit(Event::ToolStarted(ToolCall {
            id: id.clone(),
            name: if purpose == Purpose::Baseline { "check first" } else { "check" }.into(),
            kind: ToolKind::Check,
            input: json!({ "command": line }),
            title: line.into_owned(),
            by_user: false,
        }));
        Self { access: access.for_call(&id), id, check, purpose, started: Instant::now() }
    }

    /// The user's own check needs no further yes. It runs code that the agent wrote, so it is confined as the agent's
    /// commands are, and deny rules hold.
    pub async fn clear(&self) -> Result<Permit, Refusal> {
        let (access, gate) = (&self.access, &self.access.host.gate);
        let (effect, input) = (Effect::Run(self.check.line.as_str().into()), json!({ "command": self.check.line }));
        let mode = match access.mode() {
            Mode::Plan | Mode::Strict if self.purpose == Purpose::Asked && self.check.is_users => Mode::Auto,
            mode => mode,
        };
        // A yes would also open those files to the agent.
        let names_secrets =
            || !matches!(gate.judge(&effect, Mode::Yolo), Verdict::Run(it) if it.secret_files.is_empty());
        if self.check.is_users
            && mode != Mode::Strict
            && let Verdict::Ask(question) = gate.judge(&effect, mode)
            && !names_secrets()
        {
            return gate.approve(question, false).map_err(Refusal::Failed);
        }
        let permit = access.authorize(&effect, &input, mode).await?;
        if !self.check.is_users {
            access.before_tool("bash", &[], &input).await?;
        }
        Ok(permit)
    }

    pub async fn run(self, clearance: Result<Permit, Refusal>) -> Result<Run, Refusal> {
        let run = match clearance {
            Ok(permit) => self.execute(&permit).instrument(debug_span!("check")).await,
            Err(refusal) => Err(refusal),
        };
        let content = match &run {
            Ok(run) if run.passed() => head_and_tail(&run.output, SHOWN_BYTES).into_owned(),
            Ok(run) => {
                format!("{}\n[{}]{}", head_and_tail(run.output.trim_end(), SHOWN_BYTES), run.end, run.sandbox_notes())
            }
            Err(refusal) => why_not(self.check, refusal),
        };
        let (is_error, duration) = (!run.as_ref().is_ok_and(Run::passed), self.started.elapsed());
        self.access.emit(Event::ToolFinished { id: self.id, content, is_error, duration });
        run
    }

    async fn execute(&self, permit: &Permit) -> Result<Run, Refusal> {
        let (access, host) = (&self.access, &self.access.host);
        let limit = Duration::from_secs(host.settings().check_timeout.into());
        let limit = if self.purpose == Purpose::Baseline { limit.min(BASELINE_PATIENCE) } else { limit };
        let request = Request {
            timeout: Some(limit),
            confinement: permit.confinement,
            limit: READ_BYTES,
            ..Request::new(&self.check.line)
        };
        let show = |chunk| access.emit(Event::ToolOutput { id: self.id.clone(), chunk });
        let outcome = access.run(request, permit, show).await.0;
        if access.cancel.is_cancelled() {
            return Err(Refusal::Interrupted);
        }
        let outcome = outcome.map_err(Refusal::Failed)?;
        // What one run leaves behind would hold the port or the lock that the next one needs.
        if let Some(job) = outcome.job {
            host.shell.stop_job(job);
            host.shell.job_ended(job).await;
        }
        let (root, command) = (host.root.clone(), self.check.line.clone());
        let read = move || {
            let Snapshot { files, digest } = Snapshot::take(&root);
            let (end, output) = (outcome.end.unwrap_or(End::TimedOut(limit)), outcome.output);
            let failures = if end == End::Exited(0) { Vec::new() } else { failures::read(&output, &root, &files) };
            let obstacles = outcome.obstacles.into_iter().map(|obstacle| obstacle.text).collect();
            Ok::<_, String>(Run { command, end, output, failures, obstacles, digest })
        };
        blocking(read).await.map_err(Refusal::Failed)
    }
}
