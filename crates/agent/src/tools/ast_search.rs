//! The `ast_search` tool.

use std::ops::ControlFlow;

use benchmate_ast::Language;
use benchmate_sys::text::shown_path;
use schemars::JsonSchema;
use serde::Deserialize;

use super::search::read_effect;
use crate::{Call, Effect, Tool, ToolResult};
use benchmate_host::intel::MAX_ROWS;

const MAX_SNIPPET_CHARS: usize = 200;

/// Finds code by its structure.
pub struct AstSearch;

/// What to find, and where.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    pattern: String,
    language: Option<String>,
    path: Option<String>,
}

impl Tool for AstSearch {
    const NAME: &'static str = "ast_search";
    const DESCRIPTION: &'static str = "Find code by structure with an ast-grep pattern (or YAML `rule:`). $A is one node, $$$A several: foo($A, $$$B)";
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        read_effect(args.path.as_deref())
    }

    fn title(args: &Args) -> String {
        args.pattern.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let named = args.language.as_deref().filter(|name| !name.trim().is_empty());
        let languages = match named.map(Language::searchable).transpose().map_err(|error| error.to_string())? {
            // Someone who says TypeScript means the project's components too.
            Some(Language::TypeScript) => vec![Language::TypeScript, Language::Tsx],
            language => Vec::from_iter(language),
        };
        let project = call.scope.project.clone();
        if !call.path().exists() && project.document(call.path()).is_none() {
            return Err(format!("{} does not exist.", call.scope.shown(call.path())));
        }
        let readable = call.readable();
        let search = call.scope.intel.with_files(call.path(), languages, &readable, move |files| {
            let mut rows = Vec::new();
            let unread = files.search(&args.pattern, |path, matches| {
                let path = shown_path(project.root(), path);
                rows.extend(matches.iter().take(MAX_ROWS + 1).map(|found| {
                    let code: String =
                        found.snippet.lines().next().unwrap_or_default().chars().take(MAX_SNIPPET_CHARS).collect();
                    let more = if code.len() < found.snippet.len() { " …" } else { "" };
                    format!("{path}:{}: {code}{more}", found.line)
                }));
                if rows.len() > MAX_ROWS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            unread.map(|unread| (rows, unread))
        });
        let (mut rows, unread) = search.await.map_err(|error| error.to_string())?;
        if rows.is_empty() {
            rows.push(
                "No matches. Ignored files and installed packages are searched only if given as `path`.".to_owned(),
            );
        } else if rows.len() > MAX_ROWS {
            rows.truncate(MAX_ROWS);
            rows.push("There are more: narrow the pattern or the path.".to_owned());
        }
        rows.extend(unread.first().map(|first| format!("Files not searched: {}, such as {first}", unread.len())));
        Ok(rows.join("\n").into())
    }
}
