//! What the gate judges.

use std::path::PathBuf;

/// What a call would do, for the gate to judge. Calls that only read or fetch run in parallel.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Nothing outside the conversation.
    None,
    /// Reads this file or folder, named as the agent gave it.
    Read(PathBuf),
    /// Changes this file, named as the agent gave it.
    Write(PathBuf),
    /// Changes the agent's notes, which lie where no path may lead.
    WriteNotes,
    /// Runs this shell command.
    Run(String),
    /// Sends this address or query over the network.
    Network(String),
    /// Calls the MCP tool of this name.
    Mcp(String),
}
