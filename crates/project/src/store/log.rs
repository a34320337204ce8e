//! Files that are appended to: a header with the version, and then a line of JSON for each entry.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{FORMAT_VERSION, Store, Versioned, parse_record, read_file, to_json, write_file};
use crate::{Error, Result, disk};

/// The newline comes first, so that an entry never continues a line that a kill cut short.
fn lines<T: Serialize>(path: &Path, entries: impl Iterator<Item = T>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entry in entries {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, &entry).map_err(|error| Error::writing(path)(error.into()))?;
    }
    Ok(bytes)
}

pub(super) struct Log<H, T> {
    pub header: H,
    pub entries: Vec<T>,
    /// How many lines are neither entries nor the start of one.
    pub damaged: usize,
}

pub(super) fn read<H: DeserializeOwned, T: DeserializeOwned>(path: &Path, only: &str) -> Result<Option<Log<H, T>>> {
    let Some(bytes) = read_file(path)? else { return Ok(None) };
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let mut log =
        Log { header: parse_record(path, lines.next().unwrap_or_default())?, entries: Vec::new(), damaged: 0 };
    for line in lines.filter(|line| memchr::memmem::find(line, only.as_bytes()).is_some()) {
        match serde_json::from_slice(line) {
            Ok(entry) => log.entries.push(entry),
            Err(error) => log.damaged += usize::from(!error.is_eof()),
        }
    }
    Ok(Some(log))
}

pub(super) fn write<T: Serialize>(
    path: &Path,
    header: impl Serialize,
    entries: impl Iterator<Item = T>,
    durable: bool,
) -> Result<()> {
    let header = to_json(path, &Versioned { version: FORMAT_VERSION, value: &header })?;
    write_file(path, &[header, lines(path, entries)?].concat(), durable)
}

impl Store {
    /// The entries whose lines hold the word `only`.
    pub fn read_log<T: DeserializeOwned>(path: &Path, only: &str) -> Result<Vec<T>> {
        Ok(read::<IgnoredAny, T>(path, only)?.map(|log| log.entries).unwrap_or_default())
    }

    pub fn write_log<T: Serialize>(path: &Path, entries: impl Iterator<Item = T>) -> Result<()> {
        write(path, serde_json::Map::new(), entries, false)
    }

    pub fn append_log<T: Serialize>(path: &Path, entries: impl Iterator<Item = T>) -> Result<()> {
        let bytes = lines(path, entries)?;
        let append =
            || disk::before_writing(path).and_then(|()| OpenOptions::new().append(true).open(path)?.write_all(&bytes));
        if bytes.is_empty() { Ok(()) } else { append().map_err(Error::writing(path)) }
    }
}
