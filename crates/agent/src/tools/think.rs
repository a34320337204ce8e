//! `think`: a place to reason step by step, and to take a step back.

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Effect, Tool, ToolResult};

/// Counts the thoughts of one turn, which is as long as a toolbox lasts.
#[derive(Default)]
pub(super) struct Think(Mutex<u32>);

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

    async fn run(&self, args: Args, _: &Call) -> ToolResult {
        let mut thoughts = self.0.lock();
        let number = *thoughts + 1;
        let text = match args.revises.filter(|earlier| *earlier > 0) {
            Some(earlier) if earlier >= number => return Err(format!("There is no thought {earlier} to revise yet.")),
            Some(earlier) => format!("Thought {number} noted, in place of thought {earlier}."),
            None => format!("Thought {number} noted."),
        };
        *thoughts = number;
        Ok(text.into())
    }
}
