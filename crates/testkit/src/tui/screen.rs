//! What a terminal shows at one moment.

use std::fmt;
use std::ops::Deref;

use vt100::{Color, MouseProtocolMode};

/// A copy of the screen. Positions are (column, row), from 0.
#[derive(Clone)]
pub struct Screen(pub(super) vt100::Screen);

/// How a cell looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// The text's colour.
    pub fg: Color,
    /// The background's colour.
    pub bg: Color,
    /// Whether it is bold.
    pub bold: bool,
    /// Whether it is dim.
    pub dim: bool,
    /// Whether it is italic.
    pub italic: bool,
    /// Whether it is underlined.
    pub underline: bool,
    /// Whether the colours are swapped.
    pub inverse: bool,
}

impl Screen {
    /// All rows, without blanks at their ends or blank rows at the bottom.
    pub fn text(&self) -> String {
        (0..self.size().0.get()).map(|row| self.row(row)).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// One row, without blanks at its end.
    pub fn row(&self, row: u16) -> String {
        self.cells(row).map(|(_, text)| text).collect::<String>().trim_end().to_owned()
    }

    /// The bottom row.
    pub fn last_row(&self) -> String {
        self.row(self.size().0.get() - 1)
    }

    /// Whether a row holds this text.
    pub fn contains(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// Where the text first starts.
    pub fn find(&self, text: &str) -> Option<(u16, u16)> {
        self.find_all(text).first().copied()
    }

    /// Every place where the text starts, in reading order.
    pub fn find_all(&self, text: &str) -> Vec<(u16, u16)> {
        let mut found = Vec::new();
        for row in 0..self.size().0.get() {
            let (mut line, mut column_of_byte) = (String::new(), Vec::new());
            for (column, contents) in self.cells(row) {
                line += contents;
                column_of_byte.resize(line.len(), column);
            }
            found.extend(line.match_indices(text).filter_map(|(start, _)| Some((*column_of_byte.get(start)?, row))));
        }
        found
    }

    /// The style of a cell.
    #[track_caller]
    pub fn style(&self, (column, row): (u16, u16)) -> Style {
        let cell = self.cell(row, column).expect("a position on the screen");
        Style {
            fg: cell.fgcolor(),
            bg: cell.bgcolor(),
            bold: cell.bold(),
            dim: cell.dim(),
            italic: cell.italic(),
            underline: cell.underline(),
            inverse: cell.inverse(),
        }
    }

    /// The style of the cell where the text first starts.
    #[track_caller]
    pub fn style_of(&self, text: &str) -> Style {
        let Some(position) = self.find(text) else { panic!("{text:?} is not on the screen:\n{self}") };
        self.style(position)
    }

    /// The cursor's position.
    pub fn cursor(&self) -> (u16, u16) {
        let (row, column) = self.cursor_position();
        (column, row)
    }

    /// Whether the modes are those of a shell: the main screen, a cursor, and no mouse or paste reports.
    pub fn is_restored(&self) -> bool {
        !(self.alternate_screen() || self.hide_cursor() || self.bracketed_paste())
            && self.mouse_protocol_mode() == MouseProtocolMode::None
    }

    fn cells(&self, row: u16) -> impl Iterator<Item = (u16, &str)> {
        (0..self.size().1.get()).filter_map(move |column| {
            let cell = self.cell(row, column).filter(|cell| !cell.is_wide_continuation())?;
            Some((column, if cell.has_contents() { cell.contents() } else { " " }))
        })
    }
}

impl Deref for Screen {
    type Target = vt100::Screen;

    fn deref(&self) -> &vt100::Screen {
        &self.0
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text())
    }
}
