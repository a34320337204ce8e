//! Keeping the conversation inside the window: first hide old tool output, then summarise.

use std::fmt::Write;

use benchmate_llm::{ErrorKind, Message, Request, StreamEvent};
use tracing::{Instrument, debug_span};

use super::Turn;
use super::request::forward;
use crate::context::prompts;
use crate::end::End;
use crate::session::conversation::Conversation;
use crate::session::record::Record;
use crate::{Ending, Event, Scope};
use benchmate_sys::text::head_and_tail;

/// The most that is kept free for the reply.
const MAX_RESERVE: u64 = 20_000;
/// What the summariser sees of one tool result or call.
const EXCERPT_BYTES: usize = 1_200;

impl Turn<'_> {
    /// The size that the conversation must be brought under. A server's overflow error shows that the real window
    /// may be smaller than the one we know, so the conversation's own size counts too.
    fn room(&self) -> u64 {
        self.model.profile.window.min(self.session.conversation.size())
    }

    pub(super) async fn compact_if_nearly_full(&mut self) -> Result<(), End> {
        let window = self.model.profile.window;
        let limit = window - (window / 5).min(MAX_RESERVE);
        let size = self.session.conversation.size();
        // Without real growth since the last time there is nothing more to gain, and trying would loop.
        if size <= limit || size < self.compacted_to + window / 10 {
            return Ok(());
        }
        self.hide_old_output();
        if self.session.conversation.size() > limit * 3 / 4 && self.session.conversation.has_replies() {
            self.summarise_answered().await?;
        }
        self.compacted_to = self.session.conversation.size();
        Ok(())
    }

    /// Takes the first measure after those already `tried` that can do anything, and says how many are now used up.
    pub(super) async fn compact_harder(&mut self, tried: u32) -> Result<Option<u32>, End> {
        if tried == 0 && self.hide_old_output() {
            return Ok(Some(1));
        }
        if tried <= 1 && self.session.conversation.has_replies() {
            self.summarise_answered().await?;
            return Ok(Some(2));
        }
        Ok(None)
    }

    fn hide_old_output(&mut self) -> bool {
        let conversation = &self.session.conversation;
        let before = conversation.start_of_recent(self.room() / 4).min(conversation.start_of_last_step());
        if !conversation.has_output_to_hide(before) {
            return false;
        }
        self.session.record(Record::Hidden { before });
        self.context.access.emit(Event::info("Old tool output was hidden from the model, to make room."));
        true
    }

    /// Compacts at the user's wish, which may drop an unanswered message that is too large ever to be sent.
    pub async fn compact(&mut self, focus: Option<&str>) -> Result<String, End> {
        self.summarise(focus, self.session.conversation.messages.len()).await
    }

    /// What the user has just sent, with its attachments, stays whole.
    async fn summarise_answered(&mut self) -> Result<String, End> {
        self.summarise(None, self.session.conversation.start_of_unanswered()).await
    }

    /// Replaces old messages, none of them from index `keep` on, with a summary. Gives what the user is told.
    async fn summarise(&mut self, focus: Option<&str>, keep: usize) -> Result<String, End> {
        self.context.access.emit(Event::info("Summarising the conversation to make room…"));
        let (size_before, room) = (self.session.conversation.size(), self.room());
        let summary = self.ask_for_summary(focus).await?;
        let conversation = &self.session.conversation;
        let text = digest(&self.context.scope, conversation, &summary, self.model.profile.window as usize);
        let keep_from = conversation.start_of_recent(room / 3).max(conversation.start_of_last_step()).min(keep);
        self.session.record(Record::Summary { text, keep_from });
        let size = self.session.conversation.size();
        let told = format!("Compacted the conversation from about {size_before} to {size} tokens.");
        self.context.access.emit(Event::info(&told));
        self.context.access.emit(self.session.stats_event());
        Ok(told)
    }

    async fn ask_for_summary(&mut self, focus: Option<&str>) -> Result<String, End> {
        let mut task = prompts::SUMMARISE.text(&self.context.scope).map_err(|error| End::new(Ending::Failed, error))?;
        if let Some(focus) = focus {
            task += &format!("\nPay most attention to this: {focus}");
        }
        // Two bytes a token leaves about half of the window for the summary.
        let budget = self.model.profile.window.min(self.room().max(4_000)) as usize * 2;
        let transcript = transcript(&self.session.conversation.messages);
        let messages =
            [Message::user(format!("<conversation>\n{}</conversation>\n{task}", head_and_tail(&transcript, budget)))];
        let access = &self.context.access;
        let completion = self.model.client.complete(Request { messages: &messages, ..Request::default() }, |event| {
            if matches!(event, StreamEvent::Retrying { .. } | StreamEvent::Notice(_)) {
                access.emit(forward(event));
            }
        });
        match self.context.access.unless_cancelled(completion).instrument(debug_span!("summary")).await? {
            Ok(reply) => {
                self.session.record(Record::Spent { usage: reply.usage, requests: 1 });
                Ok(reply.message.text)
            }
            // The digest still holds the task, the rules and the checklist.
            Err(error) if error.kind == ErrorKind::Overflow => Ok(String::new()),
            Err(error) => Err(self.failure(&error)),
        }
    }
}

/// The conversation as plain text, so that the summariser needs no tools and no signatures.
fn transcript(messages: &[Message]) -> String {
    let mut out = String::new();
    for message in messages {
        let _ = match message {
            Message::User { text, .. } => writeln!(out, "User: {}", head_and_tail(text, EXCERPT_BYTES * 8)),
            Message::Tool(result) => writeln!(out, "Result: {}", head_and_tail(&result.text, EXCERPT_BYTES)),
            Message::Assistant(reply) => writeln!(out, "Agent: {}", reply.text).and_then(|()| {
                reply.calls.iter().try_for_each(|call| {
                    writeln!(out, "Call: {} {}", call.name, head_and_tail(&call.arguments.to_string(), EXCERPT_BYTES))
                })
            }),
        };
    }
    out
}

/// What stands in for the old messages. Only the summary comes from the model; the rest can't be forgotten.
/// No part takes more than `budget` bytes, which is about a quarter of the window.
fn digest(scope: &Scope, conversation: &Conversation, summary: &str, budget: usize) -> String {
    let mut text = String::from("The earlier conversation was compacted. Carry on from where it stands.");
    let mut part = |tag: &str, body: &str| {
        if !body.trim().is_empty() {
            text += &format!("\n<{tag}>\n{}\n</{tag}>", head_and_tail(body.trim(), budget));
        }
    };
    part("what_the_user_said", &conversation.user_words.join("\n---\n"));
    part("summary", head_and_tail(summary, budget / 2).as_ref());
    part("folder_rules", &conversation.rules.values().cloned().collect::<Vec<_>>().join("\n"));
    if let Some(path) = &conversation.checklist
        && let Ok(checklist) = scope.project.read_text(path)
    {
        part("checklist", &format!("{}\n{}", scope.shown(path), scope.secrets.mask(&checklist.to_string())));
    }
    part("mode", conversation.mode_reminder().unwrap_or_default());
    text
}
