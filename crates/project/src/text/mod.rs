//! Pure functions and types for text: nothing here touches the disk or takes a lock.

pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod encoding;
pub(crate) mod endings;
pub(crate) mod matching;
pub(crate) mod merge;
pub(crate) mod side;
pub(crate) mod strays;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use ropey::Rope;

/// Nanoseconds since 1970, and never the same twice in a process: both a time and an identifier.
pub(crate) fn tick() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64);
    LAST.fetch_max(now, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// Equality that costs nothing for a rope and its clone.
pub(crate) fn same(a: &Rope, b: &Rope) -> bool {
    a.is_instance(b) || a == b
}
