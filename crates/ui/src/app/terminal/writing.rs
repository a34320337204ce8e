//! Telling the project when the user may be writing files from the pane, so that those aren't taken for an agent's.

use std::time::{Duration, Instant};

use super::shell::Shell;
use crate::app::App;

const TIMER: &str = "terminal.writing";
/// The project is told of this much time ahead, and again at each `RENEWAL`.
const LEASE: Duration = Duration::from_millis(1500);
const RENEWAL: Duration = Duration::from_millis(400);
/// A program that has had no key for this long is a server or the like, and must not make every change uncertain.
const LONGEST: Duration = Duration::from_secs(60);

/// The user has sent the shell something. It can write a file if it `ends_line`, or goes to a program.
pub(super) fn on_input(app: &mut App, ends_line: bool) {
    if ends_line || has_program(app) {
        let now = Instant::now();
        app.project.user_may_write_for(LEASE);
        watch(app, now + LEASE, now + LONGEST);
    }
}

fn has_program(app: &App) -> bool {
    app.terminal.shell.as_ref().is_some_and(Shell::has_program_in_foreground)
}

/// A program may take a moment to start, so the watch lasts for as long as the lease does.
fn watch(app: &mut App, leased_until: Instant, limit: Instant) {
    app.after(TIMER, RENEWAL, move |app| {
        let now = Instant::now();
        if now + LEASE <= limit && has_program(app) {
            app.project.user_may_write_for(LEASE);
            watch(app, now + LEASE, limit);
        } else if now < leased_until {
            watch(app, leased_until, limit);
        }
    });
}
