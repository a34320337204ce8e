//! A session's file: one JSON object a line, only ever appended to, by one process at a time.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use benchmate_workspace::{Folder, Workspace, append_private};
use jiff::Timestamp;
use serde::Serialize;

use super::record::{Entry, Header, Record, VERSION};
use crate::secrets::Secrets;

pub(super) struct Log {
    pub path: PathBuf,
    /// Where this run's records begin.
    pub run_start: u64,
    pub secrets: Secrets,
    /// Until it is written. A session in which nothing happened leaves no file.
    pub header: Option<Header>,
    /// Open, and locked, from the resume or the first record on.
    file: Option<File>,
    /// The file may end in the middle of a line.
    torn: bool,
    unsynced: bool,
}

pub(super) fn path_of(workspace: &Workspace, id: &str) -> PathBuf {
    workspace.path(Folder::Sessions).join(format!("{id}.jsonl"))
}

impl Log {
    /// Takes the session's file if there is one, and else gets ready to start it with `header`.
    pub fn open(path: PathBuf, header: Header, secrets: Secrets) -> Result<Log, String> {
        let mut log =
            Log { path, run_start: 0, secrets, header: Some(header), file: None, torn: false, unsynced: false };
        if log.path.exists() {
            log.file().map(drop).map_err(|error| error.to_string())?;
            let bytes = log.path.metadata().map_err(|error| unreadable(&log.path, &error))?.len();
            if read_header(&log.path)?.is_some() {
                log.header = None;
            }
            (log.run_start, log.torn) =
                (bytes, ends_mid_line(&log.path).map_err(|error| unreadable(&log.path, &error))?);
        }
        Ok(log)
    }

    fn file(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let file = append_private(&self.path).map_err(io::Error::other)?;
                file.try_lock().map_err(|error| match error {
                    TryLockError::WouldBlock => io::Error::other(
                        "That session is open in another benchmate. Close it there, or start a new session.",
                    ),
                    TryLockError::Error(error) => error,
                })?;
                file
            }
        };
        Ok(self.file.insert(file))
    }

    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        let mut text = String::from(if self.torn { "\n" } else { "" });
        if let Some(header) = &self.header {
            text += &line(header)?;
        }
        text += &self.secrets.mask_keys(&line(&Entry { time: Timestamp::now(), record })?);
        let written = self.file()?.write_all(text.as_bytes());
        (self.torn, self.unsynced) = (written.is_err(), true);
        written.inspect(|()| self.header = None)
    }

    pub fn sync(&mut self) -> io::Result<()> {
        match &self.file {
            Some(file) if std::mem::take(&mut self.unsynced) => file.sync_data(),
            _ => Ok(()),
        }
    }

    /// The entries from byte `start` on. A line that a crash tore is passed over.
    pub fn entries(&self, start: u64) -> Result<impl Iterator<Item = Result<Entry, String>>, String> {
        let open = || -> io::Result<_> {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(start))?;
            Ok(BufReader::with_capacity(1 << 16, file).split(b'\n'))
        };
        let lines = self.file.is_some().then(open).transpose().map_err(|error| unreadable(&self.path, &error))?;
        Ok(lines.into_iter().flatten().filter_map(|line| match line {
            Ok(line) => serde_json::from_slice(&line).ok().map(Ok),
            Err(error) => Some(Err(unreadable(&self.path, &error))),
        }))
    }
}

fn line(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

fn ends_mid_line(path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::FileExt;
    let file = File::open(path)?;
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, last)?;
    Ok(byte != *b"\n")
}

/// `None` if a crash came before the header was whole. A log from a later benchmate is refused.
pub(super) fn read_header(path: &Path) -> Result<Option<Header>, String> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    // The second line is the header if the first attempt at it was torn.
    for line in BufReader::new(file).split(b'\n').take(2) {
        let line = line.map_err(|error| unreadable(path, &error))?;
        match serde_json::from_slice(&line) {
            Ok(Versioned { version }) if version > VERSION => {
                let path = path.display();
                return Err(format!("{path} was written by a newer benchmate (format {version}). Upgrade to open it."));
            }
            Ok(_) => return Ok(serde_json::from_slice(&line).ok()),
            Err(_) => {}
        }
    }
    Ok(None)
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("Can't read the session {}: {error}.", path.display())
}
