//! The log's records, gathered into steps: what was sent, the reply, and the results of its calls.

use benchmate_llm::{Assistant, Stop, Usage};
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use super::local;
use crate::session::conversation::{mode_note, shell_note};
use crate::session::record::{Entry, Record};
use crate::{Ending, Mode};
use benchmate_sys::text::headline;

/// An item of `agent_steps`.
#[derive(Serialize)]
pub(super) struct Step {
    step_number: usize,
    timestamp: String,
    state: &'static str,
    llm_messages: Vec<Value>,
    llm_response: Value,
    tool_calls: Vec<Value>,
    tool_results: Vec<Value>,
    reflection: Option<String>,
    error: Option<String>,
    #[serde(skip)]
    turn: Turn,
}

#[derive(Clone, Default)]
struct Turn {
    provider: String,
    model: String,
    tools: Vec<String>,
    task: String,
}

impl Step {
    /// The same step as an item of `llm_interactions`.
    pub fn interaction(self) -> Value {
        let Turn { provider, model, tools, task } = self.turn;
        json!({
            "timestamp": self.timestamp, "provider": provider, "model": model, "current_task": task,
            "input_messages": self.llm_messages, "tools_available": tools, "response": self.llm_response,
        })
    }
}

/// Holds one step at a time.
pub(super) fn steps(
    entries: impl Iterator<Item = Result<Entry, String>>,
    zone: &TimeZone,
) -> impl Iterator<Item = Result<Step, String>> {
    let mut builder = Builder::default();
    entries.map(Some).chain([None]).filter_map(move |entry| match entry {
        Some(entry) => entry.map(|entry| builder.add(local(entry.time, zone), entry.record)).transpose(),
        None => builder.open.take().map(Ok),
    })
}

#[derive(Default)]
struct Builder {
    turn: Turn,
    mode: Option<Mode>,
    /// What the next request holds that no earlier one did.
    new_messages: Vec<Value>,
    /// The step whose results may still come.
    open: Option<Step>,
}

impl Builder {
    /// Gives the step that this record closes.
    fn add(&mut self, time: String, record: Record) -> Option<Step> {
        match record {
            Record::Prefix(prefix) => self.say("system", &prefix.system),
            Record::Started { provider, model, tools, .. } => {
                self.turn = Turn { provider, model, tools, task: String::new() };
            }
            Record::User(user) => {
                self.turn.task = headline(&user.typed, 200);
                self.say("user", user.sent());
            }
            Record::Note { text, .. } | Record::Rules { text, .. } | Record::Summary { text, .. } => {
                self.say("user", &text);
            }
            Record::Mode { mode } => {
                if let Some(note) = mode_note(self.mode.replace(mode), mode) {
                    self.say("user", note);
                }
            }
            Record::Shell { command, output, .. } => self.say("user", &shell_note(&command, &output)),
            Record::Reply { message, stop, usage, first_token_ms, duration_ms } => {
                let mut response = response(&message, stop, &usage, &self.turn.model);
                response["first_token_ms"] = json!(first_token_ms);
                response["duration_ms"] = json!(duration_ms);
                let step = Step {
                    step_number: self.open.as_ref().map_or(1, |last| last.step_number + 1),
                    timestamp: time,
                    state: if message.calls.is_empty() { "completed" } else { "calling_tool" },
                    llm_messages: std::mem::take(&mut self.new_messages),
                    llm_response: response,
                    tool_calls: calls(&message),
                    tool_results: Vec::new(),
                    reflection: Some(message.thinking).filter(|thinking| !thinking.is_empty()),
                    error: None,
                    turn: self.turn.clone(),
                };
                return self.open.replace(step);
            }
            Record::Result { result, duration_ms, .. } => {
                let (id, text) = (&result.call_id, &result.text);
                self.new_messages.push(json!({ "role": "tool", "content": text, "tool_call_id": id }));
                self.open.as_mut()?.tool_results.push(json!({
                    "call_id": id, "success": !result.is_error, "result": (!result.is_error).then_some(text),
                    "error": result.is_error.then_some(text), "id": id, "timestamp": time, "duration_ms": duration_ms,
                }));
            }
            Record::Ended { ending, result, .. } if ending != Ending::Success => {
                // An answer from an earlier turn stays an answer.
                let is_this_turns = |step: &&mut Step| !step.tool_calls.is_empty() || self.new_messages.is_empty();
                let step = self.open.as_mut().filter(is_this_turns)?;
                (step.state, step.error) = ("error", Some(result));
            }
            _ => {}
        }
        None
    }

    fn say(&mut self, role: &str, content: &str) {
        self.new_messages.push(json!({ "role": role, "content": content }));
    }
}

fn calls(message: &Assistant) -> Vec<Value> {
    let calls = message.calls.iter();
    calls
        .map(|call| json!({ "call_id": call.id, "name": call.name, "arguments": call.arguments, "id": call.id }))
        .collect()
}

fn response(message: &Assistant, stop: Option<Stop>, usage: &Usage, model: &str) -> Value {
    let finish_reason = match stop {
        _ if !message.calls.is_empty() && stop != Some(Stop::Length) => "tool_calls",
        Some(Stop::End | Stop::ToolUse | Stop::Paused) => "stop",
        Some(Stop::Length | Stop::WindowFull) => "length",
        Some(Stop::Refusal) => "content_filter",
        None => "interrupted",
    };
    json!({
        "content": message.text, "model": model, "finish_reason": finish_reason, "tool_calls": calls(message),
        "usage": {
            "input_tokens": usage.input, "output_tokens": usage.output, "total_tokens": usage.input + usage.output,
            "cache_creation_input_tokens": usage.cache_written, "cache_read_input_tokens": usage.cached,
            "cached_tokens": usage.cached, "reasoning_tokens": usage.reasoning,
        },
    })
}
