//! The text protocol, for models that the server gives no tools.

use std::fmt::Write;

use serde_json::json;

use crate::{Assistant, Profile, ToolResult, ToolSpec, Wire, conversation::flagged};

/// What a model is told to put around a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Markers {
    open: &'static str,
    close: &'static str,
}

/// What most open models were trained on.
pub(crate) const TAGS: Markers = Markers { open: "<tool_call>", close: "</tool_call>" };
/// For a server whose parser takes anything in `<tool_call>` for its own, even in a request without tools.
pub(crate) const BRACKETS: Markers = Markers { open: "[TOOL_REQUEST]", close: "[END_TOOL_REQUEST]" };

pub(crate) fn markers_for(profile: &Profile) -> Markers {
    let qwen_coder = profile.model.to_lowercase().replace('-', "").contains("qwen3coder");
    if profile.wire == Wire::Ollama && qwen_coder { BRACKETS } else { TAGS }
}

impl Markers {
    /// How to write a call.
    pub fn instruction(self) -> String {
        let Self { open, close } = self;
        // Not valid JSON on purpose: a small model would copy quoted placeholders word for word.
        format!("{open}\n{{\"name\": <the tool's name>, \"arguments\": <a JSON object of its arguments>}}\n{close}")
    }
}

pub(crate) fn describe_tools(system: &mut String, tools: &[ToolSpec], markers: Markers) {
    system.push_str("\n\nYou have these tools:\n<tools>\n");
    for tool in tools {
        let _ = writeln!(system, "{}", json!(tool));
    }
    let _ = write!(
        system,
        "</tools>\n\nTo call one, write this and end your reply. The result comes back in <tool_response>.\n{}",
        markers.instruction()
    );
}

/// A reply with its calls written out.
pub(crate) fn with_calls(reply: &Assistant, Markers { open, close }: Markers) -> String {
    let calls = (reply.calls.iter())
        .map(|call| format!("{open}\n{{\"name\": {}, \"arguments\": {}}}\n{close}", json!(call.name), call.arguments));
    let text = Some(reply.text.clone()).filter(|text| !text.is_empty());
    text.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
}

pub(crate) fn responses<'a>(results: impl Iterator<Item = &'a ToolResult>) -> String {
    let responses = results.map(|result| format!("<tool_response>\n{}\n</tool_response>", flagged(result)));
    responses.collect::<Vec<_>>().join("\n")
}
