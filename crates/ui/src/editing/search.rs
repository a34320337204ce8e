//! Find and replace within one text.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::change::Edit;
use crate::text::is_word;

/// The most matches that one "replace all" changes.
pub(crate) const MOST_REPLACEMENTS: usize = 100_000;

/// The switches of the find bar.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    /// Upper and lower case differ.
    pub case: bool,
    /// Only whole words match.
    pub word: bool,
    /// The query is a regular expression, and the replacement may name its groups.
    pub regex: bool,
}

/// A compiled query.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    regex: Regex,
    expands: bool,
}

/// One match, and its place among all.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NumberedMatch {
    /// The matched bytes.
    pub range: Range<usize>,
    /// Counts from 1.
    pub number: usize,
    /// How many matches the text has.
    pub total: usize,
}

impl Pattern {
    /// Compiles `query`; the error is one line that says what is wrong with it.
    pub(crate) fn new(query: &str, options: Options) -> Result<Self, String> {
        let mut source = if options.regex { query.replace("\\n", "(?:\\r?\\n)") } else { regex::escape(query) };
        if options.regex && (query.contains('[') || query.contains("\\\\n")) {
            // In a class, or after an escaped backslash, `\n` can't be widened to CRLF.
            source = query.to_owned();
        }
        if options.word {
            let edge =
                |character: Option<char>| if options.regex || character.is_some_and(is_word) { "\\b" } else { "" };
            source = format!("{}(?:{source}){}", edge(query.chars().next()), edge(query.chars().next_back()));
        }
        match RegexBuilder::new(&source).case_insensitive(!options.case).multi_line(true).crlf(true).build() {
            Ok(regex) => Ok(Self { regex, expands: options.regex }),
            Err(error) => {
                let message = error.to_string();
                Err(message.lines().next_back().unwrap_or_default().trim_start_matches("error: ").to_owned())
            }
        }
    }

    /// Every match in `text`.
    pub(crate) fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex.find_iter(text).map(|found| found.range())
    }

    /// The first match that starts at or after `from`, or the last before it if `backwards`. Both go round the end.
    pub(crate) fn find(&self, text: &str, from: usize, backwards: bool) -> Option<NumberedMatch> {
        let (mut chosen, mut round, mut total) = (None, None, 0);
        for range in self.matches(text) {
            total += 1;
            let slot = if (range.start < from) == backwards { &mut chosen } else { &mut round };
            if backwards || slot.is_none() {
                *slot = Some((range, total));
            }
        }
        chosen.or(round).map(|(range, number)| NumberedMatch { range, number, total })
    }

    /// The edits that replace the match at `only`, or every match: one more than `MOST_REPLACEMENTS` at most.
    pub(crate) fn replace(&self, text: &str, with: &str, line_break: &str, only: Option<Range<usize>>) -> Vec<Edit> {
        let template = template(with, line_break);
        let edit = |groups: regex::Captures| {
            let mut replacement = String::new();
            if self.expands {
                groups.expand(&template, &mut replacement);
            } else {
                replacement.push_str(with);
            }
            (groups.get_match().range(), replacement)
        };
        match only {
            Some(range) => {
                self.regex.captures_at(text, range.start).map(edit).filter(|edit| edit.0 == range).into_iter().collect()
            }
            None => self.regex.captures_iter(text).take(MOST_REPLACEMENTS + 1).map(edit).collect(),
        }
    }
}

/// A replacement as people write it (`$1_old`, `$&`, `\n`) in the syntax of the regex crate, where `$1_old` would
/// name a group "1_old".
fn template(with: &str, line_break: &str) -> String {
    let mut template = String::new();
    let mut characters = with.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = match (character, characters.peek()) {
            ('\\', Some('n')) => line_break,
            ('\\', Some('t')) => "\t",
            ('\\', Some('\\')) => "\\",
            ('$', Some('&')) => "${0}",
            ('$', Some('$')) => "$$",
            ('$', Some('0'..='9')) => {
                template.push_str("${");
                template.extend(std::iter::from_fn(|| characters.next_if(char::is_ascii_digit)));
                template.push('}');
                continue;
            }
            ('$', next) if next != Some(&'{') => {
                template.push_str("$$");
                continue;
            }
            _ => {
                template.push(character);
                continue;
            }
        };
        template.push_str(escaped);
        characters.next();
    }
    template
}
