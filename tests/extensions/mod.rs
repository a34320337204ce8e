//! MCP servers, hooks and the web tools.

mod hooks;
mod mcp;
mod web;
