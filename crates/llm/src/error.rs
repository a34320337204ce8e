//! Errors as the user reads them.

/// A failure that retries and fallbacks couldn't get past.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What kind it is.
    pub kind: ErrorKind,
    /// The cause and the next step, with keys masked.
    pub message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A bad address, or no key or model.
    Settings,
    /// Nothing answers at the address.
    Unreachable,
    /// The key was refused.
    Auth,
    /// The account has no credit or quota left.
    Wallet,
    /// The server doesn't have the model.
    ModelNotFound,
    /// Too many requests, even after waiting.
    RateLimit,
    /// The conversation doesn't fit the context window.
    Overflow,
    /// The server couldn't parse the model's tool call.
    ToolParse,
    /// A content filter blocked the request or the reply.
    Refused,
    /// The server won't take the request, for another reason.
    Rejected,
    /// The server failed.
    Server,
    /// The connection broke, stalled or carried nonsense.
    Transport,
}

impl Error {
    /// An error of that kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// A mistake in the settings.
    pub fn settings(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    /// Whether the connection is set up wrongly, as opposed to having failed at work.
    pub fn is_setup(&self) -> bool {
        matches!(self.kind, ErrorKind::Settings | ErrorKind::Unreachable | ErrorKind::Auth | ErrorKind::ModelNotFound)
    }
}

/// The first `limit` characters of what a server said, with a mark if there was more.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    benchmate_sys::text::cut(text.trim(), limit)
}
