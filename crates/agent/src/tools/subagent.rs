//! `agent`: give a read-only task to a fresh context, which runs the same loop behind the same gate.

use std::sync::Arc;

use benchmate_llm::Client;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Selection, Toolbox};
use crate::context::{prompts, rules, system};
use crate::protocol::Sink;
use crate::session::Session;
use crate::session::record::{Prefix, Record};
use crate::text::count;
use crate::turn::{Model, Turn};
use crate::{Call, Degraded, Effect, Ending, Event, Tool, ToolResult, connect};

pub(super) struct Subagent;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    task: String,
    /// Only if the user names one
    model: Option<String>,
}

impl Tool for Subagent {
    const NAME: &'static str = "agent";
    const DESCRIPTION: &'static str =
        "Give a read-only research task to a helper that sees nothing else, and get its report. Several run at once.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(_: &Args) -> Effect {
        Effect::None
    }

    fn title(args: &Args) -> String {
        args.task.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let scope = &call.scope;
        let model = call.context.unless_cancelled(choose_model(call, args.model)).await.map_err(|end| end.text)??;
        let tools = Toolbox::read_only(scope);
        let mut parts = vec![prompts::SUBAGENT.text(scope)?];
        parts.extend(rules::from_repository_root(scope, &mut Vec::new()));
        let prefix =
            Prefix { key: system::Key::default(), system: parts.join("\n"), tools: tools.specs(&Selection::Full)? };

        let emit = progress(call);
        let mut session = Session::unsaved(emit.clone());
        session.record(Record::Prefix(prefix));
        system::check_fit(session.conversation.request(""), &model.profile)?;
        let context = call.context.for_subagent(&call.id, emit, model.clone());
        let name = model.profile.model.clone();
        let turn = Turn::new(&mut session, &tools, context.clone(), model, None);
        let end = turn.run(vec![args.task.into()], scope.settings().max_steps).await;

        let (usage, steps) = (session.stats.usage, session.stats.api_calls);
        let denied = context.tally().denied;
        let mut tally = call.context.tally();
        tally.delegated.push((usage, steps));
        tally.denied |= denied;
        let cost = usage.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
        let account =
            format!("[{name}: {}, {} tokens{cost}]", count(steps as usize, "step"), usage.input + usage.output);
        match end.ending {
            Ending::Success | Ending::Degraded(Degraded::ApprovalRequired) => {
                Ok(format!("{}\n{account}", end.text).into())
            }
            _ => Err(format!("The helper did not finish. {}\n{account}", end.text)),
        }
    }
}

async fn choose_model(call: &Call, asked_for: Option<String>) -> Result<Model, String> {
    let own = call.context.model().ok_or("No model is connected.")?;
    let settings = call.scope.settings();
    let wanted = asked_for.filter(|name| !name.trim().is_empty()).or_else(|| settings.subagent_model.clone());
    let Some(wanted) = wanted.filter(|name| *name != own.profile.model) else { return Ok(own.clone()) };
    let connection = connect::choose(&call.scope.workspace, &settings, Some(own.client.connection()), &wanted).await;
    let connection = connection.map_err(|error| error.to_string())?;
    // The model must not be able to send the project to another server on its own say.
    if connection.base_url != own.client.connection().base_url && settings.subagent_model.as_ref() != Some(&wanted) {
        let reason = format!("A helper would send what it reads to {}.", connection.name);
        call.ask(crate::Subject::Network(connection.base_url.clone()), reason).await?;
    }
    let client = Client::new(connection, own.debug.clone());
    let profile = client.preflight().await.map_err(|error| error.to_string())?;
    Ok(Model { client, profile, debug: own.debug.clone() })
}

/// Shows the helper's calls as the output of the call that started it.
fn progress(call: &Call) -> Sink {
    let (emit, id) = (call.context.emit.clone(), call.id.clone());
    Arc::new(move |event| {
        let line = match event {
            Event::ToolStarted(call) => format!("{} {}", call.name, call.title),
            Event::Retry { reason, .. } => format!("retrying: {reason}"),
            Event::Notice { text, .. } => text,
            _ => return,
        };
        emit(Event::ToolOutput { id: id.clone(), chunk: line + "\n" });
    })
}
