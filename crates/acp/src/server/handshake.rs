//! What the server says that it can do.

use super::Service;
use crate::ProtocolVersion;
use crate::schema::{
    AgentCapabilities, AuthMethod, AuthMethodTerminal, ClientCapabilities, Implementation, InitializeResponse,
    McpCapabilities, PromptCapabilities, SessionAdditionalDirectoriesCapabilities, SessionCapabilities,
    SessionCloseCapabilities, SessionListCapabilities, SessionResumeCapabilities,
};

/// Names version 1 whatever the client asked for, which may then hang up.
pub(super) fn answer(client: &ClientCapabilities, service: &dyn Service) -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    let setup = AuthMethodTerminal::new("setup", "Connect a model").args(service.setup_arguments());
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(Vec::from_iter(client.auth.terminal.then_some(AuthMethod::Terminal(setup))))
        .agent_info(Implementation::new("benchmate", env!("CARGO_PKG_VERSION")))
}
