//! The lines of a session's log. This is a stored format: a change that old logs can't satisfy needs a new
//! [`VERSION`] and a migration.

use std::path::PathBuf;
use std::time::Duration;

use benchmate_host::check::Row;
use benchmate_llm::{Assistant, Image, Stop, ToolResult, ToolSpec, Usage};
use benchmate_project::Checkpoint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Ending, Event, Evidence, MessageId, Mode, Scope};

pub(crate) const VERSION: u32 = 1;

/// The first line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub version: u32,
    pub id: String,
    /// `None` in Chat mode.
    pub project: Option<String>,
    pub created: Timestamp,
    /// The outside agent that the session is with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

/// Every other line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<R = Record> {
    pub time: Timestamp,
    pub record: R,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// What stands before the messages in every request from here on.
    Prefix(Prefix),
    /// A turn begins.
    Started {
        provider: String,
        model: String,
        max_steps: u32,
        tools: Vec<String>,
    },
    User(UserMessage),
    /// benchmate's own words to the model.
    Note {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Mode {
        mode: Mode,
    },
    /// The rules of the folder `path`, which was just touched for the first time.
    Rules {
        path: String,
        text: String,
    },
    /// The user's own command.
    Shell {
        command: String,
        output: String,
        is_error: bool,
    },
    /// Work of the check during a turn, as it was shown. The model hears of it in a note, if at all.
    Check(Row),
    /// Without a `stop`, the reply was broken off.
    Reply {
        message: Assistant,
        stop: Option<Stop>,
        usage: Usage,
        first_token_ms: Option<u64>,
        duration_ms: u64,
    },
    Result {
        result: ToolResult,
        tool: String,
        title: String,
        duration_ms: u64,
    },
    Checklist {
        path: PathBuf,
        own: bool,
    },
    /// What an outside agent knows of the conversation. `None` once its own memory of it no longer fits.
    Heard(Option<Heard>),
    /// Requests outside the conversation: summaries and subagents.
    Spent {
        usage: Usage,
        requests: u32,
    },
    /// Tool output in the messages before this index is no longer sent. Only the logs of 0.1.0 have these.
    Hidden {
        before: usize,
    },
    /// The results of the last step lose their middles beyond this size.
    Shortened {
        bytes: usize,
    },
    /// `text` replaces the messages before `keep_from`.
    Summary {
        text: String,
        keep_from: usize,
    },
    /// The conversation goes back to just before this message.
    Rewind {
        to: MessageId,
    },
    UndoRewind,
    Ended {
        ending: Ending,
        result: String,
        duration_ms: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        evidence: Option<Box<Evidence>>,
    },
}

impl Record {
    pub fn note(text: impl Into<String>) -> Record {
        Record::Note { text: text.into(), images: Vec::new() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Heard {
    /// The agent's own name for the conversation.
    pub session: String,
    /// It has been sent those before this index.
    pub messages: usize,
    /// The last total that it gave for that conversation, in dollars.
    #[serde(default)]
    pub cost: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Prefix {
    pub key: PrefixKey,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

/// What a prefix was built for. While this stays the same, so does the prefix.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PrefixKey {
    pub root: String,
    pub model: String,
    pub tools: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UserMessage {
    pub id: MessageId,
    /// The user's own words.
    pub typed: String,
    /// What the model gets, where commands and attachments make that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expanded: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The project that `checkpoint` belongs to.
    pub root: String,
    pub checkpoint: Checkpoint,
}

impl UserMessage {
    pub fn sent(&self) -> &str {
        self.expanded.as_deref().unwrap_or(&self.typed)
    }

    pub fn event(&self, scope: &Scope) -> Event {
        let checkpoint = (scope.root.to_string_lossy() == self.root).then(|| self.checkpoint.into());
        Event::User { id: self.id.clone(), text: self.typed.clone(), checkpoint }
    }
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
