//! What comes out of a backend.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentInfo, Approval, ApprovalId, MessageId, Mode, Outcome, Stats};

/// Something that happened in the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A session was opened, cleared or rewound: the transcript is now `replay`.
    Session {
        /// The session's id.
        id: String,
        /// Its messages and tool calls so far.
        replay: Vec<Event>,
    },
    /// The state of the model's connection.
    Connection(ConnectionState),
    /// The outside agent that the session has, each time that more is known of it; `None` for our own.
    Agent(Option<Box<AgentInfo>>),
    /// The permission mode.
    Mode(Mode),
    /// Whether the session has work: from a prompt, a command or a compaction until the last queued message is done.
    Busy(bool),
    /// Every message that waits for the model's next step.
    Queue(Vec<Queued>),
    /// Text for the input box: messages that were still queued when a turn broke off, or the one rewound to.
    Returned(String),
    /// Preflight passed, and the first request is about to go.
    TurnStarted {
        /// The session's id.
        session_id: String,
        /// The model's name.
        model: String,
        /// Where commands run.
        cwd: PathBuf,
        /// The tools on offer.
        tools: Vec<String>,
    },
    /// A message joined the conversation.
    User {
        /// For [`Command::Rewind`](crate::Command::Rewind).
        id: MessageId,
        /// As typed.
        text: String,
        /// The project's checkpoint just before it; `None` if it was sent in another project.
        checkpoint: Option<String>,
    },
    /// The agent waits for the model.
    Requesting,
    /// More of the reply.
    Text(String),
    /// More of the model's thinking.
    Thinking(String),
    /// What was streamed since [`Event::Requesting`] is void.
    Discard,
    /// The model is writing a call to this tool.
    Writing(String),
    /// A request failed, and will be sent again.
    Retry {
        /// How many have failed.
        attempt: u32,
        /// The time until the next.
        wait: Duration,
        /// What went wrong.
        reason: String,
    },
    /// This step's reply is whole.
    Replied,
    /// The session's figures so far.
    Stats(Box<Stats>),
    /// A call is about to be judged and run.
    ToolStarted(ToolCall),
    /// More is known of a call that has started.
    ToolUpdated(ToolCall),
    /// Output of a running call. It may hold escape sequences.
    ToolOutput {
        /// The call's id.
        id: String,
        /// The next piece.
        chunk: String,
    },
    /// A call is about to change files, or to ask whether it may. Very large ones are left out.
    Editing {
        /// The call's id.
        id: String,
        /// What it makes of each.
        files: Vec<FileEdit>,
    },
    /// A call has its result.
    ToolFinished {
        /// The call's id.
        id: String,
        /// What the model is told.
        content: String,
        /// Whether it failed, or was refused.
        is_error: bool,
        /// How long it took.
        duration: Duration,
    },
    /// The agent waits for the user. There is one approval at a time.
    Approval(Approval),
    /// The approval was answered or withdrawn.
    ApprovalClosed(ApprovalId),
    /// The agent read or changed a file.
    Touched {
        /// The file.
        path: PathBuf,
        /// Where, counting from 1.
        line: usize,
    },
    /// The `*_TODO.md` file in progress.
    Checklist(Option<PathBuf>),
    /// A line for the user, not for the model.
    Notice {
        /// How much it matters.
        level: Level,
        /// What to say.
        text: String,
    },
    /// A prompt, a [`Command::Shell`](crate::Command::Shell), a check or a compaction is over.
    TurnEnded(Outcome),
}

impl Event {
    /// A notice for the record.
    pub fn info(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Info, text: text.into() }
    }

    /// A notice that something was left out or worked around.
    pub fn warning(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Warning, text: text.into() }
    }

    /// A notice that what the user asked for didn't happen.
    pub fn error(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Error, text: text.into() }
    }
}

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// For the record.
    Info,
    /// Something was left out or worked around.
    Warning,
    /// What the user asked for didn't happen.
    Error,
}

/// A message that waits for the model's next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// For [`Command::Unqueue`](crate::Command::Unqueue).
    pub id: u64,
    /// As typed.
    pub text: String,
}

/// How things stand with the model's server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConnectionState {
    /// No setting names a model.
    NotSetUp,
    /// Preflight is running.
    Connecting,
    /// Preflight passed.
    Ready(ModelInfo),
    /// Preflight failed; the next prompt tries again.
    Failed(String),
}

/// The model in use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// Its name.
    pub model: String,
    /// The name of its connection or provider.
    pub connection: String,
    /// Its context window in tokens, where known.
    pub window: Option<u64>,
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in the session.
    pub id: String,
    /// The tool's own name, whatever the model called it.
    pub name: String,
    /// What sort of tool it is.
    pub kind: ToolKind,
    /// The arguments.
    pub input: Value,
    /// One line that says what it works on.
    pub title: String,
    /// The user typed it, as `!command`.
    pub by_user: bool,
}

/// One file before and after a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    /// The file.
    pub path: PathBuf,
    /// Its text before; `None` if it is new.
    pub old: Option<String>,
    /// Its text after, which is empty if it is removed.
    pub new: String,
    /// The first line that changes, from 1.
    pub line: usize,
}

/// What a front end needs to know of a tool in order to show its calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    /// Shows a file.
    Read,
    /// Changes a file.
    Edit,
    /// Looks through the project.
    Search,
    /// Runs a command. What matters in its result is at the end.
    Execute,
    /// Runs the project's check. No model called it.
    Check,
    /// Uses the network.
    Fetch,
    /// Only reasons.
    Think,
    /// Gives a task to another agent. The last line of its result says, in brackets, what that cost.
    Delegate,
    /// Anything else.
    #[default]
    Other,
}
