//! Small pieces of drawing. All of them clip, and all sanitise their text.

mod input;
mod list;

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

pub(crate) use input::Input;
pub(crate) use list::{ListState, wheel};

use crate::text;
use crate::theme::Theme;

/// Writes text on the first line of `row`, from the screen column `x`. Returns the column after it.
pub(crate) fn put(buf: &mut Buffer, row: Rect, mut x: u16, text: &str, style: Style) -> u16 {
    let row = row.intersection(buf.area);
    if row.is_empty() {
        return x;
    }
    for grapheme in text::graphemes(&text::sanitize(text)) {
        let end = x.saturating_add(grapheme.cell_width());
        if end > row.right() {
            return row.right();
        }
        for column in (x..end).filter(|_| x >= row.x) {
            buf[(column, row.y)].set_symbol(if column == x { grapheme } else { " " }).set_style(style);
        }
        x = end;
    }
    x
}

/// Writes text against the right edge of `row`. Returns the column where it starts.
pub(crate) fn put_right(buf: &mut Buffer, row: Rect, text: &str, style: Style) -> u16 {
    let x = row.right().saturating_sub(text::cells(text)).max(row.x);
    put(buf, row, x, text, style);
    x
}

/// Writes styled text from the left edge of `row`. Returns the column after it.
pub(crate) fn put_line(buf: &mut Buffer, row: Rect, line: &Line) -> u16 {
    line.iter().fold(row.x, |x, span| put(buf, row, x, &span.content, line.style.patch(span.style)))
}

/// Writes plain text, wrapped, as far as it fits.
pub(crate) fn put_paragraphs(buf: &mut Buffer, area: Rect, words: &str, style: Style) {
    for (index, line) in text::paragraphs(words, area.width.into()).into_iter().enumerate() {
        put_line(buf, row(area, index), &line.style(style));
    }
}

/// Blanks a rectangle in a style.
pub(crate) fn fill(buf: &mut Buffer, rect: Rect, style: Style) {
    let rect = rect.intersection(buf.area);
    let mut blank = ratatui::buffer::Cell::EMPTY;
    blank.set_style(style);
    for y in (rect.y..rect.bottom()).filter(|_| rect.width > 0) {
        let start = buf.index_of(rect.x, y);
        buf.content[start..start + usize::from(rect.width)].fill(blank.clone());
        // A wide character just outside would cover the first column.
        if rect.x > buf.area.x && text::width(buf.content[start - 1].symbol()) > 1 {
            buf.content[start - 1].set_char(' ');
        }
    }
}

/// One row of an area; empty if the area has no such row.
pub(crate) fn row(area: Rect, index: usize) -> Rect {
    match u16::try_from(index) {
        Ok(index) if index < area.height => Rect { y: area.y + index, height: 1, ..area },
        _ => Rect { height: 0, ..area },
    }
}

/// An area without its first rows.
pub(crate) fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// Cuts up to `rows` off the bottom of `area`, and returns them.
pub(crate) fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// An area without a column on either side.
pub(crate) fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// A horizontal line across `row`.
pub(crate) fn rule(buf: &mut Buffer, row: Rect, style: Style) {
    put(buf, row, row.x, &"─".repeat(row.width.into()), style);
}

/// Draws a pane's title row, and returns the rest of the pane.
pub(crate) fn pane_title(buf: &mut Buffer, theme: &Theme, area: Rect, title: &str, right: &str, focused: bool) -> Rect {
    let top = row(area, 0);
    let (mark, style) = if focused { ("▎", theme.accent.bold()) } else { (" ", theme.dim.bold()) };
    let x = put(buf, top, top.x, mark, theme.accent);
    let x = put(buf, top, x, &text::truncate(title, top.width.saturating_sub(2).into()), style);
    put_right(buf, padded(top), &text::truncate(right, top.right().saturating_sub(x + 3).into()), theme.faint);
    below(area, 1)
}

/// Where a box goes whose inside has the given size, or less: a little above the middle.
pub(crate) fn dialog_frame(screen: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.saturating_add(4).min(screen.width), height.saturating_add(2).min(screen.height));
    let (beside, above) = ((screen.width - width) / 2, (screen.height - height + 1) / 3);
    Rect::new(screen.x + beside, screen.y + above, width, height)
}

/// Draws a box at its [`dialog_frame`]. Returns the inside.
pub(crate) fn dialog(buf: &mut Buffer, theme: &Theme, screen: Rect, title: &str, width: u16, height: u16) -> Rect {
    popup(buf, theme, dialog_frame(screen, width, height), title)
}

/// The inside of a box, which is a column clear of either side.
pub(crate) fn inside(frame: Rect) -> Rect {
    frame.inner(Margin::new(2, 1))
}

/// Draws a box that fills `rect`. Returns the inside.
pub(crate) fn popup(buf: &mut Buffer, theme: &Theme, rect: Rect, title: &str) -> Rect {
    let rect = rect.intersection(buf.area);
    fill(buf, rect, theme.popup);
    Block::bordered().border_type(BorderType::Rounded).border_style(theme.faint).render(rect, buf);
    if !title.is_empty() {
        let title = format!(" {} ", text::truncate(title, rect.width.saturating_sub(6).into()));
        put(buf, padded(row(rect, 0)), rect.x + 1, &title, theme.title);
    }
    inside(rect)
}

/// Shows in the area's last column which of `total` rows are in view, unless all are.
pub(crate) fn scrollbar(buf: &mut Buffer, theme: &Theme, area: Rect, top: usize, total: usize) {
    let height = usize::from(area.height);
    if area.is_empty() || total <= height {
        return;
    }
    let length = (height * height / total).max(1);
    let start = (top.min(total - height) * (height - length)).div_ceil(total - height);
    for index in start..start + length {
        put(buf, row(area, index), area.right() - 1, "▐", theme.scrollbar);
    }
}
