//! Searching the text of files, line by line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Bytes;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ropey::Rope;

use super::{Error, Results, Walk};

/// The most bytes of a line that a match carries.
const EXCERPT_BYTES: usize = 400;
/// How much of a long line comes before the match in its excerpt.
const LEAD_BYTES: usize = 100;
/// A file's search ends at a line longer than this.
const LINE_BYTES: usize = 128 << 20;

/// How letter case is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    /// `a` is not `A`.
    #[default]
    Sensitive,
    /// `a` is `A`.
    Insensitive,
    /// Insensitive unless the pattern has a capital letter.
    Smart,
}

/// What to look for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    /// A regular expression, unless `literal` is set.
    pub pattern: &'a str,
    /// The pattern is plain text.
    pub literal: bool,
    /// How letter case is compared.
    pub case: Case,
    /// Only whole words match.
    pub word: bool,
}

/// A line that matched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// The file.
    pub path: Arc<Path>,
    /// Starts at 1.
    pub line: usize,
    /// Of the line's first match. Starts at 1 and counts characters.
    pub column: usize,
    /// The line; of a long one, the part around the match, with `…` where it was cut.
    pub text: String,
    /// The bytes of `text` that matched.
    pub range: Range<usize>,
}

/// The lines that match. The texts in `unsaved` are searched instead of their files. Binary and unreadable files are
/// passed over.
pub fn grep(query: &Query, walk: &Walk, unsaved: &[(PathBuf, Rope)]) -> Result<Results<Match>, Error> {
    let matcher = compile(query)?;
    let unsaved: &HashMap<&Path, &Rope> = &unsaved.iter().map(|(path, text)| (path.as_path(), text)).collect();
    let unwritten: Vec<&Path> = unsaved.keys().copied().filter(|path| !path.exists()).collect();
    walk.collect(&unwritten, || {
        let matcher = matcher.clone();
        let mut searcher =
            SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LINE_BYTES)).build();
        move |path: &Path| {
            let mut matches: Vec<Match> = Vec::new();
            let sink = Bytes(|number, line| {
                let path = matches.last().map_or_else(|| path.into(), |last| last.path.clone());
                matches.push(excerpt(&matcher, path, number as usize, line));
                Ok(matches.len() <= walk.limit)
            });
            // A file that fails midway keeps the matches found until then.
            let _ = match unsaved.get(path) {
                Some(text) => searcher.search_slice(&matcher, text.to_string().as_bytes(), sink),
                None => File::open(path)
                    .and_then(|file| searcher.search_reader(&matcher, UntilCancelled { file, walk }, sink)),
            };
            matches
        }
    })
}

fn compile(query: &Query) -> Result<RegexMatcher, Error> {
    let built = RegexMatcherBuilder::new()
        .fixed_strings(query.literal)
        .case_insensitive(query.case == Case::Insensitive)
        .case_smart(query.case == Case::Smart)
        .word(query.word)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(query.pattern);
    built.map_err(|error| {
        // The library draws the pattern and a caret on the lines before the cause.
        let message = error.to_string();
        Error::Pattern(message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned())
    })
}

fn excerpt(matcher: &RegexMatcher, path: Arc<Path>, number: usize, line: &[u8]) -> Match {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let found = matcher.find(line).ok().flatten().map_or(0..0, |found| found.start()..found.end());
    let starts_character = |at: &usize| line.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let boundary = |at: usize| (at..at + 4).find(starts_character).unwrap_or(at).min(line.len());
    let start = if line.len() > EXCERPT_BYTES { boundary(found.start.saturating_sub(LEAD_BYTES)) } else { 0 };
    let start = start.min(found.start);
    let end = boundary(start + EXCERPT_BYTES);
    let found_end = found.end.min(end);

    let mut text = String::from(if start > 0 { "…" } else { "" });
    text.push_str(&String::from_utf8_lossy(&line[start..found.start]));
    let from = text.len();
    text.push_str(&String::from_utf8_lossy(&line[found.start..found_end]));
    let range = from..text.len();
    text.push_str(&String::from_utf8_lossy(&line[found_end..end]));
    if end < line.len() {
        text.push('…');
    }
    let column = String::from_utf8_lossy(&line[..found.start]).chars().count() + 1;
    Match { path, line: number, column, text, range }
}

/// Ends early, so that one huge file doesn't hold up a cancelled search.
struct UntilCancelled<'a> {
    file: File,
    walk: &'a Walk<'a>,
}

impl Read for UntilCancelled<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.walk.is_cancelled() { Ok(0) } else { self.file.read(buffer) }
    }
}
