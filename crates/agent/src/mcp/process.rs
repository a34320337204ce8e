//! The program behind a stdio server: starting it, hearing its last words, and ending it.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use benchmate_sys::process::{Group, Groups};

/// How long a server has to leave once its input is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// How long the rest of its log is waited for.
const LAST_WORDS: Duration = Duration::from_millis(200);
const KEPT_OF_LOG: usize = 4096;
const SHOWN_LOG_LINES: usize = 3;

/// Dropping it kills the server and all that it started.
pub(super) struct Process {
    child: Child,
    group: Arc<Group>,
    log: Arc<Mutex<Vec<u8>>>,
    reading: JoinHandle<()>,
}

impl Process {
    pub fn start(mut command: Command, groups: &Groups) -> std::io::Result<(Process, (ChildStdout, ChildStdin))> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = groups.spawn(command)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, errors) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        let log = Arc::new(Mutex::new(Vec::new()));
        let reading = tokio::spawn(keep_last(errors, log.clone()));
        Ok((Process { child, group, log, reading }, pipes))
    }

    /// Ends a server whose input is closed, in the steps that the specification asks for. Gives the end of its log.
    pub async fn end(mut self) -> String {
        if timeout(GRACE, self.child.wait()).await.is_err() {
            self.group.signal(Signal::TERM);
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        drop(self.group);
        let _ = timeout(LAST_WORDS, self.reading).await;
        let log = String::from_utf8_lossy(&self.log.lock()).into_owned();
        let lines: Vec<&str> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join(" | ")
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
