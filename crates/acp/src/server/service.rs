//! What the server needs of the agent that it serves, beyond the commands and events of a session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_protocol::{Backend, Editor, Event};
use futures_util::future::BoxFuture;

use crate::schema::McpServer;

/// Starts and lists an agent's sessions.
pub trait Service: Send + Sync {
    /// The arguments with which this program lets the user set the agent up, on a terminal.
    fn setup_arguments(&self) -> Vec<String>;

    /// Starts a session, whose events go to `events`. Blocks.
    fn open(&self, opening: Opening, events: Arc<dyn Fn(Event) + Send + Sync>) -> Result<Box<dyn Served>, NotOpened>;

    /// The stored sessions of a folder, or of all, the latest first. Blocks.
    fn list(&self, folder: Option<&Path>) -> Result<Vec<Stored>, String>;
}

/// What the client wants of a session.
pub struct Opening {
    /// Where it works.
    pub folder: PathBuf,
    /// Where else it may.
    pub other_folders: Vec<PathBuf>,
    /// To be used beside the agent's own.
    pub mcp_servers: Vec<McpServer>,
    /// The stored session to go on with, which [`Service::list`] has; `None` for a new one.
    pub stored: Option<String>,
}

/// Why a session could not be started. Each holds a whole message for the user.
pub enum NotOpened {
    /// The user has yet to set the agent up.
    NotSetUp(String),
    /// Anything else.
    Failed(String),
}

/// A session that can be opened again.
pub struct Stored {
    /// For [`Opening::stored`].
    pub id: String,
    /// Where it worked.
    pub folder: PathBuf,
    /// What it is about.
    pub title: String,
    /// When it was last written, as in RFC 3339.
    pub modified: String,
}

/// A running session.
pub trait Served: Backend {
    /// The commands that a prompt may be. Blocks.
    fn commands(&self) -> Vec<SlashCommand>;

    /// The models within reach, with the one in use first.
    fn models(&self) -> BoxFuture<'static, Vec<Model>>;

    /// Goes on with one of those, from the next turn.
    fn switch_model(&self, id: &str);

    /// Has it use the text that is unsaved in the client.
    fn follow_editor(&self, editor: Box<dyn Editor>);
}

/// What `/name` does.
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    /// One line.
    pub description: String,
    /// What may follow it, if anything.
    pub hint: Option<String>,
}

/// A model that the user can choose.
pub struct Model {
    /// For [`Served::switch_model`].
    pub id: String,
    /// As it is shown.
    pub name: String,
    /// Its server, its size and the like.
    pub description: String,
}
