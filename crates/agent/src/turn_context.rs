//! What everything in one turn shares.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use benchmate_host::Access;
use benchmate_llm::{Client, DebugSink, Profile};

use crate::Scope;

/// The most that one tool result may take, however large the window.
pub(crate) const MAX_RESULT_BYTES: usize = 40_000;
pub(crate) const MIN_RESULT_BYTES: usize = 1_000;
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
    /// How many results of the running step may be long.
    sharing: AtomicUsize,
}

impl TurnContext {
    pub fn new(scope: Arc<Scope>, access: Access) -> Arc<TurnContext> {
        Arc::new(TurnContext { scope, access, model: OnceLock::new(), sharing: AtomicUsize::new(1) })
    }

    pub fn set_model(&self, model: Model) {
        self.model.get_or_init(|| model);
    }

    pub fn model(&self) -> Option<&Model> {
        self.model.get()
    }

    /// Has this many results share the budget of one step.
    pub fn share_budget_among(&self, results: usize) {
        self.sharing.store(results.max(1), Ordering::Relaxed);
    }

    /// The bytes that one result may take. At four bytes a token, that is a quarter of the window at most, and three
    /// eighths for all the results of a step.
    pub fn result_limit(&self) -> usize {
        let window = self.model().map_or(MAX_RESULT_BYTES, |model| model.profile.window as usize);
        let share = window * 3 / 2 / self.sharing.load(Ordering::Relaxed);
        window.min(share).clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES)
    }
}
