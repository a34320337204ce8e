//! The slash commands that the agent itself understands, so that they work headless too.

use super::{commands, prompts};
use crate::Mode;
use crate::turn::Context;

/// A command that needs no turn of the model.
pub(crate) enum Local {
    Compact(Option<String>),
    Add(Vec<String>),
    Plan,
}

/// A message with its command carried out.
pub(super) struct Expanded {
    pub text: String,
    /// Paths to attach.
    pub added: Vec<String>,
}

fn split(text: &str) -> Option<(&str, &str)> {
    let command = text.trim().strip_prefix('/')?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim())))
}

fn paths(line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect());
    words.into_iter().map(|word| word.trim_start_matches('@').to_owned()).collect()
}

pub(crate) fn local(text: &str) -> Option<Local> {
    match split(text)? {
        ("compact", focus) => Some(Local::Compact((!focus.is_empty()).then(|| focus.to_owned()))),
        ("add", line) if !line.contains('\n') => Some(Local::Add(paths(line))),
        ("plan", "") => Some(Local::Plan),
        _ => None,
    }
}

/// Anything that names no command, such as a message that starts with a path, stays as it is.
pub(super) fn expand(context: &Context, typed: &str) -> Result<Expanded, String> {
    let scope = &context.scope;
    let joined = |first: &str, second: &str| format!("{first}\n\n{second}").trim().to_owned();
    let mut added = Vec::new();
    let text = match split(typed) {
        Some(("plan", task)) => {
            context.desk.set_mode(Mode::Plan);
            joined(task, &prompts::PLAN.text(scope)?)
        }
        Some(("build", note)) => {
            context.desk.leave_plan();
            joined(&prompts::BUILD.text(scope)?, note)
        }
        Some(("init", note)) => joined(&prompts::INIT.text(scope)?, note),
        Some(("add", rest)) => {
            let (line, message) = rest.split_once('\n').unwrap_or((rest, ""));
            added = paths(line);
            message.trim().to_owned()
        }
        Some((name, arguments)) => match commands::find(scope).iter().find(|command| command.name == name) {
            Some(command) => commands::expand(command, arguments)?,
            None => typed.to_owned(),
        },
        None => typed.to_owned(),
    };
    Ok(Expanded { text, added })
}
