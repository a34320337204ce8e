//! Whether the agent is busy, which is decided here alone, and the messages that the user typed meanwhile.

use parking_lot::Mutex;

use crate::{Event, Prompt, Queued};
use benchmate_host::Sink;

pub(crate) struct Inbox {
    emit: Sink,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Pieces of work that were handed to the driver and aren't over.
    busy: usize,
    queue: Vec<(u64, Prompt)>,
    last_id: u64,
}

impl Inbox {
    pub fn new(emit: Sink) -> Inbox {
        Inbox { emit, state: Mutex::default() }
    }

    /// Queues the prompt, or gives it back to be run if the agent is idle.
    pub fn offer(&self, prompt: Prompt) -> Option<Prompt> {
        let mut state = self.state.lock();
        if state.busy == 0 {
            self.set_busy(&mut state, 1);
            return Some(prompt);
        }
        state.last_id += 1;
        let id = state.last_id;
        state.queue.push((id, prompt));
        self.announce(&state);
        None
    }

    pub fn remove(&self, id: u64) {
        let mut state = self.state.lock();
        state.queue.retain(|(queued, _)| *queued != id);
        self.announce(&state);
    }

    pub fn take(&self) -> Vec<Prompt> {
        self.drain(&mut self.state.lock())
    }

    pub fn begin_work(&self) {
        let mut state = self.state.lock();
        let busy = state.busy + 1;
        self.set_busy(&mut state, busy);
    }

    /// Ends a piece of work. After a good ending the messages that it left over are given, as the next piece of work;
    /// after a bad one they go back to the user, who may no longer mean them.
    pub fn end_work(&self, went_well: bool) -> Vec<Prompt> {
        let mut state = self.state.lock();
        if went_well && state.busy == 1 && !state.queue.is_empty() {
            return self.drain(&mut state);
        }
        let busy = state.busy - 1;
        self.set_busy(&mut state, busy);
        if !went_well && !state.queue.is_empty() {
            let texts: Vec<_> = self.drain(&mut state).into_iter().map(|prompt| prompt.text).collect();
            (self.emit)(Event::Returned(texts.join("\n")));
        }
        Vec::new()
    }

    fn set_busy(&self, state: &mut State, busy: usize) {
        if (std::mem::replace(&mut state.busy, busy) > 0) != (busy > 0) {
            (self.emit)(Event::Busy(busy > 0));
        }
    }

    fn drain(&self, state: &mut State) -> Vec<Prompt> {
        let prompts: Vec<_> = state.queue.drain(..).map(|(_, prompt)| prompt).collect();
        if !prompts.is_empty() {
            self.announce(state);
        }
        prompts
    }

    fn announce(&self, state: &State) {
        let queued = state.queue.iter().map(|(id, prompt)| Queued { id: *id, text: prompt.text.clone() });
        (self.emit)(Event::Queue(queued.collect()));
    }
}
