//! `lsp`: ask the language server.

use std::sync::Arc;

use benchmate_host::intel::{Question, Readable, Relation};
use schemars::JsonSchema;
use serde::Deserialize;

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
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        read_effect(args.path.as_deref())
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
            readable: readable(call),
            symbol: args.symbol(),
            line: args.line,
            column: args.column,
        };
        let answer = match args.operation {
            Operation::Definition => question.find(Relation::Definition).await,
            Operation::References => question.find(Relation::References).await,
            Operation::Implementation => question.find(Relation::Implementation).await,
            Operation::Callers => question.find(Relation::Callers).await,
            Operation::Hover => question.hover().await,
            Operation::Symbols => question.symbols().await,
            Operation::Diagnostics => question.diagnostics().await,
        };
        answer.map(Into::into)
    }
}

pub(super) fn read_effect(path: Option<&str>) -> Effect {
    Effect::Read(path.filter(|path| !path.trim().is_empty()).unwrap_or(".").into())
}

/// The path that the gate let through, and whatever else it lets a search see.
pub(super) fn readable(call: &Call) -> Readable {
    let (gate, granted) = (call.scope.gate.clone(), call.path().to_owned());
    Arc::new(move |path| path == granted || gate.is_searchable(path))
}
