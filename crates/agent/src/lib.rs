//! The agent: its loop, tools, permissions, prompt and sessions.
