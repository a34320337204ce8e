//! What the model is sent: a pure function of the records so far, so that a resumed session sends the same bytes.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use benchmate_llm::{Message, Request, ToolResult, ToolSpec, estimate_tokens};

use super::record::PrefixKey;
use super::record::{Heard, Prefix, Record};
use crate::Mode;
use crate::end::INTERRUPTED;
use crate::names::TOOL_ALIASES;
use benchmate_sys::text::head_and_tail;

const HIDDEN: &str = "[Old output, hidden to save room. Call again if you need it.]";
const SHORTENED: &str = "[Shortened to fit the window. Ask for less at a time.]";
/// Results this short cost hardly more than the note that would replace them.
const WORTH_HIDING: usize = 200;
/// The bytes of a command's text, attachments included, that count as the user's own words.
const KEPT_OF_COMMAND: usize = 8_000;

#[derive(Default)]
pub(crate) struct Conversation {
    pub messages: Vec<Message>,
    /// Everything that the user typed, which outlives compaction.
    pub user_words: Vec<String>,
    /// The rules of the folders touched so far.
    pub rules: BTreeMap<String, String>,
    pub checklist: Option<PathBuf>,
    pub own_checklists: Vec<PathBuf>,
    /// The permission mode that the model last heard of.
    pub mode: Option<Mode>,
    pub heard: Option<Heard>,
    prefix: Option<Prefix>,
    /// The history was rewritten, so the server's cache is lost anyway and the prefix may be brought up to date.
    prefix_is_stale: bool,
    /// Ids and names of the last reply's calls that have no result yet.
    open_calls: VecDeque<(String, String)>,
    /// The server's count of tokens, and how many messages it covers.
    measured: Option<(u64, usize)>,
}

impl Conversation {
    pub fn request<'a>(&'a self, session: &'a str) -> Request<'a> {
        let system = self.prefix.as_ref().map_or("", |prefix| &prefix.system);
        Request { system, messages: &self.messages, tools: self.tools(), aliases: TOOL_ALIASES, session, shape: None }
    }

    pub fn tools(&self) -> &[ToolSpec] {
        self.prefix.as_ref().map_or(&[], |prefix| &prefix.tools)
    }

    pub fn needs_prefix(&self, key: &PrefixKey) -> bool {
        self.prefix_is_stale || self.prefix.as_ref().is_none_or(|prefix| prefix.key != *key)
    }

    /// The tokens that the next request will take.
    pub fn size(&self) -> u64 {
        match self.measured {
            Some((counted, messages)) => counted + tokens(&self.messages[messages..]),
            None => estimate_tokens(&self.request("")),
        }
    }

    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Prefix(prefix) => self.set_prefix(prefix),
            Record::User(user) => {
                // `/release` alone would not say what the task was.
                let words = if user.typed.starts_with('/') {
                    head_and_tail(user.sent(), KEPT_OF_COMMAND)
                } else {
                    (&user.typed).into()
                };
                self.user_words.push(words.into_owned());
                self.push(Message::User { text: user.sent().to_owned(), images: user.images });
            }
            Record::Note { text, images } => self.push(Message::User { text, images }),
            Record::Mode { mode } => {
                if let Some(note) = mode_note(self.mode.replace(mode), mode) {
                    self.push(Message::user(note));
                }
            }
            Record::Rules { path, text } => {
                self.push(Message::user(&text));
                self.rules.insert(path, text);
            }
            Record::Shell { command, output, .. } => self.push(Message::user(shell_note(&command, &output))),
            Record::Reply { message, usage, .. } => {
                // Servers refuse an assistant message with nothing in it.
                if !message.text.trim().is_empty() || !message.calls.is_empty() {
                    let calls = message.calls.iter().map(|call| (call.id.clone(), call.name.clone())).collect();
                    self.push(Message::Assistant(message));
                    self.open_calls = calls;
                }
                if usage.input > 0 {
                    self.measured = Some((usage.input + usage.output, self.messages.len()));
                }
            }
            Record::Result { result, .. } => {
                if let Some(at) = self.open_calls.iter().position(|(id, _)| *id == result.call_id) {
                    self.interrupt(at);
                    self.open_calls.pop_front();
                    self.messages.push(Message::Tool(result));
                }
            }
            Record::Checklist { path, own } => {
                if own && !self.own_checklists.contains(&path) {
                    self.own_checklists.push(path.clone());
                }
                self.checklist = Some(path);
            }
            Record::Heard(heard) => self.heard = heard,
            Record::Hidden { before } => self.hide(before),
            Record::Shortened { bytes } => self.shorten(bytes),
            Record::Summary { text, keep_from } => {
                // If the log has lost a line, the index may lie between a call and its result.
                let orphans = self.messages.iter().skip(keep_from).take_while(|it| matches!(it, Message::Tool(_)));
                self.messages.splice(..(keep_from + orphans.count()).min(self.messages.len()), [Message::user(text)]);
                self.rewritten();
            }
            Record::Started { .. } | Record::Ended { .. } => self.close_calls(),
            Record::Check(_) | Record::Spent { .. } | Record::Rewind { .. } | Record::UndoRewind => {}
        }
    }

    fn push(&mut self, message: Message) {
        self.close_calls();
        self.messages.push(message);
    }

    /// Gives each call that never got a result one that says so. Such a call is not run again.
    pub fn close_calls(&mut self) {
        self.interrupt(self.open_calls.len());
    }

    fn interrupt(&mut self, count: usize) {
        for (call_id, name) in self.open_calls.drain(..count) {
            let result = ToolResult { call_id, name, text: INTERRUPTED.into(), is_error: true, images: Vec::new() };
            self.messages.push(Message::Tool(result));
        }
    }

    fn set_prefix(&mut self, prefix: Prefix) {
        if self.prefix.as_ref().is_some_and(|old| old.system != prefix.system || old.tools != prefix.tools) {
            self.rewritten();
        }
        self.prefix = Some(prefix);
        self.prefix_is_stale = false;
    }

    fn hide(&mut self, before: usize) {
        for message in self.messages.iter_mut().take(before) {
            if let Message::Tool(result) = message
                && is_worth_hiding(result)
            {
                (result.text, result.images) = (HIDDEN.into(), Vec::new());
            }
        }
        self.rewritten();
    }

    fn shorten(&mut self, bytes: usize) {
        let last_step = self.start_of_last_step();
        for message in &mut self.messages[last_step..] {
            if let Message::Tool(result) = message
                && result.text.len() > bytes
            {
                result.text = format!("{}\n{SHORTENED}", head_and_tail(&result.text, bytes));
            }
        }
        self.measured = None;
    }

    /// A thinking signature is bound to everything before it, so none survives a change there.
    fn rewritten(&mut self) {
        for message in &mut self.messages {
            if let Message::Assistant(reply) = message {
                reply.reasoning = None;
            }
        }
        (self.measured, self.prefix_is_stale) = (None, true);
    }

    pub fn mode_reminder(&self) -> Option<&'static str> {
        mode_note(None, self.mode?)
    }

    pub fn has_replies(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::Assistant(_)))
    }

    /// The results of the last reply's calls.
    pub fn unseen_results(&self) -> impl Iterator<Item = &ToolResult> {
        self.messages[self.start_of_last_step()..].iter().filter_map(|message| match message {
            Message::Tool(result) => Some(result),
            _ => None,
        })
    }

    /// The index of the last reply, whose results the model has yet to see.
    pub fn start_of_last_step(&self) -> usize {
        self.messages.iter().rposition(|message| matches!(message, Message::Assistant(_))).unwrap_or(0)
    }

    /// The index of the first message since the last step.
    pub fn start_of_unanswered(&self) -> usize {
        self.messages.iter().rposition(|message| !matches!(message, Message::User { .. })).map_or(0, |last| last + 1)
    }

    /// The index from which the messages fit in `budget` tokens, never between a call and its result.
    pub fn start_of_recent(&self, budget: u64) -> usize {
        let (mut start, mut used) = (self.messages.len(), 0);
        for (index, message) in self.messages.iter().enumerate().rev() {
            used += tokens(std::slice::from_ref(message));
            if used > budget {
                break;
            }
            if !matches!(message, Message::Tool(_)) {
                start = index;
            }
        }
        start
    }
}

pub(crate) fn tokens(messages: &[Message]) -> u64 {
    estimate_tokens(&Request { messages, ..Request::default() })
}

fn is_worth_hiding(result: &ToolResult) -> bool {
    result.text.len() > WORTH_HIDING || !result.images.is_empty()
}

pub(super) fn shell_note(command: &str, output: &str) -> String {
    format!("The user ran a command.\n$ {command}\n{output}")
}

/// What the model is told of a mode. At the start only plan mode is worth the bytes.
pub(super) fn mode_note(before: Option<Mode>, mode: Mode) -> Option<&'static str> {
    (before.is_some() || mode == Mode::Plan).then_some(match mode {
        Mode::Plan => "The permission mode is now plan: read and analyse, change nothing, and end with a plan.",
        Mode::Strict => "The permission mode is now strict: you may make changes, and the user approves each call.",
        Mode::Ask => "The permission mode is now ask: you may make changes, and the user approves them first.",
        Mode::Auto => "The permission mode is now auto: edits are written at once, and commands run in a sandbox.",
        Mode::Yolo => "The permission mode is now yolo: edits are written and commands run without asking.",
    })
}
