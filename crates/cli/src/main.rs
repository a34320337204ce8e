//! A terminal IDE with a coding agent inside.
fn main() {}
