//! A language server client.
