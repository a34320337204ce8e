//! `grep`: search the text of files.

use benchmate_project::search::{Match, Query, Walk, grep};
use schemars::JsonSchema;
use serde::Deserialize;

use super::search::rows;
use crate::{Call, Effect, Scope, Tool, ToolResult};

const MAX_MATCHES: usize = 200;

pub(super) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    pattern: String,
    path: Option<String>,
    /// e.g. *.py
    glob: Option<String>,
}

impl Tool for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Search files for a regex; (?i) ignores case.";
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        Effect::Read(args.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".").into())
    }

    fn title(args: &Args) -> String {
        let places = [&args.path, &args.glob].into_iter().flatten();
        places.fold(args.pattern.clone(), |title, place| format!("{title} in {place}"))
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        // Models often search for code such as `parse(` without escaping it.
        let literal = matches!(regex::Regex::new(&args.pattern), Err(regex::Error::Syntax(_)));
        let search = move |scope: &Scope, walk: &Walk<'_>| {
            grep(&Query { pattern: &args.pattern, literal, ..Query::default() }, walk, &scope.project.unsaved_texts())
        };
        let row = |scope: &Scope, found: &Match| format!("{}:{}: {}", scope.shown(&found.path), found.line, found.text);
        let mut text = rows(call, args.glob.filter(|glob| !glob.is_empty()), MAX_MATCHES, search, row).await?;
        if literal {
            text += "[The pattern is not a valid regex, so it was searched for as plain text.]\n";
        }
        Ok(text.into())
    }
}
