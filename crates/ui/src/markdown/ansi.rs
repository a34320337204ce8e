//! A program's output as styled lines. Colours are kept; every other escape sequence is dropped.

use ratatui::style::{Color, Modifier, Style};
use vte::{Params, Perform};

use super::Styled;
use crate::theme::Theme;

/// A longer line is cut, so that minified text can't fill the pane.
const LONGEST_LINE: usize = 2000;
const TAB_STOP: usize = 8;

/// The lines of `output`. Text without a colour of its own gets `plain`.
pub(crate) fn parse(output: &str, theme: &Theme, plain: Style) -> Vec<Styled> {
    let mut printer = Printer { theme, plain, pen: plain, cells: Vec::new(), cursor: 0, is_cut: false };
    let mut lines = Vec::new();
    for line in output.lines() {
        // A parser for each line, so that a sequence which never ends hides no more than that line.
        vte::Parser::new().advance(&mut printer, line.as_bytes());
        lines.push(printer.take_line());
    }
    lines
}

struct Printer<'a> {
    theme: &'a Theme,
    plain: Style,
    pen: Style,
    cells: Vec<(char, Style)>,
    cursor: usize,
    is_cut: bool,
}

impl Printer<'_> {
    fn take_line(&mut self) -> Styled {
        let mut line = Styled::default();
        for run in self.cells.chunk_by(|left, right| left.1 == right.1) {
            line.push(&run.iter().map(|cell| cell.0).collect::<String>(), run[0].1);
        }
        if std::mem::take(&mut self.is_cut) {
            line.push("…", self.theme.dim);
        }
        self.cells.clear();
        self.cursor = 0;
        line
    }

    fn select_graphics(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some([code, details @ ..]) = params.next() {
            // An extended colour's numbers follow as parameters (38;5;1) or as sub-parameters (38:5:1).
            let mut extended = || match details {
                [] => extended_colour(params.by_ref().flatten().copied()),
                [2, _colour_space, red, green, blue] => extended_colour([2, *red, *green, *blue].into_iter()),
                _ => extended_colour(details.iter().copied()),
            };
            let foreign = |colour| self.theme.foreign(colour);
            let indexed = |index: u16| Some(foreign(Color::Indexed(index as u8)));
            let pen = &mut self.pen;
            match code {
                0 => *pen = self.plain,
                1 => pen.add_modifier |= Modifier::BOLD,
                2 => pen.add_modifier |= Modifier::DIM,
                3 => pen.add_modifier |= Modifier::ITALIC,
                4 if details != [0] => pen.add_modifier |= Modifier::UNDERLINED,
                7 => pen.add_modifier |= Modifier::REVERSED,
                9 => pen.add_modifier |= Modifier::CROSSED_OUT,
                22 => pen.add_modifier -= Modifier::BOLD | Modifier::DIM,
                23 => pen.add_modifier -= Modifier::ITALIC,
                4 | 24 => pen.add_modifier -= Modifier::UNDERLINED,
                27 => pen.add_modifier -= Modifier::REVERSED,
                29 => pen.add_modifier -= Modifier::CROSSED_OUT,
                30..=37 => pen.fg = indexed(code - 30),
                38 => pen.fg = extended().map(foreign).or(pen.fg),
                39 => pen.fg = self.plain.fg,
                40..=47 => pen.bg = indexed(code - 40),
                48 => pen.bg = extended().map(foreign).or(pen.bg),
                49 => pen.bg = self.plain.bg,
                58 => pen.underline_color = extended().map(foreign),
                90..=97 => pen.fg = indexed(code - 90 + 8),
                100..=107 => pen.bg = indexed(code - 100 + 8),
                _ => {}
            }
        }
    }
}

fn extended_colour(numbers: impl Iterator<Item = u16>) -> Option<Color> {
    let mut bytes = numbers.map_while(|number| u8::try_from(number).ok());
    match bytes.next()? {
        5 => Some(Color::Indexed(bytes.next()?)),
        2 => Some(Color::Rgb(bytes.next()?, bytes.next()?, bytes.next()?)),
        _ => None,
    }
}

impl Perform for Printer<'_> {
    fn print(&mut self, character: char) {
        match self.cells.get_mut(self.cursor) {
            Some(cell) => *cell = (character, self.pen),
            None if self.cursor < LONGEST_LINE => self.cells.push((character, self.pen)),
            None => return self.is_cut = true,
        }
        self.cursor += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.cursor = 0,
            0x08 => self.cursor = self.cursor.saturating_sub(1),
            b'\t' => (self.cursor % TAB_STOP..TAB_STOP).for_each(|_| self.print(' ')),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: char) {
        match action {
            _ if ignore || !intermediates.is_empty() => {}
            'm' => self.select_graphics(params),
            // Progress bars redraw themselves with these two.
            'K' if params.iter().next() == Some(&[2]) => {
                self.cells.clear();
                self.cursor = 0;
            }
            'K' => self.cells.truncate(self.cursor),
            'G' if matches!(params.iter().next(), Some([0 | 1])) => self.cursor = 0,
            _ => {}
        }
    }
}
