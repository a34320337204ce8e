//! What a command printed, in bounded memory: the head and the tail, with the whole in a file once it is long.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::plain::{EscapeFilter, readable};
use super::saved::SavedOutput;
use crate::secrets::{Masker, StreamMasker};

pub(super) struct Transcript {
    escapes: EscapeFilter,
    masker: StreamMasker,
    limit: usize,
    /// The start of what hasn't been read yet.
    head: Vec<u8>,
    /// The last `limit` bytes, read or not.
    tail: Vec<u8>,
    unread: u64,
    folder: PathBuf,
    saved: Option<SavedOutput>,
}

impl Transcript {
    /// Output longer than `limit` is saved in `folder`.
    pub fn new(masker: Arc<Masker>, limit: usize, folder: &Path) -> Self {
        Self {
            escapes: EscapeFilter::default(),
            masker: StreamMasker::new(masker),
            limit,
            head: Vec::new(),
            tail: Vec::new(),
            unread: 0,
            folder: folder.to_owned(),
            saved: None,
        }
    }

    /// Escapes go first, since a colour in the middle of a key would hide it from the masker.
    pub fn push(&mut self, bytes: &[u8]) {
        let plain = self.escapes.push(bytes);
        let masked = self.masker.push(&plain);
        self.keep(&masked);
    }

    pub fn finish(&mut self) {
        let rest = self.masker.finish();
        self.keep(&rest);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.unread += bytes.len() as u64;
        // The end, where errors and summaries are, gets the larger share.
        let room = self.limit / 3 - self.head.len();
        self.head.extend_from_slice(&bytes[..room.min(bytes.len())]);
        if self.saved.is_none() && self.tail.len() + bytes.len() > self.limit {
            self.saved.insert(SavedOutput::create(&self.folder)).write(&self.tail);
        }
        if let Some(saved) = &mut self.saved {
            saved.write(bytes);
        }
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(self.limit)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.limit));
    }

    /// The last of the output.
    pub fn latest(&self) -> String {
        readable(&self.tail)
    }

    /// What came since the last call, with its middle left out if it is too long.
    pub fn take_unread(&mut self) -> String {
        let (head, unread) = (std::mem::take(&mut self.head), std::mem::take(&mut self.unread));
        let Some(saved) = self.saved.as_ref().filter(|_| unread > self.limit as u64) else {
            return readable(&self.tail[self.tail.len() - unread as usize..]);
        };
        let tail = &self.tail[head.len()..];
        // Cut between lines, unless that would lose much of a long one.
        let head_end = memchr::memrchr(b'\n', &head).filter(|end| *end > head.len() / 2).unwrap_or(head.len());
        let tail_start = memchr::memchr(b'\n', &tail[..tail.len() / 2]).map_or(0, |end| end + 1);
        let (head, tail) = (&head[..head_end], &tail[tail_start..]);
        let left_out = unread - (head.len() + tail.len()) as u64;
        format!("{}\n[{left_out} bytes left out. {saved}]\n{}", readable(head), readable(tail))
    }
}
