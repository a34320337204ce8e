//! One logical line of styled text, with the references to files in it.

use std::ops::Range;

use ratatui::style::Style;

use crate::links::{self, Target};
use crate::text;

const TAB: &str = "    ";

/// A line before it is wrapped. Its text is always safe to put on a terminal.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Styled {
    text: String,
    /// Where each run ends, and its style.
    runs: Vec<(usize, Style)>,
    /// Where the text had a tab, so that a copy gets it back.
    tabs: Vec<usize>,
    /// What may be links. They can overlap: the first that names a real file wins.
    links: Vec<(Range<usize>, Target)>,
}

impl Styled {
    /// A line in one style.
    pub(crate) fn new(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    /// The line with `text` added.
    pub(crate) fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    /// Adds `text`, with its tabs expanded and its control characters made visible.
    pub(crate) fn push(&mut self, text: &str, style: Style) {
        for (index, piece) in text.split('\t').enumerate() {
            if index > 0 {
                self.tabs.push(self.text.len());
                self.text.push_str(TAB);
            }
            self.text.push_str(&text::sanitize(piece));
        }
        match self.runs.last_mut() {
            Some((end, last)) if *last == style => *end = self.text.len(),
            _ if text.is_empty() => {}
            _ => self.runs.push((self.text.len(), style)),
        }
    }

    /// Adds a part of another line, with the links that reach into that part.
    pub(crate) fn append(&mut self, other: &Styled, range: Range<usize>) {
        let base = self.text.len();
        for (part, target) in other.links_in(range.clone()) {
            self.link(base + part.start - range.start..base + part.end - range.start, target.clone());
        }
        for (text, style) in other.spans(range) {
            self.push(text, style);
        }
    }

    /// Marks a range as a possible link.
    pub(crate) fn link(&mut self, range: Range<usize>, target: Target) {
        self.links.push((range, target));
    }

    /// The line with everything that looks like a reference to a file marked.
    pub(crate) fn linked(mut self) -> Self {
        self.links.extend(links::find(&self.text));
        self
    }

    /// The text as it is shown.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The cells that the line takes.
    pub(crate) fn width(&self) -> usize {
        text::width(&self.text)
    }

    /// A part of the text as it was written, tabs included.
    pub(crate) fn copy(&self, range: Range<usize>) -> String {
        let mut copied = String::new();
        let mut from = range.start;
        for &tab in self.tabs.iter().filter(|&&tab| tab >= range.start && tab + TAB.len() <= range.end) {
            copied.push_str(&self.text[from..tab]);
            copied.push('\t');
            from = tab + TAB.len();
        }
        copied + &self.text[from..range.end]
    }

    /// The runs within `range`.
    pub(crate) fn spans(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Style)> {
        let first = self.runs.partition_point(|(end, _)| *end <= range.start);
        let mut from = range.start;
        self.runs[first..].iter().map_while(move |&(end, style)| {
            let part = from..end.min(range.end);
            from = part.end;
            (!part.is_empty()).then(|| (&self.text[part], style))
        })
    }

    /// The possible links that reach into `range`, cut to it.
    pub(crate) fn links_in(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Target)> {
        self.links
            .iter()
            .map(move |(link, target)| (link.start.max(range.start)..link.end.min(range.end), target))
            .filter(|(part, _)| !part.is_empty())
    }

    /// Whether one link covers the text on both sides of `offset`.
    pub(crate) fn link_spans(&self, offset: usize, target: &Target) -> bool {
        self.links.iter().any(|(link, other)| link.start < offset && offset < link.end && other == target)
    }
}
