//! What fills the model's window.

use std::collections::BTreeMap;
use std::slice;

use benchmate_llm::{Message, Request, estimate_tokens};

use super::conversation::{Conversation, tokens};

/// The parts of the next request with their tokens, the largest first. A server counts only the whole, so each part
/// gets its share of that by size.
pub(super) fn parts(conversation: &Conversation) -> Vec<(String, u64)> {
    let Request { system, tools, messages, .. } = conversation.request("");
    let mut parts = BTreeMap::<String, u64>::new();
    let mut add = |name: &str, tokens: u64| *parts.entry(name.to_owned()).or_default() += tokens;
    let (prompt, rules) = system.split_at(system.find("<rules path=").unwrap_or(system.len()));
    for (name, system) in [("System prompt", prompt), ("Rules files", rules)] {
        add(name, estimate_tokens(&Request { system, ..Request::default() }));
    }
    for tool in tools {
        let name = if tool.name.starts_with("mcp__") { "MCP tool definitions" } else { "Tool definitions" };
        add(name, estimate_tokens(&Request { tools: slice::from_ref(tool), ..Request::default() }));
    }
    for message in messages {
        let size = tokens(slice::from_ref(message));
        match message {
            Message::User { .. } => add("Messages", size),
            Message::Assistant(_) => add("Replies and calls", size),
            Message::Tool(result) => add(&format!("Results of {}", result.name), size),
        }
    }
    let (estimated, counted) = (parts.values().sum::<u64>().max(1), conversation.size());
    let mut parts: Vec<_> = parts.into_iter().map(|(name, tokens)| (name, tokens * counted / estimated)).collect();
    parts.retain(|(_, tokens)| *tokens > 0);
    parts.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
    parts
}
