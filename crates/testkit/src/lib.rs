//! What tests need to drive the real binary: a scripted model server, a scratch machine and a terminal.
//!
//! Everything here panics on failure, with a message that shows what was seen instead.

pub mod agent;
mod model;
mod process;
mod sandbox;
mod tui;
pub mod vendors;

use std::time::{Duration, Instant};

pub use model::{DeadAddress, Hold, Model, Reply, Request};
pub use process::{Run, Running};
pub use rustix::process::Signal;
pub use sandbox::Sandbox;
pub use serde_json::{Value, json};
pub use tui::{Screen, Style, Tui};
pub use vt100::Color;

/// How long any wait may take. Only a failing test waits this long, so it can afford a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);

/// A [`Sandbox`] for the `benchmate` binary that Cargo built for this test.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_benchmate"))
    };
}

/// Waits until `condition` holds. `what` completes "timed out waiting for".
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    assert!(poll(|| condition().then_some(())).is_some(), "timed out waiting for {what}");
}

/// The first value that `attempt` gives in time.
fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = attempt();
        if found.is_some() || start.elapsed() > PATIENCE {
            return found;
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(25)));
    }
}
