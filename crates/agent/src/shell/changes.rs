//! Brings what a command, a hook or an MCP tool does to files into the review queue.

use std::path::Path;

use benchmate_project::{Capture, Captured, FileKind, Project};
use tokio::task::spawn_blocking;

const MOST_NAMED: usize = 8;

/// The project's change capture, kept off the runtime's threads.
pub(crate) struct ChangeCapture {
    project: Project,
    capture: Option<Capture>,
}

impl ChangeCapture {
    pub async fn begin(project: &Project, label: &str, background: bool) -> Self {
        let (shared, label) = (project.clone(), label.to_owned());
        let capture = spawn_blocking(move || shared.begin_capture(&label, background)).await.ok();
        Self { project: project.clone(), capture }
    }

    /// Lines that tell the model what changed; none if nothing did.
    pub async fn finish(self) -> Vec<String> {
        let Some(capture) = self.capture else { return Vec::new() };
        let Captured { changed, not_kept } = spawn_blocking(|| capture.finish()).await.unwrap_or_default();
        let note = |title: &str, files: Vec<&Path>| {
            (!files.is_empty()).then(|| format!("{title}: {}", list_files(&self.project, &files)))
        };
        let of_kind =
            |wanted| changed.iter().filter(|(_, kind)| *kind == wanted).map(|(path, _)| path.as_path()).collect();
        let notes = [
            note("Created", of_kind(FileKind::Created)),
            note("Changed", of_kind(FileKind::Modified)),
            note("Deleted", of_kind(FileKind::Deleted)),
            note(
                "Changed or deleted for good, being too large or in an ignored folder",
                not_kept.iter().map(AsRef::as_ref).collect(),
            ),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// The first few, relative to the project, and how many more there are.
pub(crate) fn list_files(project: &Project, files: &[impl AsRef<Path>]) -> String {
    let mut names: Vec<String> =
        files.iter().take(MOST_NAMED).map(|file| project.relative(file.as_ref()).display().to_string()).collect();
    if files.len() > MOST_NAMED {
        names.push(format!("and {} more", files.len() - MOST_NAMED));
    }
    names.join(", ")
}
