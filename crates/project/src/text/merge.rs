//! Three-way merges in which only changes to the same lines conflict.
//!
//! `similar` has a merge too, but like git's it also calls changes to neighbouring lines a conflict, which would stop
//! the agent whenever the user types next to its edit.

use std::ops::Range;

use ropey::Rope;

use super::side::{Policy, Side};
use super::{diff, same};

pub(crate) struct Merged {
    /// Both sets of changes, with ours wherever they conflict.
    pub text: Rope,
    /// The bytes of `text` in which they do.
    pub conflicts: Vec<Range<usize>>,
}

pub(crate) fn merge(ancestor: &Rope, ours: &Rope, theirs: &Rope) -> Merged {
    if same(ancestor, ours) || same(ours, theirs) {
        return Merged { text: theirs.clone(), conflicts: Vec::new() };
    }
    let mut side = Side::aligned(ancestor, ours.clone());
    side.follow(ancestor, theirs, &diff::edits(ancestor, theirs), Policy::Carry { touch: true });
    side.tidy(theirs);
    let conflicts = side.gaps.iter().filter(|gap| gap.mark.touched).map(|gap| gap.side.clone()).collect();
    Merged { text: side.text, conflicts }
}

/// The merged text, unless there is a conflict.
pub(crate) fn merge_cleanly(ancestor: &Rope, ours: &Rope, theirs: &Rope) -> Option<Rope> {
    let merged = merge(ancestor, ours, theirs);
    merged.conflicts.is_empty().then_some(merged.text)
}
