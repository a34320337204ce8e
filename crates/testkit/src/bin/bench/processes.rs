//! What a program uses, its helper processes and daemons included, read from `/proc`.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};

/// The processes that were started with one scratch home, which nothing else has.
pub struct Processes(Vec<PathBuf>);

impl Processes {
    pub fn with_home(home: &Path) -> Processes {
        let mark = [b"HOME=", home.as_os_str().as_bytes()].concat();
        let ours = |process: &PathBuf| {
            fs::read(process.join("environ"))
                .is_ok_and(|environment| environment.split(|byte| *byte == 0).any(|entry| entry == mark))
        };
        Processes(fs::read_dir("/proc").expect("/proc").flatten().map(|entry| entry.path()).filter(ours).collect())
    }

    pub fn only(id: u32) -> Processes {
        Processes(vec![format!("/proc/{id}").into()])
    }

    pub fn resident_mib(&self) -> f64 {
        self.0.iter().map(|process| status_field(process, "VmRSS:")).sum::<f64>() / 1024.0
    }

    /// The sum of each process's own peak.
    pub fn peak_mib(&self) -> f64 {
        self.0.iter().map(|process| status_field(process, "VmHWM:")).sum::<f64>() / 1024.0
    }

    /// Threads that have ended count too. The kernel gives hundredths of a second.
    pub fn cpu_ms(&self) -> f64 {
        let ticks = |process: &PathBuf| {
            let stat = fs::read_to_string(process.join("stat")).unwrap_or_default();
            let after_name = stat.rsplit(')').next().unwrap_or_default();
            after_name.split_whitespace().skip(11).take(4).filter_map(|field| field.parse::<f64>().ok()).sum::<f64>()
        };
        self.0.iter().map(ticks).sum::<f64>() * 10.0
    }

    /// How often the living threads have gone back to sleep.
    pub fn wake_ups(&self) -> f64 {
        let threads = self.0.iter().filter_map(|process| fs::read_dir(process.join("task")).ok()).flatten().flatten();
        threads.map(|thread| status_field(&thread.path(), "voluntary_ctxt_switches:")).sum()
    }

    pub fn kill(&self) {
        for pid in self.0.iter().filter_map(|process| Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?)) {
            // It may have ended meanwhile.
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

fn status_field(process: &Path, name: &str) -> f64 {
    let status = fs::read_to_string(process.join("status")).unwrap_or_default();
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    value.unwrap_or(0.0)
}
