//! `jobs`, `wait` and `kill` for the jobs of earlier commands: in bash's own words, which costs the tool's schema
//! nothing. A line of nothing else is answered without a shell. In a longer one, functions of those names ask us.

mod channel;

use std::sync::Arc;
use std::time::Duration;

use benchmate_sys::process::POLL;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use tokio::time::{Instant, sleep, timeout};

use super::End;
use super::jobs::{Job, Jobs};
pub(super) use channel::{Control, connect, is_wanted_by, serve};

/// A server that was told to end gets so long to give up its port before the command line goes on.
const TIME_TO_END: Duration = Duration::from_millis(500);
const SIGNALS: &[(&str, Signal)] = &[
    ("TERM", Signal::TERM),
    ("KILL", Signal::KILL),
    ("INT", Signal::INT),
    ("HUP", Signal::HUP),
    ("QUIT", Signal::QUIT),
    ("USR1", Signal::USR1),
    ("USR2", Signal::USR2),
    ("STOP", Signal::STOP),
    ("CONT", Signal::CONT),
];

/// An exit code, and what to print.
type Answer = (i32, String);

/// One use of `jobs`, `wait` or `kill`.
#[derive(Debug)]
pub struct JobCommand {
    verb: Verb,
    /// Each `%N` or a process id.
    targets: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Read,
    Name,
    Wait,
    /// Without a signal it only tests for the process.
    Kill(Option<Signal>),
}

impl JobCommand {
    /// `None` unless the whole line is one of these, and about jobs alone.
    pub fn parse(line: &str) -> Option<Self> {
        let command = Self::of_words(line).filter(|_| !line.trim().contains('\n'))?;
        let is_job = |target: &String| target.strip_prefix('%').is_some_and(|id| id.parse::<u32>().is_ok());
        command.targets.iter().all(is_job).then_some(command)
    }

    /// Whether it may take a while.
    pub fn waits(&self) -> bool {
        self.verb == Verb::Wait
    }

    fn of_words(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (verb, targets) = match words.as_slice() {
            ["jobs", "-p", targets @ ..] => (Verb::Name, targets),
            ["jobs", "-l" | "-r", targets @ ..] | ["jobs", targets @ ..] => (Verb::Read, targets),
            ["wait", targets @ ..] => (Verb::Wait, targets),
            ["kill", "-s" | "-n", name, targets @ ..] => (Verb::Kill(signal(name)?), targets),
            ["kill", option, targets @ ..] if option.starts_with('-') => (Verb::Kill(signal(&option[1..])?), targets),
            ["kill", targets @ ..] => (Verb::Kill(Some(Signal::TERM)), targets),
            _ => return None,
        };
        let targets: Vec<String> = targets.iter().map(|target| (*target).to_owned()).collect();
        (!targets.is_empty() || !matches!(verb, Verb::Kill(_))).then_some(Self { verb, targets })
    }

    /// Without `patience`, `wait` takes as long as the job does.
    pub(super) async fn answer(&self, jobs: &Jobs, patience: Option<Duration>) -> Answer {
        let (all, deadline) = (jobs.all(), patience.map(|patience| Instant::now() + patience));
        let running = all.iter().filter(|job| !job.ended.is_cancelled()).map(|job| format!("%{}", job.id));
        let targets: Vec<String> = if self.targets.is_empty() { running.collect() } else { self.targets.clone() };
        match self.verb {
            Verb::Name => return (0, targets.iter().map(|target| format!("{target}\n")).collect()),
            Verb::Read | Verb::Wait if all.is_empty() && self.targets.is_empty() => {
                return (0, "No background jobs.\n".into());
            }
            Verb::Read | Verb::Wait if self.targets.is_empty() && (self.verb == Verb::Read || targets.is_empty()) => {
                return (0, all.iter().map(|job| format!("{}\n", job.info())).collect());
            }
            _ => {}
        }
        let mut whole = (0, String::new());
        for target in &targets {
            let (status, text) = match find(&all, target) {
                Some(job) => self.answer_for(job, target, jobs, deadline).await,
                None => (1, not_found(target)),
            };
            whole = (if status == 0 { whole.0 } else { status }, whole.1 + &text);
        }
        whole
    }

    async fn answer_for(&self, job: &Job, target: &str, jobs: &Jobs, deadline: Option<Instant>) -> Answer {
        match self.verb {
            Verb::Kill(signal) if !target.starts_with('%') => return signal_process(job, target, signal, jobs).await,
            Verb::Kill(None) => return (job.ended.is_cancelled().into(), String::new()),
            Verb::Kill(Some(Signal::TERM | Signal::KILL | Signal::INT)) => {
                job.stop.cancel();
                job.ended.cancelled().await;
            }
            Verb::Kill(Some(signal)) => drop(job.group.upgrade().map(|group| group.signal(signal))),
            Verb::Wait => {
                let patience = deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(Instant::now()));
                // The answer says whether it still runs.
                let _ = timeout(patience, job.ended.cancelled()).await;
            }
            Verb::Read | Verb::Name => {}
        }
        jobs.ports.refresh().await;
        let (info, (output, obstacles)) = (job.info(), job.take_unread(&jobs.ports.bridged()).await);
        let mut notes: Vec<String> = obstacles.into_iter().map(|obstacle| obstacle.text).collect();
        notes.extend(jobs.ports.take_news());
        if info.end.is_some() {
            notes.extend(job.take_changes().await);
        }
        notes.extend(
            (self.waits() && info.end.is_none()).then(|| format!("Still running. `wait %{}` waits on", job.id)),
        );
        let status = match info.end.filter(|_| self.waits()) {
            Some(End::Exited(code)) => code,
            Some(_) => 1,
            None => 0,
        };
        let output = if output.trim().is_empty() { "(no new output)" } else { &output };
        (status, format!("{info}\n{}\n", super::with_notes(output, notes)))
    }
}

/// `Some(None)` for the signal 0.
fn signal(name: &str) -> Option<Option<Signal>> {
    let name = name.to_uppercase();
    let is_it =
        |(own, signal): &&(&str, Signal)| *own == name.trim_start_matches("SIG") || name.parse() == Ok(signal.as_raw());
    if name == "0" { Some(None) } else { SIGNALS.iter().find(is_it).map(|(_, signal)| Some(*signal)) }
}

/// The job of this number, or the one that this process belongs to.
fn find<'a>(jobs: &'a [Arc<Job>], target: &str) -> Option<&'a Arc<Job>> {
    match target.strip_prefix('%') {
        Some("" | "%" | "+") => jobs.last(),
        Some(id) => jobs.iter().find(|job| id.parse() == Ok(job.id)),
        None => {
            let process: u32 = target.strip_prefix('-').unwrap_or(target).parse().ok()?;
            jobs.iter().find(|job| job.group.upgrade().is_some_and(|group| group.processes().contains(&process)))
        }
    }
}

fn not_found(target: &str) -> String {
    let process = target.parse().ok().filter(|id| *id > 0).and_then(Pid::from_raw);
    match process.map(test_kill_process) {
        _ if target.starts_with('%') => {
            format!("There is no job {target}. `jobs` lists them, and none outlasts a restart of benchmate.\n")
        }
        Some(Err(rustix::io::Errno::SRCH)) => format!("{target}: No such process\n"),
        _ => {
            format!("{target} is running in none of your jobs, which `jobs` lists. Other processes are out of reach.\n")
        }
    }
}

/// The sandbox keeps one command's signals from another's processes, so we send them.
async fn signal_process(job: &Job, target: &str, signal: Option<Signal>, jobs: &Jobs) -> Answer {
    let id: i32 = target.parse().unwrap_or(0);
    let (Some(signal), Some(process)) = (signal, Pid::from_raw(id.abs())) else { return (0, String::new()) };
    if let Err(error) = if id < 0 { kill_process_group(process, signal) } else { kill_process(process, signal) } {
        return (1, format!("{target}: {error}\n"));
    }
    let deadline = Instant::now() + TIME_TO_END;
    let is_there = || job.group.upgrade().is_some_and(|group| group.processes().contains(&id.unsigned_abs()));
    while is_there() && Instant::now() < deadline {
        sleep(POLL * 5).await;
    }
    jobs.ports.refresh().await;
    (0, String::new())
}
