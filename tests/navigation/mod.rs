//! The file tree, the finder and project search.

mod finder;
mod search;
mod tree;
