//! `lsp`: ask the language server.

use benchmate_host::blocking;
use benchmate_host::intel::{Cursor, Question, Relation};
use benchmate_host::shell::list_files;
use benchmate_project::ChangeSet;
use benchmate_project::search::{self, Query, Walk};
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::submit_all;
use super::search::read_effect;
use crate::end::INTERRUPTED;
use crate::{Call, Effect, Tool, ToolResult};

/// Answers questions about symbols and errors.
pub struct Lsp;

/// What to ask.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    operation: Operation,
    path: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    symbol: Option<String>,
    new_name: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Definition,
    References,
    Implementation,
    Hover,
    Symbols,
    Callers,
    Diagnostics,
    Rename,
}

impl Args {
    fn symbol(&self) -> Option<&str> {
        self.symbol.as_deref().map(str::trim).filter(|symbol| !symbol.is_empty())
    }
}

impl Tool for Lsp {
    const NAME: &'static str = "lsp";
    const DESCRIPTION: &'static str =
        "Ask the language server. Give symbol (a name is enough) or path+line+column. symbols, diagnostics: a path.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        match (args.operation, read_effect(args.path.as_deref())) {
            (Operation::Rename, Effect::Read(path)) => Effect::Write(path),
            (_, effect) => effect,
        }
    }

    fn title(args: &Args) -> String {
        let line = args.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = args.path.as_ref().map(|path| format!("{path}{line}"));
        let operation = format!("{:?}", args.operation).to_lowercase();
        [Some(operation.as_str()), args.symbol(), place.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let question = Question {
            intel: &call.scope.intel,
            path: call.path(),
            readable: call.readable(),
            symbol: args.symbol(),
            on_hit: &|file| call.scope.gate.let_read(file),
            line: args.line,
            column: args.column,
        };
        let answer = async {
            Some(match args.operation {
                Operation::Definition => question.find(Relation::Definition).await,
                Operation::References => question.find(Relation::References).await,
                Operation::Implementation => question.find(Relation::Implementation).await,
                Operation::Callers => question.find(Relation::Callers).await,
                Operation::Hover => question.hover().await,
                Operation::Symbols => question.symbols().await,
                Operation::Diagnostics => question.diagnostics().await,
                Operation::Rename => return None,
            })
        };
        match call.access.unless_cancelled(answer).await.map_err(|_| INTERRUPTED)? {
            Some(answer) => answer.map(Into::into),
            None => rename(call, &question, args.new_name.as_deref().unwrap_or_default().trim()).await,
        }
    }
}

async fn rename(call: &Call, question: &Question<'_>, new_name: &str) -> ToolResult {
    let is_foreign = |it: char| it.is_whitespace() || "().,:;".contains(it);
    if new_name.is_empty() || new_name.starts_with(|it: char| it.is_ascii_digit()) || new_name.contains(is_foreign) {
        return Err("Give the new name alone, as `new_name`.".into());
    }
    let prepared = call.access.unless_cancelled(question.rename(new_name, &call.access.seen));
    let (writes, renamed) = prepared.await.map_err(|_| INTERRUPTED)??;
    for change in &writes {
        call.authorize_write(&change.path).await?;
    }
    let mut report = submit_all(call, ChangeSet { writes, ..ChangeSet::default() }).await;
    if !report.failed {
        report.text += &remaining(call, &renamed).await?;
    }
    Ok(report)
}

/// A server sees neither comments and strings nor the files of other languages.
async fn remaining(call: &Call, renamed: &Cursor) -> Result<String, String> {
    let (project, name) = (call.scope.project.clone(), renamed.name());
    let (top, readable) = call.scope.intel.checkout(&renamed.path, &call.readable());
    blocking(move || {
        let query = Query { pattern: &name, literal: true, word: true, ..Query::default() };
        let walk = Walk { skip: &|path| !readable(path), ..Walk::new(&top) };
        let files: Vec<_> =
            search::count(&query, &walk, &project.unsaved_texts())?.items.into_iter().map(|it| it.0).collect();
        let note =
            (!files.is_empty()).then(|| format!("\nThe word `{name}` is still in: {}.", list_files(&project, &files)));
        Ok::<_, search::Error>(note.unwrap_or_default())
    })
    .await
}
