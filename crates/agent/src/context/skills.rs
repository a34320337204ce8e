//! Skills: folders with a `SKILL.md`, of which only the name and description are in the prompt.

use std::path::{Path, PathBuf};

use benchmate_workspace::{Folder, Settings, Workspace};

use super::{front_matter, home_folders, trusted_folders};
use crate::Scope;
use crate::text::headline;

/// Where a project, or the home directory, keeps skills.
pub(crate) const PROJECT_FOLDERS: &[&str] = &[".agents/skills", ".claude/skills"];
/// The limit that the Agent Skills specification sets.
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// Instructions that the model can load when a task calls for them.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    /// What the model asks for.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// Its `SKILL.md`.
    pub path: PathBuf,
}

/// The user's own skill folders, which tools may read.
fn user_folders(workspace: &Workspace, settings: &Settings) -> Vec<PathBuf> {
    [vec![workspace.path(Folder::Skills)], home_folders(settings, PROJECT_FOLDERS)].concat()
}

/// The skills by name, and what was wrong with those left out. A project's skill wins over the user's.
pub(crate) fn find(scope: &Scope) -> (Vec<Skill>, Vec<String>) {
    let folders = [trusted_folders(scope, PROJECT_FOLDERS), user_folders(&scope.workspace, &scope.settings())].concat();
    let (mut skills, mut problems) = (Vec::new(), Vec::new());
    for entry in folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
        match load(&entry.path()) {
            Ok(skill) => skills.extend(skill),
            Err(problem) => problems.push(problem),
        }
    }
    skills.sort_by(|one, other| one.name.cmp(&other.name));
    skills.dedup_by(|later, earlier| later.name == earlier.name);
    (skills, problems)
}

fn load(folder: &Path) -> Result<Option<Skill>, String> {
    let Some(path) = ["SKILL.md", "skill.md"].iter().map(|name| folder.join(name)).find(|path| path.is_file()) else {
        return Ok(None);
    };
    let Some(page) = front_matter::read(&path)? else { return Ok(None) };
    let description =
        page.fields.description.filter(|description| !description.trim().is_empty()).ok_or_else(|| {
            format!("The skill {} is left out: its front matter needs a `description`.", path.display())
        })?;
    let description = headline(&description.split_whitespace().collect::<Vec<_>>().join(" "), MAX_DESCRIPTION_CHARS);
    let name =
        page.fields.name.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
    Ok(Some(Skill { name, description, path }))
}

pub(crate) fn section(skills: &[Skill]) -> String {
    let lines: String = skills.iter().map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect();
    format!("<skills>\nWhen one of these fits the task, load it first with the skill tool.\n{lines}</skills>")
}

/// The instructions, without their front matter.
pub(crate) fn body(skill: &Skill) -> Result<String, String> {
    Ok(front_matter::read(&skill.path)?.map(|page| page.body).unwrap_or_default())
}
