//! Runs the `git` program, which has the user's credentials and transports.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use benchmate_sys::process::signal_group;
use rustix::process::{Pid, Signal, kill_process};

use super::Work;
use crate::{Error, Result};

/// Clones into an empty folder.
pub(super) fn clone(url: &str, folder: &Path, options: &[&str], work: &mut Work) -> Result<()> {
    run(folder, &[&["clone", "--progress", "--no-hardlinks"], options, &["--", url, "."]].concat(), work)
}

pub(super) fn run(folder: &Path, args: &[&str], work: &mut Work) -> Result<()> {
    let mut command = Command::new("git");
    command.args(args).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    // Inside a git hook, these would point git at the user's repository.
    let redirections = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
    for name in work.job.hidden_variables.iter().map(String::as_str).chain(redirections) {
        command.env_remove(name);
    }
    if !work.job.may_prompt {
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")]);
        command.process_group(0);
    }
    let mut git = command.spawn().map_err(|error| Error::Invalid(format!("Can't run git: {error}. Install it.")))?;
    let (sender, updates) = mpsc::channel();
    if let Some(output) = git.stderr.take() {
        // git redraws its progress with carriage returns.
        std::thread::spawn(move || {
            BufReader::new(output).split(b'\r').map_while(|part| sender.send(part.ok()?).ok()).count()
        });
    }
    let mut said = String::new();
    while work.check().is_ok() {
        match updates.recv_timeout(Duration::from_millis(50)) {
            Ok(update) => said += &format!("\r{}", String::from_utf8_lossy(&update)),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        }
        work.report(|_| said.trim_end().rsplit(['\r', '\n']).next().unwrap_or_default().to_owned());
    }
    if work.check().is_err() {
        match work.job.may_prompt {
            // It may have ended by itself already.
            true => _ = kill_process(Pid::from_child(&git), Signal::TERM),
            false => signal_group(git.id(), Signal::TERM),
        }
    }
    let status = git.wait().map_err(Error::io("run git in", folder))?;
    work.check()?;
    if status.success() {
        return Ok(());
    }
    let reasons: Vec<_> = (said.lines().filter_map(|line| line.rsplit('\r').next()))
        .filter(|line| !line.is_empty() && !line.starts_with("Cloning into"))
        .collect();
    Err(Error::Invalid(format!("git {} failed: {}", args[0], reasons.join("\n"))))
}
