//! `apply_patch`: add, change, move and delete files, all of them or none.

mod hunks;
pub(super) mod in_shell;
mod parse;

use std::path::{Path, PathBuf};

use benchmate_host::blocking;
use benchmate_host::secrets::mask_in_quote;
use benchmate_project::{ChangeSet, Error, Replacement};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::change::submit_all;
use super::{Known, look_alike, notebook, placeholder, read_file, write_file};
use crate::turn_context::TurnContext;
use crate::{Call, Effect, Tool, ToolResult};
use parse::{Action, Hunk, Mark, Patch, Section};

pub(super) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    #[schemars(with = "String")]
    input: Patch,
    #[schemars(extend("unlisted" = true))]
    workdir: Option<String>,
}

impl Args {
    fn path(&self, name: &str) -> PathBuf {
        Path::new(self.workdir.as_deref().unwrap_or_default()).join(name)
    }
}

/// Whether a model was trained on the format: OpenAI's, from GPT-4.1 and o3 on.
pub(super) fn is_native_to(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or_default().to_lowercase();
    let version = name.split_once("gpt-").map_or("", |(_, version)| version);
    ["4.1", "5", "6", "7", "8", "9", "oss"].iter().any(|start| version.starts_with(start))
        || name.contains("codex")
        || matches!(name.split('-').next(), Some("o3" | "o4"))
}

/// The files that a call gives a whole text.
pub(super) fn added_paths(input: &Value) -> Vec<PathBuf> {
    let Ok(args) = Args::deserialize(input) else { return Vec::new() };
    args.input.0.iter().filter(|it| matches!(it.action, Action::Add(_))).map(|it| args.path(&it.path)).collect()
}

impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const DESCRIPTION: &'static str =
        "Change files with a patch: *** Begin Patch, *** Add/Update/Delete File: path, @@ hunks, *** End Patch.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    /// The other files go through the gate before anything is read.
    fn effect(args: &Args) -> Effect {
        Effect::Write(args.path(args.input.0.first().map_or("", |first| &first.path)))
    }

    fn title(args: &Args) -> String {
        args.input.0.iter().map(|section| args.path(&section.path).display().to_string()).collect::<Vec<_>>().join(", ")
    }

    async fn run(&self, mut args: Args, call: &Call) -> ToolResult {
        let mut files: Vec<File> = Vec::new();
        for Section { path, action } in std::mem::take(&mut args.input.0) {
            let named = look_alike::on_disk(&call.scope, &args.path(&path))?;
            let path = call.authorize_write(&named).await?;
            let move_to = match &action {
                Action::Update { move_to: Some(to), .. } => Some(call.authorize_write(&args.path(to)).await?),
                _ => None,
            };
            let move_to = move_to.filter(|to| *to != path);
            // The gate has followed the link, and it is not its target that is meant.
            if (move_to.is_some() || matches!(action, Action::Delete)) && call.scope.root.join(&named).is_symlink() {
                return Err(format!(
                    "No file was changed: {} is a link. Move or delete it by a command.",
                    named.display()
                ));
            }
            match files.iter_mut().find(|file| file.path == path && file.move_to.is_none()) {
                Some(file) => {
                    file.actions.push(action);
                    file.move_to = move_to;
                }
                None => files.push(File { path, move_to, actions: vec![action] }),
            }
        }
        let (context, known) = (call.context.clone(), call.known.clone());
        let set = blocking(move || prepare(&context, &known, &files)).await;
        Ok(submit_all(call, set.map_err(|error| format!("No file was changed. {error}"))?).await)
    }
}

/// All that a patch does to one file, in order.
struct File {
    path: PathBuf,
    move_to: Option<PathBuf>,
    actions: Vec<Action>,
}

fn prepare(context: &TurnContext, known: &Known, files: &[File]) -> Result<ChangeSet, String> {
    let (scope, seen, mut set) = (&context.scope, &context.access.seen, ChangeSet::default());
    let all: Vec<_> = files.iter().flat_map(|file| [Some(&file.path), file.move_to.as_ref()]).flatten().collect();
    for File { path, move_to, actions } in files {
        let shown = scope.shown(path);
        let explain = |error| match error {
            Error::NotFound(_) => read_file::not_found(scope, path),
            Error::Binary(_) => format!("{shown} is a binary file. Change it by a command."),
            other => other.to_string(),
        };
        let update = |text: &str, actions: &[Action]| {
            let start = Replacement { text: text.to_owned(), count: 1, loose: false };
            actions.iter().try_fold(start, |so_far, action| match action {
                Action::Update { hunks, .. } => {
                    let next = apply(path, &shown, &so_far.text, hunks)?;
                    Ok(Replacement { loose: so_far.loose || next.loose, ..next })
                }
                _ => Err(format!("The sections for {shown} contradict each other.")),
            })
        };
        if let Some(to) = move_to {
            let is_new = !matches!(actions[0], Action::Update { .. });
            if is_new || [path, to].iter().any(|end| all.iter().filter(|other| *other == end).count() > 1) {
                return Err(format!(
                    "The move of {shown} shares a path with another section. Send it as a patch of its own."
                ));
            }
            scope.project.check_move(path, to).map_err(explain)?;
            set.moves.push((path.clone(), to.clone()));
        }
        match &actions[..] {
            [Action::Delete] => set.removals.push(scope.project.prepare_removal(path, seen).map_err(explain)?),
            [Action::Add(text), rest @ ..] | [Action::Delete, Action::Add(text), rest @ ..] => {
                set.writes.push(write_file::prepare(context, known, path, &update(text, rest)?.text)?);
            }
            // A file that is only moved need not be text.
            [Action::Update { hunks, .. }] if hunks.is_empty() => {}
            all => set.writes.push(scope.project.prepare_with(path, seen, |text| update(text, all)).map_err(explain)?),
        }
    }
    Ok(set)
}

fn apply(path: &Path, shown: &str, text: &str, hunks: &[Hunk]) -> Result<Replacement, String> {
    let quoted: String = hunks.iter().map(|hunk| hunk.text_of(Mark::Removed) + &hunk.text_of(Mark::Kept)).collect();
    mask_in_quote(&quoted, text).map_or(Ok(()), |why| Err(format!("In {shown}: {why}")))?;
    let stands_in =
        |hunk: &Hunk| placeholder::find_in_edit(path, &hunk.text_of(Mark::Removed), &hunk.text_of(Mark::Added));
    match hunks.iter().find_map(stands_in) {
        Some(placeholder) => Err(placeholder.refusal(shown)),
        None => {
            notebook::edit(path, text, |text| hunks::apply(text, hunks)).map_err(|why| format!("In {shown}: {why}"))
        }
    }
}
