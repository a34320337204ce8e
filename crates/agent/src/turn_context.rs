//! What everything in one turn shares.

use std::sync::{Arc, OnceLock};

use benchmate_host::Access;
use benchmate_llm::{Client, DebugSink, Profile};

use crate::Scope;

/// The most that one tool result may take, however large the window.
const MAX_RESULT_BYTES: usize = 40_000;
const MIN_RESULT_BYTES: usize = 2_000;
/// Larger models are trained on tool calls well enough to be left to them.
const SMALL_MODEL: u64 = 5_000_000_000;

/// A model that passed preflight.
#[derive(Clone)]
pub(crate) struct Model {
    pub client: Client,
    pub profile: Profile,
    pub debug: Option<DebugSink>,
}

pub(crate) fn is_small(profile: &Profile) -> bool {
    profile.parameters.is_some_and(|count| count < SMALL_MODEL)
}

pub(crate) struct TurnContext {
    pub scope: Arc<Scope>,
    pub access: Access,
    /// Unset until preflight has passed, and in a turn that needs no model.
    model: OnceLock<Model>,
}

impl TurnContext {
    pub fn new(scope: Arc<Scope>, access: Access) -> Arc<TurnContext> {
        Arc::new(TurnContext { scope, access, model: OnceLock::new() })
    }

    pub fn set_model(&self, model: Model) {
        self.model.get_or_init(|| model);
    }

    pub fn model(&self) -> Option<&Model> {
        self.model.get()
    }

    /// The bytes that one result may take: about a quarter of the window, at four bytes a token.
    pub fn result_limit(&self) -> usize {
        let window = self.model().map_or(MAX_RESULT_BYTES, |model| model.profile.window as usize);
        window.clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES)
    }
}
