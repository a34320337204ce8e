//! Code intelligence shared by the agent and the editor.
