//! Values as models write them: JSON, Python literals, raw line breaks in strings, bare keys, trailing commas.
//!
//! Unlike a JSON repairer it never guesses and never closes what was left open, so a cut-off call can't look whole.

use serde_json::{Map, Value};

use super::Miss;

const MAX_DEPTH: usize = 64;
/// Longer quotes first. The last but two is Gemma's.
const QUOTES: [&str; 5] = ["\"\"\"", "'''", "<|\"|>", "\"", "'"];

/// All of `text` as one value.
pub(super) fn value(text: &str) -> Result<Value, Miss> {
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    if let Some(keyword) = keyword(text.trim()) {
        return Ok(keyword);
    }
    let mut cursor = Cursor { rest: text };
    let value = cursor.value(0)?;
    if cursor.rest.trim().is_empty() { Ok(value) } else { Err(Miss::Invalid) }
}

/// All of `text` as an object, even one that was encoded twice.
pub(crate) fn object(text: &str) -> Result<Map<String, Value>, Miss> {
    match value(text)? {
        Value::Object(fields) => Ok(fields),
        Value::String(inner) if inner.trim_start().starts_with('{') => object(&inner),
        _ => Err(Miss::Invalid),
    }
}

fn keyword(word: &str) -> Option<Value> {
    match word {
        "true" | "True" => Some(true.into()),
        "false" | "False" => Some(false.into()),
        "null" | "None" => Some(Value::Null),
        _ => None,
    }
}

/// A place in text that may not have fully arrived.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn space(&mut self) {
        self.rest = self.rest.trim_start();
    }

    /// Whether `token` comes next, after any space.
    pub fn sees(&self, token: &str) -> Result<bool, Miss> {
        let rest = self.rest.trim_start();
        if rest.len() < token.len() && token.starts_with(rest) {
            Err(Miss::Unfinished)
        } else {
            Ok(rest.starts_with(token))
        }
    }

    /// Takes `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> Result<bool, Miss> {
        let seen = self.sees(token)?;
        if seen {
            self.rest = &self.rest.trim_start()[token.len()..];
        }
        Ok(seen)
    }

    /// Takes whichever of `tokens` comes next.
    pub fn eat_any<'t>(&mut self, tokens: &[&'t str]) -> Result<Option<&'t str>, Miss> {
        let mut otherwise = Ok(None);
        for token in tokens {
            match self.eat(token) {
                Ok(true) => return Ok(Some(token)),
                Ok(false) => {}
                Err(miss) => otherwise = Err(miss),
            }
        }
        otherwise
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Miss> {
        if self.eat(token)? { Ok(()) } else { Err(Miss::Invalid) }
    }

    /// Everything before `end`, which is taken too.
    pub fn until(&mut self, end: &str) -> Result<&'a str, Miss> {
        let (before, after) = self.rest.split_once(end).ok_or(Miss::Unfinished)?;
        self.rest = after;
        Ok(before)
    }

    /// A name or a number.
    pub fn word(&mut self) -> Result<&'a str, Miss> {
        self.space();
        let end =
            self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.+".contains(c)).ok_or(Miss::Unfinished)?;
        let word;
        (word, self.rest) = self.rest.split_at(end);
        if word.is_empty() { Err(Miss::Invalid) } else { Ok(word) }
    }

    /// A string or a bare word.
    pub fn key(&mut self) -> Result<String, Miss> {
        match self.eat_any(&QUOTES)? {
            Some(quote) => self.string(quote),
            None => self.word().map(str::to_owned),
        }
    }

    /// Calls `item` for each entry of a list whose opening bracket was taken.
    pub fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<(), Miss>) -> Result<(), Miss> {
        while !self.eat(close)? {
            item(self)?;
            if !self.eat(",")? {
                return self.expect(close);
            }
        }
        Ok(())
    }

    pub fn value(&mut self, depth: usize) -> Result<Value, Miss> {
        if depth > MAX_DEPTH {
            return Err(Miss::Invalid);
        }
        if let Some(quote) = self.eat_any(&QUOTES)? {
            return self.string(quote).map(Value::String);
        }
        if let Some(raw) = self.eat_any(&["r\"", "r'"])? {
            return self.until(&raw[1..]).map(Value::from);
        }
        match self.eat_any(&["{", "[", "("])? {
            Some("{") => {
                let mut fields = Map::new();
                self.list("}", |cursor| {
                    let key = cursor.key()?;
                    cursor.expect(":")?;
                    fields.insert(key, cursor.value(depth + 1)?);
                    Ok(())
                })?;
                Ok(fields.into())
            }
            Some(open) => {
                let mut items = Vec::new();
                self.list(if open == "[" { "]" } else { ")" }, |cursor| {
                    cursor.value(depth + 1).map(|item| items.push(item))
                })?;
                Ok(items.into())
            }
            None => {
                let word = self.word()?;
                keyword(word).or_else(|| word.parse().ok().map(Value::Number)).ok_or(Miss::Invalid)
            }
        }
    }

    fn string(&mut self, quote: &str) -> Result<String, Miss> {
        if quote.starts_with('<') {
            return self.until(quote).map(str::to_owned);
        }
        let mut text = String::new();
        loop {
            if let Some(rest) = self.rest.strip_prefix(quote) {
                self.rest = rest;
                return Ok(text);
            }
            match self.next()? {
                '\\' => self.escape(&mut text)?,
                c => text.push(c),
            }
        }
    }

    fn escape(&mut self, text: &mut String) -> Result<(), Miss> {
        let c = match self.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'f' => '\u{c}',
            c @ ('"' | '\'' | '\\' | '/') => c,
            'u' => {
                let mut units = vec![self.code_unit()?];
                if (0xD800..0xDC00).contains(&units[0]) {
                    self.expect("\\u")?;
                    units.push(self.code_unit()?);
                }
                char::decode_utf16(units).next().and_then(Result::ok).ok_or(Miss::Invalid)?
            }
            // As in Python, so that a pattern such as `\d+` survives.
            other => {
                text.push('\\');
                other
            }
        };
        text.push(c);
        Ok(())
    }

    fn code_unit(&mut self) -> Result<u16, Miss> {
        (0..4).try_fold(0, |unit, _| Ok(unit << 4 | self.next()?.to_digit(16).ok_or(Miss::Invalid)? as u16))
    }

    fn next(&mut self) -> Result<char, Miss> {
        let mut chars = self.rest.chars();
        let c = chars.next().ok_or(Miss::Unfinished)?;
        self.rest = chars.as_str();
        Ok(c)
    }
}
