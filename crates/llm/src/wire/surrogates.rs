//! Joins a character that a stream cuts in two.
//!
//! A server that slices UTF-16 text ends one event with `\ud83d` and starts the next with `\ude00`. Neither half can
//! be read into a `String`.

use std::borrow::Cow;
use std::ops::Range;

const FIRST_HALVES: Range<u16> = 0xd800..0xdc00;
const SECOND_HALVES: Range<u16> = 0xdc00..0xe000;
const ESCAPE_LENGTH: usize = r"\u0000".len();

#[derive(Default)]
pub(super) struct Surrogates {
    /// The half that last ended a string. It outlasts its use, since some servers repeat a delta in two fields.
    first_half: Option<u16>,
}

impl Surrogates {
    /// Moves a half that ends a string to the front of its other half. Any other lone half becomes U+FFFD.
    pub(super) fn join<'a>(&mut self, json: &'a str) -> Cow<'a, str> {
        if !json.contains(r"\ud") && !json.contains(r"\uD") {
            return json.into();
        }
        let (mut joined, mut rest, earlier) = (String::new(), json, self.first_half);
        while let Some(start) = rest.find('\\') {
            joined.push_str(&rest[..start]);
            rest = &rest[start..];
            let Some(half) = escaped_half(rest) else {
                let length = if rest.starts_with(r"\\") { 2 } else { 1 };
                joined.push_str(&rest[..length]);
                rest = &rest[length..];
                continue;
            };
            rest = &rest[ESCAPE_LENGTH..];
            let mut units = vec![half];
            if SECOND_HALVES.contains(&half) {
                units.splice(..0, earlier.filter(|_| joined.ends_with('"')));
            } else if rest.starts_with('"') {
                self.first_half = units.pop();
            } else if let Some(second) = escaped_half(rest).filter(|it| SECOND_HALVES.contains(it)) {
                units.push(second);
                rest = &rest[ESCAPE_LENGTH..];
            }
            joined.push_str(&String::from_utf16_lossy(&units));
        }
        (joined + rest).into()
    }
}

/// The surrogate whose escape starts `text`.
fn escaped_half(text: &str) -> Option<u16> {
    let unit = u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()?;
    (FIRST_HALVES.start..SECOND_HALVES.end).contains(&unit).then_some(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(strings: &[&str]) -> String {
        let mut surrogates = Surrogates::default();
        let read = |text| serde_json::from_str::<String>(&surrogates.join(&format!("\"{text}\""))).unwrap();
        strings.iter().map(read).collect()
    }

    #[test]
    fn halves_are_joined_and_all_else_stays() {
        assert_eq!(read(&[r"a\ud83d", "", r"\ude00\uD83D", r"\uDE01b"]), "a😀😁b");
        assert_eq!(read(&[r"\ud83d\ude00 \\ud83d \ud7a3\n\\\ud83d\ude00"]), "😀 \\ud83d 힣\n\\😀");
        assert_eq!(read(&[r"\ude00a\ud83db\ud83d\ud83d\ude00"]), "\u{fffd}a\u{fffd}b\u{fffd}😀");
    }
}
