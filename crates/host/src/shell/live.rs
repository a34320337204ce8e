//! A command's output on its way to the screen, while it runs.

use std::sync::Arc;

use crate::secrets::{Masker, StreamMasker};

/// Nobody can read more between two flushes.
const MOST_PENDING: usize = 8 * 1024;

/// Is shown output as it arrives.
pub(super) trait Watcher: Send {
    fn push(&mut self, _bytes: &[u8]) {}
    fn has_pending(&self) -> bool {
        false
    }
    fn flush(&mut self) {}
}

/// Nobody watches a background job.
impl Watcher for () {}

/// Masks output and hands it on in whole characters. Of a flood, only the newest lines get through.
pub(super) struct Live<F> {
    masker: StreamMasker,
    pending: Vec<u8>,
    has_skipped: bool,
    show: F,
}

impl<F: FnMut(String) + Send> Live<F> {
    pub fn new(masker: Arc<Masker>, show: F) -> Self {
        Self { masker: StreamMasker::new(masker), pending: Vec::new(), has_skipped: false, show }
    }

    pub fn finish(mut self) {
        self.pending.extend(self.masker.finish());
        self.send(self.pending.len());
    }

    fn send(&mut self, length: usize) {
        if length > 0 {
            let gap = if std::mem::take(&mut self.has_skipped) { "\n…\n" } else { "" };
            (self.show)(format!("{gap}{}", String::from_utf8_lossy(&self.pending[..length])));
            self.pending.drain(..length);
        }
    }

    /// How much of what is pending doesn't end inside a character.
    fn whole_length(&self) -> usize {
        let last_start = self.pending.iter().rposition(|byte| byte & 0xC0 != 0x80).unwrap_or(0);
        let is_cut = str::from_utf8(&self.pending[last_start..]).is_err_and(|error| error.error_len().is_none());
        if is_cut { last_start } else { self.pending.len() }
    }
}

impl<F: FnMut(String) + Send> Watcher for Live<F> {
    fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(&self.masker.push(bytes));
        if let Some(excess) = self.pending.len().checked_sub(MOST_PENDING).filter(|excess| *excess > 0) {
            let rest_of_line = memchr::memchr(b'\n', &self.pending[excess..]).map_or(0, |at| at + 1);
            self.pending.drain(..excess + rest_of_line);
            self.has_skipped = true;
        }
    }

    fn has_pending(&self) -> bool {
        self.whole_length() > 0
    }

    fn flush(&mut self) {
        self.send(self.whole_length());
    }
}
