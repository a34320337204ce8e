//! Questions to the user, and their answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Names one question to the user, within its session.
pub type ApprovalId = u64;

/// A question that the agent waits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    /// For [`Command::Answer`](crate::Command::Answer).
    pub id: ApprovalId,
    /// The call that waits.
    pub call: Option<String>,
    /// What is asked for.
    pub subject: Subject,
    /// Why it asks.
    pub reason: String,
    /// What [`Answer::Rule`] would allow from now on.
    pub rule: Option<String>,
    /// For [`Subject::Edit`], the change as a unified diff. For [`Subject::Write`], what an outside agent says it is.
    pub diff: Option<String>,
}

/// What an approval is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
