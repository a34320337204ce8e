//! Custom commands: Markdown files that become slash commands.

use std::path::{Path, PathBuf};

use benchmate_workspace::Folder;
use regex::{Captures, Regex};

use super::front_matter::Page;
use super::{home_folders, project_folders, skills, trusted_folders};
use crate::Scope;
use benchmate_sys::text::headline;

pub(crate) const PROJECT_FOLDERS: &[&str] = &[".benchmate/commands", ".claude/commands"];
/// Commands may be sorted into folders this deep.
const MAX_DEPTH: usize = 3;

/// A prompt that the user keeps in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct CustomCommand {
    /// The file's name without `.md`, or the skill's name.
    pub name: String,
    /// From its front matter, else its first line.
    pub description: String,
    /// The file.
    pub path: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File,
    Skill,
    /// The project's, and not trusted. It is listed so that typing it leads to the question.
    Withheld,
}

/// The commands by name, skills among them. A project's command wins over the user's, and either over a skill.
pub(crate) fn find(scope: &Scope) -> Vec<CustomCommand> {
    let own = vec![scope.workspace.path(Folder::Commands)];
    let folders =
        [trusted_folders(scope, PROJECT_FOLDERS), own, home_folders(&scope.settings(), &[".claude/commands"])];
    let files = files_in(&folders.concat(), MAX_DEPTH).into_iter().map(|path| {
        // One that can't be read is still listed: running it says what is wrong.
        let description = Page::read(&path).map(|page| page.field("description").unwrap_or(page.body));
        (stem(&path), description.unwrap_or_default(), path, Kind::File)
    });
    let skills = scope.skills().into_iter().map(|skill| (skill.name, skill.description, skill.path, Kind::Skill));
    let skill_folders = project_folders(scope, skills::PROJECT_FOLDERS);
    let withheld = (files_in(&project_folders(scope, PROJECT_FOLDERS), MAX_DEPTH).into_iter())
        .map(|path| (stem(&path), path))
        .chain(skills::files_in(&skill_folders).map(|path| (skills::folder_name(&path), path)))
        .filter(|_| !scope.gate.trust().is_trusted())
        .map(|(name, path)| (name, "From this project, once you trust it".to_owned(), path, Kind::Withheld));

    let command = |(name, description, path, kind): (String, String, _, _)| CustomCommand {
        name: name.split_whitespace().collect::<Vec<_>>().join("-"),
        description: headline(&description, 100),
        path,
        kind,
    };
    let mut commands: Vec<_> = files.chain(skills).chain(withheld).map(command).collect();
    commands.sort_by(|one, other| one.name.cmp(&other.name));
    commands.dedup_by(|later, earlier| later.name == earlier.name);
    commands
}

fn files_in(folders: &[PathBuf], depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten().map(|entry| entry.path())
    {
        if depth > 1 && path.is_dir() {
            files.extend(files_in(&[path], depth - 1));
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            files.push(path);
        }
    }
    files
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The command's text with `$ARGUMENTS` and `$1` to `$9` filled in. Arguments that have no place go at the end.
pub(crate) fn expand(scope: &Scope, command: &CustomCommand, arguments: &str) -> Result<String, String> {
    let name = &command.name;
    let body = match command.kind {
        Kind::File => Page::read(&command.path)?.body,
        Kind::Skill => skills::instructions(scope, &command.path)?,
        Kind::Withheld => {
            return Err(format!("/{name} comes from this project, which is not trusted. /trust or --trust allows it."));
        }
    };
    if body.is_empty() {
        return Err(format!("/{name} has no text. Write its prompt in {}.", command.path.display()));
    }
    let words = words(arguments);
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

/// The words of a line, where quotes hold some together. A stray quote, as in "don't", is only a character, and so
/// is the `#` of `#12`, which would begin a comment in a shell.
pub(crate) fn words(line: &str) -> Vec<String> {
    let word = |found: regex::Match<'_>| {
        let word = found.as_str();
        let inside = ['"', '\''].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
        inside.unwrap_or(word).to_owned()
    };
    regex::Regex::new(r#""[^"]*"|'[^']*'|\S+"#).iter().flat_map(|words| words.find_iter(line)).map(word).collect()
}
