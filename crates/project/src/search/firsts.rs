//! Keeps the first results in path order while threads deliver them in any order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{Reason, Results};

/// Bytes that sort as paths do, folder by folder, and compare much faster than a `Path`.
fn sort_key(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().iter().map(|&byte| if byte == b'/' { 0 } else { byte }).collect()
}

pub(super) struct Firsts<T> {
    limit: usize,
    /// More than `limit` results are held, so nothing after the last of them matters any more.
    full: AtomicBool,
    held: Mutex<Held<T>>,
}

struct Held<T> {
    by_file: BTreeMap<Vec<u8>, Vec<T>>,
    count: usize,
    passed_over: Vec<(PathBuf, Reason)>,
}

impl<T> Firsts<T> {
    pub(super) fn new(limit: usize) -> Self {
        let held = Held { by_file: BTreeMap::new(), count: 0, passed_over: Vec::new() };
        Self { limit, full: AtomicBool::new(false), held: Mutex::new(held) }
    }

    /// Whether this file, or everything in this folder, sorts after results that already fill the limit.
    pub(super) fn is_too_late(&self, path: &Path) -> bool {
        self.full.load(Ordering::Relaxed)
            && self.held.lock().by_file.last_key_value().is_some_and(|(last, _)| sort_key(path) > *last)
    }

    pub(super) fn add(&self, path: &Path, items: Vec<T>) {
        if items.is_empty() {
            return;
        }
        let key = sort_key(path);
        let held = &mut *self.held.lock();
        held.count += items.len();
        held.by_file.insert(key, items);
        while let Some(last) = held.by_file.last_entry().filter(|last| held.count - last.get().len() > self.limit) {
            held.count -= last.remove().len();
        }
        self.full.store(held.count > self.limit, Ordering::Relaxed);
    }

    pub(super) fn pass_over(&self, path: &Path, reason: Reason) {
        self.held.lock().passed_over.push((path.to_owned(), reason));
    }

    pub(super) fn finish(self, has_ignore_rules: bool) -> Results<T> {
        let mut passed_over = std::mem::take(&mut self.held.lock().passed_over);
        // Which later paths were reached depends on the threads' timing.
        passed_over.retain(|(path, _)| !self.is_too_late(path));
        passed_over.sort_by_cached_key(|(path, _)| sort_key(path));
        passed_over.dedup();
        let held = self.held.into_inner();
        let items = held.by_file.into_values().flatten().take(self.limit).collect();
        Results { items, truncated: held.count > self.limit, passed_over, has_ignore_rules }
    }
}
