//! Finding files and text in a folder, in parallel, with ripgrep's libraries.
//!
//! Results come in path order, and a limit keeps the first ones in that order, so the same question always gets the
//! same answer. The functions block: call them from a worker.

mod firsts;
mod text;
mod walk;

use std::io;
use std::path::PathBuf;

pub use text::{Case, Match, Query, grep};
pub(crate) use walk::walker;
pub use walk::{Walk, glob};

/// What a search found.
#[derive(Debug)]
pub struct Results<T> {
    /// In path order, and within a file in line order.
    pub items: Vec<T>,
    /// There was more than the limit.
    pub truncated: bool,
    /// How many files and folders [`Walk::skip`] kept out.
    pub skipped: usize,
}

/// Why a search has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The pattern is not a regular expression that can match within a line.
    #[error("The pattern is not a valid regular expression ({0}). Put a backslash before a literal ( [ {{ * + or ?.")]
    Pattern(String),
    /// The file filter is malformed.
    #[error("The file pattern is not valid ({0}). Write it like *.rs or src/**/*.{{ts,tsx}}.")]
    Glob(String),
    /// The place to search is missing or unreadable.
    #[error("Cannot search {}: {source}.", path.display())]
    Root {
        /// The folder or file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// [`Walk::cancel`] was set.
    #[error("The search was cancelled.")]
    Cancelled,
}

#[cfg(test)]
mod tests;
