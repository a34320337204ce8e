//! End-to-end tests: git.
