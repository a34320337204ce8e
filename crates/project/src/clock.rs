//! The sequence that orders what happens in a project, and the wall clock that file times are compared with.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How long copies, rewind points and shelved hunks are kept.
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

static LAST: AtomicU64 = AtomicU64::new(0);

/// Nanoseconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64)
}

/// The next number of the sequence. It keeps up with [`now`], so that it also tells an age, but it never repeats and
/// never goes back when the clock does.
pub(crate) fn tick() -> u64 {
    #[cfg(test)]
    if let Some(tick) = crate::faults::tick(now(), 0) {
        return tick;
    }
    LAST.fetch_max(now(), Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// Makes every later tick follow one that another run has stored.
pub(crate) fn witness(tick: u64) {
    #[cfg(test)]
    if crate::faults::tick(now(), tick).is_some() {
        return;
    }
    LAST.fetch_max(tick, Ordering::Relaxed);
}

/// Whether what happened at this tick need no longer be kept. The sequence may be far ahead of the clock, which must
/// not make anything expire early.
pub(crate) fn has_expired(tick: u64) -> bool {
    now().saturating_sub(tick) > KEPT_FOR.as_nanos() as u64
}
