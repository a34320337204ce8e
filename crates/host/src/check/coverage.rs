//! Which lines each test runs. Python and Node are watched by a script of ours, so the project needs no tool for it.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use benchmate_workspace::read_text;
use serde::Deserialize;

use super::copy::ScratchCopy;

const PYTHON: &str = include_str!("tracers/sitecustomize.py");
const NODE: &str = include_str!("tracers/tracer.cjs");

/// What one test ran.
#[derive(Clone, Debug, Deserialize)]
pub struct Trace {
    /// Its function's name, where the tracer knows that.
    pub(super) name: Option<String>,
    /// `None` for what ran outside of any test.
    pub failed: Option<bool>,
    /// Paths in the project with the number of a line. With Python, the one that ran last is last.
    pub lines: Vec<(String, usize)>,
}

/// Puts the tracers into the copy, and gives the variables that start them. Blocks.
pub(super) fn install(copy: &ScratchCopy, command: &str) -> io::Result<Vec<(&'static str, OsString)>> {
    let (traces, tracer) = (copy.folder.path().join("traces"), copy.folder.path().join("tracer.cjs"));
    std::fs::create_dir(&traces)?;
    std::fs::write(&tracer, NODE)?;
    // A command's own `PYTHONPATH` replaces ours, which begins with the copy's root.
    let own = command.split_whitespace().filter_map(|word| word.strip_prefix("PYTHONPATH=")?.split(':').next());
    for file in own.chain(["."]).map(|folder| Path::new(folder.trim_matches(['"', '\''])).join("sitecustomize.py")) {
        if !copy.root.join(&file).exists() {
            let _ = copy.write(&file, PYTHON);
        }
    }
    let mut options = std::env::var_os("NODE_OPTIONS").unwrap_or_default();
    options.push(format!(" --require {tracer:?}"));
    Ok(vec![
        ("BENCHMATE_TRACES", traces.into()),
        ("BENCHMATE_TRACED", copy.root.clone().into()),
        ("NODE_OPTIONS", options),
    ])
}

/// Blocks.
pub(super) fn collect(copy: &ScratchCopy) -> Vec<Trace> {
    let entries = copy.folder.path().join("traces").read_dir().into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let read = |file: std::fs::DirEntry| serde_json::from_str::<Vec<Trace>>(&read_text(&file.path()).ok()??).ok();
    files.filter_map(read).flatten().collect()
}
