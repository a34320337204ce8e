//! The screen that the shell writes to, with lines numbered so that a selection stays on its text while it scrolls.

use std::mem;
use std::num::NonZeroU16;

use ratatui::layout::Size;
use vt100::{Callbacks, Parser, Screen};

const SCROLLBACK_LINES: usize = 10_000;

/// A line, counted from the shell's start, and a cell in it.
pub(super) type Point = (isize, u16);

pub(super) struct Emulator(Parser<Listener>);

#[derive(Default)]
struct Listener {
    /// The lines that have dropped out of the scrollback.
    lost: isize,
    replies: Vec<u8>,
}

impl Callbacks for Listener {
    /// Shells and editors wait for the answers to these questions.
    fn unhandled_csi(&mut self, screen: &mut Screen, mark: Option<u8>, _: Option<u8>, params: &[&[u16]], action: char) {
        let (row, column) = screen.cursor_position();
        let reply = match (mark, params, action) {
            (None, [[5]], 'n') => "\x1b[0n".to_owned(),
            (None, [[6]], 'n') => format!("\x1b[{};{}R", row + 1, (column + 1).min(screen.size().1.get())),
            (None, [] | [[0]], 'c') => "\x1b[?1;2c".to_owned(),
            _ => return,
        };
        self.replies.extend(reply.bytes());
    }

    fn on_scroll(&mut self, _: vt100::capture::RowContents<'_>, alternate_screen: bool) {
        self.lost += isize::from(!alternate_screen);
    }
}

fn at_least_one(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN)
}

impl Emulator {
    pub(super) fn new(size: Size) -> Self {
        let (rows, columns) = (at_least_one(size.height), at_least_one(size.width));
        Self(Parser::new_with_callbacks(rows, columns, SCROLLBACK_LINES, Listener::default()))
    }

    pub(super) fn screen(&self) -> &Screen {
        self.0.screen()
    }

    /// Takes the program's output, and returns the answers to its questions.
    pub(super) fn process(&mut self, output: &[u8]) -> Vec<u8> {
        self.0.process(output);
        mem::take(&mut self.0.callbacks_mut().replies)
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.0.set_size(at_least_one(size.height), at_least_one(size.width));
    }

    /// Moves the view through the scrollback, towards the live screen if positive.
    pub(super) fn scroll(&mut self, rows: isize) {
        let back = self.screen().scrollback().saturating_add_signed(-rows);
        self.0.screen_mut().set_scrollback(back);
    }

    /// The point that a cell of the view shows.
    pub(super) fn point(&self, row: u16, column: u16) -> Point {
        let above = self.screen().scrollback_len() - self.screen().scrollback();
        (self.0.callbacks().lost + above as isize + row as isize, column)
    }

    /// The ends of the run of non-blank cells around a cell of the view.
    pub(super) fn word(&self, row: u16, column: u16) -> (Point, Point) {
        let is_word = |column: &u16| {
            let cell = self.screen().cell(row, *column);
            cell.is_some_and(|cell| cell.is_wide_continuation() || !cell.contents().trim().is_empty())
        };
        let first = (0..=column).rev().take_while(is_word).last().unwrap_or(column);
        let last = (column..).take_while(is_word).last().unwrap_or(column);
        (self.point(row, first), self.point(row, last))
    }

    /// The text from `first` to `last`, both included. Rows that were wrapped are joined.
    pub(super) fn text(&mut self, first: Point, last: Point) -> String {
        let back = self.screen().scrollback();
        let mut text = String::new();
        for line in first.0..=last.0 {
            self.scroll(line - self.point(0, 0).0);
            // A line that has left the scrollback is gone.
            let Ok(row) = u16::try_from(line - self.point(0, 0).0) else { continue };
            let screen = self.screen();
            let start = if line == first.0 { first.1 } else { 0 };
            let end = if line == last.0 { last.1 + 1 } else { screen.size().1.get() };
            text.push_str(&screen.rows(start, end.saturating_sub(start)).nth(row.into()).unwrap_or_default());
            if line < last.0 && !screen.row_wrapped(row) {
                text.push('\n');
            }
        }
        self.0.screen_mut().set_scrollback(back);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_keeps_its_text_while_output_scrolls_it_away() {
        let mut emulator = Emulator::new(Size::new(6, 4));
        emulator.process(b"one\r\nwrapped up\r\n");
        let (first, last) = (emulator.point(0, 1), emulator.point(2, 3));
        emulator.process("more\r\n".repeat(20).as_bytes());
        assert_eq!(emulator.text(first, last), "ne\nwrapped up");
        assert_eq!(emulator.screen().scrollback(), 0);
    }

    #[test]
    fn no_output_at_any_size_panics() {
        let pieces = [
            "a",
            "界",
            "\u{301}",
            "\r\n",
            "\x08",
            "\t",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[2;3r",
            "\x1b[9@",
            "\x1b[6n",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        let mut emulator = Emulator::new(Size::new(1, 1));
        for _ in 0..20_000 {
            match random.usize(..20) {
                0 => emulator.resize(Size::new(random.u16(..6), random.u16(..5))),
                1 => emulator.scroll(random.isize(-4..4)),
                2 => drop(emulator.text(emulator.point(0, 1), emulator.point(2, 3))),
                _ => drop(emulator.process(pieces[random.usize(..pieces.len())].as_bytes())),
            }
        }
        assert!(emulator.screen().scrollback() <= emulator.screen().scrollback_len());
    }

    #[test]
    fn questions_about_the_cursor_and_the_terminal_are_answered() {
        let mut emulator = Emulator::new(Size::new(20, 4));
        assert_eq!(emulator.process(b"\r\nabc\x1b[6n\x1b[c"), b"\x1b[2;4R\x1b[?1;2c");
    }
}
