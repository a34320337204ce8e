//! What the model is told besides the conversation: the prompt, rules, memory, skills and attached files.

pub(crate) mod commands;
mod front_matter;
mod head_start;
pub(crate) mod memory;
pub(crate) mod mentions;
pub(crate) mod message;
pub(crate) mod prompts;
pub(crate) mod rules;
pub(crate) mod skills;
pub(crate) mod slash;
pub(crate) mod system;

use std::path::{Path, PathBuf};

use benchmate_workspace::Settings;

use crate::Scope;

/// `names` under the user's home directory, where other agents keep what the user wrote for them.
fn home_folders(settings: &Settings, names: &[&str]) -> Vec<PathBuf> {
    let home = settings.variable("HOME").map(Path::new);
    home.iter().flat_map(|home| names.iter().map(|name| home.join(name))).collect()
}

/// Those of `names` that the project has, if it is trusted.
fn trusted_folders(scope: &Scope, names: &[&str]) -> Vec<PathBuf> {
    let folders: Vec<_> = names.iter().map(|name| scope.root.join(name)).filter(|folder| folder.is_dir()).collect();
    if scope.chat || folders.is_empty() || !scope.gate.trust().is_trusted() { Vec::new() } else { folders }
}
