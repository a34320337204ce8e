//! The rules of the `edit` tool: an exact match, else one that ignores indentation, else the nearest lines.

use std::fmt::Write;
use std::ops::Range;

use super::diff::shortened;
use super::endings::{with_endings_of, with_lf};

/// Lines are compared by this many bytes when looking for the nearest ones.
const LIKENESS_BYTES: usize = 200;
const LISTED_MATCHES: usize = 10;

/// A text after an edit.
pub struct Replacement {
    /// All of it.
    pub text: String,
    /// How many matches were replaced.
    pub count: usize,
    /// They matched only with their indentation ignored.
    pub loose: bool,
}

/// Replaces `old` with `new` in `text`. The error is a message for the model.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<Replacement, String> {
    let file = with_lf(text);
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("old_string is empty. Give the text to replace, or use write_file.".into());
    }
    if old == new {
        return Err("old_string and new_string are the same, so there is nothing to change.".into());
    }
    let mut found = exact_matches(&file, &old, &new, all);
    let loose = found.is_empty();
    if loose {
        found = loose_matches(&file, &old, &new);
    }
    if found.is_empty() {
        return Err(miss(&file, &old));
    }
    if found.len() > 1 && !all {
        return Err(ambiguity(&file, &found));
    }
    let (mut replaced, mut reached, mut count) = (String::new(), 0, 0);
    for (range, new) in found {
        if range.start >= reached {
            replaced.extend([&file[reached..range.start], &new]);
            reached = range.end;
            count += 1;
        }
    }
    replaced.push_str(&file[reached..]);
    Ok(Replacement { text: with_endings_of(text, &replaced), count, loose })
}

/// The bytes that match, and what replaces them.
type Current = Vec<(Range<usize>, String)>;

fn exact_matches(file: &str, old: &str, new: &str, all: bool) -> Current {
    let mut starts: Vec<_> = file.match_indices(old).map(|(start, _)| start).collect();
    if let (&[only], false) = (starts.as_slice(), all) {
        // A second match that overlaps the first makes the place just as uncertain.
        let next = file.ceil_char_boundary(only + 1);
        starts.extend(file[next..].find(old).map(|start| next + start));
    }
    starts.into_iter().map(|start| (start..start + old.len(), new.to_owned())).collect()
}

fn indent(line: &str) -> &str {
    &line[..line.len() - unindented(line).len()]
}

fn unindented(line: &str) -> &str {
    line.trim_start_matches([' ', '\t'])
}

fn loose_matches(file: &str, old: &str, new: &str) -> Current {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let (lines, wanted): (Vec<_>, Vec<_>) = (file.lines().collect(), old.lines().collect());
    let unit = indent_unit(file.lines());
    let offset = |line: &str| line.as_ptr().addr() - file.as_ptr().addr();
    let matches = |window: &&[&str]| window.iter().zip(&wanted).all(|(a, b)| unindented(a) == unindented(b));
    let found = lines.windows(wanted.len()).filter(matches).map(|window| {
        let last = window[window.len() - 1];
        let (mut end, mut new) = (offset(last) + last.len(), new);
        if old.ends_with('\n') && end < file.len() {
            end += 1;
        } else if old.ends_with('\n') {
            new = new.strip_suffix('\n').unwrap_or(new);
        }
        (offset(window[0])..end, reindented(new, &wanted, window, unit))
    });
    found.collect()
}

/// One level of indentation in these lines: a tab, or the commonest step in spaces.
fn indent_unit<'a>(lines: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    const SPACES: &str = "        ";
    let mut votes = [0_usize; SPACES.len() + 1];
    let mut previous = None;
    for indent in lines.filter(|line| !unindented(line).is_empty()).map(indent) {
        match previous.replace(indent.len()).map(|previous: usize| indent.len().abs_diff(previous)) {
            _ if indent.starts_with('\t') => votes[0] += 1,
            Some(step @ 2..=8) => votes[step] += 1,
            _ => {}
        }
    }
    let (step, _) = votes.iter().enumerate().rev().filter(|(_, votes)| **votes > 0).max_by_key(|(_, votes)| **votes)?;
    Some(if step == 0 { "\t" } else { &SPACES[..step] })
}

/// Moves `new` from the indentation of `wanted` to that of `actual`, the lines that it matched.
fn reindented(new: &str, wanted: &[&str], actual: &[&str], file_unit: Option<&str>) -> String {
    let pairs: Vec<_> = wanted.iter().zip(actual).filter(|(line, _)| !unindented(line).is_empty()).collect();
    let their_unit = indent_unit(wanted.iter().copied().chain(new.lines()));
    let unit = file_unit.or(their_unit).unwrap_or("    ");
    let step = their_unit.unwrap_or(unit).len();
    let mut text = String::new();
    for line in new.split_inclusive('\n') {
        let depth = indent(line).len();
        let kept = pairs.iter().find(|(wanted, _)| **wanted == line.trim_end_matches('\n'));
        let nearest = kept.or_else(|| pairs.iter().min_by_key(|(wanted, _)| indent(wanted).len().abs_diff(depth)));
        if let Some((wanted, actual)) = nearest.filter(|_| !line.trim().is_empty()) {
            let (theirs, ours) = (indent(wanted).len(), indent(actual));
            if depth >= theirs {
                let deeper = depth - theirs;
                text.extend([ours, &unit.repeat(deeper / step), &" ".repeat(deeper % step)]);
            } else {
                text.push_str(&ours[..ours.len().saturating_sub((theirs - depth).div_ceil(step) * unit.len())]);
            }
        }
        text.push_str(unindented(line));
    }
    text
}

fn ambiguity(file: &str, found: &Current) -> String {
    let line = |(range, _): &(Range<usize>, String)| (file[..range.start].matches('\n').count() + 1).to_string();
    let lines = found.iter().take(LISTED_MATCHES).map(line).collect::<Vec<_>>().join(", ");
    let more = if found.len() > LISTED_MATCHES { ", …" } else { "" };
    format!(
        "old_string matches {} places (lines {lines}{more}). Nothing was changed. Add neighbouring lines to make it \
         unique, or set replace_all.",
        found.len()
    )
}

/// Says that nothing matched, and shows the lines that come closest.
fn miss(file: &str, old: &str) -> String {
    match nearest_lines(file, old) {
        None => "old_string was not found: the file is empty. Use write_file to fill it.".into(),
        Some(nearest) => format!(
            "old_string was not found. Nothing was changed. The nearest lines are:\n{nearest}Copy old_string from the file \
             exactly, without the line numbers."
        ),
    }
}

/// The numbered lines of `file` that are most like `old`, unless it has none.
pub fn nearest_lines(file: &str, old: &str) -> Option<String> {
    fn gist(line: &str) -> &str {
        let line = line.trim();
        &line[..line.floor_char_boundary(LIKENESS_BYTES)]
    }
    let lines: Vec<_> = file.lines().collect();
    let (gists, wanted): (Vec<_>, Vec<_>) =
        (lines.iter().map(|line| gist(line)).collect(), old.lines().map(gist).collect());
    let longest = (0..wanted.len()).max_by_key(|&index| wanted[index].len()).unwrap_or(0);
    let score = |start: usize| {
        let window = &gists[start..];
        let equal = window.iter().zip(&wanted).filter(|(a, b)| a == b && !a.is_empty()).count();
        let likeness = window.get(longest).zip(wanted.get(longest)).map_or(0.0, |(a, b)| strsim::sorensen_dice(a, b));
        equal as f64 + likeness
    };
    let scores = (0..lines.len()).rev().map(|start| (start, score(start)));
    let (start, _) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let mut nearest = String::new();
    for (index, line) in lines.iter().enumerate().take(start + wanted.len() + 2).skip(start.saturating_sub(1)) {
        let _ = writeln!(nearest, "{}\t{line}", index + 1);
    }
    Some(shortened(&nearest))
}
