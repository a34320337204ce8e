//! The words that differ between the two sides of a change.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::text::is_word;

/// Sides longer than this many bytes get no marks.
pub(super) const MOST_BYTES: usize = 16 * 1024;
/// This runs during a frame, so a hard diff settles for a coarser answer.
const PATIENCE: Duration = Duration::from_millis(8);

/// The changed bytes of each side.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Words {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}

impl Words {
    /// Adds those of a part of the texts, which begins at `starts`.
    pub(super) fn extend(&mut self, part: Self, starts: (usize, usize)) {
        for (all, part, start) in [(&mut self.old, part.old, starts.0), (&mut self.new, part.new, starts.1)] {
            all.extend(part.into_iter().map(|word| start + word.start..start + word.end));
        }
    }
}

/// Words, runs of spaces and single symbols, with the offset of each and of the end.
fn tokens(text: &str) -> (Vec<&str>, Vec<usize>) {
    let mut starts = Vec::new();
    let mut previous = None;
    for (offset, character) in text.char_indices() {
        let continues =
            previous.is_some_and(|last| (is_word(last) && is_word(character)) || (last, character) == (' ', ' '));
        if !continues {
            starts.push(offset);
        }
        previous = Some(character);
    }
    starts.push(text.len());
    (starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect(), starts)
}

fn ink(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
}

/// Adds `range`, joining it to the one before if only spaces lie between.
fn add(ranges: &mut Vec<Range<usize>>, text: &str, range: Range<usize>) {
    match ranges.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if text[last.end..range.start].bytes().all(|byte| byte == b' ') => last.end = range.end,
        _ => ranges.push(range),
    }
}

/// Drops the marks on lines of which nothing is kept: such a line is plainly new as a whole.
fn only_partial_lines(text: &str, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut kept, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let overlapping = ranges.iter().filter(|range| range.start < end && range.end > start);
        // A line break is marked only when it is what changed.
        let content_end = start + line.trim_end_matches(['\r', '\n']).len();
        let limit = |range: &Range<usize>| if range.start < content_end { content_end } else { end };
        // A mark that runs on from the line above leaves the indentation out.
        let code = content_end - text[start..content_end].trim_start().len();
        let from =
            |range: &Range<usize>| if range.start < start && range.end > code { code } else { range.start.max(start) };
        let parts: Vec<_> = overlapping.map(|range| from(range)..range.end.min(limit(range))).collect();
        if parts.iter().map(|part| ink(&text[part.clone()])).sum::<usize>() < ink(line) {
            kept.extend(parts);
        }
        start = end;
    }
    kept
}

/// What changed from `old` to `new`. Nothing is marked where they have so little in common that marks would be noise.
pub(super) fn changed(old: &str, new: &str) -> Words {
    if old.is_empty() || new.is_empty() || old.len().max(new.len()) > MOST_BYTES {
        return Words::default();
    }
    let deadline = Instant::now() + PATIENCE;
    let (old_lines, new_lines) = (old.split_inclusive('\n'), new.split_inclusive('\n'));
    if old_lines.clone().count() != new_lines.clone().count() {
        return compare(old, new, deadline);
    }
    // With as many lines on either side, each is read against its counterpart.
    let (mut all, mut starts) = (Words::default(), (0, 0));
    for (old, new) in old_lines.zip(new_lines) {
        let words = compare(old, new, deadline);
        all.extend(words, starts);
        starts = (starts.0 + old.len(), starts.1 + new.len());
    }
    all
}

fn compare(old: &str, new: &str, deadline: Instant) -> Words {
    let ((old_tokens, old_starts), (new_tokens, new_starts)) = (tokens(old), tokens(new));
    let (mut words, mut common) = (Words::default(), 0);
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_tokens, &new_tokens, Some(deadline)) {
        let (tag, from, to) = step.as_tag_tuple();
        let (from, to) = (old_starts[from.start]..old_starts[from.end], new_starts[to.start]..new_starts[to.end]);
        if tag == DiffTag::Equal {
            common += ink(&old[from]);
        } else {
            add(&mut words.old, old, from);
            add(&mut words.new, new, to);
        }
    }
    if common * 4 < ink(old).min(ink(new)) {
        return Words::default();
    }
    Words { old: only_partial_lines(old, &words.old), new: only_partial_lines(new, &words.new) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &str, new: &str) -> (String, String) {
        let words = changed(old, new);
        let show = |text: &str, ranges: &[Range<usize>]| {
            ranges.iter().map(|range| &text[range.clone()]).collect::<Vec<_>>().join("|")
        };
        (show(old, &words.old), show(new, &words.new))
    }

    #[test]
    fn only_what_differs_is_marked() {
        assert_eq!(marked("return a - b\n", "return a + b\n"), ("-".into(), "+".into()));
        assert_eq!(marked("naïve(x, 1)\n", "naïve(größe, 1)\n"), ("x".into(), "größe".into()));
    }

    #[test]
    fn lines_are_compared_with_their_counterparts_and_indentation_is_left_out() {
        let (old, new) = ("a = sum + tax\n  return a * rate\n", "a = sum * rate\n  return a + tax\n");
        assert_eq!(marked(old, new), ("+ tax|* rate".into(), "* rate|+ tax".into()));
        assert_eq!(marked("x = f(1).g()\n", "x = f(1)\n  x.g()\n").1, "\n|x");
    }

    #[test]
    fn whole_new_lines_and_rewrites_are_left_unmarked() {
        assert_eq!(marked("total = 1\n", "total = 2\nprint\n"), ("1".into(), "2".into()));
        assert_eq!(marked("alpha beta gamma.\n", "one two three.\n"), (String::new(), String::new()));
    }
}
