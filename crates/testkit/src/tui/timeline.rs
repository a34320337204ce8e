//! When each piece of output came, so that a measure can find its moment afterwards without disturbing it.

use std::collections::VecDeque;
use std::time::Instant;

use super::{Emulator, Screen, screen_of};

pub(super) struct Timeline {
    /// A second terminal, which lags behind the first.
    emulator: Emulator,
    shown_at: Instant,
    /// The time of each read that it hasn't had, and how many bytes had come by then.
    waiting: VecDeque<(Instant, usize)>,
    replayed: usize,
}

impl Timeline {
    pub fn new(emulator: Emulator) -> Self {
        Self { emulator, shown_at: Instant::now(), waiting: VecDeque::new(), replayed: 0 }
    }

    pub fn note(&mut self, read: Instant, total_bytes: usize) {
        self.waiting.push_back((read, total_bytes));
    }

    /// Replays `output` read by read until `condition` holds, and gives the time of that read.
    pub fn advance(&mut self, output: &[u8], condition: &mut impl FnMut(&Screen) -> bool) -> Option<Instant> {
        while !condition(&screen_of(&self.emulator)) {
            let (read, end) = self.waiting.pop_front()?;
            self.emulator.process(&output[self.replayed..end]);
            (self.shown_at, self.replayed) = (read, end);
        }
        Some(self.shown_at)
    }
}
