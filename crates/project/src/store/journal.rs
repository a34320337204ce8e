//! The journal of the agent's changes, which is what a rewind takes back.

use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, Store, StoredContent, Versioned, any_path, parse_record, read_file, to_json, write_file};
use crate::disk::Content;
use crate::document::texts::Texts;
use crate::text::tick;
use crate::{Error, Result};

#[derive(Default, Serialize, Deserialize)]
struct Header {
    floor: u64,
}

/// What made a change.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// A file tool, an accepted proposal, a rewind or an undo.
    Edit,
    Command,
    Rejection,
}

/// One change to one file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Past {
    pub at: u64,
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub origin: Origin,
    pub before: StoredContent,
    pub after: StoredContent,
    /// The base that went with `before`, if anything was pending.
    pub base: Option<StoredContent>,
    /// The user had typed in some of what was pending.
    pub touched: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Entry {
    Change(Box<Past>),
    NotKept {
        at: u64,
        #[serde(with = "any_path")]
        path: PathBuf,
    },
    /// What commands seemed to do to a file after `since` was the user's branch switch.
    Disown {
        at: u64,
        #[serde(with = "any_path")]
        path: PathBuf,
        since: u64,
    },
    /// The file's changes after `to` were all taken back, so a rewind at least that far has nothing to do about them.
    Rewound {
        at: u64,
        #[serde(with = "any_path")]
        path: PathBuf,
        to: u64,
    },
    /// The user moved a file or folder, and earlier entries for it now mean the new place.
    Move {
        at: u64,
        #[serde(with = "any_path")]
        from: PathBuf,
        #[serde(with = "any_path")]
        to: PathBuf,
    },
}

impl Entry {
    pub fn at(&self) -> u64 {
        match self {
            Self::Change(past) => past.at,
            Self::NotKept { at, .. } | Self::Rewound { at, .. } | Self::Disown { at, .. } | Self::Move { at, .. } => {
                *at
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    /// Entries up to this time may have been pruned.
    pub floor: u64,
    pub entries: Vec<Entry>,
}

impl Store {
    fn journal_path(&self) -> PathBuf {
        self.folder.join("journal.jsonl")
    }

    pub fn journal(&self) -> Result<Journal> {
        let path = self.journal_path();
        let Some(bytes) = read_file(&path)? else { return Ok(Journal::default()) };
        let mut lines = bytes.split(|&byte| byte == b'\n');
        let Header { floor } = parse_record(&path, lines.next().unwrap_or_default())?;
        // A line that a crash cut short is passed over.
        Ok(Journal { floor, entries: lines.filter_map(|line| serde_json::from_slice(line).ok()).collect() })
    }

    pub fn replace_journal(&self, journal: &Journal) -> Result<()> {
        let path = self.journal_path();
        let mut bytes = to_json(&path, &Versioned { version: FORMAT_VERSION, value: Header { floor: journal.floor } })?;
        for entry in &journal.entries {
            bytes.push(b'\n');
            bytes.extend(to_json(&path, entry)?);
        }
        write_file(&path, &bytes, !journal.entries.is_empty())
    }

    fn append(&self, entry: &Entry) -> Result<()> {
        let path = self.journal_path();
        if !path.exists() {
            self.replace_journal(&Journal::default())?;
        }
        let mut file = OpenOptions::new().read(true).append(true).open(&path).map_err(Error::writing(&path))?;
        let mut header = Vec::new();
        BufReader::new(&file).read_until(b'\n', &mut header).map_err(Error::reading(&path))?;
        parse_record::<Header>(&path, &header)?;
        // The newline comes first, so that an entry never continues a line that was cut short.
        file.write_all(&[b"\n".to_vec(), to_json(&path, entry)?].concat()).map_err(Error::writing(&path))
    }

    pub fn journal_change(&self, at: u64, path: &Path, before: &Texts, after: &Texts, origin: Origin) -> Result<()> {
        let base = Content { text: before.base.text.clone(), shape: before.base_shape.clone() };
        let base = before.is_pending().then(|| self.put_content(&base)).transpose()?;
        let touched = before.base.gaps.iter().any(|gap| gap.mark.touched);
        let (before, after) = (before.without_hand_edits(after), after.without_hand_edits(before));
        let (before, after) = (self.put_content(&before)?, self.put_content(&after)?);
        if origin == Origin::Edit {
            // A command's `before` is in git, or was synced when it was taken from the inventory. A rejection's is only
            // ever compared.
            before.blobs().for_each(|blob| self.make_durable(&blob));
        }
        self.append(&Entry::Change(Box::new(Past { at, path: path.to_owned(), origin, before, after, base, touched })))
    }

    pub fn journal_not_kept(&self, path: &Path) -> Result<()> {
        self.append(&Entry::NotKept { at: tick(), path: path.to_owned() })
    }

    pub fn journal_disown(&self, path: &Path, since: u64) -> Result<()> {
        self.append(&Entry::Disown { at: tick(), path: path.to_owned(), since })
    }

    pub fn journal_rewound(&self, path: &Path, to: u64) -> Result<()> {
        self.append(&Entry::Rewound { at: tick(), path: path.to_owned(), to })
    }

    pub fn journal_move(&self, from: &Path, to: &Path) -> Result<()> {
        self.append(&Entry::Move { at: tick(), from: from.to_owned(), to: to.to_owned() })
    }
}
