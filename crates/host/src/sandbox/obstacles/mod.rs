//! Tells the sandbox's refusals from a command's other troubles. The kernel doesn't report them to us, so an error in
//! the output counts only where the policy, or the counters of the sandbox's network, bear it out.

mod network;

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use benchmate_project::follow_links;
use benchmate_sys::text::shown_path;

use super::{Confinement, Policy, Rights, platform};
pub(crate) use network::Attempts;

const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const NOT_WRITABLE: &[&str] = &["isn't writable", "not writable"];
const DENIED: &[&str] = &["permission denied", "eacces", "operation not permitted", "eperm", "resource busy", "ebusy"];
const ABSENT: &[&str] = &["no such file", "enoent", "not found", "can only add regular files", "unsupported file type"];
const NO_LOGIN: &[&str] = &[
    "(publickey",
    "host key verification failed",
    "could not read username",
    "authentication failed",
    "eneedauth",
    "gh auth login",
];
const REGISTRY_REFUSES: &[&str] = &["401", "403", "e404", "unauthorized", "user for "];
const NO_SIGNATURE: &[&str] = &["gpg failed to sign", "couldn't load public key"];
/// Git goes on after these, and may exit with 0.
const HALF_A_CHECKOUT: &[&str] = &["unable to unlink", "unable to create file", "cannot create directory at"];

const MOST_LINES: usize = 40;

/// Something that the sandbox kept a command from doing.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// For the model and the user, without a full stop.
    pub text: String,
    /// Only a run outside the sandbox gets past it.
    pub needs_leave: bool,
    /// The command didn't do its work, whatever its exit code says.
    pub spoils: bool,
}

impl Obstacle {
    /// One that the model can get past by itself.
    pub(crate) fn hint(text: String) -> Self {
        Self { text, needs_leave: false, spoils: false }
    }

    pub(crate) fn firm(text: String) -> Self {
        Self { needs_leave: true, ..Self::hint(text) }
    }
}

/// A confined command, and what came of it.
pub(crate) struct Scene<'a> {
    pub policy: &'a Policy,
    /// The files that the policy hides, and that were replaced while it ran.
    pub uncovered: &'a [&'a PathBuf],
    pub confinement: Confinement,
    pub project: &'a Path,
    pub command: &'a str,
    pub output: &'a str,
    pub has_failed: bool,
    /// It is known to only read.
    pub only_reads: bool,
    /// Whether a registry's credentials were kept from it.
    pub lacks_credentials: bool,
    /// `None` if it had no network of its own.
    pub attempts: Option<Attempts>,
    /// The ports outside that are only bridges to a job.
    pub bridged: &'a [u16],
}

impl Scene<'_> {
    /// At most one of each kind.
    pub fn obstacles(&self) -> Vec<Obstacle> {
        let lower = self.output.to_lowercase();
        let is_error = |line: &&str| {
            [READ_ONLY, NOT_WRITABLE, DENIED, ABSENT].iter().any(|signs| shows(&line.to_lowercase(), signs))
        };
        let errors: Vec<&str> = self.output.lines().filter(is_error).take(MOST_LINES).collect();
        let in_errors = |look: fn(&Self, &str) -> Option<Obstacle>| errors.iter().find_map(|line| look(self, line));
        let mut found = Vec::from_iter(in_errors(Self::hidden));
        if !self.only_reads {
            found.extend(self.network(&lower));
            found.extend(in_errors(Self::half_a_checkout).or_else(|| in_errors(Self::write)));
            found.extend(self.foreign_socket(&lower).or_else(|| in_errors(Self::no_sockets)));
            found.extend(in_errors(Self::signal));
            found.extend(self.has_failed.then(|| self.privilege(&lower)).flatten());
        }
        found
    }

    fn hidden(&self, line: &str) -> Option<Obstacle> {
        let is_hidden = |path: &PathBuf| {
            self.rights(path) == Rights::Hidden && path.exists() && !self.policy.stand_ins.contains_key(path)
        };
        let path = self.paths_in(line).into_iter().find(is_hidden)?;
        if self.uncovered.contains(&&path) {
            let file = self.shown(&path);
            return Some(Obstacle::hint(format!(
                "The sandbox hid {file} from this command only until the file was replaced"
            )));
        }
        let text = format!("The sandbox hides {}, since it may hold secrets", self.shown(&path));
        Some(Obstacle { needs_leave: !self.only_reads, ..Obstacle::hint(text) })
    }

    fn half_a_checkout(&self, line: &str) -> Option<Obstacle> {
        let lower = line.to_lowercase();
        let is_refused = shows(&lower, READ_ONLY) || lower.contains("resource busy");
        (self.confinement == Confinement::ProjectAndGit && is_refused && shows(&lower, HALF_A_CHECKOUT)).then(|| {
            Obstacle {
                spoils: true,
                ..Obstacle::firm(
                    "The sandbox kept git from replacing some files, so see `git status` for what is left to do".into(),
                )
            }
        })
    }

    fn write(&self, line: &str) -> Option<Obstacle> {
        let lower = line.to_lowercase();
        let has_mounts = platform::has_mounts();
        let is_sure = has_mounts && shows(&lower, READ_ONLY);
        // Landlock and Seatbelt answer as a file's own mode would.
        let may_be = shows(&lower, NOT_WRITABLE) || (!has_mounts && shows(&lower, DENIED));
        let is_refused = |path: &PathBuf| match self.policy.place_of(path) {
            Some((_, Rights::Write | Rights::Hidden)) => false,
            Some((place, _)) if place == path && lower.contains("busy") => true,
            _ => is_sure || (may_be && is_writable_outside(path)),
        };
        let what = match self.paths_in(line).into_iter().rfind(is_refused) {
            path if self.confinement == Confinement::ReadOnly && (is_sure || path.is_some()) => {
                return Some(Obstacle::firm("The sandbox let this command write only in $TMPDIR".into()));
            }
            Some(path) if self.confinement == Confinement::Project && path.iter().any(|name| name == ".git") => {
                format!("{}: .git is writable only for a command line that itself runs git", self.shown(&path))
            }
            Some(path) => self.shown(&path),
            None if is_sure && self.has_failed => "outside the project, temporary folders and build caches".into(),
            None => return None,
        };
        Some(Obstacle::firm(format!("The sandbox kept it from writing {what}")))
    }

    /// Clients word a failed connection in many ways, and some don't repeat the path.
    fn foreign_socket(&self, output: &str) -> Option<Obstacle> {
        let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
        let complaints = self.output.lines().filter(|line| line.to_lowercase().contains("connect")).take(MOST_LINES);
        let command = self.command.lines().next().filter(|_| self.has_failed && output.contains("connect"));
        let socket = complaints.chain(command).flat_map(|line| self.paths_in(line)).find(is_socket)?;
        (self.has_failed || shows(output, DENIED)).then(|| {
            Obstacle::firm(format!("The sandbox lets a command reach only its own sockets, not {}", socket.display()))
        })
    }

    fn no_sockets(&self, line: &str) -> Option<Obstacle> {
        let lower = line.to_lowercase();
        let is_refused =
            lower.contains("not permitted") && shows(&lower, &["listen", "socket", "connect", "[errno 1]"]);
        (is_refused && !platform::allows_unix_sockets(self.policy.network)).then(|| {
            Obstacle::firm("On this machine the sandbox allows no Unix sockets, which may be the cause".into())
        })
    }

    fn signal(&self, line: &str) -> Option<Obstacle> {
        let lower = line.to_lowercase();
        (lower.contains("kill") && shows(&lower, &["not permitted", "eperm"])).then(|| {
            Obstacle::hint("The sandbox lets a command signal only its own processes. `jobs` lists your jobs, and `kill %N` stops one".into())
        })
    }

    fn privilege(&self, output: &str) -> Option<Obstacle> {
        let is_turned_away =
            shows(output, NO_LOGIN) || (self.lacks_credentials && shows(output, REGISTRY_REFUSES) && self.installs());
        let text = if output.contains("no new privileges") {
            "The sandbox allows no sudo"
        } else if shows(output, NO_SIGNATURE) || (self.policy.network && is_turned_away) {
            "The sandbox withholds the user's keys and tokens, which it may need"
        } else {
            return None;
        };
        Some(Obstacle::firm(text.into()))
    }

    fn installs(&self) -> bool {
        const MANAGERS: &[&str] = &["npm", "npx", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "cargo", "go"];
        let has = |words: &[&str]| super::names_in(self.command).any(|name| words.contains(&name));
        has(MANAGERS) && !has(&["test", "run"])
    }

    /// The words of an error message that look like paths, resolved.
    fn paths_in(&self, line: &str) -> Vec<PathBuf> {
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’,()[]".contains(c));
        let words = words.map(|word| word.trim_end_matches([':', '.', ';']).trim_start_matches("unix://"));
        let named = words.filter(|word| !word.is_empty() && !word.contains("://") && !is_program(line, word));
        let paths = named.map(|word| (word.contains('/'), self.policy.folder.join(word)));
        paths
            .filter(|(has_slash, path)| *has_slash || path.exists())
            .filter_map(|(_, path)| follow_links(&path))
            .collect()
    }

    fn rights(&self, path: &Path) -> Rights {
        self.policy.place_of(path).map_or(Rights::Read, |(_, rights)| rights)
    }

    fn shown(&self, path: &Path) -> String {
        shown_path(self.project, path)
    }
}

fn shows(lower: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| lower.contains(sign))
}

/// A message starts with the program that prints it, as in `/bin/bash: line 1: out: Permission denied`.
fn is_program(line: &str, word: &str) -> bool {
    line.strip_prefix(word).is_some_and(|rest| rest.starts_with(": ") && rest.matches(": ").count() > 1)
}

/// A word such as `/admin` is more likely a route than a file.
fn is_writable_outside(path: &Path) -> bool {
    let existing = path.ancestors().find(|outer| outer.exists()).filter(|outer| outer.parent().is_some());
    existing.is_some_and(|path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok())
}
