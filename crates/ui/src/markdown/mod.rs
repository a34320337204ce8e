//! Markdown laid out as terminal lines.
