//! Code as words and as definitions, in any language.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use benchmate_ast::{Language, Syntax};
use ropey::Rope;

/// Names and numbers.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How often each of `lines` is there.
pub(crate) fn occurrences<'a>(lines: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut found = HashMap::new();
    lines.for_each(|line| *found.entry(line).or_default() += 1);
    found
}

/// What may be paths, in prose.
pub(crate) fn paths(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || ":,;!?()`'\"*".contains(c));
    pieces.map(|piece| piece.trim_end_matches('.')).filter(|piece| piece.contains(['.', '/']))
}

/// A function, a class, a key or the like, as whole lines.
pub(crate) struct Definition {
    pub name: String,
    pub kind: &'static str,
    /// From 0.
    pub lines: Range<usize>,
}

impl Definition {
    pub fn text(&self, file: &Rope) -> String {
        file.lines_at(self.lines.start).take(self.lines.len()).map(String::from).collect()
    }
}

/// In the order of the file, so an outer one comes before those inside it. A file in an unknown language has none.
pub(crate) fn definitions(path: &Path, text: &Rope) -> Vec<Definition> {
    let syntax = Language::from_path(path).and_then(|language| Syntax::bare(language, text));
    let symbols = syntax.map(|syntax| syntax.outline()).unwrap_or_default();
    symbols.into_iter().map(|it| Definition { name: it.name, kind: it.kind, lines: it.line - 1..it.end_line }).collect()
}
