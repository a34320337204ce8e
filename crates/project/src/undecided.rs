//! Looking into a review queue from outside, for a file that several projects share.

use std::path::Path;

use crate::Result;
use crate::disk;
use crate::store::Store;
use crate::text::diff::{body, changes, lines};

/// The lines that a file's pending hunks add and remove, without their endings.
#[derive(Debug, Default)]
pub struct Undecided {
    /// In the file, but not accepted.
    pub added: Vec<String>,
    /// No longer in the file, though that wasn't accepted.
    pub removed: Vec<String>,
}

impl Undecided {
    /// What waits for `path` in the queue of the project whose state is in `state_dir`, open or not. Blocks.
    pub fn stored_in(state_dir: &Path, path: &Path) -> Result<Self> {
        let mut undecided = Self::default();
        let Some(review) = Store::new(state_dir.to_owned()).review(&disk::resolve(path))? else { return Ok(undecided) };
        let texts = [&review.pending.base.text, &review.pending.then.text].map(String::from);
        let [base, now] = texts.each_ref().map(|text| lines(text).into_iter().map(body).collect::<Vec<_>>());
        for (removed, added) in changes(&base, &now) {
            undecided.removed.extend(base[removed].iter().copied().map(String::from));
            undecided.added.extend(now[added].iter().copied().map(String::from));
        }
        Ok(undecided)
    }
}
