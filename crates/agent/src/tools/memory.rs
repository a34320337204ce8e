//! `memory`: keep notes for later sessions. Each change is a hunk in the review queue, so the user can take it back.

use benchmate_workspace::append_private;
use schemars::JsonSchema;
use serde::Deserialize;

use super::blocking;
use crate::context::memory::{MAX_BYTES, project_file, user_file};
use crate::{Call, Effect, Mode, Subject, Tool, ToolResult};

pub(super) struct Memory;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    action: Action,
    text: Option<String>,
    about: Option<About>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[serde(alias = "store", alias = "save")]
    Add,
    #[serde(alias = "delete", alias = "forget")]
    Remove,
    #[serde(alias = "list", alias = "retrieve")]
    View,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum About {
    Project,
    User,
}

/// Calls run in parallel, and each rewrites the file that it read.
static ONE_WRITER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

impl Tool for Memory {
    const NAME: &'static str = "memory";
    const DESCRIPTION: &'static str = "Keep a lasting fact or preference for later sessions.";
    type Args = Args;

    fn effect(_: &Args) -> Effect {
        Effect::None
    }

    fn title(args: &Args) -> String {
        let verb = match args.action {
            Action::Add => "remember:",
            Action::Remove => "forget:",
            Action::View => "view",
        };
        format!("{verb} {}", args.text.as_deref().unwrap_or_default())
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let scope = &call.scope;
        let path = project_file(scope).filter(|_| args.about != Some(About::User)).unwrap_or_else(|| user_file(scope));
        if args.action == Action::View {
            let notes = scope.project.read_text(&path).map(|notes| notes.to_string()).unwrap_or_default();
            return Ok(if notes.trim().is_empty() { "There are no notes yet.".into() } else { notes.into() });
        }
        let note = args.text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        match call.mode() {
            _ if note.is_empty() => return Err("Give the note as `text`.".into()),
            Mode::Plan => return Err("Nothing is changed in plan mode, notes included.".into()),
            Mode::Strict => {
                call.ask(Subject::Write(path.clone()), format!("The agent wants to change its notes: {note}")).await?
            }
            _ => {}
        }
        let _writing = ONE_WRITER.lock().await;
        let context = call.context.clone();
        blocking(move || {
            let project = &context.scope.project;
            append_private(&path).map_err(|error| error.to_string())?;
            let old = project.read_text(&path).map_err(|error| error.to_string())?;
            let new = revised(&old.to_string(), args.action, &context.scope.secrets.mask(&note))?;
            let change =
                project.prepare_replace(&path, &old, &new, &context.seen).map_err(|error| error.to_string())?;
            if change.repeats_rejected {
                return Err("The user has rejected this note before.".to_owned());
            }
            if !change.is_empty() {
                project.apply(&change).map_err(|error| error.to_string())?;
            }
            Ok(format!("The notes are updated ({} of {MAX_BYTES} bytes used).", new.len()).into())
        })
        .await
    }
}

fn revised(notes: &str, action: Action, note: &str) -> Result<String, String> {
    let note = note.trim_start_matches("- ");
    let line = format!("- {note}");
    if action == Action::Remove {
        // A note that is named whole is the one, even if another holds its words too.
        let is_whole = notes.lines().any(|old| old == line);
        let is_meant = |old: &&str| match is_whole {
            true => old.trim_end() == line,
            false => old.to_lowercase().contains(&note.to_lowercase()),
        };
        return match notes.lines().filter(is_meant).count() {
            found if found == 1 || is_whole => Ok(notes.split_inclusive('\n').filter(|old| !is_meant(old)).collect()),
            found => Err(format!("{found} notes hold that text, and it must pick out one. The notes are:\n{notes}")),
        };
    }
    if notes.lines().any(|old| old == line) {
        return Ok(notes.to_owned());
    }
    let gap = if notes.is_empty() || notes.ends_with('\n') { "" } else { "\n" };
    let new = format!("{notes}{gap}{line}\n");
    if new.len() > MAX_BYTES {
        return Err(format!("The notes would pass their limit of {MAX_BYTES} bytes. Remove one first, or write less."));
    }
    Ok(new)
}
