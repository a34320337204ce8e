//! What an outside agent is sent: the part of the conversation that it doesn't know.

use benchmate_llm as llm;
use benchmate_sys::text::tail;

use super::{Message, Ready};
use crate::session::conversation::Conversation;
use crate::slash_command;

/// How much of the earlier conversation an agent gets that has no memory of it.
const HISTORY_BYTES: usize = 40_000;

/// The command of the agent `name` that `text` is, as the agent spells it.
pub(super) fn command(text: &str, name: &str, ready: &Ready) -> Option<String> {
    let (typed, argument) = slash_command(text)?;
    let command = match typed.strip_prefix(name).and_then(|rest| rest.strip_prefix(':')) {
        Some(command) => command,
        None => Some(typed).filter(|typed| ready.commands.iter().any(|known| known == typed))?,
    };
    Some(format!("/{command} {argument}").trim_end().to_owned())
}

/// How many of the conversation's messages the agent knows; `None` if its session is a new one.
pub(super) fn heard(conversation: &Conversation, ready: &Ready) -> Option<usize> {
    conversation.heard.as_ref().filter(|heard| heard.session == ready.session).map(|heard| heard.messages)
}

/// What the user and benchmate have said since the agent last heard from them, apart from its own commands.
pub(super) fn news(conversation: &Conversation, name: &str, ready: &Ready) -> Message {
    let (messages, heard) = (&conversation.messages, heard(conversation, ready).filter(|count| *count > 0));
    let start = heard.unwrap_or_else(|| conversation.start_of_unanswered()).min(messages.len());
    let mut parts = Vec::from_iter(heard.is_none().then(|| history(&messages[..start])).flatten());
    let mut all_images = Vec::new();
    for message in &messages[start..] {
        if let llm::Message::User { text, images } = message
            && command(text, name, ready).is_none()
        {
            parts.push(text.clone());
            all_images.extend_from_slice(images);
        }
    }
    Message { text: parts.join("\n\n"), images: all_images }
}

/// `None` if nothing was said: an agent may report a call as it starts.
fn history(messages: &[llm::Message]) -> Option<String> {
    let said = messages.iter().filter_map(|message| match message {
        llm::Message::User { text, .. } => Some(format!("User: {text}")),
        llm::Message::Assistant(reply) if !reply.text.trim().is_empty() => Some(format!("You: {}", reply.text.trim())),
        _ => None,
    });
    let said = said.collect::<Vec<_>>().join("\n\n");
    (!said.is_empty())
        .then(|| format!("<earlier_conversation>\n{}\n</earlier_conversation>", tail(&said, HISTORY_BYTES)))
}
