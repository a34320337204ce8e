//! End-to-end tests: editor.
