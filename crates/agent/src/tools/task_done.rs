//! `task_done`: end the turn with a summary, which becomes its result.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Effect, Fact, Report, Tool, ToolResult};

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

    async fn run(&self, args: Args, _: &Call) -> ToolResult {
        if args.summary.trim().is_empty() {
            return Err("The summary is empty. Say what was done, and how it was checked.".into());
        }
        Ok(Report::from("Noted.").with([Fact::Done(args.summary)]))
    }
}
