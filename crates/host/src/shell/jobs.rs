//! Commands that go on in the background.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::End;
use super::process::Process;
use super::transcript::Transcript;

/// Past this many jobs, the oldest one that has ended is forgotten.
const MOST_LISTED: usize = 32;

/// A background job, as it was when listed.
#[derive(Clone, Debug)]
pub struct JobInfo {
    /// Its number, counted from 1.
    pub id: u32,
    /// Its command line.
    pub command: String,
    /// When it went to the background.
    pub started: Instant,
    /// `None` while it runs.
    pub end: Option<End>,
}

impl fmt::Display for JobInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self
            .end
            .map_or_else(|| format!("running for {} s", self.started.elapsed().as_secs()), |end| end.to_string());
        write!(f, "%{} ({state}): {}", self.id, self.command.lines().next().unwrap_or_default())
    }
}

pub(super) struct Job {
    id: u32,
    command: String,
    started: Instant,
    end: OnceLock<End>,
    pub transcript: Arc<Mutex<Transcript>>,
    pub stop: CancellationToken,
    pub ended: CancellationToken,
}

#[derive(Default)]
pub(super) struct Jobs(Mutex<Vec<Arc<Job>>>);

impl Jobs {
    /// Follows the process on a task of its own, and gives its number.
    pub fn adopt(&self, command: String, mut process: Process) -> u32 {
        let mut jobs = self.0.lock();
        let id = jobs.last().map_or(1, |last| last.id + 1);
        if jobs.len() >= MOST_LISTED
            && let Some(oldest) = jobs.iter().position(|job| job.end.get().is_some())
        {
            jobs.remove(oldest);
        }
        let job = Arc::new(Job {
            id,
            command,
            started: Instant::now(),
            end: OnceLock::new(),
            transcript: process.transcript.clone(),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        jobs.push(job.clone());
        tokio::spawn(async move {
            let end = match process.follow(&mut (), &job.stop, None).await {
                Some(end) if end != End::Cancelled && process.outlast(&job.stop).await => end,
                _ => End::Cancelled,
            };
            job.transcript.lock().finish();
            job.end.get_or_init(|| end);
            job.ended.cancel();
        });
        id
    }

    pub fn get(&self, id: u32) -> Option<Arc<Job>> {
        self.0.lock().iter().find(|job| job.id == id).cloned()
    }

    pub fn list(&self) -> Vec<JobInfo> {
        let info = |job: &Arc<Job>| JobInfo {
            id: job.id,
            command: job.command.clone(),
            started: job.started,
            end: job.end.get().copied(),
        };
        self.0.lock().iter().map(info).collect()
    }
}
