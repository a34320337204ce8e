//! The values that secret files have held in this run, and the maskers made of them.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::values::Value;
use super::{Masker, encodings};

/// So many values are masked in their encoded forms too, which cost a dozen times as much.
const MOST_ENCODED: usize = 500;
/// So many values that no file holds any more stay masked, the newest first.
const MOST_FORMER: usize = 5000;

#[derive(Clone, Default)]
pub(super) struct Maskers {
    pub for_output: Arc<Masker>,
    /// Leaves out plain settings, which code and docs repeat.
    pub for_files: Arc<Masker>,
}

#[derive(Default)]
pub(super) struct Known {
    /// The files that `maskers` were made from, as they were then. `None` if they must be made anew.
    stamps: Option<Vec<(PathBuf, Stamp)>>,
    /// Of the inventory that listed them.
    edition: u64,
    held: BTreeMap<PathBuf, Vec<Value>>,
    former: Vec<(PathBuf, Value)>,
    values: Vec<Value>,
    maskers: Maskers,
}

impl Known {
    /// The last maskers, unless one of their files has changed, or the list of them.
    pub fn current(&self, edition: u64) -> Option<Maskers> {
        let is_same = |(file, stamp): &(PathBuf, Stamp)| *stamp != Stamp::Unsettled && *stamp == Stamp::of(file);
        (self.edition == edition && self.stamps.as_ref()?.iter().all(is_same)).then(|| self.maskers.clone())
    }

    pub fn expire(&mut self) {
        self.stamps = None;
    }

    /// Call it before the files are read, so that a change meanwhile shows.
    pub fn watch(&mut self, files: &[PathBuf], edition: u64) {
        self.edition = edition;
        self.stamps = Some(files.iter().map(|file| (file.clone(), Stamp::of(file))).collect());
    }

    /// Takes what the secret files hold now. What they held before may still be in a log, and still be valid.
    pub fn update(&mut self, held: BTreeMap<PathBuf, Vec<Value>>) {
        for (file, values) in std::mem::replace(&mut self.held, held) {
            let kept: HashSet<&Value> = self.held.get(&file).into_iter().flatten().collect();
            self.former.extend(values.into_iter().filter(|it| !kept.contains(it)).map(|it| (file.clone(), it)));
        }
        self.former.drain(..self.former.len().saturating_sub(MOST_FORMER));
    }

    pub fn held(&self) -> impl Iterator<Item = &Value> {
        self.held.values().flatten()
    }

    pub fn former(&self) -> impl Iterator<Item = &(PathBuf, Value)> {
        self.former.iter().rev()
    }

    /// Reuses the last ones while the values stay the same.
    pub fn maskers_of(&mut self, values: Vec<Value>) -> Maskers {
        if self.values != values {
            let masker = |with_settings: bool| {
                let texts = values.iter().filter(|it| with_settings || !it.is_setting).map(|it| &it.text);
                let encoded = texts.clone().take(MOST_ENCODED).flat_map(|text| encodings::of(text));
                Arc::new(Masker::new(texts.cloned().chain(encoded)))
            };
            self.maskers = Maskers { for_output: masker(true), for_files: masker(false) };
            self.values = values;
        }
        self.maskers.clone()
    }
}

#[derive(PartialEq)]
enum Stamp {
    Absent,
    /// It changed so lately that it can change again without its time showing it.
    Unsettled,
    Settled(u64, i128),
}

impl Stamp {
    fn of(file: &Path) -> Self {
        let Ok(metadata) = file.metadata() else { return Self::Absent };
        let changed = i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
        // Some file systems count in whole seconds, or in twos.
        let tick = if metadata.ctime_nsec() == 0 { 2_000_000_000 } else { 20_000_000 };
        let is_settled = (jiff::Timestamp::now().as_nanosecond() - changed).abs() > tick;
        if is_settled { Self::Settled(metadata.ino(), changed) } else { Self::Unsettled }
    }
}
