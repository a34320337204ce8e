//! The prompts in `assets/prompts/`, which a file of the same name in the workspace directory overrides.

use crate::Scope;

pub(crate) struct Asset {
    name: &'static str,
    built_in: &'static str,
}

macro_rules! asset {
    ($name:literal) => {
        Asset { name: $name, built_in: include_str!(concat!("../../assets/", $name)) }
    };
}

pub(crate) const CODING: Asset = asset!("prompts/coding.md");
pub(crate) const CHAT: Asset = asset!("prompts/chat.md");
pub(crate) const SUBAGENT: Asset = asset!("prompts/subagent.md");
pub(crate) const SUMMARISE: Asset = asset!("prompts/summarise.md");
pub(crate) const ACT: Asset = asset!("prompts/act.md");
pub(crate) const PLAN: Asset = asset!("prompts/plan.md");
pub(crate) const BUILD: Asset = asset!("prompts/build.md");
pub(crate) const INIT: Asset = asset!("prompts/init.md");

impl Asset {
    /// The text, with `{project}` and `{workspace}` filled in.
    pub fn text(&self, scope: &Scope) -> Result<String, String> {
        let text = scope.workspace.asset(self.name, self.built_in).map_err(|error| error.to_string())?;
        Ok(text
            .trim()
            .replace("{project}", &scope.root.to_string_lossy())
            .replace("{workspace}", &scope.workspace.root().to_string_lossy()))
    }
}
