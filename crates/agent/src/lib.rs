//! The agent: its loop, tools, permissions, prompt and sessions.
//!
//! Open a [`Scope`] on a project, start an [`Agent`] in it, send it [`Command`]s and read its [`Event`]s.
//! The workbench and the headless printer use nothing else, and nothing here knows about terminals.
//! To give the model another tool, implement [`Tool`] and pass it in [`Options::extra_tools`], as
//! `examples/custom_tool.rs` does.

mod agent;
pub mod connect;
mod context;
mod desk;
mod driver;
pub mod gate;
mod guide;
mod hooks;
mod inbox;
pub mod intel;
pub mod mcp;
mod outcome;
mod protocol;
pub mod sandbox;
mod scope;
pub mod secrets;
mod session;
pub mod shell;
mod text;
mod tools;
mod turn;
mod web;

pub use agent::{Agent, Options, SessionChoice};
pub use benchmate_llm as llm;
pub use benchmate_workspace::Mode;
pub use context::commands::CustomCommand;
pub use context::skills::Skill;
pub use outcome::{Degraded, Ending, Outcome};
pub use protocol::{
    Answer, Approval, ApprovalId, Command, ConnectionState, EditorContext, Event, Level, MessageId, ModelInfo, Prompt,
    Queued, Subject, ToolCall,
};
pub use scope::{Error, Place, Scope};
pub use session::list as sessions;
pub use session::stats::{Stats, ToolStats};
pub use tools::{Call, DynTool, Effect, Output, Tool, ToolResult};
