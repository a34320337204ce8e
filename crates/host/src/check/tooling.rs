//! The virtual environment and the package managers of a project, going by the names of its files.

use std::path::Path;

/// A lock file, and the program that writes it.
const PYTHON_MANAGERS: [(&str, &str); 4] =
    [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];
const NODE_MANAGERS: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package.json", "npm"),
];

/// What a project's commands are run with.
#[derive(Clone, Copy, Debug)]
pub struct Tooling {
    /// The folder of its virtual environment.
    pub venv: Option<&'static str>,
    /// What manages its Python packages.
    pub python: Option<&'static str>,
    /// What manages its Node packages.
    pub node: Option<&'static str>,
}

impl Tooling {
    /// Looks for a few files, and runs nothing.
    pub fn of(root: &Path) -> Self {
        let first = |managers: &[(&str, &'static str)]| {
            managers.iter().find(|(file, _)| root.join(file).is_file()).map(|(_, program)| *program)
        };
        let venv = [".venv", "venv", "env"].into_iter().find(|name| root.join(name).join("pyvenv.cfg").is_file());
        Self { venv, python: first(&PYTHON_MANAGERS), node: first(&NODE_MANAGERS) }
    }
}
