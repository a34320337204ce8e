//! What an outside agent says about itself.

use serde::{Deserialize, Serialize};

use crate::Mode;

/// An outside agent, as far as it is known yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// Its name in the settings.
    pub name: String,
    /// Its slash commands, each with what it does. `/AGENT:NAME` reaches one whose name a front end uses itself.
    pub commands: Vec<(String, String)>,
    /// Its models, its modes, and whatever else it lets the user choose.
    pub options: Vec<AgentOption>,
    /// The permission modes that it can't be held to.
    pub unenforced: Vec<Mode>,
    /// Its ways to sign in.
    pub sign_ins: Vec<SignIn>,
}

/// A choice that an agent offers, for [`Command::Choose`](crate::Command::Choose).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentOption {
    /// The agent's id for it.
    pub id: String,
    /// What it is called.
    pub name: String,
    /// Whether it is the choice of the model.
    pub is_model: bool,
    /// The value in force.
    pub current: String,
    /// Each value, with what it is called.
    pub values: Vec<(String, String)>,
}

/// One way to sign in to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignIn {
    /// For [`Command::SignIn`](crate::Command::SignIn).
    pub id: String,
    /// What it is called.
    pub name: String,
    /// What the agent says of it.
    pub description: String,
    /// What the front end has to run on a terminal first. Empty if the agent does it all.
    pub command: Vec<String>,
    /// The variables for that command.
    pub env: Vec<(String, String)>,
}
