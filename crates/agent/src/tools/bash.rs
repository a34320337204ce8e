//! The `bash` tool, and the user's own `!command`.

use std::time::Duration;

use benchmate_project::Project;
use benchmate_workspace::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Effect, Fact, Report, Subject, Tool, ToolResult};
use benchmate_host::sandbox::{Confinement, looks_blocked};
use benchmate_host::shell::{End, Outcome, Request, Shell, list_files};

const DEFAULT_SECONDS: u64 = 30;
/// Also catches models that count in milliseconds.
const MOST_SECONDS: u64 = 1800;
const MOST_OUTPUT: usize = 24_000;

/// Runs a command line in the project directory.
pub struct Bash;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    command: String,
    /// Seconds, default 30
    timeout: Option<u64>,
    background: Option<bool>,
}

impl Tool for Bash {
    const NAME: &'static str = "bash";
    const DESCRIPTION: &'static str =
        "Run a shell command in the project directory. No terminal; no state between calls.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        if JobRequest::parse(&args.command).is_some() { Effect::None } else { Effect::Run(args.command.clone()) }
    }

    fn title(args: &Args) -> String {
        args.command.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        if let Some(request) = JobRequest::parse(&args.command) {
            return request.answer(&call.scope.shell).await;
        }
        let seconds = args.timeout.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_SECONDS).min(MOST_SECONDS);
        let request = Request {
            timeout: Some(Duration::from_secs(seconds)),
            confinement: call.permit.confinement,
            background: args.background.unwrap_or(false),
            ..request(&args.command, call)
        };
        let mut run = Run { call, notes: Vec::from_iter(unsaved_note(&call.scope.project)), wrote: false };
        let outcome = run.with_second_try(request).await;
        let report = outcome.map_or_else(Report::failure, |outcome| report(&outcome, run.notes));
        Ok(report.with(run.wrote.then_some(Fact::Wrote)))
    }
}

/// A command of the model's, which may run twice.
struct Run<'a> {
    call: &'a Call,
    notes: Vec<String>,
    wrote: bool,
}

impl Run<'_> {
    /// If the sandbox seems to have blocked it, the user may have it run again outside.
    async fn with_second_try(&mut self, request: Request) -> Result<Outcome, String> {
        let outcome = self.once(request.clone()).await?;
        let has_failed = matches!(outcome.end, Some(End::Exited(1..)));
        if outcome.end == Some(End::Cancelled)
            || outcome.job.is_some()
            || !looks_blocked(&outcome.output, has_failed, request.confinement)
        {
            return Ok(outcome);
        }
        if let Err(note) = ask_to_leave_sandbox(&request, self.call).await {
            self.notes.push(note);
            return Ok(outcome);
        }
        self.call.output("\n-- again, outside the sandbox --\n".into());
        self.notes.push("The sandbox blocked it, and the user had it run again outside".into());
        self.once(Request { confinement: Confinement::None, ..request }).await
    }

    async fn once(&mut self, request: Request) -> Result<Outcome, String> {
        let call = self.call;
        let (outcome, changes) = call.access.run(request, &call.permit, |chunk| call.output(chunk)).await;
        self.wrote |= changes.wrote;
        self.notes.extend(changes.notes);
        outcome
    }
}

/// Runs what the user typed after `!`: unasked, unconfined and for as long as it takes. Its changes are the user's own.
pub(crate) async fn run_for_user(command: &str, call: &Call) -> ToolResult {
    let outcome = call.access.run_for_user(request(command, call), |chunk| call.output(chunk)).await?;
    Ok(report(&outcome, Vec::new()))
}

/// Leaves room in the result for the notes.
fn request(command: &str, call: &Call) -> Request {
    Request { limit: (call.limit() * 2 / 3).min(MOST_OUTPUT), ..Request::new(command) }
}

/// It goes before the user's message, so that the model knows when it chooses a command, and into the result.
pub(crate) fn unsaved_note(project: &Project) -> Option<String> {
    let unsaved = project.unsaved_files();
    let files = (!unsaved.is_empty()).then(|| list_files(project, &unsaved))?;
    Some(format!("The user has unsaved edits, which commands don't see, in: {files}"))
}

/// The error is a note for the model.
async fn ask_to_leave_sandbox(request: &Request, call: &Call) -> Result<(), String> {
    let limits = match request.confinement {
        Confinement::ReadOnly => "no writes, no network",
        _ => "no network, no secret files, no writes outside the project",
    };
    let blocked = format!("The sandbox may have blocked this ({limits}).");
    if call.access.mode() == Mode::Plan || !call.access.interactive() {
        return Err(format!("{blocked} Don't work around it: do without, or tell the user"));
    }
    let reason = format!("{blocked} Run it again outside the sandbox?");
    call.ask(Subject::Unsandboxed(request.command.clone()), reason)
        .await
        .map_err(|refusal| format!("{blocked} {refusal}"))
}

fn report(outcome: &Outcome, notes: Vec<String>) -> Report {
    let ending = outcome.end.filter(|_| !outcome.succeeded()).map(|end| match end {
        End::TimedOut(_) => format!("{end}; give it a longer `timeout`, or set `background`"),
        _ => end.to_string(),
    });
    let job = outcome
        .job
        .map(|id| format!("Running as job %{id}. Read its output with `jobs %{id}`; stop it with `kill %{id}`"));
    let mut text = or_no_output(&outcome.output).to_owned();
    for note in ending.into_iter().chain(job).chain(notes) {
        text.push_str(&format!("\n[{note}]"));
    }
    Report { failed: !outcome.succeeded(), ..text.into() }
}

fn or_no_output(output: &str) -> &str {
    if output.trim().is_empty() { "(no output)" } else { output.trim_end_matches('\n') }
}

/// Each call has a fresh shell, so job control is answered here, in bash's own words. That costs the schema nothing.
enum JobRequest {
    List,
    Read(u32),
    Stop(u32),
}

impl JobRequest {
    fn parse(command: &str) -> Option<Self> {
        let words: Vec<&str> = command.split_whitespace().take(5).collect();
        let id = |word: &str| word.strip_prefix('%')?.parse().ok();
        match words[..] {
            ["jobs"] | ["jobs", "-l"] => Some(Self::List),
            ["jobs", job] => id(job).map(Self::Read),
            ["kill", job] | ["kill", "-9" | "-TERM" | "-KILL", job] => id(job).map(Self::Stop),
            _ => None,
        }
    }

    async fn answer(self, shell: &Shell) -> ToolResult {
        let id = match self {
            Self::Read(id) => id,
            Self::Stop(id) => {
                shell.stop_job(id);
                shell.job_ended(id).await;
                id
            }
            Self::List => {
                let lines: Vec<String> = shell.jobs().iter().map(ToString::to_string).collect();
                return Ok(if lines.is_empty() { "No background jobs.".into() } else { lines.join("\n").into() });
            }
        };
        let job = shell.jobs().into_iter().find(|job| job.id == id);
        let (job, output) =
            job.zip(shell.unread_job_output(id)).ok_or(format!("There is no job %{id}. `jobs` lists them."))?;
        Ok(format!("{job}\n{}", or_no_output(&output)).into())
    }
}
