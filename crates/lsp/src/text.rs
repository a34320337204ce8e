//! Positions and addresses, as the protocol spells them.

use std::path::{Path, PathBuf};

use lsp_types::{Range, TextDocumentContentChangeEvent};
use ropey::{Rope, RopeSlice};
use url::Url;

/// A place in a text. Both numbers start at 0, and the column counts characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Position {
    /// The position of a byte of `text`.
    pub fn of_byte(text: &Rope, byte: usize) -> Position {
        let character = text.byte_to_char(byte.min(text.len_bytes()));
        let line = text.char_to_line(character);
        Position { line, column: character - text.line_to_char(line) }
    }

    /// The byte of `text` here. Past the end of a line or of the text, it is that end.
    pub fn byte(self, text: &Rope) -> usize {
        let Some(line) = content(text, self.line) else { return text.len_bytes() };
        text.line_to_byte(self.line) + line.char_to_byte(self.column.min(line.len_chars()))
    }
}

/// A line without its ending.
fn content(text: &Rope, line: usize) -> Option<RopeSlice<'_>> {
    let line = text.get_line(line)?;
    let ending = line.chars_at(line.len_chars()).reversed().take_while(|it| matches!(it, '\n' | '\r')).count();
    Some(line.slice(..line.len_chars() - ending))
}

/// What a server's columns count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    pub(crate) fn named(name: Option<&str>) -> Encoding {
        match name {
            Some("utf-8") => Encoding::Utf8,
            Some("utf-32") => Encoding::Utf32,
            _ => Encoding::Utf16,
        }
    }

    pub(crate) fn encode(self, text: &Rope, position: Position) -> lsp_types::Position {
        let before = content(text, position.line).map(|line| line.slice(..position.column.min(line.len_chars())));
        let character = before.map_or(0, |before| match self {
            Encoding::Utf8 => before.len_bytes(),
            Encoding::Utf16 => before.len_utf16_cu(),
            Encoding::Utf32 => before.len_chars(),
        });
        lsp_types::Position::new(position.line as u32, character as u32)
    }

    pub(crate) fn decode(self, text: &Rope, position: lsp_types::Position) -> Position {
        let units = position.character as usize;
        let column = content(text, position.line as usize).map_or(units, |line| match self {
            Encoding::Utf8 => line.byte_to_char(units.min(line.len_bytes())),
            Encoding::Utf16 => line.utf16_cu_to_char(units.min(line.len_utf16_cu())),
            Encoding::Utf32 => units.min(line.len_chars()),
        });
        Position { line: position.line as usize, column }
    }

    /// The bytes of `text` that a server's range covers.
    pub(crate) fn bytes(self, text: &Rope, range: Range) -> std::ops::Range<usize> {
        let start = self.decode(text, range.start).byte(text);
        start..self.decode(text, range.end).byte(text).max(start)
    }

    /// The change that turns `old` into a different `new`. It replaces whole lines, so it never splits a CRLF.
    pub(crate) fn change(self, old: &Rope, new: &Rope) -> TextDocumentContentChangeEvent {
        let same = |(old, new): &(RopeSlice, RopeSlice)| old == new;
        let (old_lines, new_lines) = (old.len_lines(), new.len_lines());
        let head = old.lines().zip(new.lines()).take_while(same).count();
        let from_end = old.lines_at(old_lines).reversed().zip(new.lines_at(new_lines).reversed());
        let tail = from_end.take(old_lines.min(new_lines) - head).take_while(same).count();
        let at = |line| self.encode(old, Position::of_byte(old, old.line_to_byte(line)));
        TextDocumentContentChangeEvent {
            range: Some(Range::new(at(head), at(old_lines - tail))),
            range_length: None,
            text: new.slice(new.line_to_char(head)..new.line_to_char(new_lines - tail)).to_string(),
        }
    }
}

/// The `file:` address of an absolute path.
pub(crate) fn address(path: &Path) -> String {
    let address = Url::from_file_path(path).map(String::from).unwrap_or_default();
    // Browsers allow these in a path, and so does `url`; RFC 3986, which servers follow, does not.
    address.replace('[', "%5B").replace(']', "%5D").replace('|', "%7C").replace('^', "%5E")
}

/// The path of a `file:` address.
pub(crate) fn path_of(address: &str) -> Option<PathBuf> {
    Url::parse(address).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [Encoding; 3] = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];

    #[test]
    fn columns_convert_and_clamp() {
        let text = Rope::from("x\r\né😀a\r\n");
        let at = Position { line: 1, column: 2 };
        assert_eq!(ALL.map(|it| it.encode(&text, at).character), [6, 3, 2]);
        for encoding in ALL {
            assert_eq!(encoding.decode(&text, encoding.encode(&text, at)), at);
            assert_eq!(encoding.decode(&text, lsp_types::Position::new(0, 99)).column, 1);
            let past = Range::new(lsp_types::Position::new(0, 0), lsp_types::Position::new(u32::MAX, u32::MAX));
            assert_eq!(encoding.bytes(&text, past), 0..text.len_bytes());
        }
    }

    #[test]
    fn a_change_applied_to_the_old_text_gives_the_new() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut text = || -> String {
            (0..random.usize(..7)).map(|_| ["a", "😀", "\n", "\n", "\r\n", "\r"][random.usize(..6)]).collect()
        };
        for round in 0..3000 {
            let (mut old, new, encoding) = (text(), text(), ALL[round % 3]);
            if old != new {
                let rope = Rope::from(old.as_str());
                let change = encoding.change(&rope, &new.as_str().into());
                old.replace_range(encoding.bytes(&rope, change.range.unwrap()), &change.text);
                assert_eq!(old, new, "from {rope:?}");
            }
        }
    }

    #[test]
    fn odd_paths_survive_the_trip() {
        let path = Path::new("/a b/[id]/é#?%20.tsx");
        assert_eq!(address(path), "file:///a%20b/%5Bid%5D/%C3%A9%23%3F%2520.tsx");
        assert_eq!(path_of(&address(path)).unwrap(), path);
        assert_eq!(path_of("bundled:///libs/lib.d.ts"), None);
    }
}
