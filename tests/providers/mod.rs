//! End-to-end tests: providers.
