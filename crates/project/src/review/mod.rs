//! The review: hunks and the queue, decisions and their undoing, proposals, feedback for the agent, and rewind.

mod decide;
mod feedback;
mod head;
mod hunk;
mod proposal;
mod rewind;
mod undo;

pub use decide::{Decision, Target};
pub(crate) use feedback::{Note, Rejected};
pub(crate) use head::repository;
pub(crate) use hunk::hunks_of;
pub use hunk::{Badge, FileKind, Hunk, HunkId, PendingFile, Tone};
pub(crate) use proposal::OpenProposal;
pub use proposal::{Outcome, ProposalId};
pub use rewind::{Checkpoint, Conversation, RewindFile, RewindPreview};
pub(crate) use undo::Undoable;
