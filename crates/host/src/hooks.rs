//! The user's own commands, run before a tool, after an edit and at the end of a turn.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use benchmate_project::{AgentId, Project};
use benchmate_workspace::{Hook, Settings};
use globset::{Glob, GlobBuilder};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, debug_span};

use crate::shell::{ChangeCapture, Request, Shell};

const DEFAULT_SECONDS: u64 = 30;
const MOST_OUTPUT: usize = 1500;

/// The hooks in force. The settings hold a project's hooks only once the project is trusted.
pub(crate) struct Hooks {
    pub settings: Arc<Settings>,
    pub shell: Shell,
    /// The author of what they change.
    pub agent: AgentId,
}

/// What a hook is told: as JSON on its standard input, and in variables.
struct Occasion {
    details: Value,
    variables: Vec<(&'static str, OsString)>,
}

impl Hooks {
    /// The error blocks the call, and is its result. A hook that can't run blocks too, since it may be a guard.
    pub async fn before_tool(
        &self,
        tool: &str,
        aliases: &[(&str, &str)],
        input: &Value,
        cancel: &CancellationToken,
    ) -> Result<(), String> {
        let blocked = |failure| format!("The user's hook blocked this call. {failure}");
        for hook in matching(&self.settings.hooks.before_tool, &[Path::new(tool)], aliases).map_err(blocked)? {
            let details = json!({"event": "before_tool", "tool_name": tool, "tool_input": input});
            let occasion = Occasion { details, variables: vec![("BENCHMATE_TOOL", tool.into())] };
            self.run(hook, &occasion, cancel).await.map_err(blocked)?;
        }
        Ok(())
    }

    /// For an edit that has reached the disk. What the hooks change joins the review. Gives a note for the model.
    pub async fn after_edit(&self, project: &Project, path: &Path, cancel: &CancellationToken) -> Option<String> {
        let names = [project.relative(path), path.file_name().map_or(path, Path::new)];
        let hooks = match matching(&self.settings.hooks.after_edit, &names, &[]) {
            Ok(hooks) if hooks.is_empty() => return None,
            Ok(hooks) => hooks,
            Err(error) => return Some(error),
        };
        let details = json!({"event": "after_edit", "file": path.to_string_lossy()});
        let occasion = Occasion { details, variables: vec![("BENCHMATE_FILE", path.into())] };
        let (mut notes, changes) = self.run_captured(project, &hooks, &occasion, cancel).await;
        if !changes.is_empty() {
            notes.push(format!(
                "The user's hook then ran. {}. Read a changed file before you edit it again.",
                changes.join(". ")
            ));
        }
        (!notes.is_empty()).then(|| notes.join("\n"))
    }

    /// Gives a notice for the user if a hook failed.
    pub async fn turn_end(&self, project: &Project, success: bool, cancel: &CancellationToken) -> Option<String> {
        let hooks: Vec<&Hook> = self.settings.hooks.turn_end.iter().collect();
        let details = json!({"event": "turn_end", "success": success});
        let occasion = Occasion { details, variables: Vec::new() };
        let (failures, _) = self.run_captured(project, &hooks, &occasion, cancel).await;
        (!failures.is_empty()).then(|| failures.join("\n"))
    }

    /// Gives the failures and the changes.
    async fn run_captured(
        &self,
        project: &Project,
        hooks: &[&Hook],
        occasion: &Occasion,
        cancel: &CancellationToken,
    ) -> (Vec<String>, Vec<String>) {
        let (mut failures, mut changes) = (Vec::new(), Vec::new());
        for hook in hooks {
            match ChangeCapture::begin(project, self.agent, hook.command.as_str().into()).await {
                Ok(capture) => {
                    failures.extend(self.run(hook, occasion, cancel).await.err());
                    changes
                        .extend(Some(capture.finish().await).filter(|it| it.wrote).into_iter().flat_map(|it| it.notes));
                }
                Err(error) => failures.push(error),
            }
        }
        (failures, changes)
    }

    async fn run(&self, hook: &Hook, occasion: &Occasion, cancel: &CancellationToken) -> Result<(), String> {
        let request = Request {
            timeout: Some(Duration::from_secs(hook.timeout.unwrap_or(DEFAULT_SECONDS).min(u32::MAX.into()))),
            limit: MOST_OUTPUT,
            input: Some(format!("{}\n", occasion.details)),
            variables: occasion.variables.clone(),
            ..Request::new(&hook.command)
        };
        let outcome = self.shell.run(request, cancel, drop).instrument(debug_span!("hook")).await?;
        match outcome.end.filter(|_| !outcome.succeeded()) {
            Some(end) => {
                Err(format!("The hook `{}` failed ({end}).\n{}", hook.command, outcome.output).trim_end().to_owned())
            }
            None => Ok(()),
        }
    }
}

/// The hooks with no pattern, or with one that matches any of `names`. A guard that silently matched nothing would be
/// no guard, so the spellings of other agents work too: any letter case, `a|b`, and the `aliases` of tools.
fn matching<'a>(hooks: &'a [Hook], names: &[&Path], aliases: &[(&str, &str)]) -> Result<Vec<&'a Hook>, String> {
    let mut found = Vec::new();
    for hook in hooks {
        let globs = hook.matches.as_deref().filter(|pattern| !pattern.is_empty()).unwrap_or("*").split('|');
        let globs = globs.map(|glob| GlobBuilder::new(own_name(glob.trim(), aliases)).case_insensitive(true).build());
        let globs: Vec<_> = globs.collect::<Result<_, _>>().map_err(|error| {
            format!("The `match` of the hook `{}` must be corrected in the settings: {error}.", hook.command)
        })?;
        if globs.iter().map(Glob::compile_matcher).any(|glob| names.iter().any(|name| glob.is_match(name))) {
            found.push(hook);
        }
    }
    Ok(found)
}

fn own_name<'a>(name: &'a str, aliases: &[(&str, &'a str)]) -> &'a str {
    aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, own)| own)
}
