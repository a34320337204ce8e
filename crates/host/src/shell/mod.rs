//! Runs commands so that they never hang benchmate: no terminal, bounded output, and one process group to end.

mod changes;
mod jobs;
mod live;
mod plain;
mod process;
mod saved;
#[cfg(test)]
mod tests;
mod transcript;

use std::ffi::OsString;
use std::fmt;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

use benchmate_sys::process::Groups;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::gate::Gate;
use crate::sandbox::{self, Confinement};
use crate::secrets::{MASK, Masker, credential_variables};
pub(crate) use changes::ChangeCapture;
pub use changes::{Changes, list_files};
pub use jobs::JobInfo;
use jobs::Jobs;
use live::Live;
use process::Process;
use transcript::Transcript;

/// A background command that fails at once is reported as failed, not as started.
const BACKGROUND_START: Duration = Duration::from_millis(400);

/// Nothing may wait for a person. Git takes an untouched message as the answer, so `rebase --continue` works and a bare
/// `commit` ends.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

/// With `GPG_TTY` a passphrase dialog draws on our screen. With `CDPATH`, `cd` goes where the gate didn't look.
const WITHHELD: &[&str] = &["GPG_TTY", "CDPATH"];

static BASH: LazyLock<PathBuf> = LazyLock::new(|| which::which_global("bash").unwrap_or_else(|_| "/bin/sh".into()));

/// One command to run in the project directory.
#[derive(Clone, Debug)]
pub struct Request {
    /// A bash command line.
    pub command: String,
    /// `None` lets it run until it is cancelled.
    pub timeout: Option<Duration>,
    /// Its sandbox.
    pub confinement: Confinement,
    /// Keep it running as a job, and return once it has started.
    pub background: bool,
    /// The most bytes of output to return. Longer output is saved to a file.
    pub limit: usize,
    /// Its standard input; otherwise that is empty.
    pub input: Option<String>,
    /// Variables added to its environment.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Request {
    /// In the foreground, with no sandbox and no timeout.
    pub fn new(command: &str) -> Self {
        Self {
            command: command.to_owned(),
            timeout: None,
            confinement: Confinement::None,
            background: false,
            limit: 4000,
            input: None,
            variables: Vec::new(),
        }
    }
}

/// What came of a command.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` if it still runs in the background.
    pub end: Option<End>,
    /// Both of its streams as masked, plain text; of long output, the head and the tail.
    pub output: String,
    /// The job that it, or what it left running, became.
    pub job: Option<u32>,
}

impl Outcome {
    /// Whether it exited with 0, or is still running.
    pub fn succeeded(&self) -> bool {
        matches!(self.end, None | Some(End::Exited(0)))
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// By itself, with this code.
    Exited(i32),
    /// By this signal, which benchmate didn't send.
    Signalled(i32),
    /// It was stopped after this long.
    TimedOut(Duration),
    /// The user or the model stopped it.
    Cancelled,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit code {code}"),
            Self::Signalled(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs_f32()),
            Self::Cancelled => write!(f, "stopped"),
        }
    }
}

/// Runs the commands of one project. Cheap to clone; when the last clone goes, so does everything that it started.
#[derive(Clone)]
pub struct Shell(Arc<Inner>);

struct Inner {
    gate: Gate,
    groups: Groups,
    jobs: Jobs,
    warming: Once,
    /// `TMPDIR` in the sandbox: the one place where a read-only command can write.
    temporary: Mutex<Option<TempDir>>,
}

impl Shell {
    /// Starts nothing.
    pub fn new(gate: Gate) -> Self {
        Self(Arc::new(Inner {
            gate,
            groups: Groups::default(),
            jobs: Jobs::default(),
            warming: Once::new(),
            temporary: Mutex::default(),
        }))
    }

    /// Runs a command that the gate has let through. `on_output` gets masked text with its colours, at a bounded rate.
    /// The error says why it couldn't be started.
    pub async fn run(
        &self,
        request: Request,
        cancel: &CancellationToken,
        on_output: impl FnMut(String) + Send,
    ) -> Result<Outcome, String> {
        let (shell, to_start) = (self.clone(), request.clone());
        let started =
            tokio::task::spawn_blocking(move || shell.start(&to_start)).await.map_err(io::Error::other).flatten();
        let (mut process, masker) = started.map_err(|error| {
            let place = if request.confinement == Confinement::None { "" } else { " in the sandbox" };
            format!("The command could not be started{place} in {}: {error}.", self.0.gate.root().display())
        })?;

        let mut live = Live::new(masker, on_output);
        let patience = if request.background { Some(BACKGROUND_START) } else { request.timeout };
        let end = match (process.follow(&mut live, cancel, patience).await, patience) {
            (None, Some(timeout)) if !request.background => Some(process.stop(&mut live, End::TimedOut(timeout)).await),
            (end, _) => end,
        };
        live.finish();

        let goes_on = end.is_none() || (matches!(end, Some(End::Exited(_))) && process.has_leftovers().await);
        if !goes_on {
            process.transcript.lock().finish();
        }
        let output = process.transcript.lock().take_unread();
        let job = goes_on.then(|| self.0.jobs.adopt(request.command, process));
        Ok(Outcome { end, output, job })
    }

    /// Returns at once, and has the first command's one-time work done meanwhile: finding the secret files and, if it
    /// may be `confined`, making the sandbox's namespaces.
    pub(crate) fn warm_up(&self, confined: bool) {
        self.0.warming.call_once(|| {
            let gate = self.0.gate.clone();
            std::thread::spawn(move || {
                if confined {
                    gate.sandbox_status();
                }
                gate.secrets().masker(&gate.secrets().unapproved_files());
            });
        });
    }

    fn start(&self, request: &Request) -> io::Result<(Process, Arc<Masker>)> {
        let gate = &self.0.gate;
        let secret_files = gate.secrets().unapproved_files();
        let mut command = if request.confinement == Confinement::None {
            Command::new(&*BASH)
        } else {
            let temporary = self.temporary_folder()?;
            let policy = gate.policy(request.confinement, &temporary, &secret_files);
            let mut command = sandbox::command(&BASH, &policy)?;
            command.env("TMPDIR", temporary);
            // They stay set, since many programs refuse to start without them.
            command.envs(credential_variables().filter(|_| !policy.has_network()).map(|name| (name, MASK)));
            command
        };
        for name in gate.secrets().hidden_variables().into_iter().chain(WITHHELD.iter().map(OsString::from)) {
            command.env_remove(name);
        }
        command.args(["-c", "--", &request.command]).current_dir(gate.root()).env("PWD", gate.root());
        command.envs(UNATTENDED.iter().copied()).envs(request.variables.iter().cloned());
        command.stdin(request.input.as_deref().map_or(Ok(Stdio::null()), as_file)?);

        gate.secrets().prepare_for(&request.command);
        let masker = gate.secrets().masker(&secret_files);
        let transcript = Transcript::new(masker.clone(), request.limit, gate.output_folder());
        // Only the user's own commands have no limits, and an editor or a `tmux` that they detach is theirs to keep.
        let daemons = request.timeout.is_some() || request.confinement != Confinement::None;
        Ok((Process::spawn(command, transcript, &self.0.groups, daemons)?, masker))
    }

    fn temporary_folder(&self) -> io::Result<PathBuf> {
        use std::os::unix::fs::PermissionsExt;

        let mut slot = self.0.temporary.lock();
        // A command may have removed it.
        let folder = match slot.take().filter(|folder| folder.path().is_dir()) {
            Some(folder) => folder,
            None => {
                tempfile::Builder::new().prefix("benchmate-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?
            }
        };
        Ok(slot.insert(folder).path().to_owned())
    }

    /// Running jobs, and those that ended lately, oldest first.
    pub fn jobs(&self) -> Vec<JobInfo> {
        self.0.jobs.list()
    }

    /// The latest output of a job, masked and plain.
    pub fn job_output(&self, id: u32) -> Option<String> {
        Some(self.0.jobs.get(id)?.transcript.lock().latest())
    }

    /// What a job has printed since the model last looked.
    pub fn unread_job_output(&self, id: u32) -> Option<String> {
        Some(self.0.jobs.get(id)?.transcript.lock().take_unread())
    }

    /// Asks a job to stop, and returns at once. False if there is no such job.
    pub fn stop_job(&self, id: u32) -> bool {
        self.0.jobs.get(id).inspect(|job| job.stop.cancel()).is_some()
    }

    /// Completes when the job has ended. It doesn't keep the shell alive.
    pub fn job_ended(&self, id: u32) -> impl Future<Output = ()> + Send + use<> {
        let ended = self.0.jobs.get(id).map(|job| job.ended.clone());
        async move {
            if let Some(ended) = ended {
                ended.cancelled().await;
            }
        }
    }

    /// Ends every job and running command, and blocks until their processes are gone: for 2 s at most.
    pub fn shutdown(&self) {
        self.0.groups.kill_all();
        self.0.temporary.lock().take();
    }
}

/// A file, unlike a pipe, can't block us when the command doesn't read it.
fn as_file(input: &str) -> io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}
