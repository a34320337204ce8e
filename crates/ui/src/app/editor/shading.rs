//! The changed words of the hunks on screen, and the syntax colours of their old lines.
//!
//! Both are worked out for a batch of lines at a time and kept while it is visible, so a hunk of any size costs a
//! frame only what the frame shows.

use std::ops::Range;

use benchmate_ast::{Language, Span};
use benchmate_project::Hunk;
use ropey::Rope;

use super::layout::{Layout, ScreenRow, bytes_of};
use super::words::{self, Words};
use crate::editing::text::Text;

const BATCH_LINES: usize = 40;

/// The same stretch of a hunk's old and new lines.
pub(super) struct Batch {
    /// The hunk's index, and the batch's within it.
    key: (usize, usize),
    old: String,
    new: String,
    /// Where the two sides start in their texts; `words` and `old_spans` count from there.
    pub starts: (usize, usize),
    pub words: Words,
    /// `None` until the language is ready.
    pub old_spans: Option<Vec<Span>>,
}

#[derive(Default)]
pub(super) struct Shading {
    batches: Vec<Batch>,
}

fn part(text: &Rope, lines: &Range<usize>, batch: usize) -> Range<usize> {
    let start = (lines.start + batch * BATCH_LINES).min(lines.end);
    bytes_of(text, &(start..(start + BATCH_LINES).min(lines.end)))
}

impl Shading {
    /// Keeps the batches that `rows` show, and only those.
    pub(super) fn update(&mut self, layout: Layout, rows: &[ScreenRow], language: Option<Language>) {
        let mut earlier = std::mem::take(&mut self.batches);
        for row in rows {
            let Some(index) = layout.owner(row) else { continue };
            let Hunk { old_text, old_lines, lines, .. } = &layout.hunks[index];
            let depth = row.old().map(|(_, row)| row.line - old_lines.start);
            let Some(depth) = depth.or(row.text().map(|row| row.line - lines.start)) else { continue };
            let key = (index, depth / BATCH_LINES);
            let (old, new) = (part(old_text, old_lines, key.1), part(layout.text, lines, key.1));
            let skip = old.is_empty() || old.len().max(new.len()) > words::MOST_BYTES;
            if skip || self.batches.iter().any(|batch| batch.key == key) {
                continue;
            }
            let starts = (old.start, new.start);
            let (old, new) = (old_text.string(old).into_owned(), layout.text.string(new).into_owned());
            let kept = earlier.iter().position(|batch| batch.old == old).map(|found| earlier.swap_remove(found));
            let (words, old_spans) = match kept {
                Some(batch) if batch.new == new => (batch.words, batch.old_spans),
                kept => (words::changed(&old, &new), kept.and_then(|batch| batch.old_spans)),
            };
            let ready = language.filter(|language| language.is_ready());
            let old_spans = old_spans.or_else(|| ready.map(|language| benchmate_ast::highlight(language, &old)));
            self.batches.push(Batch { key, old, new, starts, words, old_spans });
        }
    }

    /// The batch with the line that lies `depth` lines into either side of a hunk.
    pub(super) fn batch(&self, hunk: usize, depth: usize) -> Option<&Batch> {
        self.batches.iter().find(|batch| batch.key == (hunk, depth / BATCH_LINES))
    }
}
