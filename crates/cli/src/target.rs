//! What a PATH argument names: a project, and perhaps a place in one of its files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use benchmate_sys::paths::repository_top;
use benchmate_ui::Location;
use benchmate_workspace::expand_home;

/// A project's canonical root, and the file that was named in it.
pub struct Target {
    pub project: PathBuf,
    pub file: Option<Location>,
}

impl Target {
    /// Reads a folder, a file or `file:line[:column]`. A file's project is its repository, else its folder.
    pub fn of(argument: &Path) -> anyhow::Result<Self> {
        let (path, numbers) = split_position(&expand_home(argument));
        let path = path.canonicalize().map_err(|error| match error.kind() {
            ErrorKind::NotFound if argument.to_string_lossy().contains(' ') => {
                anyhow!("`{}` doesn't exist. To run a prompt, put -p before it.", argument.display())
            }
            ErrorKind::NotFound => anyhow!("`{}` doesn't exist. Name a folder or a file.", argument.display()),
            _ => anyhow!("Can't open {}: {error}", argument.display()),
        })?;
        if path.is_dir() {
            path.read_dir().with_context(|| format!("Can't open {}", path.display()))?;
            return Ok(Self { project: path, file: None });
        }
        let project = repository_top(&path).or(path.parent()).unwrap_or(&path).to_owned();
        let file = Location { path, line: numbers.first().copied(), column: numbers.get(1).copied(), end_line: None };
        Ok(Self { project, file: Some(file) })
    }

    /// The current folder.
    pub fn here() -> anyhow::Result<Self> {
        Self::of(Path::new("."))
    }
}

/// Takes a line and a column off the end of a path, unless they are part of an existing name.
fn split_position(argument: &Path) -> (PathBuf, Vec<usize>) {
    let Some(text) = argument.to_str().filter(|_| !argument.exists()) else { return (argument.to_owned(), Vec::new()) };
    // Compilers and grep end a position with a colon.
    let (mut path, mut numbers) = (text.trim_end_matches(':'), Vec::new());
    while numbers.len() < 2
        && !Path::new(path).exists()
        && let Some((rest, number)) = path.rsplit_once(':')
        && let Ok(number) = number.parse::<usize>()
    {
        numbers.insert(0, number.max(1));
        path = rest;
    }
    (path.into(), numbers)
}
