//! Keys, pastes and the mouse as the bytes that xterm sends for them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use vt100::{MouseProtocolEncoding, MouseProtocolMode, Screen};

/// Shift, Alt and Ctrl as the bits 1, 2 and 4.
fn modifier_bits(modifiers: KeyModifiers) -> u16 {
    let bit = |modifier| u16::from(modifiers.contains(modifier));
    bit(KeyModifiers::SHIFT) | bit(KeyModifiers::ALT) << 1 | bit(KeyModifiers::CONTROL) << 2
}

pub(super) fn key(key: KeyEvent, application_cursor: bool) -> Vec<u8> {
    let modifier = 1 + modifier_bits(key.modifiers);
    let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
    let letter = |letter: char, is_application: bool| match modifier {
        1 if is_application => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{modifier}{letter}"),
    };
    let number =
        |number: u8| if modifier == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{modifier}~") };
    let typed = |character: char| match key.modifiers.contains(KeyModifiers::ALT) {
        true => format!("\x1b{character}"),
        false => character.to_string(),
    };
    let text = match key.code {
        KeyCode::Char(character) if is_control => typed(control(character)),
        KeyCode::Char(character) => typed(character),
        KeyCode::Enter => typed('\r'),
        KeyCode::BackTab => "\x1b[Z".to_owned(),
        KeyCode::Tab => typed('\t'),
        KeyCode::Esc => typed('\x1b'),
        KeyCode::Backspace => typed(if is_control { '\x08' } else { '\x7f' }),
        KeyCode::Up => letter('A', application_cursor),
        KeyCode::Down => letter('B', application_cursor),
        KeyCode::Right => letter('C', application_cursor),
        KeyCode::Left => letter('D', application_cursor),
        KeyCode::End => letter('F', application_cursor),
        KeyCode::Home => letter('H', application_cursor),
        KeyCode::Insert => number(2),
        KeyCode::Delete => number(3),
        KeyCode::PageUp => number(5),
        KeyCode::PageDown => number(6),
        KeyCode::F(index @ 1..=4) => letter(char::from(b'O' + index), true),
        KeyCode::F(index @ 5..=12) => number([15, 17, 18, 19, 20, 21, 23, 24][usize::from(index - 5)]),
        _ => String::new(),
    };
    text.into_bytes()
}

/// The control character that Ctrl makes of a key. crossterm reports the bytes 0x1C to 0x1F as Ctrl+4 to Ctrl+7.
fn control(character: char) -> char {
    match character {
        ' ' | '2' => '\0',
        '@'..='_' | 'a'..='z' => char::from(character as u8 & 0x1f),
        '3'..='7' => char::from(character as u8 - b'3' + 0x1b),
        '/' | '-' => '\x1f',
        '8' | '?' => '\x7f',
        other => other,
    }
}

/// Control characters are left out, so that the text can't end the paste early and go on as keys.
pub(super) fn paste(text: &str, is_bracketed: bool) -> Vec<u8> {
    let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
    text.retain(|character| !character.is_control() || matches!(character, '\r' | '\t'));
    if is_bracketed { format!("\x1b[200~{text}\x1b[201~") } else { text }.into_bytes()
}

/// The report that the program asked for, if it asked for this kind. The position is within the pane.
pub(super) fn mouse(mouse: MouseEvent, screen: &Screen) -> Vec<u8> {
    let mode = screen.mouse_protocol_mode();
    let reports_drags = matches!(mode, MouseProtocolMode::ButtonMotion | MouseProtocolMode::AnyMotion);
    let is_sgr = screen.mouse_protocol_encoding() == MouseProtocolEncoding::Sgr;
    let number = |button| match button {
        MouseButton::Left => 0,
        MouseButton::Middle => 1,
        MouseButton::Right => 2,
    };
    let code = match mouse.kind {
        MouseEventKind::Down(button) => number(button),
        MouseEventKind::Up(button) if is_sgr && mode != MouseProtocolMode::Press => number(button),
        MouseEventKind::Up(_) if mode != MouseProtocolMode::Press => 3,
        MouseEventKind::Drag(button) if reports_drags => 32 + number(button),
        MouseEventKind::ScrollUp => 64,
        MouseEventKind::ScrollDown => 65,
        _ => return Vec::new(),
    } | modifier_bits(mouse.modifiers) << 2;
    let (column, row) = (mouse.column + 1, mouse.row + 1);
    if is_sgr {
        let end = if matches!(mouse.kind, MouseEventKind::Up(_)) { 'm' } else { 'M' };
        return format!("\x1b[<{code};{column};{row}{end}").into_bytes();
    }
    let numbers = [code, column, row].map(|number| u8::try_from(number + 32).unwrap_or(u8::MAX));
    match screen.mouse_protocol_encoding() {
        MouseProtocolEncoding::Utf8 => "\x1b[M".chars().chain(numbers.map(char::from)).collect::<String>().into_bytes(),
        _ => [b"\x1b[M", &numbers[..]].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sent_as_xterm_sends_them() {
        for (code, modifiers, application, expected) in [
            (KeyCode::Char('é'), KeyModifiers::NONE, false, "é"),
            (KeyCode::Char('c'), KeyModifiers::CONTROL, false, "\x03"),
            (KeyCode::Char('4'), KeyModifiers::CONTROL, false, "\x1c"),
            (KeyCode::Char('b'), KeyModifiers::ALT, false, "\x1bb"),
            (KeyCode::Up, KeyModifiers::NONE, false, "\x1b[A"),
            (KeyCode::Up, KeyModifiers::NONE, true, "\x1bOA"),
            (KeyCode::Left, KeyModifiers::CONTROL, true, "\x1b[1;5D"),
            (KeyCode::F(1), KeyModifiers::NONE, false, "\x1bOP"),
            (KeyCode::F(12), KeyModifiers::SHIFT, false, "\x1b[24;2~"),
        ] {
            assert_eq!(key(KeyEvent::new(code, modifiers), application), expected.as_bytes(), "{code:?}");
        }
    }

    #[test]
    fn a_paste_cannot_end_itself() {
        assert_eq!(paste("a\x1b[201~\r\nb\n", true), b"\x1b[200~a[201~\rb\r\x1b[201~");
    }
}
