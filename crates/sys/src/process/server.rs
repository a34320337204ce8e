//! A program that serves on its standard streams: starting it, hearing its last words, and ending it.

use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::{Group, Groups};

/// How long a server has to leave once its input is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// How long the rest of its log is waited for.
const LAST_WORDS: Duration = Duration::from_millis(200);
const KEPT_OF_LOG: usize = 4096;

/// Dropping it kills the server and all that it started.
pub struct Server {
    child: Child,
    group: Arc<Group>,
    log: Arc<Mutex<Vec<u8>>>,
    reading: JoinHandle<()>,
}

/// How a [`Server`] went.
pub struct Ended {
    /// `None` unless it left by itself.
    pub status: Option<ExitStatus>,
    log: String,
}

impl Ended {
    /// The last lines of its standard error, without the empty ones.
    pub fn last_lines(&self, count: usize) -> Vec<&str> {
        let mut lines: Vec<&str> = self.log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.split_off(lines.len().saturating_sub(count))
    }
}

impl Server {
    /// See [`Groups::spawn_following`] for `daemons`.
    pub fn start(
        mut command: Command,
        groups: &Groups,
        daemons: bool,
    ) -> std::io::Result<(Server, (ChildStdout, ChildStdin))> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = groups.spawn_following(command, daemons)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, errors) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        let log = Arc::new(Mutex::new(Vec::new()));
        let reading = tokio::spawn(keep_last(errors, log.clone()));
        Ok((Server { child, group, log, reading }, pipes))
    }

    /// Its processes.
    pub fn group(&self) -> &Arc<Group> {
        &self.group
    }

    /// Returns when the program itself has gone, even if its children keep its streams open.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends a server whose input is closed: it gets a moment, then SIGTERM, then SIGKILL.
    pub async fn end(mut self) -> Ended {
        let status = timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        if status.is_none() {
            self.group.signal(Signal::TERM);
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        self.group.kill();
        let _ = timeout(LAST_WORDS, self.reading).await;
        let log = String::from_utf8_lossy(&self.log.lock()).into_owned();
        Ended { status, log }
    }
}

/// A server whose log isn't read would block on it.
async fn keep_last(mut errors: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&buffer[..length]);
        let excess = kept.len().saturating_sub(KEPT_OF_LOG);
        kept.drain(..excess);
    }
}
