//! Terminal output as plain text, for the model.

use std::borrow::Cow;

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// Removes escape sequences from a stream. It works on bytes, so that a flood of plain output is only searched,
/// never decoded; and a line break ends any sequence, so that binary output can't swallow what follows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum EscapeFilter {
    #[default]
    Text,
    Escape,
    /// After `ESC [`, as in colours.
    Control,
    /// After `ESC ]` and its like, as in titles and links.
    String,
}

impl EscapeFilter {
    pub fn push<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if *self == Self::Text && memchr::memchr(ESCAPE, bytes).is_none() {
            return Cow::Borrowed(bytes);
        }
        let mut text = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            *self = match (*self, byte) {
                (_, ESCAPE) => Self::Escape,
                (Self::Text, _) | (_, b'\n') => {
                    text.push(byte);
                    Self::Text
                }
                (Self::Escape, b'[') | (Self::Control, 0x20..=0x3f) => Self::Control,
                (Self::Escape, b']' | b'P' | b'X' | b'^' | b'_') => Self::String,
                (Self::Escape, 0x20..=0x2f) => Self::Escape,
                (Self::Escape | Self::Control, _) | (Self::String, BELL) => Self::Text,
                (Self::String, _) => Self::String,
            };
        }
        Cow::Owned(text)
    }
}

/// Keeps the last state of each progress bar, and shows no control character but tabs and line breaks.
pub(super) fn readable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> =
        text.split('\n').map(|line| line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default()).collect();
    lines.join("\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "?")
}

/// A piece of a command's output, as it would be read on a terminal.
pub fn plain_text(output: &str) -> String {
    readable(&EscapeFilter::default().push(output.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_wherever_the_stream_is_split() {
        let output =
            "\x1b[1;31mé\x1b(B\x1b[m \x1b]8;;file\x1b\\link\x1b]0;title\x07\r\n10%\r99%\n\x1b]open\nend\0".as_bytes();
        for split in 0..output.len() {
            let mut filter = EscapeFilter::default();
            let text = [filter.push(&output[..split]), filter.push(&output[split..])].concat();
            assert_eq!(readable(&text), "é link\n99%\n\nend?");
        }
    }
}
