//! Running the calls of one reply. Every call gets a result, in the order of the calls.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use benchmate_llm::{self as llm, Reply};
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;

use super::{Context, INTERRUPTED, Turn};
use crate::session::record::{Record, millis};
use crate::text::{head_and_tail, headline};
use crate::tools::{Prepared, SeenLines};
use crate::{Call, Effect, Event, Output, ToolCall, ToolResult};

/// How many calls that only read may run at once.
const PARALLEL_CALLS: usize = 8;

/// A call, and either the tool that will run it or why none will.
struct Planned<'a> {
    call: &'a llm::ToolCall,
    shown: ToolCall,
    prepared: Result<Prepared, String>,
}

impl Planned<'_> {
    fn only_reads(&self) -> bool {
        self.prepared.as_ref().is_ok_and(|Prepared { name, effect, .. }| {
            name != "memory" && matches!(effect, Effect::None | Effect::Read(_) | Effect::Network(_))
        })
    }
}

impl Turn<'_> {
    pub(super) async fn run_calls(&mut self, reply: &Reply) -> Vec<llm::ToolResult> {
        let planned: Vec<_> = reply.message.calls.iter().map(|call| self.plan(call, reply)).collect();
        let mut results = Vec::new();
        let batches = planned.chunk_by(|one, next| one.only_reads() && next.only_reads());
        let context = self.context.clone();
        for batch in batches.flat_map(|batch| batch.chunks(PARALLEL_CALLS)) {
            self.look_back_for(&batch[0]);
            let mut running: FuturesOrdered<_> = batch.iter().map(|planned| run(&context, planned)).collect();
            while let Some((planned, result, duration)) = running.next().await {
                results.push(result.clone());
                self.finish(planned, result, duration);
            }
        }
        results
    }

    fn plan<'a>(&self, call: &'a llm::ToolCall, reply: &Reply) -> Planned<'a> {
        let prepared = match reply.fault(&call.id) {
            Some(fault) => Err(fault.to_string()),
            None => self.tools.prepare(call, self.session.conversation.tools()),
        };
        let (name, input, title) = match &prepared {
            Ok(prepared) => (prepared.name.clone(), prepared.input.clone(), headline(&prepared.title, 200)),
            Err(_) => (call.name.clone(), call.arguments.clone(), String::new()),
        };
        Planned { call, shown: ToolCall { id: call.id.clone(), name, input, title, by_user: false }, prepared }
    }

    /// A call that replaces a whole file is judged by what the conversation holds of it. Such a call runs alone.
    fn look_back_for(&self, planned: &Planned<'_>) {
        if let Ok(Prepared { name, effect: Effect::Write(path), .. }) = &planned.prepared
            && name == "write_file"
        {
            let target = self.context.scope.gate.resolve(path);
            let seen = SeenLines::of(&[path, &target], &self.session.conversation, self.tools);
            self.context.tally().seen_lines = seen;
        }
    }

    fn finish(&mut self, planned: &Planned<'_>, result: llm::ToolResult, duration: Duration) {
        let ToolCall { id, name, title, .. } = planned.shown.clone();
        let finished = Event::ToolFinished { id, content: result.text.clone(), is_error: result.is_error, duration };
        self.session.record(Record::Result { result, tool: name, title, duration_ms: millis(duration) });
        (self.context.emit)(finished);
    }
}

async fn run<'a>(context: &Arc<Context>, planned: &'a Planned<'a>) -> (&'a Planned<'a>, llm::ToolResult, Duration) {
    let started = Instant::now();
    (context.emit)(Event::ToolStarted(planned.shown.clone()));
    let result = match &planned.prepared {
        _ if context.cancel.is_cancelled() => Err("Interrupted before it started. It was not run.".to_owned()),
        Ok(prepared) => AssertUnwindSafe(execute(context, &planned.call.id, prepared))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err("The tool crashed, which is a bug in benchmate. Try another way.".into())),
        Err(error) => Err(error.clone()),
    };
    (planned, to_result(context, planned, result), started.elapsed())
}

async fn execute(context: &Arc<Context>, id: &str, prepared: &Prepared) -> ToolResult {
    let Prepared { tool, name, input, effect, .. } = prepared;
    let permit = context.authorize(Some(id), effect, input, context.desk.mode()).await?;
    context.scope.hooks(context.seen.agent()).before_tool(name, input, &context.cancel).await?;
    let call = Call::new(id, context.clone(), permit);
    let running = tool.call(Value::clone(input), &call);
    if tool.stops_itself() {
        return running.await;
    }
    context.unless_cancelled(running).await.unwrap_or_else(|_| Err(INTERRUPTED.into()))
}

fn to_result(context: &Context, planned: &Planned<'_>, result: ToolResult) -> llm::ToolResult {
    let is_error = result.is_err();
    let Output { text, images } = result.unwrap_or_else(Output::from);
    // Masked before it is cut, so that a cut can't leave half a key behind. The slack is for the tools' own footers.
    let masked = context.scope.secrets.mask_keys(&text);
    let mut text = head_and_tail(&masked, context.result_limit() + 1_000).into_owned();
    if text.trim().is_empty() {
        text = "(no output)".into();
    }
    if let Ok(Prepared { ignored, .. }) = &planned.prepared
        && !ignored.is_empty()
    {
        text += &format!("\n(Ignored, since this tool has no such argument: {}.)", ignored.join(", "));
    }
    llm::ToolResult { call_id: planned.call.id.clone(), name: planned.call.name.clone(), text, is_error, images }
}
