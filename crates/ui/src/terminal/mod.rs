//! The terminal pane: a shell on a pseudo-terminal.
