//! Where the cursor goes within and between lines. Moves up and down depend on the layout: see `rows`.

use std::ops::Range;

use ropey::Rope;

use super::text::Text;
use crate::text::is_word;

/// The most graphemes that one word move passes, so that a megabyte of base64 doesn't stall a key.
const LONGEST_WORD: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Break,
    Blank,
    Word,
    Symbol,
}

fn class_at(text: &Rope, offset: usize) -> Class {
    match text.char_after(offset) {
        None | Some('\n' | '\r') => Class::Break,
        Some(character) if character.is_whitespace() => Class::Blank,
        Some(character) if is_word(character) => Class::Word,
        Some(_) => Class::Symbol,
    }
}

fn class_before(text: &Rope, offset: usize) -> Class {
    if offset == 0 { Class::Break } else { class_at(text, text.previous_grapheme(offset)) }
}

fn skip_right(text: &Rope, mut offset: usize, class: Class) -> usize {
    for _ in 0..LONGEST_WORD {
        if class == Class::Break || class_at(text, offset) != class {
            break;
        }
        offset = text.next_grapheme(offset);
    }
    offset
}

fn skip_left(text: &Rope, mut offset: usize, class: Class) -> usize {
    for _ in 0..LONGEST_WORD {
        if class == Class::Break || class_before(text, offset) != class {
            break;
        }
        offset = text.previous_grapheme(offset);
    }
    offset
}

/// The end of the next word or run of symbols. A line's end is a stop of its own.
pub(crate) fn word_right(text: &Rope, offset: usize) -> usize {
    if class_at(text, offset) == Class::Break {
        return text.next_grapheme(offset);
    }
    let offset = skip_right(text, offset, Class::Blank);
    skip_right(text, offset, class_at(text, offset))
}

/// The start of the previous word or run of symbols. A line's start is a stop of its own.
pub(crate) fn word_left(text: &Rope, offset: usize) -> usize {
    if class_before(text, offset) == Class::Break {
        return text.previous_grapheme(offset);
    }
    let offset = skip_left(text, offset, Class::Blank);
    skip_left(text, offset, class_before(text, offset))
}

/// The word that touches `offset`, else the run of blanks or symbols there.
pub(crate) fn word_at(text: &Rope, offset: usize) -> Range<usize> {
    let class = match (class_before(text, offset), class_at(text, offset)) {
        (before @ Class::Word, _) | (before, Class::Break) => before,
        (_, after) => after,
    };
    skip_left(text, offset, class)..skip_right(text, offset, class)
}

/// The first character of the line that isn't blank; from there, the very start.
pub(crate) fn home(text: &Rope, offset: usize) -> usize {
    let line = text.byte_to_line(offset);
    let code = text.indent_end(line);
    if offset == code { text.line_start(line) } else { code }
}

/// The end of the line.
pub(crate) fn end(text: &Rope, offset: usize) -> usize {
    text.line_end(text.byte_to_line(offset))
}
