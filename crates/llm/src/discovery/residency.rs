//! Says why a local model is about to be slow: it must load, push out another, or run on the CPU.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{
    Found,
    ollama::{self, Loaded},
    same_model,
};
use crate::{Wire, shown::Shown};

/// A model that replied this recently is taken to be in memory still.
const STILL_WARM: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Residency(Mutex<State>);

#[derive(Default)]
struct State {
    last_reply: Option<Instant>,
    /// Whether it is known where the model runs.
    placed: bool,
}

impl Residency {
    pub async fn before(&self, found: &Found, shown: &mut Shown<'_>) {
        let (model, last_reply) = (&found.profile.model, self.0.lock().last_reply);
        match found.profile.wire {
            Wire::Ollama if last_reply.is_none_or(|at| at.elapsed() > STILL_WARM) => {
                let Some(loaded) = loaded(found).await else { return };
                match loaded.iter().find(|loaded| same_model(&loaded.name, model)) {
                    Some(own) if own.window.is_some_and(|window| window != found.profile.window) => {
                        shown.notice(loading(
                            &format!("{model} again, with {} tokens of context", found.profile.window),
                            &[],
                        ));
                    }
                    Some(own) => self.place(own, shown),
                    None => shown.notice(loading(model, &loaded.iter().map(|other| &*other.name).collect::<Vec<_>>())),
                }
            }
            Wire::PastaWater if last_reply.is_none() => {
                let slot = found.models.iter().find(|slot| slot.slot == found.slot);
                if let Some(slot) = slot.filter(|slot| slot.name != *model) {
                    shown.notice(loading(model, slot.loaded.then_some(&*slot.name).as_slice()));
                }
            }
            _ => {}
        }
    }

    pub async fn after(&self, found: &Found, shown: &mut Shown<'_>) {
        self.0.lock().last_reply = Some(Instant::now());
        if found.profile.wire == Wire::Ollama && !self.0.lock().placed {
            let loaded = loaded(found).await.unwrap_or_default();
            if let Some(own) = loaded.iter().find(|loaded| same_model(&loaded.name, &found.profile.model)) {
                self.place(own, shown);
            }
            self.0.lock().placed = true;
        }
    }

    fn place(&self, model: &Loaded, shown: &mut Shown<'_>) {
        if std::mem::replace(&mut self.0.lock().placed, true) {
            return;
        }
        match model.on_cpu {
            0 => {}
            100 => shown.notice(format!("{} runs on the CPU, so replies are slow.", model.name)),
            share => shown.notice(format!(
                "{share}% of {} has spilled to the CPU, so replies are slow. A smaller --num-ctx may fit the GPU.",
                model.name
            )),
        }
    }
}

async fn loaded(found: &Found) -> Option<Vec<Loaded>> {
    found.endpoint.get("api/ps").await.ok().map(|ps| ollama::loaded(&ps))
}

fn loading(model: &str, others: &[&str]) -> String {
    let evicts = if others.is_empty() { String::new() } else { format!(", which may evict {}", others.join(" and ")) };
    format!("Loading {model}{evicts}. A large model takes a minute or two.")
}
