//! What lies below every other crate, and knows nothing of benchmate: processes, private files, and text.

pub mod files;
pub mod lease;
pub mod paths;
pub mod process;
pub mod text;
