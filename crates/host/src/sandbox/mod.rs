//! Confines a command with what the operating system offers, with nothing to install.

#[cfg(target_os = "linux")]
mod linux;
mod policy;
// Compiled into the tests everywhere, so that it is checked where no Mac is at hand.
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::fmt;

use benchmate_workspace::SandboxSettings;

#[cfg(target_os = "linux")]
use linux as platform;
pub(crate) use platform::command;
pub(crate) use policy::{Policy, Rights, key_stores};
#[cfg(not(target_os = "linux"))]
use seatbelt as platform;

/// How tightly a command is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    /// Not at all: the user approved it.
    #[default]
    None,
    /// It writes only in a temporary folder of its own.
    ReadOnly,
    /// It writes in the project, temporary folders and build caches, but not in `.git`.
    Project,
    /// It writes in `.git` too, except for hooks and the config.
    ProjectAndGit,
}

/// What this machine enforces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Everything.
    Full,
    /// Writes, the network and key stores; the text says what is missing.
    Partial(String),
    /// Nothing, for this reason.
    Unavailable(String),
}

impl Status {
    /// Whether commands can run unattended.
    pub fn is_enforced(&self) -> bool {
        !matches!(self, Self::Unavailable(_))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => write!(f, "on (Landlock, seccomp and mounts)"),
            Self::Partial(missing) => write!(f, "on, but {missing}"),
            Self::Unavailable(reason) => write!(f, "off, so commands ask: {reason}"),
        }
    }
}

/// What this machine enforces under these settings. The first call starts a short-lived process to find out.
pub fn status(settings: &SandboxSettings) -> Status {
    check(settings).map_or_else(Status::Unavailable, |()| platform::extent())
}

/// Whether there is a sandbox at all, and if not, why. Quicker than [`status`].
pub(crate) fn check(settings: &SandboxSettings) -> Result<(), String> {
    if settings.enabled { platform::check() } else { Err("sandbox.enabled is false".into()) }
}

/// For a system prompt, where every byte costs.
pub(crate) fn brief(settings: &SandboxSettings) -> &'static str {
    if settings.network {
        "Commands may be sandboxed: they write only in the project and $TMPDIR, and .env and key files are hidden."
    } else {
        "Commands may be sandboxed: no network, writes only in the project and $TMPDIR, .env and key files hidden. \
         To install packages or reach the user's own server, call bash with network: true."
    }
}

/// Whether a command's output reads like a refusal by the sandbox. The kernel doesn't report those to us.
pub fn looks_blocked(output: &str, has_failed: bool, confinement: Confinement) -> bool {
    /// These count even after exit code 0, which `| tail` gives to any command.
    const CLEAR_SIGNS: &[&str] = &[
        "read-only file system",
        "network is unreachable",
        "could not resolve host",
        "failure in name resolution",
        "eai_again",
        "enetunreach",
    ];
    const OTHER_SIGNS: &[&str] = &[
        "permission denied",
        "operation not permitted",
        "no new privileges",
        "device or resource busy",
        "can only add regular files",
        "connection refused",
        "failed to connect",
        "failed to lookup address",
        "econnrefused",
    ];
    let shows = |signs: &[&str]| {
        let output = output.to_lowercase();
        signs.iter().any(|sign| output.contains(sign))
    };
    match confinement {
        Confinement::None => false,
        _ if has_failed => shows(CLEAR_SIGNS) || shows(OTHER_SIGNS),
        Confinement::Project | Confinement::ProjectAndGit => shows(CLEAR_SIGNS),
        // A read that worked is only showing a file with those words in it.
        Confinement::ReadOnly => false,
    }
}
