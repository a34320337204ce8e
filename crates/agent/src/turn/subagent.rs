//! `agent`: give a read-only task to a fresh context, which runs the same loop behind the same gate.

use std::sync::Arc;

use benchmate_llm::Client;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Turn;
use crate::compose::system;
use crate::context::{prompts, rules};
use crate::session::Session;
use crate::session::record::{Prefix, PrefixKey, Record};
use crate::tools::{Selection, Toolbox};
use crate::turn_context::{Model, TurnContext};
use crate::{Call, Degraded, Effect, Ending, Event, Fact, Report, Subject, Tool, ToolResult, connect};
use benchmate_host::Sink;
use benchmate_host::gate::Verdict;
use benchmate_sys::text::count;

pub(crate) struct Subagent;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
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
        let model =
            call.access.unless_cancelled(choose_model(call, args.model)).await.map_err(|_| "Interrupted.")??;
        let tools = Toolbox::read_only(scope);
        let mut parts = vec![prompts::SUBAGENT.text(scope)?];
        parts.extend(rules::from_repository_root(scope, &mut Vec::new()));
        let prefix =
            Prefix { key: PrefixKey::default(), system: parts.join("\n"), tools: tools.specs(&Selection::FULL)? };

        let emit = progress(call);
        let mut session = Session::unsaved(emit.clone());
        session.record(Record::Prefix(prefix));
        system::check_fit(session.conversation.request(""), &model.profile)?;
        let context = TurnContext::new(scope.clone(), call.access.for_helper(emit));
        context.set_model(model.clone());
        let name = model.profile.model.clone();
        let turn = Turn::new(&mut session, &tools, context, model, None);
        let end = turn.run(vec![args.task.into()], scope.settings().max_steps).await;

        let (usage, steps) = (session.stats.usage, session.stats.api_calls);
        let cost = usage.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
        let account =
            format!("[{name}: {}, {} tokens{cost}]", count(steps as usize, "step"), usage.input + usage.output);
        let report = match end.ending {
            Ending::Success | Ending::Degraded(Degraded::ApprovalRequired) => format!("{}\n{account}", end.text).into(),
            _ => Report::failure(format!("The helper did not finish. {}\n{account}", end.text)),
        };
        Ok(report.with([Fact::Spent { usage, requests: steps }]))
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
        // A rule that denies the host holds, and one that allows fetching from it doesn't cover this.
        let effect = Effect::Network(connection.base_url.clone());
        if let Verdict::Refuse(why) = call.scope.gate.judge(&effect, call.access.mode()) {
            return Err(why);
        }
        let reason = format!("A helper would send what it reads to {}.", connection.name);
        call.ask(Subject::Network(connection.base_url.clone()), reason).await?;
    }
    let client = Client::new(connection, own.debug.clone());
    let profile = client.preflight().await.map_err(|error| error.to_string())?;
    Ok(Model { client, profile, debug: own.debug.clone() })
}

/// Shows the helper's calls as the output of the call that started it.
fn progress(call: &Call) -> Sink {
    let (access, id) = (call.access.clone(), call.id.clone());
    Arc::new(move |event| {
        let line = match event {
            Event::ToolStarted(call) => format!("{} {}", call.name, call.title),
            Event::Retry { reason, .. } => format!("retrying: {reason}"),
            Event::Notice { text, .. } => text,
            _ => return,
        };
        access.emit(Event::ToolOutput { id: id.clone(), chunk: line + "\n" });
    })
}
