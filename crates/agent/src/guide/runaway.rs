//! Noticing a reply that will never end. Without a repeat penalty a small model can repeat itself until its window is
//! full, which on a CPU takes an hour.

use benchmate_llm::StreamEvent;

/// A reply is stuck once its last so many bytes have come three times before.
const TAIL_BYTES: usize = 300;
/// No step of a small model's needs more.
const MAX_CALLS: usize = 12;

#[derive(Default)]
pub(crate) struct Runaway {
    text: Vec<u8>,
    calls: usize,
}

impl Runaway {
    /// Whether the reply, with this piece of it, is going round in circles.
    pub fn hears(&mut self, event: &StreamEvent) -> bool {
        match event {
            StreamEvent::Text(text) | StreamEvent::Thinking(text) => self.text.extend(text.bytes()),
            StreamEvent::CallBegun { .. } => self.calls += 1,
            StreamEvent::Discard => *self = Runaway::default(),
            _ => {}
        }
        let tail = self.text.last_chunk::<TAIL_BYTES>();
        // Before, after and the whole file may well share a passage, hence the fourth time.
        self.calls > MAX_CALLS || tail.is_some_and(|tail| memchr::memmem::find_iter(&self.text, tail).nth(3).is_some())
    }
}
