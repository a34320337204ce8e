//! A child with everything that it starts, cut off from the terminal and ended as one.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use tokio::process::Child;

/// The groups that one service started. They are killed when it goes.
#[derive(Default)]
pub(crate) struct Groups(Mutex<Vec<Weak<Group>>>);

impl Groups {
    /// Starts `command` in a session of its own, where there is no `/dev/tty` to draw on or read keys from.
    pub fn spawn(&self, mut command: Command) -> io::Result<(Child, Arc<Group>)> {
        // SAFETY: `setsid` is a bare system call.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let child = tokio::process::Command::from(command).spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let group = Arc::new(Group { leader, watchdog: OnceLock::new() });
        let mut groups = self.0.lock();
        groups.retain(|group| group.strong_count() > 0);
        groups.push(Arc::downgrade(&group));
        Ok((child, group))
    }

    pub fn kill_all(&self) {
        self.0.lock().iter().filter_map(Weak::upgrade).for_each(|group| group.signal(Signal::KILL));
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        self.kill_all();
    }
}

/// A process group, killed when this is dropped.
pub(crate) struct Group {
    leader: Pid,
    watchdog: OnceLock<io::Result<Child>>,
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        // It fails only when nobody is left to signal.
        let _ = rustix::process::kill_process_group(self.leader, signal);
    }

    pub fn is_alive(&self) -> bool {
        rustix::process::test_kill_process_group(self.leader).is_ok()
    }

    /// Makes the group end even if benchmate is killed outright: a small shell waits for our end of a pipe to close.
    /// Short commands are spared the cost.
    pub fn tie_to_benchmate(&self) {
        self.watchdog.get_or_init(|| {
            let mut command = tokio::process::Command::new("/bin/sh");
            command.arg("-c").arg(format!("read _; kill -s KILL -- -{}", self.leader.as_raw_nonzero()));
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            command.env_clear().current_dir("/").process_group(0).kill_on_drop(true).spawn()
        });
    }

    pub fn is_tied(&self) -> bool {
        self.watchdog.get().is_some()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
