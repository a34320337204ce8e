//! What the project keeps in the workspace directory. `docs/review.md` describes each format.

mod backlog;
mod instances;
mod journal;
mod kept;
mod log;
mod peek;
mod prune;
mod records;
mod relatives;
mod unsaved;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ropey::Rope;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::backlog::Backlog;
pub(crate) use self::instances::Lock;
pub(crate) use self::journal::{Draft, Entry, Journal, Origin, Past};
pub(crate) use self::records::{StoredContent, StoredReview};
pub(crate) use self::unsaved::UnsavedRecords;
use crate::disk;
use crate::{Error, Result};

/// Version 1 lacks only fields, each of which has a default.
const FORMAT_VERSION: u32 = 2;
const BLOBS: &str = "blobs";
const QUEUE: &str = "queue";
const OVERWRITES: &str = "overwrites";
const FOLDERS: &str = "folders";
const KEPT: &str = "kept";

/// The name of some bytes: their BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Blob(blake3::Hash);

impl Blob {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }
}

impl From<Blob> for String {
    fn from(blob: Blob) -> Self {
        blob.0.to_string()
    }
}

impl TryFrom<String> for Blob {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> std::result::Result<Self, Self::Error> {
        hex.parse().map(Self)
    }
}

/// A file name that stands for a path.
pub(crate) fn path_key(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..32].to_owned()
}

/// Stores a path as a string, or as an array of bytes if it isn't UTF-8.
pub(crate) mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().as_encoded_bytes().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

/// A path that is stored by [`any_path`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AnyPath(#[serde(with = "any_path")] pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

pub(crate) struct Store {
    state_dir: PathBuf,
    folder: PathBuf,
    /// This instance's own folder, and the lock that shows it to be alive.
    instance: PathBuf,
    alive: Mutex<Option<File>>,
    /// Why the lock couldn't be had last time: the process that sat on it, or `None` for an error.
    lock_trouble: Mutex<Option<Option<u64>>>,
    versions: Mutex<kept::Versions>,
    /// Bytes added since the store was last considered for pruning.
    growth: AtomicU64,
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Runs `create`, and again after making the file's folder if that was missing.
fn in_folder<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = path.parent().unwrap_or(path);
    match create(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create_private_folder(folder).and_then(|()| create(folder))
        }
        other => other,
    }
}

/// Replaces a file of the store atomically. Only its owner can read it.
fn write_file(path: &Path, mut bytes: &[u8], durable: bool) -> Result<()> {
    write_and_rename(path, &mut bytes, durable)?;
    path.parent().filter(|_| durable).map_or(Ok(()), disk::sync)
}

fn write_and_rename(path: &Path, bytes: &mut impl Read, synced: bool) -> Result<u64> {
    let mut write = || {
        disk::before_writing(path)?;
        let mut file = in_folder(path, |folder| tempfile::NamedTempFile::new_in(folder))?;
        let size = io::copy(bytes, file.as_file_mut())?;
        if synced {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(size)
    };
    write().map_err(Error::writing(path))
}

fn remove_file(path: &Path) -> Result<()> {
    match disk::before_writing(path).and_then(|()| fs::remove_file(path)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::writing(path)(error)),
        _ => Ok(()),
    }
}

fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).map_err(Error::reading(path)),
    }
}

fn to_json(path: &Path, value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Error::writing(path)(error.into()))
}

fn write_record(path: &Path, value: &impl Serialize, durable: bool) -> Result<()> {
    write_file(path, &to_json(path, &Versioned { version: FORMAT_VERSION, value })?, durable)
}

/// Sets a stored file aside, so that it is complained of once, and returns the complaint.
fn damaged(path: &Path) -> Error {
    let aside = path.with_extension("damaged");
    let _ = fs::rename(path, &aside);
    Error::Refused(format!(
        "A stored record was damaged, and is now {}. Try again to go on without it.",
        aside.display()
    ))
}

fn parse_record<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    if serde_json::from_slice(bytes).is_ok_and(|Version { version }| version > FORMAT_VERSION) {
        return Err(Error::NewerFormat(path.to_owned()));
    }
    serde_json::from_slice(bytes).map_err(|_| damaged(path))
}

fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_file(path)?.map(|bytes| parse_record(path, &bytes)).transpose()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn records_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(folder).into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

fn record_path(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path_key(path) + ".json")
}

impl Store {
    pub fn new(state_dir: PathBuf) -> Self {
        let folder = state_dir.join("review");
        let (instance, growth) = (Self::new_instance_folder(&folder), AtomicU64::new(0));
        Self {
            folder,
            state_dir,
            instance,
            alive: Mutex::default(),
            lock_trouble: Mutex::default(),
            versions: Mutex::default(),
            growth,
        }
    }

    pub fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    /// The folder of the stored queue, made if need be.
    pub fn queue_folder(&self) -> PathBuf {
        let folder = self.folder.join(QUEUE);
        let _ = create_private_folder(&folder);
        folder
    }

    fn blob_path(&self, blob: &Blob) -> PathBuf {
        self.folder.join(BLOBS).join(String::from(*blob))
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Blob> {
        let blob = Blob::of(bytes);
        let path = self.blob_path(&blob);
        if !path.metadata().is_ok_and(|metadata| metadata.len() == bytes.len() as u64) {
            write_file(&path, bytes, false)?;
            self.growth.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        }
        Ok(blob)
    }

    /// For a blob that is the only copy of something. Its name reaches the disk with the record that is synced next.
    pub fn make_durable(&self, blob: &Blob) -> Result<()> {
        disk::sync(&self.blob_path(blob))
    }

    pub fn get(&self, blob: &Blob) -> Result<Vec<u8>> {
        let path = self.blob_path(blob);
        let lost = || Error::Refused(format!("The stored copy {} is missing or damaged.", path.display()));
        read_file(&path)?.filter(|bytes| Blob::of(bytes) == *blob).ok_or_else(lost)
    }

    fn put_text(&self, text: &Rope) -> Result<Blob> {
        self.put(String::from(text).as_bytes())
    }

    fn text(&self, blob: &Blob) -> Result<Rope> {
        Ok(Rope::from_str(&String::from_utf8_lossy(&self.get(blob)?)))
    }
}
