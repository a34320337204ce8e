//! The file tree on disk: listing one folder, and operations that can be undone.

mod list;
mod operations;

pub use list::{Entry, list};
pub use operations::{Error, Operation, apply};
