//! A session's events as the updates that make up the client's conversation.

use std::path::{Path, PathBuf};

use benchmate_protocol::{ChecklistItem, Degraded, Ending, Event, Evidence, Level, Outcome, Stats};
use benchmate_sys::text::headline;

use super::Client;
use super::calls::Calls;
use crate::schema::{
    ContentChunk, Cost, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionInfoUpdate, SessionUpdate,
    UsageUpdate,
};

const TITLE_CHARACTERS: usize = 100;

pub(super) struct Transcript {
    client: Client,
    folder: PathBuf,
    pub calls: Calls,
    /// What the user has been shown since the last request to the model.
    said: String,
    has_title: bool,
}

impl Transcript {
    pub fn new(client: Client, folder: PathBuf, has_title: bool) -> Self {
        Self { calls: Calls::new(client.clone()), client, folder, said: String::new(), has_title }
    }

    /// For an event of an earlier run, when the client doesn't have the user's messages either.
    pub fn replay(&mut self, event: Event) {
        match event {
            Event::User { text, .. } => self.client.update(SessionUpdate::UserMessageChunk(chunk(text))),
            event => self.show(event),
        }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::User { text, .. } if !self.has_title => {
                self.has_title = true;
                let info = SessionInfoUpdate::new().title(headline(&text, TITLE_CHARACTERS));
                self.client.update(SessionUpdate::SessionInfoUpdate(info));
            }
            Event::Requesting => self.said.clear(),
            Event::Text(text) => self.say(text),
            Event::Thinking(text) => self.client.update(SessionUpdate::AgentThoughtChunk(chunk(text))),
            // What was sent can't be taken back.
            Event::Discard if !self.said.is_empty() => self.remark("That reply broke off, and doesn't count."),
            Event::Retry { attempt, wait, reason } => {
                self.remark(&format!("{reason} (retry {attempt} in {:.1} s)", wait.as_secs_f32()));
            }
            Event::Notice { level: Level::Info, text } => self.paragraph(&text),
            Event::Notice { text, .. } => self.remark(&text),
            Event::ToolStarted(call) => self.calls.start(call),
            Event::Editing { id, files } => self.calls.edit(&id, files),
            Event::Touched { path, line } => self.calls.touch(&path, line),
            Event::ToolOutput { id, chunk } => self.calls.add_output(&id, &chunk),
            Event::ToolFinished { id, content, is_error, .. } => self.calls.finish(&id, content, is_error),
            Event::Checklist(Some(path)) => self.client.update(SessionUpdate::Plan(plan(&self.folder.join(path)))),
            Event::Stats(stats) => self.usage(&stats),
            _ => {}
        }
    }

    /// Says what the answer to the prompt has no room for.
    pub fn end_turn(&mut self, Outcome { ending, result, evidence, turns, .. }: &Outcome) {
        match ending {
            Ending::Success | Ending::Degraded(Degraded::CheckFailed) if self.said.contains(result.trim()) => {}
            Ending::Success | Ending::Degraded(Degraded::CheckFailed) => self.paragraph(result),
            Ending::Degraded(reason) => self.remark(reason.explanation()),
            Ending::Preflight | Ending::Failed | Ending::Interrupted => {}
        }
        // A check of the user's own has its evidence as its result.
        let is_news = |it: &&Evidence| it.check.is_some() || it.changed.is_some_and(|it| it.files > 0);
        if let Some(evidence) = evidence.as_deref().filter(is_news).filter(|_| *turns > 0) {
            self.remark(&evidence.text());
        }
        self.said.clear();
    }

    fn say(&mut self, text: String) {
        self.said += &text;
        self.client.update(SessionUpdate::AgentMessageChunk(chunk(text)));
    }

    fn paragraph(&mut self, text: &str) {
        let gap = if self.said.is_empty() || self.said.ends_with("\n\n") { "" } else { "\n\n" };
        self.say(format!("{gap}{}\n\n", text.trim_end()));
    }

    /// A quotation sets it apart from the model's words.
    fn remark(&mut self, text: &str) {
        self.paragraph(&text.lines().map(|line| format!("> {line}  \n")).collect::<String>());
    }

    fn usage(&self, stats: &Stats) {
        let Some(window) = stats.window else { return };
        let usage = UsageUpdate::new(stats.context_used, window).cost(stats.cost.map(|cost| Cost::new(cost, "USD")));
        self.client.update(SessionUpdate::UsageUpdate(usage));
    }
}

fn chunk(text: String) -> ContentChunk {
    ContentChunk::new(text.into())
}

/// The first open box is the one in progress. A file that has gone has none.
fn plan(checklist: &Path) -> Plan {
    let items = ChecklistItem::all(std::fs::read_to_string(checklist).unwrap_or_default().lines());
    let current = items.iter().find(|item| !item.is_done).map(|item| item.line);
    let entry = |item: ChecklistItem| {
        let status = match item.is_done {
            true => PlanEntryStatus::Completed,
            false if current == Some(item.line) => PlanEntryStatus::InProgress,
            false => PlanEntryStatus::Pending,
        };
        PlanEntry::new(item.text, PlanEntryPriority::Medium, status)
    };
    Plan::new(items.into_iter().map(entry).collect())
}
