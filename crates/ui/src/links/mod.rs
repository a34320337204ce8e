//! References to files, found in text.
