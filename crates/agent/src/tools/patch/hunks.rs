//! Finding a patch's hunks in a text, and applying them. Context lines keep the file's own bytes.

use std::ops::Range;

use benchmate_project::{Replacement, nearest_lines, replace};

use super::parse::{Hunk, Mark};
use crate::tools::look_alike::plain;

const LISTED_PLACES: usize = 5;

/// Ever looser ways for two lines to be the same. Only the last ignores indentation.
const LIKENESSES: [fn(&str, &str) -> bool; 4] = [
    |a, b| a == b,
    |a, b| a.trim_end() == b.trim_end(),
    |a, b| {
        !(a.is_ascii() && b.is_ascii()) && plain(a.trim_end()) == plain(b.trim_end()) || a.trim_end() == b.trim_end()
    },
    |a, b| a.trim() == b.trim(),
];

struct Placed<'a> {
    /// From 1, as the patch has them.
    number: usize,
    hunk: &'a Hunk,
    lines: Range<usize>,
    /// Where else it fits as well, with no anchor to tell.
    rivals: Vec<usize>,
    is_loose: bool,
}

/// `text` has LF for its line endings. The error is for the model.
pub(super) fn apply(text: &str, hunks: &[Hunk]) -> Result<Replacement, String> {
    // After a final line break comes one more line, which is empty. Patches often have that as context.
    let lines: Vec<_> = text.split('\n').collect();
    let mut placed: Vec<Placed<'_>> = Vec::new();
    for (number, hunk) in (1..).zip(hunks).filter(|(_, hunk)| !hunk.lines.is_empty()) {
        let after = placed.last().map_or(0, |last| last.lines.end);
        let found = place(&lines, hunk, number, after).or_else(|| place(&lines, hunk, number, 0));
        placed.push(found.ok_or_else(|| {
            let nearest = nearest_lines(text, &hunk.without(Mark::Added).join("\n")).unwrap_or_default();
            format!(
                "The lines of hunk {number} were not found. The nearest are:\n{nearest}Copy them from the file exactly."
            )
        })?);
    }
    placed.sort_by_key(|it| it.lines.start);
    let (mut result, mut reached) = (Vec::new(), 0);
    for (index, it) in placed.iter().enumerate() {
        if it.lines.start < reached {
            return Err(format!("Hunk {} has lines of another hunk. Make them one.", it.number));
        }
        // Hunks come in order, so the next one rules out the places past it.
        let bound = placed.get(index + 1).map_or(lines.len(), |next| next.lines.start);
        let rivals: Vec<_> = it.rivals.iter().filter(|start| *start + it.lines.len() <= bound).collect();
        if !rivals.is_empty() && it.hunk.lines.iter().any(|(mark, _)| *mark != Mark::Kept) {
            let starts = [&it.lines.start].into_iter().chain(rivals).take(LISTED_PLACES);
            let starts: Vec<_> = starts.map(|start| (start + 1).to_string()).collect();
            return Err(format!(
                "Hunk {} fits in several places (lines {}). Give more context, or a line above it after @@.",
                it.number,
                starts.join(", ")
            ));
        }
        result.extend(lines[reached..it.lines.start].iter().map(|line| line.to_string()));
        result.extend(it.new_lines(&lines[it.lines.clone()]));
        reached = it.lines.end;
    }
    result.extend(lines[reached..].iter().map(|line| line.to_string()));
    let mut new = result.join("\n");
    if (text.is_empty() || text.ends_with('\n')) && !new.is_empty() && !new.ends_with('\n') {
        new.push('\n');
    }
    Ok(Replacement { text: new, count: 1, loose: placed.iter().any(|it| it.is_loose) })
}

/// The first place for a hunk from the line `after` on.
fn place<'a>(lines: &[&str], hunk: &'a Hunk, number: usize, after: usize) -> Option<Placed<'a>> {
    let (old, end) = (hunk.without(Mark::Added), lines.len() - usize::from(lines.last() == Some(&"")));
    let mut anchored = None;
    for anchor in &hunk.anchors {
        let from = anchored.map_or(after, |line| line + 1);
        let find = |fits: &dyn Fn(&str) -> bool| (from..lines.len()).find(|index| fits(lines[*index].trim()));
        anchored = find(&|line| line == anchor).or_else(|| find(&|line| begins_with_words(line, anchor))).or(anchored);
    }
    if old.is_empty() {
        let start = if hunk.anchors.is_empty() || hunk.is_at_end { end } else { anchored? + 1 };
        return Some(Placed { number, hunk, lines: start..start, rivals: Vec::new(), is_loose: false });
    }
    // An anchor may also be a line inside the hunk, which then is no help.
    let froms = anchored.map(|line| (line, true)).into_iter().chain([(after, false)]);
    froms.flat_map(|from| LIKENESSES.iter().enumerate().map(move |likeness| (from, likeness))).find_map(
        |((from, is_anchored), (level, same))| {
            let fits = |start: &usize| old.iter().zip(&lines[*start..]).all(|(a, b)| same(a, b));
            let mut starts: Vec<_> = (from..(lines.len() + 1).saturating_sub(old.len())).filter(fits).collect();
            if let Some(last) = starts.last().filter(|start| hunk.is_at_end && **start + old.len() >= end) {
                starts = vec![*last];
            }
            let (start, rivals) = starts.split_first()?;
            let rivals = if is_anchored { Vec::new() } else { rivals.to_vec() };
            Some(Placed {
                number,
                hunk,
                lines: *start..start + old.len(),
                rivals,
                is_loose: level == LIKENESSES.len() - 1,
            })
        },
    )
}

/// `class Cart` names `class Cart(Base):`, and not `class Cartridge:`.
fn begins_with_words(line: &str, start: &str) -> bool {
    let start = start.trim_end_matches([':', '{', ' ']);
    line.strip_prefix(start).is_some_and(|rest| !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_'))
}

impl Placed<'_> {
    fn new_lines(&self, actual: &[&str]) -> Vec<String> {
        let [old, new] = [Mark::Added, Mark::Removed].map(|mark| self.hunk.without(mark).join("\n") + "\n");
        // `edit`'s rules move new lines to the file's own indentation.
        let moved = self.is_loose.then(|| replace(&(actual.join("\n") + "\n"), &old, &new, false).ok()).flatten();
        let new = moved.filter(|it| it.loose).map_or(new, |it| it.text);
        let (mut actual, mut new) = (actual.iter().copied(), new.split('\n'));
        let lines = self.hunk.lines.iter().filter_map(|(mark, _)| match mark {
            Mark::Kept => new.next().and(actual.next()),
            Mark::Removed => actual.next().and(None),
            Mark::Added => new.next(),
        });
        lines.map(str::to_owned).collect()
    }
}
