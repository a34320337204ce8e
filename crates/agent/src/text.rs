//! Small helpers for text: fitting it into a budget, and splitting it into words.

use std::borrow::Cow;
use std::collections::HashMap;

/// At most about `limit` bytes: the head and the tail, with a line that says how much is missing between them.
pub(crate) fn head_and_tail(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    Cow::Owned(format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]))
}

/// The first line that has anything in it, cut to `limit` characters.
pub(crate) fn headline(text: &str, limit: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How often each of `lines` is there.
pub(crate) fn occurrences<'a>(lines: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut found = HashMap::new();
    lines.for_each(|line| *found.entry(line).or_default() += 1);
    found
}

/// The words of a line, where quotes hold some together. A stray quote, as in "don't", is only a character, and so
/// is the `#` of `#12`, which would begin a comment in a shell.
pub(crate) fn words(line: &str) -> Vec<String> {
    let word = |found: regex::Match<'_>| {
        let word = found.as_str();
        let inside = ['"', '\''].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
        inside.unwrap_or(word).to_owned()
    };
    regex::Regex::new(r#""[^"]*"|'[^']*'|\S+"#).iter().flat_map(|words| words.find_iter(line)).map(word).collect()
}
