//! The channel on which the functions in `functions.bash` ask us. A request is words that end in a NUL, and an answer
//! an exit code on a line of its own, then text that ends in a NUL.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::task::JoinSet;

use super::JobCommand;
use crate::sandbox::names_in;
use crate::shell::jobs::Jobs;

const FUNCTIONS: &str = "BENCHMATE_JOB_CONTROL";
const LONGEST_REQUEST: u64 = 4096;

pub(in crate::shell) fn is_wanted_by(line: &str) -> bool {
    names_in(line).any(|word| ["jobs", "wait", "kill"].contains(&word))
}

/// Gives the shell that `command` starts a channel to us, and `line` the functions that use it.
pub(in crate::shell) fn connect(command: &mut Command, line: &str) -> io::Result<(String, UnixStream)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    command.env(
        FUNCTIONS,
        format!("_channel={}\n{}unset {FUNCTIONS}", theirs.as_raw_fd(), include_str!("functions.bash")),
    );
    // SAFETY: one system call, on a descriptor that the closure owns.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
    ours.set_nonblocking(true)?;
    // On the same line, so that errors keep their line numbers.
    Ok((format!("eval \"${FUNCTIONS}\"; {line}"), UnixStream::from_std(ours)?))
}

/// Answers on a channel until it is dropped.
pub(in crate::shell) struct Control {
    _task: JoinSet<io::Result<()>>,
    latest: Arc<Mutex<Vec<String>>>,
}

impl Control {
    /// A command's output without the lines of our latest answers.
    pub fn without_answers(&self, output: &str) -> String {
        let latest = self.latest.lock();
        let is_own = |line: &&str| !latest.iter().any(|answer| answer.contains(*line));
        output.split_inclusive('\n').filter(is_own).collect()
    }
}

pub(in crate::shell) fn serve(channel: UnixStream, jobs: Jobs) -> Control {
    const MOST_KEPT: usize = 8;
    let latest: Arc<Mutex<Vec<String>>> = Arc::default();
    let (mut channel, kept) = (BufReader::new(channel), latest.clone());
    let task = async move {
        let mut request = Vec::new();
        while (&mut channel).take(LONGEST_REQUEST).read_until(0, &mut request).await? > 0 && request.pop() == Some(0) {
            let line = String::from_utf8_lossy(&std::mem::take(&mut request)).into_owned();
            let (status, text) = match JobCommand::of_words(&line) {
                Some(command) => command.answer(&jobs, None).await,
                None => (2, format!("`{line}` isn't understood for a job.\n")),
            };
            {
                let mut kept = kept.lock();
                kept.insert(0, text.clone());
                kept.truncate(MOST_KEPT);
            }
            channel.write_all(format!("{status}\n{}\0", text.replace('\0', "")).as_bytes()).await?;
        }
        Ok(())
    };
    Control { _task: JoinSet::from_iter([task]), latest }
}
