//! Puts one row of a file into cells, and then styles stretches of it by their byte offsets.

use std::ops::Range;

use benchmate_ast::Span;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::editing::rows::glyphs;
use crate::text;
use crate::theme::Theme;

/// Stands in for a character that has no width of its own.
const INVISIBLE: &str = "◌";

/// A row that has been written to the screen.
pub(super) struct Painted<'a> {
    buf: &'a mut Buffer,
    y: u16,
    /// The offset and the cells of each visible grapheme, and then of the row's end if that is visible too.
    cells: Vec<(usize, Range<u16>)>,
    /// The first cell after the text, if there is one.
    pub end: Option<u16>,
    /// The text runs off the edge.
    pub is_cut: bool,
}

/// Writes `content`, which starts at byte `start` of its file, into the one-row `area`, without its first `left` cells.
pub(super) fn row<'a>(
    buf: &'a mut Buffer,
    area: Rect,
    content: &str,
    start: usize,
    left: usize,
    tab_width: usize,
) -> Painted<'a> {
    let right = left + usize::from(area.width);
    let x = |column: usize| area.x + (column.clamp(left, right) - left) as u16;
    let mut cells = Vec::with_capacity(content.len().min(area.width.into()) + 1);
    let mut end = 0;
    for glyph in glyphs(content, tab_width) {
        end = glyph.column + glyph.width;
        if end <= left {
            continue;
        }
        if glyph.column >= right {
            break;
        }
        cells.push((start + glyph.offset, x(glyph.column)..x(end)));
        // A wide character that an edge cuts in half is left blank.
        if glyph.column >= left && end <= right && glyph.symbol != "\t" {
            let cell = &mut buf[(x(glyph.column), area.y)];
            match glyph.symbol.as_bytes() {
                [b' '..=b'~'] => cell.set_symbol(glyph.symbol),
                _ if text::width(glyph.symbol) == 0 => cell.set_symbol(INVISIBLE),
                _ => cell.set_symbol(&text::sanitize(glyph.symbol)),
            };
        }
    }
    if (left..right).contains(&end) {
        cells.push((start + content.len(), x(end)..x(end) + 1));
    }
    Painted { buf, y: area.y, cells, end: (end < right).then(|| x(end)), is_cut: end > right && !area.is_empty() }
}

impl Painted<'_> {
    /// Styles the graphemes that start in `range`. The cell after the text stands for the line break.
    pub(super) fn mark(&mut self, range: Range<usize>, style: Style) {
        let first = self.cells.partition_point(|(offset, _)| *offset < range.start);
        for (_, cells) in self.cells[first..].iter().take_while(|(offset, _)| *offset < range.end) {
            cells.clone().for_each(|x| _ = self.buf[(x, self.y)].set_style(style));
        }
    }

    /// `mark` for ranges that count from `base`.
    pub(super) fn mark_all(&mut self, ranges: &[Range<usize>], base: usize, style: Style) {
        ranges.iter().for_each(|range| self.mark(base + range.start..base + range.end, style));
    }

    /// Applies sorted syntax `spans` that count from `base`.
    pub(super) fn colour(&mut self, spans: &[Span], base: usize, theme: &Theme) {
        let (Some(&(start, _)), Some(&(end, _))) = (self.cells.first(), self.cells.last()) else { return };
        let first = spans.partition_point(|span| base + span.range.end <= start);
        for span in spans[first..].iter().take_while(|span| base + span.range.start <= end) {
            self.mark(base + span.range.start..base + span.range.end, theme.syntax(span.kind));
        }
    }

    /// The first cell of the grapheme at `offset`, if it is visible.
    pub(super) fn x_of(&self, offset: usize) -> Option<u16> {
        self.cells.iter().find(|(start, _)| *start == offset).map(|(_, cells)| cells.start)
    }
}
