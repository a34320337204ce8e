//! `think`: a place to reason step by step, and to take a step back.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Effect, Tool, ToolResult};

pub(super) struct Think;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    thought: String,
    /// Number of the thought that this corrects
    revises: Option<u32>,
}

impl Tool for Think {
    const NAME: &'static str = "think";
    const DESCRIPTION: &'static str = "Note one step of reasoning on a hard problem.";
    type Args = Args;

    fn effect(_: &Args) -> Effect {
        Effect::None
    }

    fn title(args: &Args) -> String {
        args.thought.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let mut tally = call.context.tally();
        let number = tally.thoughts + 1;
        let text = match args.revises.filter(|earlier| *earlier > 0) {
            Some(earlier) if earlier >= number => return Err(format!("There is no thought {earlier} to revise yet.")),
            Some(earlier) => format!("Thought {number} noted, in place of thought {earlier}."),
            None => format!("Thought {number} noted."),
        };
        tally.thoughts = number;
        Ok(text.into())
    }
}
