//! Questions about a rope, asked in bytes.

use std::borrow::Cow;
use std::ops::Range;

use ropey::Rope;
use unicode_segmentation::UnicodeSegmentation;

/// How many characters are examined to find one grapheme. Even, so that a run of flags is paired up correctly.
const GRAPHEME_WINDOW: usize = 32;

/// Byte-based helpers that ropey lacks.
pub(crate) trait Text {
    /// The text in `range`.
    fn string(&self, range: Range<usize>) -> Cow<'_, str>;
    /// The nearest valid cursor place at or before `offset`: inside the text, a character, and not within a CRLF.
    fn clamp_offset(&self, offset: usize) -> usize;
    /// The index of the last line, which is empty if the text ends with a line break.
    fn last_line(&self) -> usize;
    /// Where `line` starts; the end of the text for any line past the last.
    fn line_start(&self, line: usize) -> usize;
    /// Where `line` ends, before its line break.
    fn line_end(&self, line: usize) -> usize;
    /// Where the blanks that begin `line` end.
    fn indent_end(&self, line: usize) -> usize;
    /// The character that starts at `offset`.
    fn char_after(&self, offset: usize) -> Option<char>;
    /// The character that ends at `offset`.
    fn char_before(&self, offset: usize) -> Option<char>;
    /// The end of the grapheme that starts at `offset`.
    fn next_grapheme(&self, offset: usize) -> usize;
    /// The start of the grapheme that ends at `offset`.
    fn previous_grapheme(&self, offset: usize) -> usize;
    /// The line of `offset`, and how many characters of it come before.
    fn line_and_column(&self, offset: usize) -> (usize, usize);
    /// The inverse of `line_and_column`; a place past the line's or the text's end stops there.
    fn offset_at(&self, line: usize, column: usize) -> usize;
    /// The line break to use at `offset`: that of its line, else that of the line above, else `fallback`.
    fn line_break_near(&self, offset: usize, fallback: &'static str) -> &'static str;
}

impl Text for Rope {
    fn string(&self, range: Range<usize>) -> Cow<'_, str> {
        self.byte_slice(range).into()
    }

    fn clamp_offset(&self, offset: usize) -> usize {
        let offset = self.char_to_byte(self.byte_to_char(offset.min(self.len_bytes())));
        let splits_crlf = offset > 0 && self.get_byte(offset) == Some(b'\n') && self.byte(offset - 1) == b'\r';
        offset - usize::from(splits_crlf)
    }

    fn last_line(&self) -> usize {
        self.len_lines() - 1
    }

    fn line_start(&self, line: usize) -> usize {
        self.line_to_byte(line.min(self.len_lines()))
    }

    fn line_end(&self, line: usize) -> usize {
        if line >= self.last_line() {
            return self.len_bytes();
        }
        // A rope never splits a CRLF between two chunks.
        let next = self.line_to_byte(line + 1);
        let (chunk, start, ..) = self.chunk_at_byte(next - 1);
        next - if chunk[..next - start].ends_with("\r\n") { 2 } else { 1 }
    }

    fn indent_end(&self, line: usize) -> usize {
        let start = self.line_start(line);
        start + self.bytes_at(start).take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    fn char_after(&self, offset: usize) -> Option<char> {
        self.get_char(self.byte_to_char(offset))
    }

    fn char_before(&self, offset: usize) -> Option<char> {
        self.get_char(self.byte_to_char(offset).checked_sub(1)?)
    }

    fn next_grapheme(&self, offset: usize) -> usize {
        let start = self.byte_to_char(offset);
        let window = Cow::from(self.slice(start..(start + GRAPHEME_WINDOW).min(self.len_chars())));
        offset + window.graphemes(true).next().map_or(0, str::len)
    }

    fn previous_grapheme(&self, offset: usize) -> usize {
        let end = self.byte_to_char(offset);
        let window = Cow::from(self.slice(end.saturating_sub(GRAPHEME_WINDOW)..end));
        offset - window.graphemes(true).next_back().map_or(0, str::len)
    }

    fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let line = self.byte_to_line(offset);
        (line, self.byte_to_char(offset) - self.line_to_char(line))
    }

    fn offset_at(&self, line: usize, column: usize) -> usize {
        let line = line.min(self.last_line());
        let character = self.line_to_char(line).saturating_add(column).min(self.len_chars());
        self.char_to_byte(character).min(self.line_end(line))
    }

    fn line_break_near(&self, offset: usize, fallback: &'static str) -> &'static str {
        let Some(last_broken) = self.last_line().checked_sub(1) else { return fallback };
        let line = self.byte_to_line(offset).min(last_broken);
        match &*self.string(self.line_end(line)..self.line_start(line + 1)) {
            "\r\n" => "\r\n",
            "\r" => "\r",
            _ => "\n",
        }
    }
}
