//! What benchmate itself knows of a turn's work, whatever the agent says of it.

use serde::{Deserialize, Serialize};

/// How many failures the lines name.
const NAMED_FAILURES: usize = 5;

/// The facts at the end of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// What the agent's changes add up to. `None` after a check of the user's, and if that couldn't be worked out.
    pub changed: Option<Changed>,
    /// The last run of the check, which may be from an earlier turn.
    pub check: Option<CheckReport>,
    /// Why the work was not checked, as a sentence.
    pub unchecked: Option<String>,
    /// Whether that is about a check that the user named.
    pub has_passed_over: bool,
}

/// The size of a turn's changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changed {
    /// Files that were made, changed, moved or removed.
    pub files: usize,
    /// New lines.
    pub added: usize,
    /// Lines that went.
    pub removed: usize,
}

/// One run of the check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckReport {
    /// The command line.
    pub command: String,
    /// Whether it exited with 0.
    pub passed: bool,
    /// `None` if it was killed or ran out of time.
    pub exit_code: Option<i32>,
    /// How it ended, in words.
    pub ending: String,
    /// Whether it failed before the turn's changes too, where that is known.
    pub failed_before: Option<bool>,
    /// The first of the failures that could be read from its output, new ones first.
    pub failures: Vec<Failure>,
    /// How many there are in all.
    pub failure_count: usize,
    /// Whether the sandbox may be why it failed.
    pub met_sandbox: bool,
    /// After a pass: the tests, and what configures them, that the turn changed.
    pub changed_tests: Vec<String>,
    /// After a failure: the files that someone else changed during the turn.
    pub changed_by_others: Vec<String>,
    /// Whether files have changed since it ran.
    pub stale: bool,
}

/// A failed test, or an error of a compiler or linter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The test's name, or the error.
    pub name: String,
    /// `path:line`, in the project.
    pub place: Option<String>,
    /// A line of what went wrong; it may be empty.
    pub message: String,
    /// Whether it came with the turn's changes, where that is known.
    pub new: Option<bool>,
}

/// What one line of [`Evidence`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The check passed, on the files as they are.
    Passed,
    /// The check failed.
    Failed,
    /// One of its failures.
    Detail,
    /// A reason to doubt the work.
    Doubt,
    /// The size of the changes.
    Size,
}

impl Evidence {
    /// As every front end words it.
    pub fn lines(&self) -> Vec<(Finding, String)> {
        let mut lines = self.check.as_ref().map(CheckReport::lines).unwrap_or_default();
        lines.extend(self.unchecked.clone().map(|why| (Finding::Doubt, why)));
        lines.extend(self.changed.map(|Changed { files, added, removed }| match files {
            0 => (Finding::Size, "No files changed".to_owned()),
            _ => (Finding::Size, format!("{files} file{} +{added} -{removed}", if files == 1 { "" } else { "s" })),
        }));
        lines
    }

    /// The lines as one text.
    pub fn text(&self) -> String {
        let indented = |(finding, line)| if finding == Finding::Detail { format!("  {line}") } else { line };
        self.lines().into_iter().map(indented).collect::<Vec<_>>().join("\n")
    }
}

impl CheckReport {
    fn lines(&self) -> Vec<(Finding, String)> {
        let Self { command, ending, .. } = self;
        let mut lines = vec![match (self.passed, self.stale) {
            (true, false) => (Finding::Passed, format!("Check passed: {command}")),
            (true, true) => (Finding::Doubt, format!("Files changed since the check passed: {command}")),
            (false, false) => (Finding::Failed, format!("Check failed ({ending}): {command}")),
            (false, true) => (Finding::Doubt, format!("Files changed since the check failed: {command}")),
        }];
        lines.extend(self.failures.iter().take(NAMED_FAILURES).map(|failure| (Finding::Detail, failure.line())));
        if self.failure_count > NAMED_FAILURES {
            lines.push((Finding::Detail, format!("and {} more", self.failure_count - NAMED_FAILURES)));
        }
        if let Some(failed) =
            self.failed_before.filter(|_| !self.passed && self.failures.iter().all(|it| it.new.is_none()))
        {
            let before = if failed { "It failed before these changes too." } else { "It passed before these changes." };
            lines.push((Finding::Detail, before.to_owned()));
        }
        if !self.changed_by_others.is_empty() {
            lines.push((Finding::Doubt, format!("Changed by others meanwhile: {}", self.changed_by_others.join(", "))));
        }
        if self.met_sandbox {
            lines.push((Finding::Doubt, "The sandbox may be the cause. See [sandbox] in the settings.".into()));
        }
        if !self.changed_tests.is_empty() {
            lines.push((Finding::Doubt, format!("The tests were changed too: {}", self.changed_tests.join(", "))));
        }
        lines
    }
}

impl Failure {
    fn line(&self) -> String {
        let origin = self.new.map_or("", |new| if new { "new: " } else { "already failing: " });
        let place = self.place.as_deref().unwrap_or_default();
        // pytest, Vitest and compilers begin the name with a file, and one file is enough for a line.
        let rest = ["::", " > ", ": "]
            .iter()
            .filter_map(|mark| self.name.split_once(mark))
            .find(|(start, _)| start.contains('.') && !start.contains(' ') && !place.is_empty());
        let name = rest.map_or(self.name.as_str(), |(_, rest)| rest);
        let message = if self.new == Some(false) { "" } else { &self.message };
        let said: Vec<_> = [name, message].into_iter().filter(|part| !part.is_empty()).collect();
        format!("{origin}{}", format!("{place} {}", said.join(": ")).trim())
    }
}
