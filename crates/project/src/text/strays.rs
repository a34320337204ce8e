//! Bytes that are no UTF-8, in a file that otherwise is. In the text each is a private-use character of its own, and
//! is written as the byte again.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use ropey::Rope;

/// The bytes 0x80 to 0xFF. A stand-in's last two hex digits are its byte.
const STAND_INS: RangeInclusive<char> = '\u{10FE80}'..='\u{10FEFF}';
/// The first byte of each of them in UTF-8, and of no character that is in use.
const LEAD: u8 = 0xF4;

fn stand_in(byte: &u8) -> char {
    char::from_u32(0x10FE00 | u32::from(*byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The byte that `character` stands for, if it is a stray one of a UTF-8 file.
pub fn stray_byte(character: char) -> Option<u8> {
    STAND_INS.contains(&character).then_some(character as u8)
}

fn count_in(text: &str) -> usize {
    memchr::memchr_iter(LEAD, text.as_bytes()).filter_map(|at| stray_byte(text[at..].chars().next()?)).count()
}

pub(crate) fn count(text: &Rope) -> usize {
    text.chunks().map(count_in).sum()
}

/// A stand-in that the file really holds is taken as four stray bytes, so that it too is written back as it was.
pub(super) fn escape(text: Cow<'_, str>) -> Cow<'_, str> {
    if count_in(&text) == 0 {
        return text;
    }
    let escaped = |character: char| match stray_byte(character) {
        Some(_) => character.to_string().as_bytes().iter().map(stand_in).collect(),
        None => character.to_string(),
    };
    text.chars().map(escaped).collect()
}

pub(super) fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += &escape(chunk.valid().into());
        text.extend(chunk.invalid().iter().map(stand_in));
    }
    text
}

pub(super) fn encode(text: &str, bytes: &mut Vec<u8>) {
    if count_in(text) == 0 {
        return bytes.extend_from_slice(text.as_bytes());
    }
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// How many of `bytes` are stray.
pub(super) fn invalid(bytes: &[u8]) -> usize {
    bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum()
}

/// Whether these bytes are UTF-8 with faults, rather than another encoding in which some pairs pass for UTF-8 by chance.
pub(super) fn is_mostly_utf8(bytes: &[u8]) -> bool {
    /// Chance seldom makes a Latin letter or a dash of a whole run between ASCII characters.
    const TELLING: usize = 4;
    /// In the East Asian encodings, well under half of the characters pass.
    const CLEAR_MAJORITY: usize = 3;
    let weight = |character| if matches!(character, 'À'..='ſ' | '\u{2010}'..='\u{20CF}') { TELLING } else { 1 };
    let (mut faults, mut valid, mut in_clean_runs) = (0, 0, 0);
    for run in bytes.split(u8::is_ascii).filter(|run| !run.is_empty()) {
        for chunk in run.utf8_chunks() {
            faults += usize::from(!chunk.invalid().is_empty());
            valid += chunk.valid().chars().count();
            if chunk.valid().len() == run.len() {
                in_clean_runs += chunk.valid().chars().map(weight).sum::<usize>();
            } else {
                // `café\x99`: the stray byte touches the letter.
                in_clean_runs += usize::from(run.len() == 3 && chunk.valid().chars().any(|it| weight(it) == TELLING));
            }
        }
    }
    in_clean_runs >= faults || valid >= CLEAR_MAJORITY * faults
}
