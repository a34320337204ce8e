//! Where the bytes of every file can be had, so that a command's changes can be shown and taken back.
//!
//! Nothing is copied that git already has. A file is read again only when its stamp has changed.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::rules::{Rules, has_generated_name};
use super::{MAX_IGNORED_BYTES, MAX_KEPT_BYTES};
use crate::disk::{self, Content, Stamp};
use crate::store::{Blob, Store};

/// All the copies together.
const BUDGET_BYTES: u64 = 256 << 20;
/// No further folder is entered once this many files are known.
pub(super) const MAX_FILES: usize = 300_000;
const MAX_DEPTH: usize = 100;
/// Copying a few files is quicker than reading a large index to learn that git has them.
const COPIES_BEFORE_ASKING_GIT: usize = 32;

#[derive(Clone, PartialEq)]
enum Source {
    Git(Oid),
    Store(Blob),
    Link(PathBuf),
    NotKept,
}

#[derive(Clone)]
pub(super) struct Known {
    stamp: Stamp,
    /// The stamp was too fresh to vouch for the content.
    racy: bool,
    source: Source,
}

impl Known {
    fn stored_bytes(&self) -> u64 {
        if matches!(self.source, Source::Store(_)) { self.stamp.size } else { 0 }
    }

    /// What the file held, if that was kept.
    pub fn content(&self, rules: &Rules, store: &Store) -> Option<Content> {
        let bytes = match &self.source {
            Source::Git(id) => rules.blob_bytes(*id).filter(|bytes| bytes.len() as u64 == self.stamp.size)?,
            Source::Store(blob) => {
                store.make_durable(blob);
                store.get(blob).ok()?
            }
            Source::Link(target) => return Some(Content::link(target.clone())),
            Source::NotKept => return None,
        };
        Content::from_bytes(&bytes, self.stamp.mode, None, Some(store)).ok()
    }
}

enum Node {
    File(Known),
    Folder(Folder),
    /// A folder that is left out. If it is entered later, its files are not taken for new ones.
    Skipped,
}

type Folder = HashMap<OsString, Node>;

/// A file that may have changed.
pub(super) struct Difference {
    pub path: PathBuf,
    /// `None` if it is new.
    pub before: Option<Known>,
}

#[derive(Default)]
pub(super) struct Findings {
    pub differences: Vec<Difference>,
    pub new_folders: Vec<PathBuf>,
    /// Folders that were left out, and are gone.
    pub lost_folders: Vec<PathBuf>,
}

#[derive(Default)]
struct Totals {
    files: usize,
    stored_bytes: u64,
}

#[derive(Default)]
pub(super) struct Inventory {
    top: Folder,
    totals: Totals,
}

struct Scan<'a> {
    rules: &'a mut Rules,
    store: &'a Store,
    totals: &'a mut Totals,
    copies: usize,
    found: Findings,
}

impl Inventory {
    pub fn take(root: &Path, rules: &mut Rules, store: &Store) -> Self {
        let mut inventory = Self::default();
        let totals = &mut inventory.totals;
        let mut scan = Scan { rules, store, totals, copies: COPIES_BEFORE_ASKING_GIT, found: Findings::default() };
        scan.folder(&mut inventory.top, root, false);
        inventory
    }

    pub fn is_partial(&self) -> bool {
        self.totals.files >= MAX_FILES
    }

    /// Looks again at whatever is at or under each path, and returns the files that may have changed.
    pub fn refresh(&mut self, root: &Path, paths: &[PathBuf], rules: &mut Rules, store: &Store) -> Findings {
        let mut scan = Scan { rules, store, totals: &mut self.totals, copies: 0, found: Findings::default() };
        for relative in paths.iter().filter_map(|path| path.strip_prefix(root).ok()) {
            let names: Vec<_> = relative.iter().collect();
            scan.descend(&mut self.top, root, &names);
        }
        scan.found
    }

    pub fn blobs(&self) -> Vec<Blob> {
        let (mut blobs, mut folders) = (Vec::new(), vec![&self.top]);
        while let Some(folder) = folders.pop() {
            for node in folder.values() {
                match node {
                    Node::File(Known { source: Source::Store(blob), .. }) => blobs.push(*blob),
                    Node::Folder(inner) => folders.push(inner),
                    _ => {}
                }
            }
        }
        blobs
    }
}

impl Scan<'_> {
    /// Goes down `names` as far as the folders are known and still folders, and looks at what is there.
    fn descend(&mut self, folder: &mut Folder, path: &Path, names: &[&std::ffi::OsStr]) {
        let Some((name, rest)) = names.split_first() else { return self.folder(folder, path, true) };
        let path = path.join(name);
        let metadata = path.symlink_metadata().ok();
        match folder.get_mut(*name) {
            Some(Node::Folder(inner)) if metadata.as_ref().is_some_and(Metadata::is_dir) => {
                self.descend(inner, &path, rest)
            }
            Some(Node::Skipped) if !rest.is_empty() => {}
            _ => {
                let node = self.entry(folder.remove(*name), &path, metadata, true);
                folder.extend(node.map(|node| (name.to_os_string(), node)));
            }
        }
    }

    fn folder(&mut self, folder: &mut Folder, path: &Path, report: bool) {
        // What was known of a folder that can't be read stays true as far as anyone can tell.
        let Ok(entries) = fs::read_dir(path) else { return };
        let mut entries: Vec<_> = entries.flatten().map(|entry| (entry.file_name(), entry.metadata().ok())).collect();
        let listed: HashSet<_> = entries.iter().map(|(name, _)| name).collect();
        let unlisted: Vec<_> =
            folder.keys().filter(|name| !listed.contains(name)).map(|name| (name.clone(), None)).collect();
        entries.extend(unlisted);
        // Files come before folders, so that those near the top are the ones kept when the budget runs out.
        entries.sort_by_key(|(_, metadata)| metadata.as_ref().is_some_and(Metadata::is_dir));
        for (name, metadata) in entries {
            if let (Some(Node::File(known)), Some(metadata)) = (folder.get(&name), &metadata)
                && !known.racy
                && known.stamp == Stamp::of(metadata)
            {
                continue;
            }
            let node = self.entry(folder.remove(&name), &path.join(&name), metadata, report);
            folder.extend(node.map(|node| (name, node)));
        }
    }

    /// What is at `path` now, given what was.
    fn entry(&mut self, old: Option<Node>, path: &Path, metadata: Option<Metadata>, report: bool) -> Option<Node> {
        let metadata = metadata
            .filter(|found| found.is_dir() || found.is_symlink() || (found.is_file() && !disk::is_temporary(path)));
        match (old, metadata) {
            (Some(Node::Folder(mut folder)), Some(found)) if found.is_dir() => {
                self.folder(&mut folder, path, report);
                Some(Node::Folder(folder))
            }
            (Some(Node::File(old)), Some(found)) if !found.is_dir() => {
                if !old.racy && old.stamp == Stamp::of(&found) {
                    return Some(Node::File(old));
                }
                self.uncount(&old);
                let new = self.keep(path, &found, Some(&old));
                let same_bytes = old.source == new.source && (old.source != Source::NotKept || old.stamp == new.stamp);
                if report && !(same_bytes && old.stamp.mode == new.stamp.mode) {
                    self.found.differences.push(Difference { path: path.to_owned(), before: Some(old) });
                }
                Some(Node::File(new))
            }
            (old, found) => {
                let was_skipped = matches!(old, Some(Node::Skipped));
                old.into_iter().for_each(|old| self.removed(old, path));
                let found = found?;
                if !found.is_dir() {
                    self.found.differences.extend(report.then(|| Difference { path: path.to_owned(), before: None }));
                    return Some(Node::File(self.keep(path, &found, None)));
                }
                let beyond_limits = self.totals.files >= MAX_FILES || path.components().count() > MAX_DEPTH;
                if beyond_limits || self.rules.skips_folder(path) || fs::read_dir(path).is_err() {
                    return Some(Node::Skipped);
                }
                let mut folder = Folder::new();
                let is_new = report && !was_skipped;
                self.found.new_folders.extend(is_new.then(|| path.to_owned()));
                self.folder(&mut folder, path, is_new);
                Some(Node::Folder(folder))
            }
        }
    }

    fn removed(&mut self, node: Node, path: &Path) {
        match node {
            Node::File(old) => {
                self.uncount(&old);
                self.found.differences.push(Difference { path: path.to_owned(), before: Some(old) });
            }
            Node::Folder(folder) => folder.into_iter().for_each(|(name, node)| self.removed(node, &path.join(name))),
            Node::Skipped if path.is_dir() || has_generated_name(path) => {}
            Node::Skipped => self.found.lost_folders.push(path.to_owned()),
        }
    }

    fn uncount(&mut self, known: &Known) {
        self.totals.files -= 1;
        self.totals.stored_bytes -= known.stored_bytes();
    }

    fn keep(&mut self, path: &Path, metadata: &Metadata, old: Option<&Known>) -> Known {
        let stamp = Stamp::of(metadata);
        let racy = stamp.is_racy();
        let source = if metadata.is_symlink() {
            path.read_link().ok().map(Source::Link)
        } else {
            self.source(path, &stamp, old)
        };
        let known = Known { stamp, racy, source: source.unwrap_or(Source::NotKept) };
        self.totals.files += 1;
        self.totals.stored_bytes += known.stored_bytes();
        known
    }

    fn source(&mut self, path: &Path, stamp: &Stamp, old: Option<&Known>) -> Option<Source> {
        let ask_git = stamp.size > MAX_IGNORED_BYTES || self.copies >= COPIES_BEFORE_ASKING_GIT;
        if ask_git && let Some(id) = self.rules.clean_blob(path, stamp) {
            return Some(Source::Git(id));
        }
        if self.rules.is_too_large(path, stamp.size) {
            return None;
        }
        let affordable = self.totals.stored_bytes + stamp.size <= BUDGET_BYTES;
        if !affordable && self.rules.indexed_blob(path).is_none() {
            return None;
        }
        let bytes =
            disk::read_bytes(path, MAX_KEPT_BYTES + 1).ok().filter(|bytes| bytes.len() as u64 <= MAX_KEPT_BYTES)?;
        let candidate = match old.map(|old| &old.source) {
            _ if ask_git => self.rules.indexed_blob(path),
            Some(Source::Git(id)) => Some(*id),
            _ => None,
        };
        let hashes_to = |id: &Oid| Oid::hash_object_ext(ObjectType::Blob, &bytes, id.object_format()) == Ok(*id);
        if let Some(id) = candidate.filter(hashes_to) {
            return Some(Source::Git(id));
        }
        self.copies += 1;
        affordable.then(|| self.store.put(&bytes).ok())?.map(Source::Store)
    }
}
