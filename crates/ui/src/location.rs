//! A place in a file.

use std::path::PathBuf;

/// A file, and perhaps a place in it. Lines and columns start at 1, and columns count characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The file.
    pub path: PathBuf,
    /// The line, or the first of several.
    pub line: Option<usize>,
    /// The column.
    pub column: Option<usize>,
    /// The last of several lines.
    pub end_line: Option<usize>,
}

impl Location {
    /// No place in particular.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// One character.
    pub fn at(path: impl Into<PathBuf>, line: usize, column: usize) -> Self {
        Self { path: path.into(), line: Some(line), column: Some(column), end_line: None }
    }
}
