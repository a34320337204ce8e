//! End-to-end tests: navigation.
