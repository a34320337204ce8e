//! Markdown laid out as terminal rows, also while it streams in.
