//! What goes into a backend.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Answer, ApprovalId, Mode};

/// Names one of the user's messages, across sessions.
pub type MessageId = String;

/// A message from the user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prompt {
    /// As typed. `@path` mentions and slash commands are expanded by the agent.
    pub text: String,
    /// Piped input, sent as it is.
    pub attachment: Option<String>,
    /// The bytes of each attached image, in Base64.
    #[serde(default)]
    pub images: Vec<String>,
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditorContext {
    /// The open file.
    pub path: PathBuf,
    /// The cursor's line.
    pub line: usize,
    /// The first and last selected line.
    pub selection: Option<(usize, usize)>,
}

/// Something for the agent to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, which ends with one [`TurnEnded`](crate::Event::TurnEnded). While the agent is busy the message is queued instead,
    /// and reaches the model at its next step.
    Prompt(Prompt),
    /// Runs the user's own command, unasked, and adds its output to the conversation.
    Shell(String),
    /// Runs the check. With a command, that becomes the project's check; `off` leaves it without one.
    Check(Option<String>),
    /// Runs the check if the session has one, and else does nothing.
    Recheck,
    /// Takes a queued message back.
    Unqueue(u64),
    /// Stops whatever is running.
    Cancel,
    /// Answers an [`Approval`](crate::Approval).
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
    /// Leaves this session for another.
    Open(SessionChoice),
    /// Starts a new conversation with the agent of this name.
    SetAgent(String),
    /// Sets one of an outside agent's [options](crate::AgentOption).
    Choose {
        /// Its id.
        option: String,
        /// One of its values.
        value: String,
    },
    /// Signs in to an outside agent in the [way](crate::SignIn) with this id, once its command has succeeded.
    SignIn(String),
    /// Takes the conversation back to just before a message. Files are the project's to rewind.
    Rewind(MessageId),
    /// Undoes the last [`Command::Rewind`].
    UndoRewind,
    /// Writes the session as Markdown, by default into the workspace directory.
    Export(Option<PathBuf>),
}

/// Which stored session to open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionChoice {
    /// A fresh one.
    #[default]
    New,
    /// This project's latest, or a fresh one if it has none.
    Last,
    /// The one with this id, which is started if it doesn't exist.
    Id(String),
}

/// The name and the argument of `/name argument`; `None` for any other text, as for one that starts with a space.
pub fn slash_command(text: &str) -> Option<(&str, &str)> {
    let command = text.trim_end().strip_prefix('/')?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim())))
}
