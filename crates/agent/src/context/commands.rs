//! Custom commands: Markdown files that become slash commands.

use std::path::{Path, PathBuf};

use benchmate_workspace::Folder;
use regex::{Captures, Regex};

use super::{front_matter, home_folders, trusted_folders};
use crate::Scope;
use crate::text::headline;

pub(crate) const PROJECT_FOLDERS: &[&str] = &[".benchmate/commands", ".claude/commands"];
/// Commands may be sorted into folders this deep.
const MAX_DEPTH: usize = 3;

/// A prompt that the user keeps in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct CustomCommand {
    /// The file's name without `.md`.
    pub name: String,
    /// From its front matter, else its first line.
    pub description: String,
    /// The file.
    pub path: PathBuf,
}

/// The commands by name. A project's command wins over the user's.
pub(crate) fn find(scope: &Scope) -> Vec<CustomCommand> {
    let own = vec![scope.workspace.path(Folder::Commands)];
    let folders =
        [trusted_folders(scope, PROJECT_FOLDERS), own, home_folders(&scope.settings(), &[".claude/commands"])];
    let mut commands = Vec::new();
    for folder in folders.concat() {
        collect(&folder, MAX_DEPTH, &mut commands);
    }
    commands.sort_by(|one, other| one.name.cmp(&other.name));
    commands.dedup_by(|later, earlier| later.name == earlier.name);
    commands
}

fn collect(folder: &Path, depth: usize, commands: &mut Vec<CustomCommand>) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if depth > 1 && path.is_dir() {
            collect(&path, depth - 1, commands);
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            // One that can't be read is still listed: running it says what is wrong.
            let page = front_matter::read(&path).ok().flatten();
            let description = page.map(|page| headline(&page.fields.description.unwrap_or(page.body), 100));
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            commands.push(CustomCommand { name, description: description.unwrap_or_default(), path });
        }
    }
}

/// The command's text with `$ARGUMENTS` and `$1` to `$9` filled in. Arguments that have no place go at the end.
pub(crate) fn expand(command: &CustomCommand, arguments: &str) -> Result<String, String> {
    let body = front_matter::read(&command.path)?.map(|page| page.body).unwrap_or_default();
    let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let places = Regex::new(r"\$(?:ARGUMENTS|([1-9])\b)").map_err(|error| error.to_string())?;
    if !places.is_match(&body) {
        return Ok(format!("{body}\n\n{arguments}").trim_end().to_owned());
    }
    let filled = places.replace_all(&body, |place: &Captures<'_>| match place.get(1) {
        // A number past the last word may be the text's own, as in an awk program.
        Some(digit) => digit
            .as_str()
            .parse()
            .ok()
            .and_then(|n: usize| words.get(n - 1).cloned())
            .unwrap_or_else(|| place[0].to_owned()),
        None => arguments.to_owned(),
    });
    Ok(filled.into_owned())
}
