//! `grep`: search the text of files.

use std::cmp::Reverse;
use std::path::PathBuf;

use benchmate_project::Rope;
use benchmate_project::search::{Case, Error, Match, Query, Walk, count, grep};
use benchmate_sys::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::notebook;
use super::search::{self, fit, read_effect, table, with_notes};
use crate::{Call, Effect, Scope, Tool, ToolResult};

const MAX_MATCHES: usize = 200;
const MAX_FILES: usize = 500;
const MAX_CONTEXT: usize = 200;
/// A cut result gives the counts of so many files.
const COUNTED_FILES: usize = 15;

pub(super) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    pattern: String,
    path: Option<String>,
    /// e.g. *.py
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// Lines around
    context: Option<usize>,
    files_only: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    before: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    after: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    count: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    literal: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    limit: Option<usize>,
}

impl Tool for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Search files for a regex.";
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        read_effect(args.path.as_deref())
    }

    fn title(args: &Args) -> String {
        let places = [&args.path, &args.glob].into_iter().flatten();
        places.fold(args.pattern.clone(), |title, place| format!("{title} in {place}"))
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let byte_limit = call.limit();
        let text = search::run(call, move |scope, walk| {
            // A filter is written from the project's top as often as from `path`.
            let folder = scope.shown(walk.root);
            let glob = args
                .glob
                .as_deref()
                .map(|it| it.strip_prefix(&folder).filter(|rest| rest.starts_with('/')).unwrap_or(it));
            let (walk, unsaved) = (Walk { glob, ..walk }, scope.project.unsaved_texts());
            Search { args: &args, scope, walk, unsaved, byte_limit }.answer()
        });
        Ok(text.await?.into())
    }
}

struct Search<'a> {
    args: &'a Args,
    scope: &'a Scope,
    walk: Walk<'a>,
    unsaved: Vec<(PathBuf, Rope)>,
    byte_limit: usize,
}

impl Search<'_> {
    fn answer(&self) -> Result<String, Error> {
        let Args { pattern, ignore_case, literal, .. } = self.args;
        let case = if *ignore_case == Some(true) { Case::Insensitive } else { Case::Sensitive };
        let query =
            Query { pattern, case, literal: *literal == Some(true), view: Some(notebook::cells), ..Query::default() };
        match self.find(query) {
            // Models often search for code such as `parse(` without escaping it.
            Err(invalid @ (Error::Pattern(_) | Error::Unsupported(_))) => {
                match self.find(Query { literal: true, ..query }) {
                    Ok((text, true)) => {
                        Ok(text + "\n[The pattern is not a valid regex, so it was searched for as plain text.]")
                    }
                    _ => Err(invalid),
                }
            }
            Ok((text, false)) if pattern.contains("\\|") && !query.literal => {
                Ok(text + "\n[`\\|` is a plain bar here. For alternatives, write `|`.]")
            }
            found => Ok(found?.0),
        }
    }

    /// The result, and whether anything was found.
    fn find(&self, query: Query<'_>) -> Result<(String, bool), Error> {
        let (scope, args) = (self.scope, self.args);
        let at_most =
            |most: usize| Walk { limit: args.limit.filter(|it| *it > 0).unwrap_or(most).min(most), ..self.walk };
        if args.files_only == Some(true) || args.count == Some(true) {
            let found = count(&query, &at_most(MAX_FILES), &self.unsaved)?;
            let row = |(path, count): &(PathBuf, usize)| match args.count {
                Some(true) => format!("{}: {count}", scope.shown(path)),
                _ => scope.shown(path),
            };
            return Ok((table(scope, &self.walk, &found, self.byte_limit, row), !found.items.is_empty()));
        }
        let [before, after] = [args.before, args.after].map(|side| side.or(args.context).unwrap_or(0).min(MAX_CONTEXT));
        let found = grep(&Query { before, after, ..query }, &at_most(MAX_MATCHES), &self.unsaved)?;
        let earlier = [None].into_iter().chain(found.items.iter().map(Some));
        let all =
            found.items.iter().zip(earlier).map(|(it, earlier)| self.rows(it, earlier.filter(|_| before + after > 0)));
        let (mut rows, is_all) = fit(all, self.byte_limit);
        if found.truncated || !is_all {
            rows.push(self.counts(&query, rows.len())?);
        }
        Ok((with_notes(scope, &self.walk, &found, rows), !found.items.is_empty()))
    }

    /// A match with the lines around it, as ripgrep marks them: `--` parts it from an `earlier` one that it doesn't touch.
    fn rows(&self, found: &Match, earlier: Option<&Match>) -> String {
        let (name, first) = (self.scope.shown(&found.path), found.line - found.before.len());
        let is_apart = earlier.is_some_and(|it| it.path != found.path || it.line + it.after.len() + 1 < first);
        let lines = (first..).zip(found.before.iter().chain([&found.text]).chain(&found.after));
        let rows = lines.map(|(line, text)| match line == found.line {
            true => format!("{name}:{line}: {text}"),
            false => format!("{name}-{line}- {text}"),
        });
        is_apart.then(|| "--".to_owned()).into_iter().chain(rows).collect::<Vec<_>>().join("\n")
    }

    /// Says where all the matches are, so that the next search can aim.
    fn counts(&self, query: &Query<'_>, shown: usize) -> Result<String, Error> {
        let mut files = count(query, &self.walk, &self.unsaved)?.items;
        files.sort_by_key(|(_, count)| Reverse(*count));
        let total: usize = files.iter().map(|(_, count)| count).sum();
        let most =
            files.iter().take(COUNTED_FILES).map(|(path, count)| format!("{} ({count})", self.scope.shown(path)));
        let (most, _) = fit(most, 700);
        Ok(format!(
            "[These are the first {shown}; there are more: {total} in {}. Narrow the search. Most are in: {}]",
            text::count(files.len(), "file"),
            most.join(", ")
        ))
    }
}
