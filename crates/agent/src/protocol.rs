//! What goes into the agent, and what comes out.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use benchmate_llm::Connection;
use benchmate_project::Checkpoint;
use benchmate_workspace::{Mode, Settings};
use serde_json::Value;

use crate::{Outcome, Scope, SessionChoice, Stats};

/// Names one of the user's messages, across sessions.
pub type MessageId = String;
/// Names one question to the user.
pub type ApprovalId = u64;

/// A message from the user.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// As typed. `@path` mentions and slash commands are expanded by the agent.
    pub text: String,
    /// Piped input, sent as it is.
    pub attachment: Option<String>,
    /// What the user is looking at.
    pub editor: Option<EditorContext>,
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Prompt { text, ..Prompt::default() }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// The user's place in the editor. Lines start at 1.
#[derive(Clone, Debug, PartialEq)]
pub struct EditorContext {
    /// The open file.
    pub path: PathBuf,
    /// The cursor's line.
    pub line: usize,
    /// The first and last selected line.
    pub selection: Option<(usize, usize)>,
}

/// Something for the agent to do.
pub enum Command {
    /// Starts a turn, which ends with one [`Event::TurnEnded`]. While the agent is busy the message is queued instead,
    /// and reaches the model at its next step.
    Prompt(Prompt),
    /// Runs the user's own command, unasked, and adds its output to the conversation.
    Shell(String),
    /// Takes a queued message back.
    Unqueue(u64),
    /// Stops whatever is running.
    Cancel,
    /// Answers an [`Approval`].
    Answer {
        /// Which one; an answer to a closed approval is ignored.
        id: ApprovalId,
        /// The user's decision.
        answer: Answer,
    },
    /// Changes the permission mode. Only [`Mode::Yolo`] releases a waiting approval.
    SetMode(Mode),
    /// Adds files or folders to the conversation.
    Add(Vec<String>),
    /// Lets the file tools into another folder.
    AddDir(PathBuf),
    /// Summarises the conversation, with the user's focus if there is one.
    Compact(Option<String>),
    /// Goes on with another model, from the next turn.
    SwitchModel(Box<Connection>),
    /// Replaces the scope's settings, and reconnects if they name another model.
    Reconfigure(Box<Settings>),
    /// Carries the conversation into another project, or into Chat mode.
    SetScope(Arc<Scope>),
    /// Leaves this session for another.
    Open(SessionChoice),
    /// Takes the conversation back to just before a message. Files are the project's to rewind.
    Rewind(MessageId),
    /// Undoes the last [`Command::Rewind`].
    UndoRewind,
    /// Writes the session as Markdown, by default into the workspace directory.
    Export(Option<PathBuf>),
}

/// Something that happened in the agent.
#[derive(Clone, Debug)]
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
    /// The permission mode.
    Mode(Mode),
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
        /// For [`Command::Rewind`].
        id: MessageId,
        /// As typed.
        text: String,
        /// The project just before it; `None` if it was sent in another project.
        checkpoint: Option<Checkpoint>,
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
    /// Output of a running call. It may hold escape sequences.
    ToolOutput {
        /// The call's id.
        id: String,
        /// The next piece.
        chunk: String,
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
    /// A prompt, a [`Command::Shell`] or a [`Command::Compact`] is over.
    TurnEnded(Outcome),
}

impl Event {
    pub(crate) fn info(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Info, text: text.into() }
    }

    pub(crate) fn warning(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Warning, text: text.into() }
    }

    pub(crate) fn error(text: impl Into<String>) -> Event {
        Event::Notice { level: Level::Error, text: text.into() }
    }
}

/// Where events go.
pub(crate) type Sink = Arc<dyn Fn(Event) + Send + Sync>;

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// For the record.
    Info,
    /// Something was left out or worked around.
    Warning,
    /// What the user asked for didn't happen.
    Error,
}

/// A message that waits for the model's next step.
#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    /// For [`Command::Unqueue`].
    pub id: u64,
    /// As typed.
    pub text: String,
}

/// How things stand with the model's server.
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    /// Its name.
    pub model: String,
    /// The name of its connection or provider.
    pub connection: String,
    /// Its context window in tokens, where known.
    pub window: Option<u64>,
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    /// Unique in the session.
    pub id: String,
    /// The tool's own name, whatever the model called it.
    pub name: String,
    /// The arguments.
    pub input: Value,
    /// One line that says what it works on.
    pub title: String,
    /// The user typed it, as `!command`.
    pub by_user: bool,
}

/// A question that the agent waits on.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// For [`Command::Answer`].
    pub id: ApprovalId,
    /// The call that waits.
    pub call: Option<String>,
    /// What is asked for.
    pub subject: Subject,
    /// Why it asks.
    pub reason: String,
    /// What [`Answer::Rule`] would allow from now on.
    pub rule: Option<String>,
}

/// What an approval is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Hunks proposed in this file. They are decided in the project, and the last decision closes the approval.
    Edit(PathBuf),
    /// Running a command.
    Command(String),
    /// Running a command again, outside the sandbox.
    Unsandboxed(String),
    /// Reading a file.
    Read(PathBuf),
    /// Changing a guarded file.
    Write(PathBuf),
    /// A fetch or a search.
    Network(String),
    /// Calling an MCP tool.
    Tool {
        /// Its full name.
        name: String,
        /// Its arguments, as JSON.
        input: String,
    },
    /// Trusting what the repository supplies, a line each. No mode answers this.
    Trust(Vec<String>),
}

/// The user's answer to an approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// This once.
    Yes,
    /// Yes, and store the approval's rule.
    Rule,
    /// No.
    No {
        /// Passed on to the model.
        comment: Option<String>,
    },
}
