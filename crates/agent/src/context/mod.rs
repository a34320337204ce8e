//! What the model is told besides the conversation: prompts, the environment, rules, memory, skills and custom commands.

pub(crate) mod commands;
pub(crate) mod environment;
mod front_matter;
pub(crate) mod memory;
pub(crate) mod prompts;
pub(crate) mod rules;
pub(crate) mod skills;

use std::path::{Path, PathBuf};

use benchmate_workspace::{Settings, read_text};

use crate::{CustomCommand, Scope, Skill};

impl Scope {
    /// The skills on offer. Reads the disk.
    pub fn skills(&self) -> Vec<Skill> {
        skills::find(self, &mut Vec::new())
    }

    /// Why other skills are not on offer, a sentence each. Reads the disk.
    pub fn skill_problems(&self) -> Vec<String> {
        skills::problems(self)
    }

    /// The user's slash commands, each run by a prompt of `/name arguments`. Reads the disk.
    pub fn custom_commands(&self) -> Vec<CustomCommand> {
        commands::find(self)
    }

    /// The persona and the notes on the user and the project, each with its purpose. Any that is missing is made, empty.
    pub fn memory_files(&self) -> Vec<(String, PathBuf)> {
        memory::files(self)
    }
}

/// `names` under the user's home directory, where other agents keep what the user wrote for them.
fn home_folders(settings: &Settings, names: &[&str]) -> Vec<PathBuf> {
    let home = settings.variable("HOME").map(Path::new);
    home.iter().flat_map(|home| names.iter().map(|name| home.join(name))).collect()
}

/// Those of `names` that the project has.
pub(crate) fn project_folders(scope: &Scope, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| scope.root.join(name)).filter(|folder| !scope.chat && folder.is_dir()).collect()
}

/// Those of `names` that the project has, if it is trusted.
fn trusted_folders(scope: &Scope, names: &[&str]) -> Vec<PathBuf> {
    let folders = project_folders(scope, names);
    if folders.is_empty() || scope.gate.trust().is_trusted() { folders } else { Vec::new() }
}

/// A file that the user wrote for the model, trimmed and with plain line ends. A missing one is empty.
fn read_prose(path: &Path) -> Result<String, String> {
    let text = read_text(path).map_err(|error| error.to_string())?.unwrap_or_default();
    Ok(text.trim().replace("\r\n", "\n").replace('\r', "\n"))
}

/// As much of such a file as may be in every request; `None` if it is empty or unreadable.
fn read_for_prompt(path: &Path, most_bytes: usize, problems: &mut Vec<String>) -> Option<String> {
    fit_for_prompt(read_prose(path), path, most_bytes, problems)
}

fn fit_for_prompt(
    read: Result<String, String>,
    path: &Path,
    most_bytes: usize,
    problems: &mut Vec<String>,
) -> Option<String> {
    let mut text = read.map_err(|error| problems.push(error)).ok().filter(|text| !text.is_empty())?;
    if text.len() > most_bytes {
        problems.push(format!("{} is over {most_bytes} bytes, so only its start is in the prompt.", path.display()));
        text.truncate(benchmate_sys::text::head(&text, most_bytes).len());
        text += "\n[The rest of the file is left out.]";
    }
    Some(text)
}
