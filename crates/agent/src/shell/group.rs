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

/// Waits for our end of a pipe to close, and then kills every process group of the session `$0`.
const WATCHDOG: &str = r#"read _; kill -s KILL -- "-$0"
for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" && set -- ${stat##*) } && [ "$4" = "$0" ] && kill -s KILL -- "-$3"
done"#;

/// A child's process group, and those that programs such as `timeout` make in its session. Killed when this is dropped.
pub(crate) struct Group {
    leader: Pid,
    watchdog: OnceLock<io::Result<Child>>,
}

/// The process groups in a session that have a live member.
#[cfg(target_os = "linux")]
fn groups_in(session: Pid) -> Vec<Pid> {
    let group_of = |pid: i32| {
        // SAFETY: a bare system call. The one in rustix can't return the session 0 of kernel threads.
        if unsafe { libc::getsid(pid) } != session.as_raw_pid() {
            return None;
        }
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        match after_name.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [state, _parent, group] if state != "Z" => Pid::from_raw(group.parse().ok()?),
            _ => None,
        }
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut groups: Vec<_> = entries.filter_map(|entry| group_of(entry.file_name().to_str()?.parse().ok()?)).collect();
    groups.sort_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}

/// Without `/proc`, only the leader's own group is known.
#[cfg(not(target_os = "linux"))]
fn groups_in(session: Pid) -> Vec<Pid> {
    rustix::process::test_kill_process_group(session).map(|()| session).into_iter().collect()
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        let others = groups_in(self.leader).into_iter().filter(|group| *group != self.leader);
        for group in others.chain([self.leader]) {
            // It fails only when nobody is left to signal.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }

    pub fn is_alive(&self) -> bool {
        !groups_in(self.leader).is_empty()
    }

    /// Makes the group end even if benchmate is killed outright. Short commands are spared the cost.
    pub fn tie_to_benchmate(&self) {
        self.watchdog.get_or_init(|| {
            let mut command = tokio::process::Command::new("/bin/sh");
            command.args(["-c", WATCHDOG, &self.leader.as_raw_pid().to_string()]);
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
