//! `edit`: replace one piece of a file.

use benchmate_project::Error;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::submit;
use super::{placeholder, read_file};
use crate::{Call, Effect, Tool, ToolResult};
use benchmate_host::blocking;

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl Tool for Edit {
    const NAME: &'static str = "edit";
    const DESCRIPTION: &'static str =
        "Replace old_string with new_string. Copy old_string exactly, without line numbers; it must match one place.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        Effect::Write(args.path.clone().into())
    }

    fn title(args: &Args) -> String {
        args.path.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let (context, path) = (call.context.clone(), call.path().to_owned());
        let change = blocking(move || {
            let scope = &context.scope;
            let (old, new) = (&args.old_string, &args.new_string);
            match scope.project.prepare_edit(&path, old, new, args.replace_all.unwrap_or(false), &context.access.seen) {
                Err(Error::NotFound(_)) => {
                    Err(read_file::not_found(scope, &path) + " To make a new file, use write_file.")
                }
                Err(error) => Err(error.to_string()),
                Ok(change) => match placeholder::find_in_edit(&path, old, new) {
                    Some(placeholder) => Err(placeholder.refusal(&scope.shown(&path))),
                    None => Ok(change),
                },
            }
        });
        Ok(submit(call, change.await?).await)
    }
}
