//! One running command: reads its output, waits for it and stops it.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::End;
use super::live::Watcher;
use super::transcript::Transcript;
use benchmate_sys::process::{Group, Groups, POLL};

const CHUNK: usize = 64 * 1024;
/// The largest pipe that Linux allows holds this many chunks.
const CHUNKS_IN_A_PIPE: usize = 16;
const FLUSH_INTERVAL: Duration = Duration::from_millis(40);
/// How long output may trail the shell's exit, as with `> >(tee log)`.
const LAST_WORDS: Duration = Duration::from_millis(50);
/// Time between SIGTERM and SIGKILL, for git to remove its lock files.
const TIME_TO_CLEAN_UP: Duration = Duration::from_millis(300);
/// Processes that outlive their shell aren't our children, so nothing announces their end.
const LEFTOVER_CHECK: Duration = Duration::from_secs(1);
/// After a commit, git detaches a process that looks for housekeeping. That is not worth a job.
const BRIEF_DAEMON: Duration = Duration::from_millis(500);

pub(super) struct Process {
    child: Child,
    output: Output,
    pub started: Instant,
    pub group: Arc<Group>,
    pub transcript: Arc<Mutex<Transcript>>,
}

impl Process {
    /// Both streams share one pipe, so that they stay in order. With `daemons`, those are followed too.
    pub fn spawn(mut command: Command, transcript: Transcript, groups: &Groups, daemons: bool) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let (child, group) = groups.spawn_following(command, daemons)?;
        let transcript = Arc::new(Mutex::new(transcript));
        let pipe = Some(Receiver::from_owned_fd(reader.into())?);
        Ok(Self {
            started: Instant::now(),
            child,
            output: Output { pipe, buffer: vec![0; CHUNK], transcript: transcript.clone() },
            group,
            transcript,
        })
    }

    /// Until the shell ends or is cancelled. `None` if it still runs when `patience` is used up.
    pub async fn follow(
        &mut self,
        watcher: &mut impl Watcher,
        cancel: &CancellationToken,
        patience: Option<Duration>,
    ) -> Option<End> {
        let deadline = patience.map(|patience| Instant::now() + patience);
        let mut next_flush = Instant::now() + FLUSH_INTERVAL;
        loop {
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Some(self.stop(watcher, End::Cancelled).await),
                status = self.child.wait() => {
                    self.output.drain(watcher).await;
                    let signal = status.as_ref().ok().and_then(ExitStatusExt::signal);
                    let code = status.ok().and_then(|status| status.code()).unwrap_or(-1);
                    return Some(signal.map_or(End::Exited(code), End::Signalled));
                }
                () = sleep_until(deadline.unwrap_or(next_flush)), if deadline.is_some() => return None,
                () = sleep_until(next_flush), if watcher.has_pending() => {
                    watcher.flush();
                    next_flush = Instant::now() + FLUSH_INTERVAL;
                }
                () = self.output.read(watcher), if self.output.is_open() => {}
            }
        }
    }

    /// After the shell has ended: whether it left something running.
    pub async fn has_leftovers(&self) -> bool {
        let deadline = Instant::now() + BRIEF_DAEMON;
        loop {
            match self.group.has_only_daemons() {
                Some(true) if Instant::now() < deadline => sleep(POLL).await,
                left => return left.is_some(),
            }
        }
    }

    /// After the shell has ended: until what it left running has ended too. False if that was cancelled.
    pub async fn outlast(&mut self, cancel: &CancellationToken) -> bool {
        let nobody = &mut ();
        while self.group.is_alive() {
            tokio::select! {
                biased;
                () = cancel.cancelled() => {
                    self.stop(nobody, End::Cancelled).await;
                    return false;
                }
                () = self.output.read(nobody), if self.output.is_open() => {}
                () = sleep(LEFTOVER_CHECK) => {}
            }
        }
        self.output.drain(nobody).await;
        true
    }

    /// Ends the whole group, and gives back `end`.
    pub async fn stop(&mut self, watcher: &mut impl Watcher, end: End) -> End {
        self.group.signal(Signal::TERM);
        let (output, child) = (&mut self.output, &mut self.child);
        // Whether or not it ends in time, what is left is killed.
        let _ = timeout(TIME_TO_CLEAN_UP, async { tokio::join!(output.read_to_end(watcher), child.wait()) }).await;
        let group = self.group.clone();
        // Nothing in there panics, and if the runtime is ending, dropping the group kills it.
        let _ = tokio::task::spawn_blocking(move || group.kill()).await;
        self.output.drain(watcher).await;
        end
    }
}

struct Output {
    pipe: Option<Receiver>,
    buffer: Vec<u8>,
    transcript: Arc<Mutex<Transcript>>,
}

impl Output {
    fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    async fn read(&mut self, watcher: &mut impl Watcher) {
        let Some(pipe) = &mut self.pipe else { return };
        let length = pipe.read(&mut self.buffer).await.unwrap_or(0);
        self.record(length, watcher);
    }

    async fn read_to_end(&mut self, watcher: &mut impl Watcher) {
        while self.is_open() {
            self.read(watcher).await;
        }
    }

    /// Takes what has been written, without waiting for a child that keeps the pipe open.
    async fn drain(&mut self, watcher: &mut impl Watcher) {
        if timeout(LAST_WORDS, self.read_to_end(watcher)).await.is_ok() {
            return;
        }
        // On a busy machine the time can pass with bytes still in the pipe.
        for _ in 0..CHUNKS_IN_A_PIPE {
            let Some(Ok(length)) = self.pipe.as_ref().map(|pipe| rustix::io::read(pipe, self.buffer.as_mut_slice()))
            else {
                return;
            };
            self.record(length, watcher);
        }
    }

    fn record(&mut self, length: usize, watcher: &mut impl Watcher) {
        if length == 0 {
            self.pipe = None;
        }
        self.transcript.lock().push(&self.buffer[..length]);
        watcher.push(&self.buffer[..length]);
    }
}
