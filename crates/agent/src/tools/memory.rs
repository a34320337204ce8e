//! `memory`: keep notes for later sessions. Each change goes through the review, and counts once it is accepted.

use benchmate_project::Seen;
use benchmate_workspace::append_private;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::memory::{MAX_BYTES, accepted, project_file, user_file};
use crate::{Call, Effect, Review, Tool, ToolResult};
use benchmate_host::blocking;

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

impl Tool for Memory {
    const NAME: &'static str = "memory";
    const DESCRIPTION: &'static str = "Keep a lasting fact or preference for later sessions.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        if args.action == Action::View { Effect::None } else { Effect::WriteNotes }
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
            let scope = scope.clone();
            let notes = blocking(move || accepted(&scope, &path)).await?;
            return Ok(if notes.is_empty() { "There are no accepted notes yet.".into() } else { notes.into() });
        }
        let note = args.text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        if note.is_empty() {
            return Err("Give the note as `text`.".into());
        }
        let context = call.context.clone();
        let change = blocking(move || {
            let project = &context.scope.project;
            append_private(&path).map_err(|error| error.to_string())?;
            let old = project.read_text(&path).map_err(|error| error.to_string())?;
            let new = revised(&old.to_string(), args.action, &context.scope.secrets.mask(&note))?;
            // The model isn't shown the file, so it must not pass for one that it has seen.
            project.prepare_replace(&path, &old, &new, &Seen::default()).map_err(|error| error.to_string())
        })
        .await?;
        let size = format!("{} of {MAX_BYTES} bytes used", change.new.len_bytes());
        if change.repeats_rejected {
            return Err("The user has rejected this note before.".into());
        }
        if change.is_empty() {
            return Ok("That note is there already.".into());
        }
        let Some(outcome) = call.access.submit(&change, Review::of(&change, &call.permit)).await? else {
            return Ok(format!("The notes are updated ({size}). The change counts once the user accepts it.").into());
        };
        let report = scope.secrets.mask(&outcome.report);
        match (outcome.accepted, outcome.rejected) {
            (0, 0) => Err("Interrupted before the user decided; the notes are as they were.".into()),
            (0, _) => Err(format!("The user rejected the change; the notes are as they were.\n{report}")),
            _ => Ok(format!("The notes are updated ({size}).\n{report}").trim_end().into()),
        }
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
            found => Err(format!("{found} notes hold that text, and it must pick out one. Use view to see them.")),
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
