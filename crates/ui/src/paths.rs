//! Paths as the user reads them. Drawing sanitises them, like any other text.

use std::path::Path;

use benchmate_project::Project;

/// From the project's root, if it is inside.
pub(crate) fn relative(project: &Project, path: &Path) -> String {
    benchmate_sys::text::shown_path(project.root(), path)
}

/// `src/a.rs:12`.
pub(crate) fn at_line(project: &Project, path: &Path, line: usize) -> String {
    format!("{}:{line}", relative(project, path))
}

/// With the home folder as `~`.
pub(crate) fn from_home(path: &Path) -> String {
    let under_home = std::env::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    under_home.as_deref().unwrap_or(path).components().as_path().display().to_string()
}

/// The last part, or all of a path that has none.
pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
