//! Making foreign text safe for a terminal, and fitting it into cells.

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use benchmate_sys::text::{count as plural, head, tail};
use ratatui::buffer::CellWidth;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

/// A visible stand-in for a character that would steer the terminal or reorder text; any other character as it is.
pub fn safe_char(c: char) -> char {
    match c {
        '\t' => ' ',
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f' => '␡',
        '\u{80}'..='\u{9f}'
        | '\u{61c}'
        | '\u{200e}'
        | '\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// The text as one harmless line.
pub(crate) fn sanitize(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| safe_char(c) == c) { text.into() } else { text.chars().map(safe_char).collect() }
}

/// The text as harmless lines: only `\n` separates them, and a tab is four spaces.
pub(crate) fn sanitize_block(text: &str) -> Cow<'_, str> {
    let keep = |c: char| if c == '\n' { c } else { safe_char(c) };
    if text.chars().all(|c| keep(c) == c) {
        return text.into();
    }
    text.replace("\r\n", "\n").replace('\t', "    ").chars().map(keep).collect()
}

/// The graphemes of one line, without the cost of segmenting plain ASCII.
pub(crate) fn graphemes(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match rest.as_bytes() {
            [0..0x80] | [0..0x80, 0..0x80, ..] => 1,
            _ => rest.graphemes(true).next()?.len(),
        };
        let first;
        (first, rest) = rest.split_at(length);
        Some(first)
    })
}

/// How many cells the text takes once it is sanitised.
pub(crate) fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    graphemes(&sanitize(text)).map(|grapheme| usize::from(grapheme.cell_width())).sum()
}

/// [`width`] as a screen coordinate.
pub(crate) fn cells(text: &str) -> u16 {
    u16::try_from(width(text)).unwrap_or(u16::MAX)
}

/// The length in bytes of as many of the graphemes as fit.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, room: usize) -> usize {
    let mut used = 0;
    graphemes
        .take_while(|grapheme| {
            used += width(grapheme);
            used <= room
        })
        .map(str::len)
        .sum()
}

/// The text, or its start and `…`.
pub(crate) fn truncate(text: &str, width: usize) -> Cow<'_, str> {
    match width.checked_sub(1) {
        _ if fitting(graphemes(text), width) == text.len() => text.into(),
        Some(room) => format!("{}…", &text[..fitting(graphemes(text), room)]).into(),
        None => "".into(),
    }
}

/// The text, or `…` and its end.
pub(crate) fn truncate_start(text: &str, width: usize) -> Cow<'_, str> {
    match width.checked_sub(1) {
        _ if fitting(graphemes(text), width) == text.len() => text.into(),
        Some(room) => format!("…{}", &text[text.len() - fitting(text.graphemes(true).rev(), room)..]).into(),
        None => "".into(),
    }
}

/// Where `line` wraps: after spaces and wide characters, and inside a word only if it fills a row.
/// Spaces at a break belong to neither row. There is always at least one range.
pub(crate) fn breaks(line: &str, width: usize) -> Vec<Range<usize>> {
    if line.is_ascii() {
        breaks_between(line, width, (0..line.len()).map(|offset| (offset, 1)))
    } else {
        breaks_between(line, width, line.grapheme_indices(true).map(|(offset, cluster)| (offset, self::width(cluster))))
    }
}

fn breaks_between(line: &str, width: usize, cells: impl Iterator<Item = (usize, usize)>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The latest place where the row may end, and the cells used before it.
    let mut chance = None;
    let (mut has_word, mut may_break) = (false, false);
    for (offset, cells) in cells {
        let space = line.as_bytes()[offset] == b' ';
        if !space && has_word && (may_break || cells > 1) {
            chance = Some((offset, used));
        }
        // Spaces after a word may overhang, since they are trimmed; an indent may not.
        while used + cells > width && offset > start && !(space && has_word) {
            let (end, before) = chance.take().unwrap_or((offset, used));
            ranges.push(start..start + line[start..end].trim_end_matches(' ').len());
            (start, used) = (end, used - before);
        }
        used += cells;
        has_word |= !space;
        may_break = space || cells > 1;
    }
    let overhang = if used > width { line[start..].trim_end_matches(' ').len() } else { line.len() - start };
    ranges.push(start..start + overhang);
    ranges
}

/// A styled line as the rows that [`breaks`] gives.
pub(crate) fn wrap(line: &Line, width: usize) -> Vec<Line<'static>> {
    let row = |range: Range<usize>| {
        let mut start = 0;
        let spans = line.iter().filter_map(|span| {
            let [from, to] = [range.start, range.end].map(|at| at.saturating_sub(start).min(span.content.len()));
            start += span.content.len();
            (from < to).then(|| Span::styled(span.content[from..to].to_owned(), span.style))
        });
        spans.collect::<Line>().style(line.style)
    };
    breaks(&line.to_string(), width).into_iter().map(row).collect()
}

/// Plain text, with its own line breaks, as wrapped rows.
pub(crate) fn paragraphs(text: &str, width: usize) -> Vec<Line<'static>> {
    sanitize_block(text).lines().flat_map(|line| wrap(&Line::raw(line), width)).collect()
}

/// Whether `character` belongs in an identifier.
pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The text with a capital first letter.
pub(crate) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// "12", "12-20".
pub(crate) fn line_range((first, last): (usize, usize)) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

/// A count in few cells: 950, 12.3k, 128k, 1.2M.
pub(crate) fn compact(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..99_950 => format!("{:.1}k", count as f64 / 1e3),
        99_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// A cost, to a tenth of a cent while it is small.
pub(crate) fn dollars(cost: f64) -> String {
    format!("${cost:.*}", if cost < 0.1 { 3 } else { 2 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_survives() {
        assert_eq!(sanitize("a\x1b[2J\u{9b}\u{202e}\n\t"), "a␛[2J��␊ ");
        assert_eq!(sanitize_block("a\r\n\tb\rc"), "a\n    b␍c");
        assert!(('\0'..=char::MAX).map(safe_char).all(|c| !c.is_control()));
    }

    #[test]
    fn cuts_fall_between_graphemes() {
        assert_eq!(width("e\u{301}語\x1b"), 4);
        assert_eq!(truncate("語語語", 6), "語語語");
        assert_eq!(truncate("語語語", 4), "語…");
        assert_eq!(truncate_start("a/e\u{301}x", 3), "…e\u{301}x");
        assert_eq!(truncate("abc", 0), "");
    }

    #[test]
    fn wrapping_keeps_words_indentation_and_styles() {
        let rows = |text, width| paragraphs(text, width).iter().map(Line::to_string).collect::<Vec<_>>();
        assert_eq!(rows("  one two three\n\nabcdefghijk", 9), ["  one two", "three", "", "abcdefghi", "jk"]);
        assert_eq!(rows("語語", 1), ["語", "語"]);
        let bold = ratatui::style::Style::new().bold();
        let wrapped = wrap(&Line::from(vec![Span::raw("aa "), Span::styled("bb cc", bold)]), 6);
        assert_eq!(wrapped[1].spans, [Span::styled("cc", bold)]);
    }

    #[test]
    fn counts_round_up_into_the_next_unit() {
        assert_eq!([999, 12_345, 99_999, 999_999].map(compact), ["999", "12.3k", "100k", "1.0M"]);
    }
}
