//! The slash commands that the agent itself understands, so that they work headless too.

use std::path::PathBuf;

use crate::context::commands::{self, words};
use crate::context::prompts;
use crate::turn_context::TurnContext;
use crate::{Mode, slash_command};

/// A command that needs no turn of the model.
pub(crate) enum Local {
    Compact(Option<String>),
    Add(Vec<String>),
    Plan,
    Stats,
    Context,
    Check(Option<String>),
    Export(Option<PathBuf>),
}

/// A message with its command carried out.
pub(super) struct Expanded {
    pub text: String,
    /// Paths to attach.
    pub added: Vec<String>,
}

fn paths(line: &str) -> Vec<String> {
    // `@"my notes.md"` is how a mention quotes a path.
    words(&format!(" {line}").replace(" @", " "))
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

pub(crate) fn local(text: &str) -> Option<Local> {
    match slash_command(text)? {
        ("compact", focus) => Some(Local::Compact((!focus.is_empty()).then(|| focus.to_owned()))),
        ("add", line) if !line.contains('\n') => Some(Local::Add(paths(line))),
        ("plan", "") => Some(Local::Plan),
        ("stats", "") => Some(Local::Stats),
        ("context", "") => Some(Local::Context),
        ("check", command) => Some(Local::Check((!command.is_empty()).then(|| command.to_owned()))),
        ("export", path) => Some(Local::Export((!path.is_empty()).then(|| path.into()))),
        _ => None,
    }
}

/// A message that starts with a path stays as it is. A mistyped command is refused, since the model would guess at it.
pub(super) fn expand(context: &TurnContext, typed: &str) -> Result<Expanded, String> {
    let scope = &context.scope;
    let joined = |first: &str, second: &str| format!("{first}\n\n{second}").trim().to_owned();
    let mut added = Vec::new();
    let text = match slash_command(typed) {
        Some(("plan", task)) => {
            context.access.approver.set_mode(Mode::Plan);
            joined(task, &prompts::PLAN.text(scope)?)
        }
        Some(("build", note)) => {
            context.access.approver.leave_plan();
            joined(&prompts::BUILD.text(scope)?, note)
        }
        Some(("init", note)) => joined(&prompts::INIT.text(scope)?, note),
        Some(("add", rest)) => {
            let (line, message) = rest.split_once('\n').unwrap_or((rest, ""));
            added = paths(line);
            message.trim().to_owned()
        }
        Some((name, arguments)) => match commands::find(scope).iter().find(|command| command.name == name) {
            Some(command) => commands::expand(scope, command, arguments)?,
            // The workbench has checked what was typed there, and the rest was pasted.
            None if !context.access.interactive() && typed.starts_with('/') && is_word(name) => {
                return Err(format!("There is no command /{name} here. Start with a space to send it as a message."));
            }
            None => typed.to_owned(),
        },
        None => typed.to_owned(),
    };
    Ok(Expanded { text, added })
}
