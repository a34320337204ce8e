//! Pure functions and types for text: nothing here touches the disk or takes a lock.

pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod encoding;
pub(crate) mod endings;
pub(crate) mod matching;
pub(crate) mod merge;
pub(crate) mod side;
pub(crate) mod strays;

use ropey::Rope;

/// Equality that costs nothing for a rope and its clone.
pub(crate) fn same(a: &Rope, b: &Rope) -> bool {
    a.is_instance(b) || a == b
}
