//! End-to-end tests: workbench.
