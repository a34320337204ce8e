//! `write_file`: create a file, or replace all of its text.

use std::path::Path;

use benchmate_project::Change;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::submit;
use super::placeholder::{self, Suspect};
use super::{Known, SeenLines};
use crate::turn_context::TurnContext;
use crate::{Call, Effect, Tool, ToolResult};
use benchmate_host::blocking;

pub(super) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    content: String,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Create a file, or replace all of its text.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        Effect::Write(args.path.clone().into())
    }

    fn title(args: &Args) -> String {
        args.path.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let (context, known, path) = (call.context.clone(), call.known.clone(), call.path().to_owned());
        let change = blocking(move || prepare(&context, &known, &path, &args.content));
        Ok(submit(call, change.await?).await)
    }
}

/// Prepares giving a file this text, unless that drops some by accident. Blocks.
pub(super) fn prepare(context: &TurnContext, known: &Known, path: &Path, content: &str) -> Result<Change, String> {
    let scope = &context.scope;
    let change = scope.project.prepare_write(path, content, &context.access.seen).map_err(|error| error.to_string())?;
    known.seen_lines.get(path).unwrap_or(&SeenLines::default()).check(&change, scope)?;
    match placeholder::find(path, &change.old.to_string(), &change.new.to_string(), Suspect::Likely) {
        Some(placeholder) => Err(placeholder.refusal(&scope.shown(path))),
        None => Ok(change),
    }
}
