//! A stored session as the events that showed it the first time.

use std::time::Duration;

use benchmate_llm as llm;
use serde_json::json;

use super::record::Record;
use crate::end::INTERRUPTED;
use crate::names::kind_of;
use crate::{Degraded, Ending, Event, Evidence, Scope, ToolCall, ToolKind};

pub(super) fn events(records: &[Record], scope: &Scope) -> Vec<Event> {
    let mut events = Vec::new();
    let mut open: Vec<&llm::ToolCall> = Vec::new();
    for (index, record) in records.iter().enumerate() {
        if matches!(record, Record::User(_) | Record::Reply { .. } | Record::Shell { .. }) {
            interrupt(&mut events, &mut open);
        }
        match record {
            Record::User(user) => events.push(user.event(scope)),
            Record::Reply { message, .. } => {
                events.extend((!message.thinking.is_empty()).then(|| Event::Thinking(message.thinking.clone())));
                events.extend((!message.text.is_empty()).then(|| Event::Text(message.text.clone())));
                events.push(Event::Replied);
                open.extend(&message.calls);
            }
            Record::Check(row) => {
                events.extend(finished(row.call(format!("check-{index}")), &row.output, row.is_error, row.duration_ms));
            }
            Record::Result { result, tool, title, duration_ms } => {
                if let Some(at) = open.iter().position(|call| call.id == result.call_id) {
                    let call = ToolCall {
                        name: tool.clone(),
                        kind: kind_of(tool),
                        title: title.clone(),
                        ..shown(open.remove(at))
                    };
                    events.extend(finished(call, &result.text, result.is_error, *duration_ms));
                }
            }
            Record::Shell { command, output, is_error } => {
                let (id, input) = (format!("user-{index}"), json!({ "command": command }));
                let call = ToolCall {
                    id,
                    name: "bash".into(),
                    kind: ToolKind::Execute,
                    input,
                    title: command.clone(),
                    by_user: true,
                };
                events.extend(finished(call, output, *is_error, 0));
            }
            Record::Summary { .. } => events.push(Event::info("The conversation up to here was compacted.")),
            Record::Ended { ending, result, evidence, .. } => {
                let last = match ending {
                    // The summary of `task_done` is in no reply's text.
                    Ending::Success | Ending::Degraded(Degraded::CheckFailed)
                        if ends_with_a_call(&records[..index]) =>
                    {
                        Some(Event::Text(result.clone()))
                    }
                    Ending::Success | Ending::Degraded(Degraded::CheckFailed) => None,
                    Ending::Degraded(reason) => Some(Event::warning(reason.explanation())),
                    Ending::Interrupted => Some(Event::info(result)),
                    Ending::Preflight | Ending::Failed => Some(Event::error(result)),
                };
                let has_news = |it: &&Evidence| it.check.is_some() || it.changed.is_some_and(|size| size.files > 0);
                events.extend(
                    last.into_iter().chain(evidence.as_deref().filter(has_news).map(|it| Event::info(it.text()))),
                );
            }
            _ => {}
        }
    }
    interrupt(&mut events, &mut open);
    events
}

fn ends_with_a_call(records: &[Record]) -> bool {
    let last = records.iter().rfind(|it| matches!(it, Record::User(_) | Record::Reply { .. } | Record::Result { .. }));
    matches!(last, Some(Record::Result { .. }))
}

fn interrupt(events: &mut Vec<Event>, open: &mut Vec<&llm::ToolCall>) {
    events.extend(open.drain(..).flat_map(|call| finished(shown(call), INTERRUPTED, true, 0)));
}

fn shown(call: &llm::ToolCall) -> ToolCall {
    let llm::ToolCall { id, name, arguments } = call.clone();
    // A tool's own title is stored with the result, which an interrupted call lacks.
    let title =
        ["command", "pattern", "path"].iter().find_map(|key| arguments[key].as_str()).unwrap_or_default().into();
    ToolCall { id, kind: kind_of(&name), name, input: arguments, title, by_user: false }
}

fn finished(call: ToolCall, content: &str, is_error: bool, duration_ms: u64) -> [Event; 2] {
    let (id, duration) = (call.id.clone(), Duration::from_millis(duration_ms));
    [Event::ToolStarted(call), Event::ToolFinished { id, content: content.to_owned(), is_error, duration }]
}
