//! End-to-end tests: extensions.
