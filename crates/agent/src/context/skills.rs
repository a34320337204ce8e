//! Skills: folders with a `SKILL.md`, of which only the name and description are in the prompt.

use std::path::{Path, PathBuf};

use benchmate_workspace::Folder;

use super::front_matter::Page;
use super::{home_folders, project_folders, trusted_folders};
use crate::Scope;
use benchmate_sys::text::headline;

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
    /// Whether the model may load it. If not, only the user's `/name` does.
    pub for_model: bool,
    /// Its `SKILL.md`.
    pub path: PathBuf,
}

/// The skills by name. A project's skill wins over the user's.
pub(crate) fn find(scope: &Scope, problems: &mut Vec<String>) -> Vec<Skill> {
    let own = vec![scope.workspace.path(Folder::Skills)];
    let folders = [trusted_folders(scope, PROJECT_FOLDERS), own, home_folders(&scope.settings(), PROJECT_FOLDERS)];
    let mut skills: Vec<_> =
        files_in(&folders.concat()).filter_map(|path| load(path).map_err(|why| problems.push(why)).ok()).collect();
    skills.sort_by(|one, other| one.name.cmp(&other.name));
    skills.dedup_by(|later, earlier| later.name == earlier.name);
    skills
}

pub(crate) fn problems(scope: &Scope) -> Vec<String> {
    let mut problems = Vec::new();
    find(scope, &mut problems);
    if project_folders(scope, PROJECT_FOLDERS) != trusted_folders(scope, PROJECT_FOLDERS) {
        problems.push("This project's skills are left out until you trust it (/trust).".into());
    }
    problems
}

/// The `SKILL.md` of each skill in these folders.
pub(super) fn files_in(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let skills = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    skills.filter_map(|skill| {
        let mut files = skill.path().read_dir().ok()?.flatten();
        files.find(|file| file.file_name().eq_ignore_ascii_case("SKILL.md")).map(|file| file.path())
    })
}

pub(super) fn folder_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

fn load(path: PathBuf) -> Result<Skill, String> {
    let page = Page::read(&path)?;
    let description = page
        .field("description")
        .ok_or_else(|| format!("The skill {} is left out: its front matter needs a `description`.", path.display()))?;
    Ok(Skill {
        name: page.field("name").unwrap_or_else(|| folder_name(&path)),
        description: headline(&description, MAX_DESCRIPTION_CHARS),
        for_model: !page.field("disable-model-invocation").is_some_and(|value| value.eq_ignore_ascii_case("true")),
        path,
    })
}

pub(crate) fn section(skills: &[Skill]) -> String {
    let lines: String = skills.iter().map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect();
    format!("<skills>\nWhen one of these fits the task, load it first with the skill tool.\n{lines}</skills>")
}

/// What the model gets when the skill in this file is used.
pub(crate) fn instructions(scope: &Scope, file: &Path) -> Result<String, String> {
    let folder = scope.shown(file.parent().unwrap_or(file));
    Ok(format!("Files that this skill names are in {folder}; read them as needed.\n\n{}", Page::read(file)?.body))
}
