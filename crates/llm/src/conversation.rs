//! The conversation, in the form that session logs store.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// What the user said.
    User {
        /// The words.
        text: String,
        /// Replaced by a short note for models that don't see.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// What the model said.
    Assistant(Assistant),
    /// What a call returned.
    Tool(ToolResult),
}

impl Message {
    /// A user message without images.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }
}

/// A picture for a model that sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// For example `image/png`.
    pub media_type: String,
    /// The file's bytes.
    pub base64: String,
}

impl Image {
    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// One reply of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assistant {
    /// The answer, without think tags and calls written as text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The model's thoughts, as far as the server shows them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    /// Each needs a [`ToolResult`], right after this message and in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// What the server wants back with this message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Reasoning>,
}

/// Signed or encrypted thinking. It returns to the model that wrote it, and to no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    /// The wire format, server and model.
    pub author: String,
    /// Meaningful only to that wire format.
    pub payload: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Never empty, and unique in the conversation.
    pub id: String,
    /// As the model wrote it, so possibly an alias or unknown.
    pub name: String,
    /// Always an object; an empty one if the call has a [`CallFault`](crate::CallFault).
    pub arguments: Value,
}

/// The answer to one [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The call's id.
    pub call_id: String,
    /// The call's name.
    pub name: String,
    /// The output, or what went wrong.
    pub text: String,
    /// On wires that have no such flag, the text is sent starting with `Error`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// Pictures that the tool read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Letters, digits, `_` and `-`; 64 at most.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A result for a wire that has no error flag.
pub(crate) fn flagged(result: &ToolResult) -> Cow<'_, str> {
    if result.is_error && !result.text.starts_with("Error") {
        format!("Error: {}", result.text).into()
    } else {
        non_empty(result).into()
    }
}

/// Several servers refuse an empty result.
pub(crate) fn non_empty(result: &ToolResult) -> &str {
    if result.text.trim().is_empty() { "(no output)" } else { &result.text }
}
