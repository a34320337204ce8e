//! End-to-end tests: chat.
