//! MCP servers, hooks and the web tools.

mod hooks;
mod library;
mod mcp;
mod web;
