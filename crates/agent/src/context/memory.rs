//! The persona and the agent's notes: plain Markdown in the workspace directory.

use std::path::PathBuf;

use benchmate_workspace::{Folder, append_private};

use super::read_for_prompt;
use crate::Scope;

/// The most that one of these files may add to every request.
pub(crate) const MAX_BYTES: usize = 8_000;

pub(crate) fn user_file(scope: &Scope) -> PathBuf {
    scope.workspace.path(Folder::Memory).join("user.md")
}

/// `None` in Chat mode.
pub(crate) fn project_file(scope: &Scope) -> Option<PathBuf> {
    let name = scope.project.state_dir().file_name().filter(|_| !scope.chat)?;
    Some(scope.workspace.path(Folder::Memory).join(format!("{}.md", name.display())))
}

fn tagged_files(scope: &Scope) -> impl Iterator<Item = (&'static str, PathBuf)> {
    let project = project_file(scope).map(|path| ("notes_on_this_project", path));
    [("persona", scope.workspace.persona_file()), ("notes_on_the_user", user_file(scope))].into_iter().chain(project)
}

/// Makes the files that are missing, so that they are private from the start.
pub(crate) fn files(scope: &Scope) -> Vec<(String, PathBuf)> {
    let files = tagged_files(scope).filter(|(_, path)| path.exists() || append_private(path).is_ok());
    files.map(|(tag, path)| (tag.replace('_', " "), path)).collect()
}

pub(crate) fn sections(scope: &Scope, problems: &mut Vec<String>) -> Vec<String> {
    let section = |(tag, path): (&str, PathBuf)| {
        Some(format!("<{tag}>\n{}\n</{tag}>", read_for_prompt(&path, MAX_BYTES, problems)?))
    };
    tagged_files(scope).filter_map(section).collect()
}
