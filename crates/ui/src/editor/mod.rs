//! The tabbed editor.
