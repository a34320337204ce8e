//! Another vendor's agent in place of our loop.
//!
//! The session stays ours: its log, queue, composed messages and check. An [`OutsideAgent`] only takes a message and
//! works on it, through an [`Access`], and tells a [`Reporter`] what it does.

mod message;
mod reporter;
pub mod table;
mod turn;

use std::collections::BTreeMap;

use benchmate_host::Access;
use benchmate_llm::Image;
use benchmate_workspace::McpServer;
use futures_util::future::BoxFuture;

pub use crate::end::End;
pub use reporter::Reporter;
pub(crate) use reporter::Steps;
pub(crate) use turn::OutsideTurn;

/// Starts an agent, and returns at once. From then on it tells of its own state with [`Event::Agent`](crate::Event::Agent)
/// and [`Event::Connection`](crate::Event::Connection).
pub type Launch = fn(Setup) -> Result<Box<dyn OutsideAgent>, String>;

/// What an agent is started with.
pub struct Setup {
    /// Which one.
    pub entry: table::Entry,
    /// For what it does between turns.
    pub access: Access,
    /// Takes what it says and does.
    pub reporter: Reporter,
    /// The MCP servers that it should use.
    pub servers: BTreeMap<String, McpServer>,
    /// Its own name for the conversation, if that has begun.
    pub resume: Option<String>,
    /// The values that the user has chosen for its options.
    pub choices: BTreeMap<String, String>,
}

/// An agent that can take a message.
#[derive(Clone, Debug)]
pub struct Ready {
    /// Its own name for the conversation. If that isn't [`Setup::resume`], it remembers nothing.
    pub session: String,
    /// Its model, or else its own name.
    pub model: String,
    /// The names of its slash commands.
    pub commands: Vec<String>,
}

/// One message to an agent.
#[derive(Default)]
pub struct Message {
    /// The user's words, after whatever else it should know.
    pub text: String,
    /// Those that the user attached.
    pub images: Vec<Image>,
}

/// One run of an agent's program, with one conversation.
pub trait OutsideAgent: Send + Sync {
    /// Waits until it has started.
    fn ready(&self) -> BoxFuture<'_, Result<Ready, End>>;

    /// Whether only a new start could help it.
    fn has_failed(&self) -> bool;

    /// Has it work until it ends its turn, or `access` is cancelled. What it has changed is in the queue by then. A
    /// good ending has no text: the answer is what it told the [`Reporter`].
    fn prompt(&self, access: Access, message: Message) -> BoxFuture<'_, End>;

    /// See [`Command::Choose`](crate::Command::Choose). Returns at once.
    fn choose(&self, option: String, value: String);

    /// See [`Command::SignIn`](crate::Command::SignIn). Returns at once, with false if it has to be started anew.
    fn sign_in(&self, method: &str) -> bool;

    /// Ends it and all that it has started. It tells of nothing more from the call on.
    fn stop(self: Box<Self>) -> BoxFuture<'static, ()>;
}
