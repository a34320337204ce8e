//! `skill`: load a skill's instructions.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::skills;
use crate::{Call, Effect, Tool, ToolResult};
use benchmate_host::blocking;

pub(super) struct LoadSkill;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    name: String,
}

impl Tool for LoadSkill {
    const NAME: &'static str = "skill";
    const DESCRIPTION: &'static str = "Load a skill's instructions.";
    type Args = Args;

    fn effect(_: &Args) -> Effect {
        Effect::None
    }

    fn title(args: &Args) -> String {
        args.name.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let scope = call.scope.clone();
        blocking(move || {
            let mut all = scope.skills();
            all.retain(|skill| skill.for_model);
            let Some(skill) = all.iter().find(|skill| skill.name.eq_ignore_ascii_case(args.name.trim())) else {
                let names: Vec<_> = all.iter().map(|skill| skill.name.as_str()).collect();
                return Err(format!("There is no skill '{}'. There are: {}.", args.name, names.join(", ")));
            };
            skills::instructions(&scope, &skill.path).map(Into::into)
        })
        .await
    }
}
