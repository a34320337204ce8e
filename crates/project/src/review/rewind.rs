//! Taking back what the agent changed since a checkpoint, by three-way merges that keep the user's later edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FileKind;
use super::hunk::{describe, lines_of};
use super::undo::{FileUndo, Undoable};
use crate::disk::{Content, Shape};
use crate::document::texts::{QUIETLY, Spread, Texts};
use crate::document::transaction::Cause;
use crate::project::Io;
use crate::store::{Entry, Journal, StoredContent};
use crate::text::diff::{counts, line_changes, unified_diff};
use crate::text::merge::merge;
use crate::text::side::End;
use crate::text::{same, tick};
use crate::{Error, Project, Result};

/// A moment that the code can be taken back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Checkpoint(u64);

impl std::fmt::Display for Checkpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

// It is stored as a string, because many readers of JSON would round so large a number.
impl From<Checkpoint> for String {
    fn from(checkpoint: Checkpoint) -> Self {
        checkpoint.to_string()
    }
}

impl TryFrom<String> for Checkpoint {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// What a rewind does, or would do.
#[derive(Clone, Debug, Default)]
pub struct RewindPreview {
    /// The files that change or have conflicts, with those that changed during a command first.
    pub files: Vec<RewindFile>,
    /// Files that changed, but were too large to keep and so stay as they are.
    pub not_kept: Vec<PathBuf>,
}

/// What a rewind does to one file.
#[derive(Clone, Debug)]
pub struct RewindFile {
    /// The file.
    pub path: PathBuf,
    /// What the rewind does to it.
    pub kind: FileKind,
    /// Lines that come back.
    pub added: usize,
    /// Lines that go.
    pub removed: usize,
    /// From the file as it is to the file rewound.
    pub diff: String,
    /// The places that stay as they are because the user has changed them too, in words.
    pub conflicts: Vec<String>,
    /// It changed while a command ran, so some of what goes may be anyone's.
    pub during_command: bool,
}

/// One change to a file, from the journal.
struct Past {
    at: u64,
    before: StoredContent,
    after: StoredContent,
    during_command: bool,
}

/// The changes since a checkpoint, by the path that each file has now, and the files that weren't kept.
fn pasts_since(journal: Journal, to: Checkpoint) -> (BTreeMap<PathBuf, Vec<Past>>, BTreeSet<PathBuf>) {
    let (mut pasts, mut not_kept) = (BTreeMap::<PathBuf, Vec<Past>>::new(), BTreeSet::new());
    for entry in journal.entries.into_iter().filter(|entry| entry.at() > to.0) {
        match entry {
            Entry::Change { at, path, before, after, during_command } => {
                pasts.entry(path).or_default().push(Past { at, before, after, during_command });
            }
            Entry::NotKept { path, .. } => _ = not_kept.insert(path),
            Entry::Disown { path, since, .. } => {
                pasts.entry(path).or_default().retain(|past| !past.during_command || past.at < since);
            }
            Entry::Move { from, to, .. } => {
                let moved: Vec<_> = pasts.extract_if(.., |path, _| path.starts_with(&from)).collect();
                for (path, past) in moved {
                    pasts.insert(
                        to.components().chain(path.components().skip(from.components().count())).collect(),
                        past,
                    );
                }
            }
        }
    }
    (pasts, not_kept)
}

/// `now` without the changes of `runs`, and the conflicts on the way.
fn rewound(mut now: Content, runs: &[(Content, Content)]) -> (Content, Vec<String>) {
    let mut conflicts = Vec::new();
    for (before, after) in runs.iter().rev() {
        let all_text = [&now, after].iter().all(|content| Shape::format(content.shape.as_ref()).is_some());
        if !all_text && now.shape != after.shape {
            if now.shape != before.shape {
                conflicts.push("the whole file, which you replaced or removed".to_owned());
            }
            continue;
        }
        let merged = merge(&after.text, &now.text, &before.text);
        conflicts.extend(merged.conflicts.iter().map(|bytes| match lines_of(&merged.text, bytes) {
            lines if lines.len() > 1 => format!("lines {}-{}", lines.start + 1, lines.end),
            lines => format!("line {}", lines.start + 1),
        }));
        now.text = merged.text;
        let holds_text = Shape::format(before.shape.as_ref()).is_some();
        if (holds_text && now.shape == after.shape) || (!holds_text && now.text.len_bytes() == 0) {
            now.shape = before.shape.clone();
        }
    }
    conflicts.dedup();
    (now, conflicts)
}

/// Makes `texts` hold `target`. What is rewound is not left behind as a hunk.
fn rewind_texts(texts: &mut Texts, target: Content, to: Checkpoint) {
    let (started, shape) = (tick(), texts.shape.clone());
    texts.keep_told();
    texts.write(&target.text, Spread::written(QUIETLY));
    texts.base.close(&texts.hub, End::Hub, |gap| gap.mark.id > started && gap.mark.since > to.0);
    texts.restore_shape(target.shape);
    if texts.shape != shape && (texts.base_shape == shape || (texts.base.gaps.is_empty() && texts.whole.since > to.0)) {
        texts.base_shape = texts.shape.clone();
    }
}

impl Project {
    /// This moment, to be stored with a message of the user's.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(tick())
    }

    /// What [`Project::rewind`] would do now. Blocks.
    pub fn preview_rewind(&self, to: Checkpoint) -> Result<RewindPreview> {
        self.io().rewind(to, false)
    }

    /// Takes back the agent's changes since a checkpoint. Lines that the user has changed too stay as they are. Undone
    /// by [`Project::undo_decision`]. Blocks.
    pub fn rewind(&self, to: Checkpoint) -> Result<RewindPreview> {
        self.io().rewind(to, true)
    }
}

impl Io<'_> {
    fn rewind(&mut self, to: Checkpoint, for_real: bool) -> Result<RewindPreview> {
        let journal = self.project.store.journal()?;
        if to.0 < journal.floor {
            let message = "The code's history no longer reaches back that far. Pick a later message, or rewind only the conversation.";
            return Err(Error::Refused(message.into()));
        }
        let (pasts, not_kept) = pasts_since(journal, to);
        let mut plans = Vec::new();
        for (path, past) in pasts {
            let store = &self.project.store;
            // Changes with no edit by the user between them are taken back as one.
            let runs = past.chunk_by(|earlier, later| earlier.after == later.before);
            let runs = runs.map(|run| Ok((store.content(&run[0].before)?, store.content(&run[run.len() - 1].after)?)));
            let runs = runs.collect::<Result<Vec<_>>>()?;
            plans
                .extend(self.plan(&path, &runs, past.iter().any(|past| past.during_command))?.map(|file| (file, runs)));
        }
        let mut outcome = Ok(());
        if for_real {
            // Removals go first, since a file may stand where another file's folder has to return.
            plans.sort_by_key(|(file, _)| file.kind != FileKind::Deleted);
            let (at, mut files) = (tick(), Vec::new());
            for (file, runs) in &plans {
                outcome = outcome.and(self.rewind_file(file, runs, to, at).map(|undo| files.push(undo)));
            }
            self.remember(Undoable { files });
        }
        let mut files: Vec<_> = plans.into_iter().map(|(file, _)| file).collect();
        files.sort_by(|a, b| (!a.during_command, &a.path).cmp(&(!b.during_command, &b.path)));
        outcome.map(|()| RewindPreview { files, not_kept: not_kept.into_iter().collect() })
    }

    fn plan(&mut self, path: &Path, runs: &[(Content, Content)], during_command: bool) -> Result<Option<RewindFile>> {
        let mut texts = match self.load(path) {
            Ok(file) => file.lock().texts.clone(),
            Err(Error::Folder(_)) => self.register(path, Content::default(), None, None)?.lock().texts.clone(),
            Err(error) => return Err(error),
        };
        texts.forget_if_gone();
        let now = texts.settled();
        let (target, conflicts) = rewound(now.clone(), runs);
        if same(&now.text, &target.text) && now.shape == target.shape && conflicts.is_empty() {
            return Ok(None);
        }
        let (old, new) = (String::from(&now.text), String::from(&target.text));
        let (added, removed) = counts(&line_changes(&old, &new));
        let diff = match unified_diff(&old, &new, 2) {
            diff if diff.is_empty() && now.shape != target.shape => describe(now.shape.as_ref(), target.shape.as_ref()),
            diff => diff,
        };
        let kind = if now.shape == target.shape {
            FileKind::Modified
        } else {
            FileKind::of(now.shape.is_some(), target.shape.is_some())
        };
        Ok(Some(RewindFile { path: path.to_owned(), kind, added, removed, diff, conflicts, during_command }))
    }

    fn rewind_file(
        &mut self,
        plan: &RewindFile,
        runs: &[(Content, Content)],
        to: Checkpoint,
        at: u64,
    ) -> Result<FileUndo> {
        let file = self.load(&plan.path)?;
        let now = file.lock().texts.settled();
        if plan.during_command && now.shape.is_some() {
            self.keep_copy(at, &plan.path, &now)?;
        }
        let done = self.transact(&file, Cause::Deciding(at), |texts| {
            texts.forget_if_gone();
            rewind_texts(texts, rewound(texts.settled(), runs).0, to);
        })?;
        Ok(FileUndo { file, at, before: done.before, after: done.after, hunks: Vec::new() })
    }
}
