//! The bytes that xterm sends for a key.

const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;

/// Encodes a key such as `a`, `enter` or `ctrl+shift+left`.
#[track_caller]
pub(super) fn encode(key: &str) -> String {
    let (mut name, mut modifiers) = (key, 0);
    while let Some((modifier, rest)) = name.split_once('+').filter(|(_, rest)| !rest.is_empty()) {
        modifiers |= match modifier {
            "shift" => SHIFT,
            "alt" => ALT,
            "ctrl" => CTRL,
            _ => panic!("unknown modifier in {key:?}"),
        };
        name = rest;
    }
    if let Some(sequence) = special(name, modifiers) {
        return sequence;
    }
    let character = match name {
        "enter" => '\r',
        "tab" => '\t',
        "esc" => '\x1b',
        "space" => ' ',
        "backspace" => '\x7f',
        _ => name.parse().ok().unwrap_or_else(|| panic!("unknown key {key:?}")),
    };
    let alt = if modifiers & ALT == 0 { "" } else { "\x1b" };
    match (modifiers & !ALT, character) {
        (SHIFT, '\t') => format!("{alt}\x1b[Z"),
        (SHIFT, 'a'..='z') => format!("{alt}{}", character.to_ascii_uppercase()),
        (CTRL, 'a'..='z' | ' ' | '\\' | ']') => format!("{alt}{}", char::from(character as u8 & 0x1f)),
        (CTRL, '/') => format!("{alt}\x1f"),
        (CTRL, '\x7f') => format!("{alt}\x08"),
        (0, _) if character != '\x1b' => format!("{alt}{character}"),
        // xterm has no code for the rest, and its Esc merges with a key that follows at once. `CSI u` is exact.
        _ => format!("\x1b[{};{}u", u32::from(character), modifiers + 1),
    }
}

/// The sequence for a cursor, editing or function key.
fn special(name: &str, modifiers: u8) -> Option<String> {
    let (number, last) = match name {
        "up" => (1, 'A'),
        "down" => (1, 'B'),
        "right" => (1, 'C'),
        "left" => (1, 'D'),
        "end" => (1, 'F'),
        "home" => (1, 'H'),
        "insert" => (2, '~'),
        "delete" => (3, '~'),
        "pageup" => (5, '~'),
        "pagedown" => (6, '~'),
        _ => match name.strip_prefix('f')?.parse::<u8>().ok()? {
            function @ 1..=4 => (1, char::from(b'O' + function)),
            function => (*[15, 17, 18, 19, 20, 21, 23, 24].get(usize::from(function.checked_sub(5)?))?, '~'),
        },
    };
    Some(match (modifiers, last) {
        (0, '~') => format!("\x1b[{number}~"),
        (0, 'P'..='S') => format!("\x1bO{last}"),
        (0, _) => format!("\x1b[{last}"),
        _ => format!("\x1b[{number};{}{last}", modifiers + 1),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_encoded_as_a_terminal_sends_them() {
        for (key, bytes) in [
            ("Y", "Y"),
            ("f", "f"),
            ("+", "+"),
            ("alt++", "\x1b+"),
            ("ctrl+r", "\x12"),
            ("shift+tab", "\x1b[Z"),
            ("ctrl+shift+left", "\x1b[1;6D"),
            ("f1", "\x1bOP"),
            ("f6", "\x1b[17~"),
            ("shift+f12", "\x1b[24;2~"),
            ("shift+enter", "\x1b[13;2u"),
        ] {
            assert_eq!(super::encode(key), bytes, "{key}");
        }
    }
}
