//! Brings what a command, a hook or an MCP tool does to files into the review queue.

use std::path::Path;

use benchmate_project::{AgentId, Capture, Captured, Earlier, FileKind, Program, Project};
use benchmate_sys::text::shown_path;
use tokio::task::{JoinError, spawn_blocking};

use super::Shell;

const MOST_NAMED: usize = 8;

/// The project's change capture, kept off the runtime's threads.
pub(crate) struct ChangeCapture {
    project: Project,
    capture: Capture,
}

/// What a capture found, for the agent.
#[derive(Default)]
pub struct Changes {
    /// A line for each kind of change; none if there was none.
    pub notes: Vec<String>,
    /// Whether any was more than a build product.
    pub wrote: bool,
}

fn crashed(error: JoinError) -> String {
    format!("Capturing changes for the review failed, which is a bug in benchmate: {error}")
}

impl ChangeCapture {
    /// After an error the command must not run.
    pub async fn begin(project: &Project, agent: AgentId, program: Program) -> Result<Self, String> {
        let shared = project.clone();
        let begun = spawn_blocking(move || shared.begin_capture(agent, program)).await.map_err(crashed);
        let capture = begun.and_then(|begun| begun.map_err(|error| error.to_string()));
        Ok(Self { project: project.clone(), capture: capture.inspect_err(|error| project.notice(error.clone()))? })
    }

    /// For a command of the user's own, whose changes are then told apart from those of an agent's jobs.
    pub async fn begin_for_user(project: &Project, command: &str) -> Result<Self, String> {
        let (shared, command) = (project.clone(), command.to_owned());
        let capture = spawn_blocking(move || shared.begin_user_command(&command, &[])).await.map_err(crashed)?;
        Ok(Self { project: project.clone(), capture })
    }

    pub async fn finish(self) -> Changes {
        let Self { project, capture } = self;
        describe(&project, spawn_blocking(|| capture.finish()).await)
    }

    /// Gives the changes so far, and goes on capturing until the job has ended. The job keeps the later ones.
    pub async fn continue_as_job(self, shell: &Shell, job: u32) -> Changes {
        let Self { project, capture } = self;
        let (so_far, capture) = match spawn_blocking(move || (capture.continue_as_job(), capture)).await {
            Ok(both) => both,
            Err(error) => return describe(&project, Err(error)),
        };
        let (rest, ended) = (Self { project: project.clone(), capture }, shell.job_ended(job));
        let later = tokio::spawn(async move {
            ended.await;
            rest.finish().await
        });
        if let Some(job) = shell.0.jobs.get(job) {
            job.expect_changes(later).await;
        }
        describe(&project, Ok(so_far))
    }
}

fn describe(project: &Project, captured: Result<Captured, JoinError>) -> Changes {
    let Captured { changed, moved, aside, failure, .. } = captured.unwrap_or_else(|error| {
        let failure = crashed(error);
        project.note_unrecorded();
        project.notice(failure.clone());
        Captured { failure: Some(failure), ..Captured::default() }
    });
    let note = |title: &str, files: Vec<&Path>| {
        (!files.is_empty()).then(|| format!("{title}: {}", list_files(project, &files)))
    };
    let of_kind = |wanted| changed.iter().filter(|(_, kind)| *kind == wanted).map(|(path, _)| path.as_path()).collect();
    let of_fate = |wanted| aside.iter().filter(|(_, fate)| *fate == wanted).map(|(path, _)| path.as_path()).collect();
    let mut notes = Vec::from_iter(note("Created", of_kind(FileKind::Created)));
    notes.extend(note("Changed", of_kind(FileKind::Modified)));
    notes.extend(note("Deleted", of_kind(FileKind::Deleted)));
    notes.extend(note("Moved to", moved.iter().map(|(_, to)| to.as_path()).collect()));
    notes.extend(note("Changed outside the review, with a copy kept for the user", of_fate(Earlier::Kept)));
    notes.extend(note("Changed or deleted for good, being too large or in an ignored folder", of_fate(Earlier::Lost)));
    notes.extend(failure);
    let wrote = !notes.is_empty();
    notes.extend(note("Changed outside the review, being ignored, generated or too large", of_fate(Earlier::Nothing)));
    Changes { notes, wrote }
}

/// The first few, relative to the project, and how many more there are.
pub fn list_files(project: &Project, files: &[impl AsRef<Path>]) -> String {
    let mut names: Vec<String> =
        files.iter().take(MOST_NAMED).map(|file| shown_path(project.root(), file.as_ref())).collect();
    if files.len() > MOST_NAMED {
        names.push(format!("and {} more", files.len() - MOST_NAMED));
    }
    names.join(", ")
}
