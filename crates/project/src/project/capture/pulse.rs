//! Signs of life while a command runs. They tell what it can have written before a kill, and show when benchmate itself
//! was stopped, which is when the user works elsewhere.

use std::time::Duration;

use crate::Project;
use crate::clock::now;

const INTERVAL: Duration = Duration::from_millis(50);
/// After this many nanoseconds without one, the instance has been stopped.
const OVERDUE: u64 = 1_500_000_000;

pub(super) fn is_overdue(last: u64) -> bool {
    #[cfg(test)]
    if crate::faults::is_active() {
        return false;
    }
    now() > last + OVERDUE
}

/// Beats for as long as a command runs, unless a thread does so already.
pub(super) fn start(project: &Project) {
    #[cfg(test)]
    if crate::faults::is_active() {
        return;
    }
    if project.captures.running.lock().pulse.replace(now()).is_some() {
        return;
    }
    let project = project.downgrade();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            let Some(project) = project.upgrade() else { return };
            let mut running = project.captures.running.lock();
            if !running.has_command() {
                running.pulse = None;
                return;
            }
            running.note_pulse();
            drop(running);
            project.store.show_life();
        }
    });
}
