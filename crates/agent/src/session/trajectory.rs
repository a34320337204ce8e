//! One run's records in the trajectory format of Pywen, written once, when the run ends.

use std::path::Path;

use benchmate_llm::{Assistant, Stop, Usage};
use benchmate_workspace::{Folder, write_private};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::conversation::{mode_note, shell_note};
use super::record::{Entry, Record};
use crate::{Ending, Mode, Scope};

const VERSION: u32 = 1;

#[derive(Default, Serialize)]
struct Trajectory {
    version: u32,
    session_id: String,
    task: Value,
    start_time: String,
    end_time: String,
    provider: String,
    model: String,
    max_steps: u32,
    success: bool,
    final_result: String,
    execution_time: f64,
    total_tokens: u64,
    total_input_tokens: u64,
    total_output_tokens: u64,
    context_tokens: u64,
    llm_interactions: Vec<Value>,
    agent_steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    step_number: usize,
    timestamp: String,
    state: &'static str,
    llm_messages: Vec<Value>,
    llm_response: Value,
    tool_calls: Vec<Value>,
    tool_results: Vec<Value>,
    reflection: Option<String>,
    error: Option<String>,
}

struct Builder {
    trajectory: Trajectory,
    zone: TimeZone,
    tasks: Vec<String>,
    tools: Vec<String>,
    /// What the next request holds that no earlier one did.
    new_messages: Vec<Value>,
    mode: Option<Mode>,
}

pub(super) fn write(scope: &Scope, id: &str, entries: &[Entry]) -> Result<(), String> {
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return Ok(()) };
    if !entries.iter().any(|entry| matches!(entry.record, Record::Started { .. })) {
        return Ok(());
    }
    let zone = TimeZone::system();
    let trajectory = Trajectory {
        version: VERSION,
        session_id: id.to_owned(),
        start_time: local(first.time, &zone),
        end_time: local(last.time, &zone),
        execution_time: last.time.duration_since(first.time).as_secs_f64(),
        ..Trajectory::default()
    };
    let mut builder =
        Builder { trajectory, zone, tasks: Vec::new(), tools: Vec::new(), new_messages: Vec::new(), mode: None };
    entries.iter().for_each(|entry| builder.add(entry));
    builder.trajectory.task = if let [only] = &builder.tasks[..] { json!(only) } else { json!(builder.tasks) };

    let folder = scope.workspace.path(Folder::Trajectories);
    // Two runs of one session can start within a second.
    let path = (0..)
        .filter_map(|seconds| first.time.checked_add(SignedDuration::from_secs(seconds)).ok())
        .map(|time| time.to_zoned_datetime(builder.zone.clone()).strftime("%Y%m%d_%H%M%S").to_string())
        .map(|time| folder.join(format!("trajectory_{time}_{id}.json")))
        .find(|path| !path.exists())
        .unwrap_or_default();
    let bytes = serde_json::to_vec_pretty(&builder.trajectory).map_err(|error| error.to_string())?;
    write_private(&path, &bytes).map_err(|error| error.to_string())?;
    prune(&folder, &path, scope.settings().trajectories_max_mb.saturating_mul(1_000_000))
        .map_err(|error| error.to_string())
}

impl Builder {
    fn add(&mut self, Entry { time, record }: &Entry) {
        let time = local(*time, &self.zone);
        match record {
            Record::Prefix(prefix) => self.say("system", &prefix.system),
            Record::Started { provider, model, max_steps, tools } => {
                (self.trajectory.provider, self.trajectory.model) = (provider.clone(), model.clone());
                (self.trajectory.max_steps, self.trajectory.success) = (*max_steps, false);
                self.tools.clone_from(tools);
            }
            Record::User(user) => {
                self.tasks.push(user.typed.clone());
                self.say("user", user.sent());
            }
            Record::Note { text, .. } | Record::Rules { text, .. } | Record::Summary { text, .. } => {
                self.say("user", text)
            }
            Record::Mode { mode } => {
                if let Some(note) = mode_note(self.mode.replace(*mode), *mode) {
                    self.say("user", note);
                }
            }
            Record::Shell { command, output, .. } => self.say("user", &shell_note(command, output)),
            Record::Reply { message, stop, usage, first_token_ms, duration_ms } => {
                let mut response = response(message, *stop, usage, &self.trajectory.model);
                response["first_token_ms"] = json!(first_token_ms);
                response["duration_ms"] = json!(duration_ms);
                self.reply(time, message, response);
                self.spend(usage);
                self.trajectory.context_tokens = usage.input + usage.output;
            }
            Record::Result { result, duration_ms, .. } => {
                let (id, text) = (&result.call_id, &result.text);
                self.new_messages.push(json!({ "role": "tool", "content": text, "tool_call_id": id }));
                if let Some(step) = self.trajectory.agent_steps.last_mut() {
                    step.tool_results.push(json!({
                        "call_id": id, "success": !result.is_error, "result": (!result.is_error).then_some(text),
                        "error": result.is_error.then_some(text), "id": id, "timestamp": time, "duration_ms": duration_ms,
                    }));
                }
            }
            Record::Spent { usage, .. } => self.spend(usage),
            Record::Ended { ending, result, .. } => {
                (self.trajectory.success, self.trajectory.final_result) = (*ending == Ending::Success, result.clone());
                if let Some(step) = self.trajectory.agent_steps.last_mut().filter(|_| *ending != Ending::Success) {
                    (step.state, step.error) = ("error", Some(result.clone()));
                }
            }
            Record::Checklist { .. } | Record::Hidden { .. } | Record::Rewind { .. } | Record::UndoRewind => {}
        }
    }

    fn say(&mut self, role: &str, content: &str) {
        self.new_messages.push(json!({ "role": role, "content": content }));
    }

    fn reply(&mut self, timestamp: String, message: &Assistant, response: Value) {
        let messages = std::mem::take(&mut self.new_messages);
        let trajectory = &mut self.trajectory;
        trajectory.llm_interactions.push(json!({
            "timestamp": timestamp, "provider": trajectory.provider, "model": trajectory.model,
            "current_task": self.tasks.last().map(|task| crate::text::headline(task, 200)),
            "input_messages": messages, "tools_available": self.tools, "response": response,
        }));
        trajectory.agent_steps.push(Step {
            step_number: trajectory.agent_steps.len() + 1,
            timestamp,
            state: if message.calls.is_empty() { "completed" } else { "calling_tool" },
            llm_messages: messages,
            llm_response: response,
            tool_calls: calls(message),
            tool_results: Vec::new(),
            reflection: (!message.thinking.is_empty()).then(|| message.thinking.clone()),
            error: None,
        });
    }

    fn spend(&mut self, usage: &Usage) {
        self.trajectory.total_input_tokens += usage.input;
        self.trajectory.total_output_tokens += usage.output;
        self.trajectory.total_tokens += usage.input + usage.output;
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

fn local(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string()
}

/// Removes the oldest trajectories until the rest fit under `cap` bytes. The one just written always stays.
fn prune(folder: &Path, newest: &Path, cap: u64) -> std::io::Result<()> {
    let mut files: Vec<_> = std::fs::read_dir(folder)?
        .filter_map(|entry| {
            let entry = entry.ok()?;
            let name = entry.file_name().into_string().ok()?;
            let metadata = entry.metadata().ok()?;
            (name.starts_with("trajectory_") && name.ends_with(".json")).then(|| (entry.path(), metadata.len()))
        })
        .collect();
    files.sort_unstable();
    let mut total: u64 = files.iter().map(|(_, size)| size).sum();
    for (path, size) in files.iter().filter(|(path, _)| path != newest) {
        if total <= cap {
            break;
        }
        // Another instance may be pruning too.
        let _ = std::fs::remove_file(path);
        total -= size;
    }
    Ok(())
}
