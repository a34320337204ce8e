//! Taking back what the agent changed since a checkpoint, by three-way merges that keep the user's later edits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::FileKind;
use super::hunk::{describe, lines_of};
use super::undo::{FileUndo, Undoable};
use crate::disk::Content;
use crate::document::texts::{QUIETLY, Spread, Texts};
use crate::document::transaction::Cause;
use crate::project::Io;
use crate::store::{Entry, Journal, Origin, Past, Store};
use crate::text::diff::{self, counts, line_changes};
use crate::text::merge::merge;
use crate::text::side::{End, Mark, Policy, Side};
use crate::text::tick;
use crate::{Edit, Error, Project, Result};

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

/// What happens to the conversation when the code is rewound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversation {
    /// It goes back too, so the agent needn't hear of the change.
    Rewound,
    /// It stays, and the agent's next feedback shows the change.
    Kept,
}

/// What a rewind does, or would do.
#[derive(Clone, Debug, Default)]
pub struct RewindPreview {
    /// The files that change or have conflicts, with those that changed during a command first.
    pub files: Vec<RewindFile>,
    /// Large files and ignored folders that changed with no copy kept, and so stay as they are.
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
    /// The text as it is.
    pub old: Rope,
    /// The text rewound.
    pub new: Rope,
    /// What happens to the file as a whole, where lines don't tell.
    pub whole: Option<String>,
    /// The places that stay as they are because the user has changed them too, in words.
    pub conflicts: Vec<String>,
    /// It changed while a command ran, so some of what goes may be anyone's.
    pub during_command: bool,
}

impl RewindFile {
    fn needs_copy(&self) -> bool {
        self.during_command || !self.conflicts.is_empty()
    }
}

/// The changes since a checkpoint, by the path that each file has now, and the files that weren't kept.
fn pasts_since(journal: Journal, to: Checkpoint) -> (BTreeMap<PathBuf, Vec<Past>>, BTreeSet<PathBuf>) {
    let (mut pasts, mut not_kept) = (BTreeMap::<PathBuf, Vec<Past>>::new(), BTreeSet::new());
    let mut dropped = BTreeMap::<PathBuf, Vec<Range<u64>>>::new();
    for entry in journal.entries.into_iter().filter(|entry| entry.at() > to.0) {
        match entry {
            Entry::Change(past) => pasts.entry(past.path.clone()).or_default().push(*past),
            Entry::NotKept { path, .. } => _ = not_kept.insert(path),
            Entry::Disown { path, since, .. } => {
                pasts.entry(path).or_default().retain(|past| past.origin != Origin::Command || past.at < since);
            }
            Entry::Rewound { at, path, to: reached } if reached >= to.0 => {
                let (past, dropped) = (pasts.entry(path.clone()).or_default(), dropped.entry(path).or_default());
                let kept = past.iter().take_while(|past| past.at <= reached).count();
                // Otherwise what is left would not lead to the text that the rewind made.
                if past[kept..].iter().all(|past| past.at > reached)
                    && !dropped.iter().any(|time| time.contains(&reached))
                {
                    past.truncate(kept);
                    dropped.push(reached + 1..at);
                }
            }
            Entry::Rewound { .. } => {}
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

/// What it takes to rewind one file.
struct Way {
    /// Each run of changes with no edit by the user between them, as its start and its end.
    runs: Vec<(Content, Content)>,
    /// The base at the checkpoint, if anything was pending then.
    base: Option<Content>,
    /// The user had typed in some of that.
    touched: bool,
}

impl Way {
    fn read(past: &[Past], store: &Store) -> Result<Self> {
        let runs = past.chunk_by(|earlier, later| earlier.after == later.before);
        // A rejection only cancels the changes of its own run. Taken back alone, it would restore what was rejected.
        let runs = runs.filter_map(|run| Some(&run[run.iter().position(|past| past.origin != Origin::Rejection)?..]));
        let runs: Vec<_> = runs.collect();
        let base = runs.first().and_then(|run| run[0].base.as_ref()).map(|base| store.content(base));
        let touched = runs.first().is_some_and(|run| run[0].touched);
        let runs =
            runs.iter().map(|run| Ok((store.content(&run[0].before)?, store.content(&run[run.len() - 1].after)?)));
        Ok(Self { runs: runs.collect::<Result<_>>()?, base: base.transpose()?, touched })
    }
}

/// `found` without the changes of `runs`, and the conflicts on the way.
fn rewound(found: &Content, runs: &[(Content, Content)]) -> (Content, Vec<String>) {
    let (mut now, mut conflicts) = (found.clone(), Vec::new());
    for (before, after) in runs.iter().rev() {
        // The encoding may have been guessed differently since.
        now = now.read_like(after);
        let all_text = now.format().is_some() && after.format().is_some();
        if !all_text && now.shape != after.shape {
            if now.shape != before.shape {
                conflicts.push("the whole file, which you replaced or removed".to_owned());
            }
            continue;
        }
        let mut merged = merge(&after.text, &now.text, &before.text);
        if !merged.conflicts.is_empty() {
            // Taking back a rejection or a rewind removes the user's lines, and counts on this step to return them.
            merged.restore_held_back(&found.read_like(after).text);
        }
        conflicts.extend(merged.conflicts.iter().map(|conflict| match lines_of(&merged.text, &conflict.ours) {
            lines if lines.len() > 1 => format!("lines {}-{}", lines.start + 1, lines.end),
            lines => format!("line {}", lines.start + 1),
        }));
        now.text = merged.text;
        let holds_text = before.format().is_some();
        if (holds_text && now.shape == after.shape) || (!holds_text && now.text.len_bytes() == 0) {
            now.shape = before.shape.clone();
        }
    }
    conflicts.dedup();
    (if now.read_like(found).differs_from(found) { now } else { found.clone() }, conflicts)
}

/// What is rewound is not left behind as a hunk.
fn rewind_texts(texts: &mut Texts, way: &Way, to: Checkpoint, spread: Spread) {
    texts.forget_if_gone();
    let (started, earlier) = (tick(), texts.settled());
    let (target, conflicts) = rewound(&earlier, &way.runs);
    texts.keep_told();
    texts.write(&target.text, spread);
    // A hunk that the user had a hand in may be only partly rewound, and its old lines must stay within reach.
    let rewound_whole = |mark: &Mark| mark.id > started && mark.since > to.0 && !mark.touched && conflicts.is_empty();
    texts.base.close(&texts.hub, End::Hub, |gap| rewound_whole(&gap.mark));
    texts.restore_shape(target.shape);
    if texts.shape != earlier.shape
        && (texts.base_shape == earlier.shape || (texts.base.gaps.is_empty() && texts.whole.since > to.0))
    {
        texts.base_shape = texts.shape.clone();
    }
    if let (Some((then, _)), Some(base)) = (way.runs.first(), &way.base) {
        revive_hunks(texts, &earlier, then, base, Mark { since: to.0, touched: way.touched, ..Mark::new() });
    }
}

/// Makes hunks pending again that were so at the checkpoint, and that the rewind from `earlier` has brought back.
fn revive_hunks(texts: &mut Texts, earlier: &Content, then: &Content, base: &Content, mark: Mark) {
    let hub = texts.hub.clone();
    let mut pending_then = Side::aligned(&then.text, base.text.clone());
    pending_then.follow(&then.text, &hub, &diff::edits(&then.text, &hub), Policy::Carry { touch: true });
    pending_then.refine(&hub);
    let rewound = Side::aligned(&hub, earlier.text.clone());
    for gap in pending_then.gaps.iter().rev().filter(|gap| rewound.touches(&gap.hub)) {
        if let Some(range) =
            texts.base.locate(&gap.hub).filter(|_| !gap.hub.is_empty() || !texts.base.touches(&gap.hub))
        {
            let old = Edit { range, ..pending_then.edit_of(gap) };
            texts.base.edit(&hub, &[old], Policy::Record(Mark { touched: mark.touched || gap.mark.touched, ..mark }));
        }
    }
    texts.base.refine(&hub);
    if texts.shape != earlier.shape && texts.shape == then.shape {
        (texts.base_shape, texts.whole) = (base.shape.clone(), mark);
    }
}

impl Project {
    /// This moment, to be stored with a message of the user's.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(tick())
    }

    /// What [`Project::rewind`] would do now. Blocks.
    pub fn preview_rewind(&self, to: Checkpoint) -> Result<RewindPreview> {
        Ok(self.io().plan_rewind(to)?.0)
    }

    /// Takes back the agent's changes since a checkpoint. Lines that the user has changed too stay as they are. Undone
    /// by [`Project::undo_rewind`]. Blocks.
    pub fn rewind(&self, to: Checkpoint, conversation: Conversation) -> Result<RewindPreview> {
        let mut io = self.io();
        let (preview, ways) = io.plan_rewind(to)?;
        let mut plans: Vec<_> = preview.files.iter().collect();
        // Removals go first, since a file may stand where another file's folder has to return.
        plans.sort_by_key(|plan| plan.kind != FileKind::Deleted);
        let spread = Spread::written(QUIETLY);
        let spread = if conversation == Conversation::Kept { spread.untold() } else { spread };
        let (at, mut files, mut outcome) = (tick(), Vec::new(), Ok(()));
        io.keep_copies_ahead(
            at,
            plans.iter().filter(|plan| plan.needs_copy()).filter_map(|plan| self.loaded(&plan.path)),
        );
        for plan in plans {
            let rewound = io.rewind_file(plan, at, |texts| rewind_texts(texts, &ways[&plan.path], to, spread));
            if rewound.is_ok() && plan.conflicts.is_empty() {
                self.report(self.store.journal_rewound(&plan.path, to.0));
            }
            outcome = outcome.and(rewound.map(|undo| files.push(undo)));
        }
        io.remember(Undoable { files, rewind: Some(conversation) });
        outcome.map(|()| preview)
    }
}

impl Io<'_> {
    fn plan_rewind(&mut self, to: Checkpoint) -> Result<(RewindPreview, BTreeMap<PathBuf, Way>)> {
        let journal = self.project.store.journal()?;
        if to.0 < journal.floor {
            let message = "The code's history no longer reaches back that far. Pick a later message, or rewind only the conversation.";
            return Err(Error::Refused(message.into()));
        }
        let (pasts, not_kept) = pasts_since(journal, to);
        let (mut files, mut ways) = (Vec::new(), BTreeMap::new());
        for (path, past) in pasts {
            let way = Way::read(&past, &self.project.store)?;
            files.extend(self.plan(&path, &way.runs, past.iter().any(|past| past.origin == Origin::Command))?);
            ways.insert(path, way);
        }
        files.sort_by_key(|file| !file.during_command);
        Ok((RewindPreview { files, not_kept: not_kept.into_iter().collect() }, ways))
    }

    fn plan(&mut self, path: &Path, runs: &[(Content, Content)], during_command: bool) -> Result<Option<RewindFile>> {
        let mut texts = match self.load(path) {
            Ok(file) => file.lock().texts.clone(),
            Err(Error::Folder(_)) => self.register(path, Content::default(), None, None)?.lock().texts.clone(),
            Err(error) => return Err(error),
        };
        texts.forget_if_gone();
        let now = texts.settled();
        let (target, conflicts) = rewound(&now, runs);
        if !target.differs_from(&now) && conflicts.is_empty() {
            return Ok(None);
        }
        let (added, removed) = counts(&line_changes(&String::from(&now.text), &String::from(&target.text)));
        let whole = (added + removed == 0 && now.shape != target.shape)
            .then(|| describe(now.shape.as_ref(), target.shape.as_ref()));
        let kind = if now.shape == target.shape {
            FileKind::Modified
        } else {
            FileKind::of(now.shape.is_some(), target.shape.is_some())
        };
        Ok(Some(RewindFile {
            path: path.to_owned(),
            kind,
            added,
            removed,
            old: now.text,
            new: target.text,
            whole,
            conflicts,
            during_command,
        }))
    }

    fn rewind_file(&mut self, plan: &RewindFile, at: u64, work: impl Fn(&mut Texts)) -> Result<FileUndo> {
        let file = self.load(&plan.path)?;
        let now = file.lock().texts.settled();
        if plan.needs_copy() && now.shape.is_some() {
            self.keep_copy(at, &plan.path, &now)?;
        }
        let done = self.transact(&file, Cause::Deciding(at), work)?;
        Ok(FileUndo { file, at, before: done.before, after: done.after, hunks: Vec::new() })
    }
}
