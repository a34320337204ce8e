//! Lines as rows of cells: widths, tab stops and soft wrap.

use std::ops::Range;

use ropey::Rope;

use super::text::Text;

/// A line of more bytes than this always wraps, and is laid out a piece at a time.
pub(crate) const LONG_LINE: usize = 5_000;
/// The rows in one piece of a long line.
const PIECE_ROWS: usize = 16;

/// One grapheme in its place.
pub(crate) struct Glyph<'a> {
    /// Where it starts in the row's text.
    pub offset: usize,
    /// Its text.
    pub symbol: &'a str,
    /// Its first cell.
    pub column: usize,
    /// How many cells it takes: at least one, so that the cursor can rest on anything.
    pub width: usize,
}

fn cells(symbol: &str, column: usize, tab_width: usize) -> usize {
    match symbol.as_bytes() {
        b"\t" => tab_width - column % tab_width,
        [_] => 1,
        _ => crate::text::width(symbol).max(1),
    }
}

/// The graphemes of a row that holds no line break.
pub(crate) fn glyphs(row: &str, tab_width: usize) -> impl Iterator<Item = Glyph<'_>> {
    let (mut offset, mut column) = (0, 0);
    crate::text::graphemes(row).map(move |symbol| {
        let glyph = Glyph { offset, symbol, column, width: cells(symbol, column, tab_width) };
        offset += symbol.len();
        column += glyph.width;
        glyph
    })
}

/// How many cells `row` takes.
pub(crate) fn width_of(row: &str, tab_width: usize) -> usize {
    glyphs(row, tab_width).last().map_or(0, |glyph| glyph.column + glyph.width)
}

/// How many bytes of `rest` go on a row of `width` cells: at least one grapheme, and whole words if `by_word`.
fn fitting(rest: &str, width: usize, tab_width: usize, by_word: bool) -> usize {
    let (mut word_start, mut past_indent) = (None, false);
    for glyph in glyphs(rest, tab_width) {
        if glyph.column + glyph.width > width && glyph.offset > 0 {
            return word_start.unwrap_or(glyph.offset);
        }
        let blank = matches!(glyph.symbol, " " | "\t");
        if by_word && blank && past_indent {
            word_start = Some(glyph.offset + 1);
        }
        past_indent |= !blank;
    }
    rest.len()
}

/// A line, or as much of it as fits across the pane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// Its bytes, without a line break.
    pub range: Range<usize>,
    /// The line that it belongs to.
    pub line: usize,
    /// It starts the line.
    pub first: bool,
    /// It ends the line.
    pub last: bool,
    /// It was fitted to the pane, so scrolling sideways leaves it alone.
    pub wrapped: bool,
    /// The blank cells before it, which keep the rest of a wrapped line under the line's first word.
    pub hang: usize,
}

impl Row {
    /// Whether a cursor at `offset` is drawn on this row. The seam of two rows belongs to the lower.
    pub(crate) fn holds(&self, offset: usize) -> bool {
        self.range.contains(&offset) || (self.last && offset == self.range.end)
    }
}

/// How text is cut into rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The cells that a row may fill. One more must be free after them, for the cursor.
    pub width: usize,
    /// The distance between tab stops.
    pub tab_width: usize,
    /// Lines wrap rather than run off the side.
    pub wrap: bool,
}

impl Shape {
    /// The row on which a cursor at `offset` is drawn.
    pub(crate) fn row_at(self, text: &Rope, offset: usize) -> Row {
        let line = text.byte_to_line(offset);
        self.row_in(text, line, offset - text.line_start(line))
    }

    /// The row of `line` that holds the byte so far `into` it.
    pub(crate) fn row_in(self, text: &Rope, line: usize, into: usize) -> Row {
        let whole = text.line_start(line)..text.line_end(line);
        let offset = whole.start + into;
        let long = whole.len() > LONG_LINE;
        if !long && !self.wrap {
            return Row { range: whole, line, first: true, last: true, wrapped: false, hang: 0 };
        }
        let piece = if long { self.piece_at(text, &whole, offset) } else { whole.clone() };
        let content = text.string(piece.clone());
        let indentation = &content[..content.len() - content.trim_start_matches([' ', '\t']).len()];
        let indentation = if long { 0 } else { width_of(indentation, self.tab_width).min(self.width / 2) };
        let mut start = piece.start;
        loop {
            let first = start == whole.start;
            let hang = if first { 0 } else { indentation };
            let end = start + fitting(&content[start - piece.start..], self.width - hang, self.tab_width, !long);
            if offset < end || end == piece.end {
                return Row { range: start..end, line, first, last: end == whole.end, wrapped: true, hang };
            }
            start = end;
        }
    }

    /// The piece of a long line that holds `offset`. Pieces start at fixed counts of characters, so finding one
    /// doesn't depend on what comes before it, and in narrow text each ends exactly at the end of a row.
    fn piece_at(self, text: &Rope, line: &Range<usize>, offset: usize) -> Range<usize> {
        let (size, first) = (self.width.max(4) * PIECE_ROWS, text.byte_to_char(line.start));
        let seam = |index: usize| match text.char_to_byte((first + index * size).min(text.len_chars())) {
            at if at >= line.end => line.end,
            at if index == 0 => at,
            at => text.previous_grapheme(text.next_grapheme(at)).clamp(text.previous_grapheme(at), at),
        };
        let offset = offset.min(line.end - 1);
        let mut index = (text.byte_to_char(offset) - first) / size;
        if seam(index + 1) <= offset {
            index += 1;
        }
        seam(index)..seam(index + 1)
    }

    /// The cell of `row` at which `offset` is drawn.
    pub(crate) fn column_of(self, text: &Rope, row: &Row, offset: usize) -> usize {
        row.hang + width_of(&text.string(row.range.start..offset.clamp(row.range.start, row.range.end)), self.tab_width)
    }

    /// The cursor place on `row` that is nearest to `column`.
    pub(crate) fn offset_in(self, text: &Rope, row: &Row, column: usize) -> usize {
        let content = text.string(row.range.clone());
        let mut last = 0;
        for glyph in glyphs(&content, self.tab_width) {
            if column <= row.hang + glyph.column + glyph.width / 2 {
                return row.range.start + glyph.offset;
            }
            last = glyph.offset;
        }
        if row.last { row.range.end } else { row.range.start + last }
    }
}

/// An offset in the row below `row`.
pub(crate) fn below(text: &Rope, row: &Row) -> Option<usize> {
    if row.last { (row.line < text.last_line()).then(|| text.line_start(row.line + 1)) } else { Some(row.range.end) }
}

/// An offset in the row above `row`.
pub(crate) fn above(text: &Rope, row: &Row) -> Option<usize> {
    if row.first { row.line.checked_sub(1).map(|line| text.line_end(line)) } else { Some(row.range.start - 1) }
}
