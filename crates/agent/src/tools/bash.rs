//! The `bash` tool, and the user's own `!command`.

use std::time::Duration;

use benchmate_project::Project;
use benchmate_workspace::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::sandbox::{Confinement, looks_blocked};
use crate::shell::{ChangeCapture, End, Outcome, Request, Shell, list_files};
use crate::{Call, Effect, Subject, Tool, ToolResult};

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
        call.permit.secret_files.iter().for_each(|file| call.scope.secrets.approve(file));
        let seconds = args.timeout.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_SECONDS).min(MOST_SECONDS);
        let mut request = Request {
            timeout: Some(Duration::from_secs(seconds)),
            confinement: call.permit.confinement,
            background: args.background.unwrap_or(false),
            ..request(&args.command, call)
        };
        let mut notes = Vec::from_iter(unsaved_note(&call.scope.project));
        let mut outcome = run_captured(request.clone(), call, &mut notes).await?;

        let has_failed = matches!(outcome.end, Some(End::Exited(1..)));
        if outcome.end != Some(End::Cancelled)
            && outcome.job.is_none()
            && looks_blocked(&outcome.output, has_failed, request.confinement)
        {
            match ask_to_leave_sandbox(&request, call).await {
                Ok(()) => {
                    request.confinement = Confinement::None;
                    call.output("\n-- again, outside the sandbox --\n".into());
                    notes.push("The sandbox blocked it, and the user had it run again outside".into());
                    outcome = run_captured(request, call, &mut notes).await?;
                }
                Err(note) => notes.push(note),
            }
        }
        report(&outcome, notes)
    }
}

/// Runs what the user typed after `!`: unasked, unconfined and for as long as it takes. Its changes are the user's own.
pub(crate) async fn run_for_user(command: &str, call: &Call) -> ToolResult {
    let span = ChangeCapture::begin_for_user(&call.scope.project, command).await?;
    let outcome = call.scope.shell.run(request(command, call), &call.cancel, |chunk| call.output(chunk)).await;
    span.finish().await;
    report(&outcome?, Vec::new())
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

/// Runs it with its changes going to the review queue, those of a job that it leaves behind too.
async fn run_captured(request: Request, call: &Call, notes: &mut Vec<String>) -> Result<Outcome, String> {
    let (project, shell, command) = (&call.scope.project, &call.scope.shell, request.command.clone());
    let run = shell.run(request.clone(), &call.cancel, |chunk| call.output(chunk));
    if request.confinement == Confinement::ReadOnly {
        return run.await;
    }
    let capture = call.cancel.run_until_cancelled(ChangeCapture::begin(project, call.agent(), &command)).await;
    let capture = capture.ok_or("The user stopped the command before it started.")??;
    let outcome = run.await;
    let changes = match outcome {
        Ok(Outcome { job: Some(job), .. }) => capture.continue_as_job(shell.job_ended(job)).await,
        _ => capture.finish().await,
    };
    if changes.wrote {
        call.wrote();
    }
    notes.extend(changes.notes);
    outcome
}

/// The error is a note for the model.
async fn ask_to_leave_sandbox(request: &Request, call: &Call) -> Result<(), String> {
    let limits = match request.confinement {
        Confinement::ReadOnly => "no writes, no network",
        _ => "no network, no secret files, no writes outside the project",
    };
    let blocked = format!("The sandbox may have blocked this ({limits}).");
    if call.mode() == Mode::Plan || !call.interactive() {
        return Err(format!("{blocked} Don't work around it: do without, or tell the user"));
    }
    let reason = format!("{blocked} Run it again outside the sandbox?");
    call.ask(Subject::Unsandboxed(request.command.clone()), reason)
        .await
        .map_err(|refusal| format!("{blocked} {refusal}"))
}

fn report(outcome: &Outcome, notes: Vec<String>) -> ToolResult {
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
    if outcome.succeeded() { Ok(text.into()) } else { Err(text) }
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
