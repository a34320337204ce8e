//! How work that is under way comes to its end.

use benchmate_host::Cancelled;
use benchmate_protocol::{Degraded, Ending, Evidence};

/// The result of a call that was stopped.
pub(crate) const INTERRUPTED: &str = "Interrupted before it finished. It may or may not have had an effect.";

/// An ending with its text: the answer, or what went wrong.
#[derive(Clone, Debug)]
pub struct End {
    /// How it ended.
    pub ending: Ending,
    /// The answer, or what went wrong.
    pub text: String,
    pub(crate) evidence: Option<Box<Evidence>>,
}

impl End {
    /// Without evidence.
    pub fn new(ending: Ending, text: impl ToString) -> End {
        End { ending, text: text.to_string(), evidence: None }
    }

    pub(crate) fn with(self, evidence: Evidence) -> End {
        End { evidence: Some(Box::new(evidence)), ..self }
    }

    /// The user stopped it.
    pub fn interrupted() -> End {
        End::new(Ending::Interrupted, "Interrupted.")
    }

    /// Keeps what the model said, if it said anything.
    pub fn degraded(reason: Degraded, said: &str) -> End {
        End::new(Ending::Degraded(reason), if said.trim().is_empty() { reason.explanation() } else { said })
    }
}

impl From<Cancelled> for End {
    fn from(_: Cancelled) -> End {
        End::interrupted()
    }
}
