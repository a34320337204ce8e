//! The suspect code, cut into pages that a slow model reads in seconds.

use std::collections::{BTreeMap, BTreeSet};

use super::sources::{Source, Sources};
use super::suspects::Place;

/// About 350 tokens.
const PAGE_BYTES: usize = 1_200;
/// A longer function is shown in part, and is not rewritten as a whole.
const FUNCTION_BYTES: usize = 700;
/// Around a suspect line. The condition that led to it comes before it.
const LINES_BEFORE: usize = 8;
const LINES_AFTER: usize = 3;

#[derive(Default)]
pub(super) struct Page {
    /// The lines that are shown of each file.
    shown: BTreeMap<String, BTreeSet<usize>>,
    /// Those of them that a try may change, the most suspect first.
    pub choices: Vec<Place>,
}

impl Page {
    pub fn text(&self, sources: &Sources) -> String {
        let listing = |(path, lines): (&String, &BTreeSet<usize>)| {
            format!("{path}\n{}", sources[path].listing(&Vec::from_iter(lines.iter().copied())))
        };
        self.shown.iter().map(listing).collect::<Vec<_>>().join("\n\n")
    }

    pub fn shows(&self, (path, line): &Place) -> bool {
        self.shown.get(path).is_some_and(|lines| lines.contains(line))
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.shown.iter().flat_map(|(path, lines)| lines.iter().map(|line| (path.clone(), *line)))
    }
}

/// The code of the function around `line`, if it is short.
pub(super) fn short_function(source: &Source, line: usize) -> Option<Vec<usize>> {
    let lines = source.code_in(source.function_at(line)?.lines.clone());
    (source.bytes_of(&lines) <= FUNCTION_BYTES).then_some(lines)
}

fn excerpt(source: &Source, line: usize) -> Vec<usize> {
    short_function(source, line).unwrap_or_else(|| {
        let around = source.function_at(line).map_or_else(|| source.statement_at(line), |it| it.lines.clone());
        let code = source.code_in(around.clone());
        let at = code.partition_point(|other| *other < line);
        let near = &code[at.saturating_sub(LINES_BEFORE)..code.len().min(at + 1 + LINES_AFTER)];
        [around.start].into_iter().chain(near.iter().copied()).filter(|it| !source.is_test(*it)).collect()
    })
}

/// The first `most` pages.
pub(super) fn fill(sources: &Sources, ranked: &[Place], most: usize) -> Vec<Page> {
    let (mut pages, mut left) = (Vec::new(), ranked.to_vec());
    while pages.len() < most && !left.is_empty() {
        let (mut page, mut bytes) = (Page::default(), 0);
        for place @ (path, line) in &left {
            if page.shows(place) {
                continue;
            }
            let mut lines = excerpt(&sources[path], *line);
            lines.retain(|line| !page.shows(&(path.clone(), *line)));
            // A line of minified code would fill any window.
            if sources[path].bytes_of(&lines) > 2 * PAGE_BYTES {
                continue;
            }
            bytes += sources[path].bytes_of(&lines);
            if bytes > PAGE_BYTES && !page.shown.is_empty() {
                break;
            }
            page.shown.entry(path.clone()).or_default().extend(lines);
        }
        (page.choices, left) = left.into_iter().partition(|place| page.shows(place));
        if page.choices.is_empty() {
            break;
        }
        pages.push(page);
    }
    pages
}
