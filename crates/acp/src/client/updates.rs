//! What the agent tells of its work.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::Client;
use super::call::text_of;
use crate::schema::{PlanEntryStatus, SessionUpdate, ToolCallUpdate, UsageUpdate};

/// Those that we show. The protocol has us pass over any other.
const KINDS: [&str; 7] = [
    "agent_message_chunk",
    "agent_thought_chunk",
    "plan",
    "usage_update",
    "available_commands_update",
    "current_mode_update",
    "config_option_update",
];

impl Client {
    pub(super) async fn update(self: &Arc<Self>, params: Value) {
        let update = &params["update"];
        let is_replaying = self.known.lock().is_replaying;
        let understood = match update["sessionUpdate"].as_str() {
            Some("tool_call" | "tool_call_update") if is_replaying => Ok(()),
            // A call is its first update, apart from what it leaves out.
            Some(kind @ ("tool_call" | "tool_call_update")) => match ToolCallUpdate::deserialize(update) {
                Ok(update) => {
                    self.update_call(update, kind == "tool_call").await;
                    Ok(())
                }
                Err(error) => Err(error),
            },
            Some(kind) if !KINDS.contains(&kind) => Ok(()),
            _ => SessionUpdate::deserialize(update).map(|update| self.show(update, is_replaying)),
        };
        if understood.is_err() {
            self.note_nonsense(&update.to_string());
        }
    }

    fn show(self: &Arc<Self>, update: SessionUpdate, is_replaying: bool) {
        let counted = |text: String| {
            self.note_output(text.len());
            text
        };
        match update {
            SessionUpdate::UsageUpdate(usage) => self.note_usage(usage),
            SessionUpdate::AvailableCommandsUpdate(update) => {
                let commands = update.available_commands.into_iter().map(|it| (it.name, counted(it.description)));
                self.known.lock().commands = commands.collect();
                self.announce();
            }
            SessionUpdate::CurrentModeUpdate(update) => {
                self.known.lock().options.note_mode(update.current_mode_id.to_string());
                self.options_changed();
            }
            SessionUpdate::ConfigOptionUpdate(update) => {
                self.known.lock().options.replace(update.config_options);
                self.options_changed();
            }
            _ if is_replaying || self.dismissed.is_cancelled() => {}
            SessionUpdate::AgentMessageChunk(chunk) => self.reporter.text(counted(text_of(&chunk.content))),
            SessionUpdate::AgentThoughtChunk(chunk) => self.reporter.thinking(counted(text_of(&chunk.content))),
            SessionUpdate::Plan(plan) => {
                let items =
                    plan.entries.into_iter().map(|it| (it.status == PlanEntryStatus::Completed, counted(it.content)));
                self.reporter.plan(items.collect());
            }
            _ => {}
        }
    }

    fn options_changed(self: &Arc<Self>) {
        self.announce();
        if self.known.lock().options.has_strayed(&self.entry, self.idle.mode()) {
            let client = self.clone();
            tokio::spawn(async move { client.follow_mode().await });
        }
    }

    fn note_usage(&self, UsageUpdate { used, size, cost, .. }: UsageUpdate) {
        self.reporter.context(used.min(u32::MAX.into()), size);
        let Some(total) = cost.filter(|cost| cost.currency == "USD").map(|cost| cost.amount) else { return };
        // What it spends between turns is in the next turn's total.
        if total > 0.0 && self.turn.lock().is_some() {
            self.reporter.total_cost(total);
        }
    }
}
