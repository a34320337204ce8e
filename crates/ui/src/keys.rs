//! Keys by name, and which commands they run.

use std::collections::BTreeMap;
use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::command::{self, Command};

/// The keys that have a name; the first for a key is the one shown.
const NAMES: [(&str, KeyCode); 24] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Del", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
    ("↑", KeyCode::Up),
    ("↓", KeyCode::Down),
    ("←", KeyCode::Left),
    ("→", KeyCode::Right),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("delete", KeyCode::Delete),
    ("escape", KeyCode::Esc),
    ("return", KeyCode::Enter),
];

/// A key with its modifiers, the same however the terminal reports it. Shift with a letter is its capital.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let mut modifiers = event.modifiers;
        let code = match event.code {
            KeyCode::BackTab => {
                modifiers |= KeyModifiers::SHIFT;
                KeyCode::Tab
            }
            // Without the kitty protocol, these share a control code with the punctuation that people mean.
            KeyCode::Char('4') if modifiers == KeyModifiers::CONTROL => KeyCode::Char('\\'),
            KeyCode::Char('5') if modifiers == KeyModifiers::CONTROL => KeyCode::Char(']'),
            KeyCode::Char('7' | '_') if modifiers == KeyModifiers::CONTROL => KeyCode::Char('/'),
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::SHIFT) => {
                modifiers -= KeyModifiers::SHIFT;
                KeyCode::Char(c.to_ascii_uppercase())
            }
            code => code,
        };
        Self { code, modifiers }
    }
}

impl Key {
    /// Reads a name such as `ctrl+s`, `Shift-F12` or `Y`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut modifiers = KeyModifiers::NONE;
        let mut name = text.trim();
        while let Some((modifier, rest)) = name.split_once(['+', '-']).filter(|(_, rest)| !rest.is_empty()) {
            modifiers |= match modifier.trim().to_ascii_lowercase().as_str() {
                "ctrl" | "control" => KeyModifiers::CONTROL,
                "alt" | "option" => KeyModifiers::ALT,
                "shift" => KeyModifiers::SHIFT,
                "cmd" | "super" => KeyModifiers::SUPER,
                _ => return None,
            };
            name = rest.trim();
        }
        let code = if let Some((_, code)) = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            *code
        } else if let Ok(c) = name.parse::<char>() {
            KeyCode::Char(if modifiers.is_empty() { c } else { c.to_ascii_lowercase() })
        } else {
            KeyCode::F(name.strip_prefix(['f', 'F'])?.parse().ok().filter(|number| (1..=24).contains(number))?)
        };
        Some(KeyEvent::new(code, modifiers).into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let chord = !self.modifiers.is_empty();
        let capital = chord && matches!(self.code, KeyCode::Char('A'..='Z'));
        let modifiers = if capital { self.modifiers | KeyModifiers::SHIFT } else { self.modifiers };
        for (modifier, name) in [
            (KeyModifiers::CONTROL, "Ctrl+"),
            (KeyModifiers::ALT, "Alt+"),
            (KeyModifiers::SUPER, "Cmd+"),
            (KeyModifiers::SHIFT, "Shift+"),
        ] {
            if modifiers.contains(modifier) {
                out.write_str(name)?;
            }
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => out.write_str(name),
            (None, KeyCode::Char(c)) => write!(out, "{}", if chord { c.to_ascii_uppercase() } else { c }),
            (None, code) => write!(out, "{code}"),
        }
    }
}

/// The character that a key types, if it is plain typing.
pub(crate) fn typed(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty())
}

/// The keys of every command. The user's own come first, so they win over a default.
pub(crate) struct Keymap(Vec<(Key, &'static Command)>);

impl Keymap {
    /// Also gives a sentence for each of the user's bindings that could not be used.
    pub(crate) fn new(own: &BTreeMap<String, Vec<String>>) -> (Self, Vec<String>) {
        let (mut bindings, mut faults, mut rebound) = (Vec::new(), Vec::new(), Vec::new());
        for (id, names) in own {
            let Some(command) = command::find(id) else {
                faults.push(format!("[keys] names {id}, which is not a command. Help lists the ids."));
                continue;
            };
            let keys = names.iter().filter(|name| !name.is_empty()).map(|name| Key::parse(name).ok_or(name));
            match keys.collect::<Result<Vec<_>, _>>() {
                Ok(keys) => {
                    bindings.extend(keys.into_iter().map(|key| (key, command)));
                    rebound.push(command.id);
                }
                Err(name) => {
                    faults.push(format!("[keys] binds {id} to \"{name}\". Write a key like \"ctrl+x\" or \"f5\"."))
                }
            }
        }
        for command in command::all().filter(|command| !rebound.contains(&command.id)) {
            bindings.extend(command.keys.iter().filter_map(|name| Some((Key::parse(name)?, command))));
        }
        (Self(bindings), faults)
    }

    /// The commands bound to a key, in the order in which to try them.
    pub(crate) fn commands(&self, key: Key) -> impl Iterator<Item = &'static Command> {
        self.0.iter().filter(move |(bound, _)| *bound == key).map(|(_, command)| *command)
    }

    /// The keys of a command, the one to show first.
    pub(crate) fn keys(&self, id: &str) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, command)| command.id == id).map(|(key, _)| *key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_case_and_shown_in_one() {
        for (written, shown) in [
            ("CTRL+S", "Ctrl+S"),
            ("shift+ctrl+f", "Ctrl+Shift+F"),
            ("shift+y", "Y"),
            ("y", "y"),
            ("alt++", "Alt++"),
            ("Ctrl-O", "Ctrl+O"),
            ("alt + -", "Alt+-"),
            ("shift+f12", "Shift+F12"),
            ("ctrl+pagedown", "Ctrl+PgDn"),
        ] {
            assert_eq!(Key::parse(written).unwrap().to_string(), shown);
            assert_eq!(Key::parse(shown), Key::parse(written));
        }
        assert!(["", "ctrl+", "hyper+x", "f0", "enterr"].iter().all(|name| Key::parse(name).is_none()));
    }

    #[test]
    fn plain_terminals_reach_the_same_keys() {
        for (code, modifiers, name) in [
            (KeyCode::BackTab, KeyModifiers::SHIFT, "shift+tab"),
            (KeyCode::Char('7'), KeyModifiers::CONTROL, "ctrl+/"),
            (KeyCode::Char('Y'), KeyModifiers::SHIFT, "Y"),
        ] {
            assert_eq!(Some(KeyEvent::new(code, modifiers).into()), Key::parse(name));
        }
    }

    #[test]
    fn a_faulty_binding_leaves_the_default_and_an_empty_one_removes_it() {
        let own = [("finder.open", "hyper+o"), ("workbench.help", "")].map(|(id, key)| (id.into(), vec![key.into()]));
        let (keymap, faults) = Keymap::new(&own.into());
        assert_eq!(keymap.keys("finder.open").next(), Key::parse("ctrl+p"));
        assert_eq!((keymap.keys("workbench.help").next(), faults.len()), (None, 1));
    }

    #[test]
    fn every_default_key_is_a_key() {
        for command in command::all() {
            assert!(command.keys.iter().all(|name| Key::parse(name).is_some()), "{}", command.id);
        }
    }

    #[test]
    fn a_global_key_means_one_thing_everywhere() {
        let (keymap, _) = Keymap::new(&BTreeMap::new());
        let layered = ["esc", "ctrl+c", "ctrl+y"].map(Key::parse);
        for (key, command) in keymap.0.iter().filter(|(key, c)| c.focus.is_none() && !layered.contains(&Some(*key))) {
            assert_eq!(keymap.commands(*key).map(|command| command.id).collect::<Vec<_>>(), [command.id], "{key}");
        }
    }
}
