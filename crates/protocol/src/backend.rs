//! The two ends of a session.

use std::path::Path;
use std::pin::Pin;

use serde::{Deserialize, Serialize};

use crate::Command;

/// Tells apart the sessions that run in one front end, which hands these out. It stays the same when
/// [`Command::Open`] moves the session to another stored conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(pub u64);

/// A command or an event, on a channel that several sessions share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addressed<T> {
    /// The session that it goes to, or comes from.
    pub session: SessionId,
    /// The command or the event.
    pub message: T,
}

/// Whatever takes the commands of one session. It gives its events to a function that it was started with.
pub trait Backend: Send + Sync {
    /// Never waits.
    fn send(&self, command: Command);

    /// Stops the work and stores what is left to store. Gives the errors met in doing so.
    fn shutdown(&self) -> Pin<Box<dyn Future<Output = Vec<String>> + Send + '_>>;
}

/// A front end that has buffers of its own, outside this process.
pub trait Editor: Send + Sync {
    /// A file's text as the user sees it, saved or not; `None` if the editor can't say.
    fn read(&self, path: &Path) -> Pin<Box<dyn Future<Output = Option<String>> + Send + '_>>;

    /// Replaces the text of a file's buffer.
    fn write(&self, path: &Path, text: String) -> Pin<Box<dyn Future<Output = Result<(), String>> + Send + '_>>;
}
