//! Giving a file to the searcher as UTF-8, whatever its encoding.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

use super::{Reason, Walk};
use crate::text::encoding::decode;

const FIRST_READ: usize = 64 << 10;
/// A larger file is searched piece by piece, as UTF-8 or UTF-16.
const WHOLE_BYTES: usize = 16 << 20;
/// A few words are too little to tell these apart.
const CONFUSABLE: [&Encoding; 8] = [GBK, BIG5, SHIFT_JIS, EUC_JP, EUC_KR, WINDOWS_1251, WINDOWS_1252, WINDOWS_1250];

pub(super) enum Text<'a> {
    Unicode(&'a [u8]),
    /// As the editor reads it, and its bytes.
    Guessed(String, &'a [u8]),
    Large(Box<dyn Read + 'a>),
}

/// One thread's buffer, used for file after file.
#[derive(Default)]
pub(super) struct Reader(Vec<u8>);

impl Reader {
    pub fn read<'a>(&'a mut self, path: &Path, walk: &'a Walk<'a>) -> Result<Text<'a>, Reason> {
        let mut file = UntilCancelled { file: File::open(path).map_err(|_| Reason::Unreadable)?, walk };
        let mut filled = 0;
        while filled < WHOLE_BYTES {
            if filled == self.0.len() {
                self.0.resize((2 * filled).max(FIRST_READ), 0);
            }
            let room = if filled == 0 { &mut self.0[..FIRST_READ] } else { &mut self.0[filled..] };
            match file.read(room).map_err(|_| Reason::Unreadable)? {
                0 => return whole(&self.0[..filled]),
                read if filled == 0 && is_binary(&room[..read]) => return Err(Reason::Binary),
                read => filled += read,
            }
        }
        Ok(Text::Large(Box::new(self.0[..filled].chain(file))))
    }
}

fn is_binary(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_none() && memchr::memchr(0, start).is_some()
}

fn whole(bytes: &[u8]) -> Result<Text<'_>, Reason> {
    // The searcher knows what to make of a byte order mark.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() || Encoding::for_bom(bytes).is_some() {
        return Ok(Text::Unicode(bytes));
    }
    match decode(bytes, None).ok_or(Reason::Binary)? {
        (text, format) if format.is_legacy() => Ok(Text::Guessed(text.into_owned(), bytes)),
        _ => Ok(Text::Unicode(bytes)),
    }
}

/// What else the bytes could say, if the guess at their encoding was wrong.
pub(super) fn other_readings(bytes: &[u8]) -> impl Iterator<Item = String> {
    CONFUSABLE.iter().filter_map(|it| Some(it.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned()))
}

/// Ends early, so that one huge file doesn't hold up a cancelled search.
struct UntilCancelled<'a> {
    file: File,
    walk: &'a Walk<'a>,
}

impl Read for UntilCancelled<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.walk.is_cancelled() { Ok(0) } else { self.file.read(buffer) }
    }
}
