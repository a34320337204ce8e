//! A session as a Markdown document.

use std::io::Write;
use std::path::PathBuf;

use benchmate_workspace::{Folder, expand_home, write_private};

use crate::{Event, Scope};

/// Writes to `path`, which must be new, or else into the workspace directory. Gives the file's path.
pub(crate) fn write(scope: &Scope, id: &str, events: &[Event], path: Option<PathBuf>) -> Result<PathBuf, String> {
    if events.is_empty() {
        return Err("There is nothing to export yet.".into());
    }
    let text = markdown(id, events);
    let Some(path) = path else {
        let path = scope.workspace.path(Folder::Exports).join(format!("{id}.md"));
        return write_private(&path, text.as_bytes()).map(|()| path).map_err(|error| error.to_string());
    };
    let path = scope.root.join(expand_home(&path));
    let create = || std::fs::File::create_new(&path)?.write_all(text.as_bytes());
    match scope.project.user_change(&path, create) {
        Ok(()) => Ok(path),
        Err(error) => Err(format!("Can't export to {}: {error}. Name a new file.", scope.shown(&path))),
    }
}

fn markdown(id: &str, events: &[Event]) -> String {
    let mut blocks = vec![format!("# Session {id}")];
    let mut speaker = "";
    for event in events {
        let (who, block) = match event {
            Event::User { text, .. } => ("You", text.clone()),
            Event::Text(text) => ("benchmate", text.trim().to_owned()),
            Event::ToolStarted(call) => {
                let input = fenced("json", &format!("{:#}", call.input));
                (if call.by_user { "You" } else { "benchmate" }, format!("**{}**\n\n{input}", call.name))
            }
            Event::ToolFinished { content, is_error: false, .. } => (speaker, fenced("text", content)),
            Event::ToolFinished { content, .. } => (speaker, format!("Failed:\n\n{}", fenced("text", content))),
            Event::Notice { text, .. } => (speaker, format!("> {}", text.replace('\n', "\n> "))),
            _ => continue,
        };
        if std::mem::replace(&mut speaker, who) != who {
            blocks.push(format!("## {who}"));
        }
        blocks.push(block);
    }
    blocks.join("\n\n") + "\n"
}

/// The fence is longer than any run of backticks inside, so that the text can't close it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
