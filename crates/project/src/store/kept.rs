//! Plain copies for the user, made before text that may be theirs is replaced.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::Ordering;

use super::{KEPT, Store, read_file, write_and_rename};
use crate::Result;
use crate::disk::{self, Body, Content};

/// Syncs that wait at the same time share one flush of the device.
const WRITERS: usize = 8;

impl Store {
    /// Writes `content` as an ordinary file, in a folder for the moment `at`, unless it is there already.
    pub fn keep_copy(&self, at: u64, name: &Path, content: &Content) -> Result<PathBuf> {
        let (path, bytes) = (self.copy_path(at, name), self.bytes_of(content)?);
        if read_file(&path)?.as_ref() != Some(&bytes) {
            self.write_copy(&path, &bytes)?;
            self.sync_folders_above(std::slice::from_ref(&path));
        }
        Ok(path)
    }

    /// Writes many copies side by side, and syncs each folder once. One that fails is left to [`Store::keep_copy`].
    pub fn keep_copies_ahead(&self, at: u64, files: &[(PathBuf, Content)]) {
        let write =
            |(name, content): &(PathBuf, Content)| self.write_copy(&self.copy_path(at, name), &self.bytes_of(content)?);
        std::thread::scope(|scope| {
            for share in files.chunks(files.len().div_ceil(WRITERS).max(1)) {
                scope.spawn(move || share.iter().for_each(|file| _ = write(file)));
            }
        });
        self.sync_folders_above(&files.iter().map(|(name, _)| self.copy_path(at, name)).collect::<Vec<_>>());
    }

    fn copy_path(&self, at: u64, name: &Path) -> PathBuf {
        let mut path = self.folder.join(KEPT).join(at.to_string());
        path.extend(name.components().filter(|part| matches!(part, Component::Normal(_))));
        path
    }

    fn bytes_of(&self, content: &Content) -> Result<Vec<u8>> {
        Ok(match content.shape.as_ref().map(|shape| &shape.body) {
            Some(Body::Text(format)) => {
                format.encode(&content.text).unwrap_or_else(|_| String::from(&content.text).into())
            }
            Some(Body::Binary(blob)) => self.get(blob)?,
            Some(Body::Link(target)) => target.as_os_str().as_encoded_bytes().to_vec(),
            None => String::from(&content.text).into(),
        })
    }

    fn write_copy(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.growth.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        write_and_rename(path, bytes, true)
    }

    /// All of them within the store, since any may be new.
    fn sync_folders_above(&self, copies: &[PathBuf]) {
        let folders: BTreeSet<_> = copies.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        folders.into_iter().filter(|folder| folder.starts_with(&self.folder)).for_each(disk::sync);
    }
}
