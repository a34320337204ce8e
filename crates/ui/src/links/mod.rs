//! References to places in files (`path:line`), found in any text.
