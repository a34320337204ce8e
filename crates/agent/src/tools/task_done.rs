//! `task_done`: end the turn with a summary, which becomes its result.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Effect, Tool, ToolResult};

pub(super) struct TaskDone;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    summary: String,
}

impl Tool for TaskDone {
    const NAME: &'static str = "task_done";
    const DESCRIPTION: &'static str = "Finish, once the work is done and checked, with a summary for the user.";
    type Args = Args;

    fn effect(_: &Args) -> Effect {
        Effect::None
    }

    fn title(_: &Args) -> String {
        String::new()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        if args.summary.trim().is_empty() {
            return Err("The summary is empty. Say what was done, and how it was checked.".into());
        }
        call.context.tally().done = Some(args.summary);
        Ok("Noted.".into())
    }
}
