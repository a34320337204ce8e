//! End-to-end tests: safety.
