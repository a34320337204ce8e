//! The Agent Client Protocol, version 1.

pub mod client;
pub mod rpc;
pub mod server;

pub use agent_client_protocol_schema::{ProtocolVersion, v1 as schema};
