//! The project directory: documents, review, rewind, search, watching and git.
//!
//! [`Project`] is the one owner of text. Offsets are bytes and lines start at 0. Paths that come back are absolute,
//! with links resolved. A function whose documentation says that it blocks touches the disk or computes a diff, and
//! belongs on a worker thread; the others only take short locks.

mod author;
mod capture;
mod change;
mod clock;
mod disk;
mod document;
mod error;
mod event;
pub mod git;
mod lock;
mod project;
mod react;
mod review;
pub mod search;
mod seen;
#[cfg(test)]
mod simulation;
mod store;
mod text;
pub mod tree;
mod undecided;
mod watch;

pub use author::{AgentId, Author};
pub use capture::{Capture, Captured, Earlier};
pub use change::Change;
pub use disk::{MAX_FILE_BYTES, follow_links, preview};
pub use document::{Document, Snapshot};
pub use error::{Error, Result};
pub use event::{Event, Source, TextChange};
pub use project::Project;
pub use review::{
    Badge, Checkpoint, Conversation, Decided, Decision, FileKind, Hunk, HunkId, Outcome, PendingFile, ProposalId,
    Rewind, RewindFile, RewindPreview, Target, Tone,
};
pub use ropey::Rope;
pub use seen::Seen;
pub use text::diff::{line_changes, unified_diff};
pub use text::edit::{Bias, Edit, map_offset};
pub use text::strays::stray_byte;
pub use undecided::Undecided;
