//! Documents: one for each loaded file, shared by the editor, the agent, search and the language servers.

mod history;
pub(crate) mod sync;
pub(crate) mod texts;
pub(crate) mod transaction;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use ropey::Rope;

use self::history::{Filing, History};
use self::texts::Texts;
use self::transaction::{Cause, LateHunks};
use crate::disk::{Content, Stamp};
use crate::event::Feed;
use crate::review::hunks_of;
use crate::text::edit::fit;
use crate::text::side::Mark;
use crate::{Author, Badge, Bias, Edit, Event, Hunk, Project, Result, TextChange};

/// A loaded file. Its lock is only ever held for work in memory.
pub(crate) type File = Arc<Mutex<State>>;

pub(crate) struct State {
    pub path: PathBuf,
    pub texts: Texts,
    /// Grows with every change of `texts`.
    pub revision: u64,
    history: History,
    hunks: Option<Arc<[Hunk]>>,
    pub badge: Option<Badge>,
    /// That of the file when it last had the text of `texts.disk`.
    pub stamp: Option<Stamp>,
    /// That of the stored review, as last read or written.
    pub record_stamp: Option<Stamp>,
    /// The commit that the pending hunks were last compared with.
    pub head: Option<String>,
}

impl State {
    pub fn new(path: PathBuf, content: Content, stamp: Option<Stamp>) -> Self {
        let (texts, history) = (Texts::new(content), History::default());
        Self { path, texts, revision: 0, history, hunks: None, badge: None, stamp, record_stamp: None, head: None }
    }

    pub fn hunks(&mut self) -> Arc<[Hunk]> {
        self.hunks.get_or_insert_with(|| hunks_of(&self.texts).into()).clone()
    }

    /// Replaces the texts, and queues the events that tell of it.
    fn install(&mut self, mut texts: Texts, author: Author, filing: Filing, feed: &Feed) {
        let steps = std::mem::take(&mut texts.steps);
        let reviewed = self.texts.has_hunks() || texts.has_hunks();
        self.texts = texts;
        self.revision += 1;
        self.hunks = None;
        self.history.file(&steps, filing);
        for step in steps {
            let edits: Arc<[Edit]> = step.edits.into();
            self.history.advance(edits.clone());
            let (path, version) = (self.path.clone(), self.history.version);
            feed.queue(Event::Text(TextChange {
                path,
                version,
                author,
                before: step.before,
                after: step.after,
                edits,
            }));
        }
        if reviewed {
            feed.queue(Event::Review(self.path.clone()));
        }
    }
}

/// A document at one instant.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The text on screen, proposals included. It has the file's own line endings, and no BOM.
    pub text: Rope,
    /// Grows by one with every transaction.
    pub version: u64,
    /// Whether a save would change the file.
    pub dirty: bool,
    /// Whether the file is on disk.
    pub exists: bool,
    /// Proposed and pending hunks, in order.
    pub hunks: Arc<[Hunk]>,
    /// The name of the file's encoding.
    pub encoding: &'static str,
    /// The ending of the first line.
    pub line_ending: &'static str,
}

/// A handle on a loaded file. The file is unloaded once it has no handle, no unsaved text and no hunk.
#[derive(Clone)]
pub struct Document {
    pub(crate) project: Project,
    pub(crate) file: File,
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Document").field(&self.path()).finish()
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        // The project's own reference and this one are the last two.
        if Arc::strong_count(&self.file) == 2 && is_idle(&self.file) {
            self.project.wake_keeper();
        }
    }
}

/// Whether nothing would be lost by unloading the file.
pub(crate) fn is_idle(file: &File) -> bool {
    let texts = &file.lock().texts;
    !texts.is_dirty() && !texts.has_hunks() && texts.told.is_none()
}

impl Document {
    /// Where the file is now.
    pub fn path(&self) -> PathBuf {
        self.file.lock().path.clone()
    }

    /// Text, version and hunks, consistent with each other. Cheap enough for every frame.
    pub fn snapshot(&self) -> Snapshot {
        let mut state = self.file.lock();
        let hunks = state.hunks();
        let (texts, text) = (&state.texts, state.texts.shown.text.clone());
        let first_line_end = text.line_to_byte(1);
        let before_end = |distance| first_line_end.checked_sub(distance).map(|offset| text.byte(offset));
        let line_ending = match (before_end(2), before_end(1)) {
            (Some(b'\r'), Some(b'\n')) => "\r\n",
            (_, Some(b'\r')) => "\r",
            _ => "\n",
        };
        let encoding = texts.format().unwrap_or_default().encoding.name();
        let (version, dirty, exists) = (state.history.version, texts.is_dirty(), texts.exists());
        Snapshot { text, version, dirty, exists, hunks, encoding, line_ending }
    }

    fn change<T>(&self, filing: Filing, work: impl FnOnce(&mut History, &mut Texts) -> T) -> (T, u64) {
        let mut state = self.file.lock();
        let mut texts = state.texts.clone();
        let value = work(&mut state.history, &mut texts);
        state.install(texts, Author::User, filing, &self.project.feed);
        let version = state.history.version;
        drop(state);
        self.project.typed.store(true, Ordering::Release);
        self.project.feed.deliver();
        self.project.wake_keeper();
        (value, version)
    }

    /// The user's transaction. `edits` refer to the text of `version`, and are carried forward if that is old. With
    /// `join`, they are undone together with the user's previous ones. Returns the new version.
    pub fn edit(&self, version: u64, mut edits: Vec<Edit>, join: bool) -> u64 {
        let work = |history: &mut History, texts: &mut Texts| {
            for Edit { range, .. } in &mut edits {
                // A range never grows over text that its author hasn't seen.
                let start = history.map(range.start, version, history.version, Bias::After);
                *range = start..history.map(range.end, version, history.version, Bias::Before).max(start);
            }
            texts.typed(fit(&texts.shown.text, edits));
        };
        self.change(Filing::Typed { join }, work).1
    }

    /// Takes back the last step, whoever made it. Returns where the cursor belongs, or `None` if there is no step.
    pub fn undo(&self) -> Option<usize> {
        self.travel(Filing::Undo)
    }

    /// Repeats the step that was last undone. Returns as [`Document::undo`] does.
    pub fn redo(&self) -> Option<usize> {
        self.travel(Filing::Redo)
    }

    fn travel(&self, direction: Filing) -> Option<usize> {
        let work = |history: &mut History, texts: &mut Texts| {
            let mut cursor = None;
            for edits in history.take(direction)?.into_iter().rev() {
                cursor = edits.first().map(|edit| edit.range.start + edit.text.len());
                texts.typed(edits);
            }
            cursor
        };
        self.change(direction, work).0
    }

    /// Carries an offset from one version to a later one. Only the last 4096 versions count, so clamp the result.
    pub fn map_offset(&self, offset: usize, from: u64, to: u64, bias: Bias) -> usize {
        self.file.lock().history.map(offset, from, to, bias)
    }

    /// Merges outside changes, then writes the document without its undecided proposals. Blocks.
    pub fn save(&self) -> Result<()> {
        let mut io = self.project.io();
        io.sync(&self.file)?;
        io.transact(&self.file, Cause::Save, Texts::save)?;
        self.project.wake_keeper();
        Ok(())
    }

    /// Takes in outside changes now, for files that aren't watched. Blocks.
    pub fn reload(&self) -> Result<()> {
        self.project.io().sync(&self.file)
    }

    /// Drops the unsaved text, as an edit that can be undone. What a command wrote in the same lines becomes hunks.
    pub fn discard(&self) {
        self.change(Filing::Other, |_, texts| {
            let typed_in = texts.proposed().filter(|mark| mark.touched).map(|mark| mark.id).collect();
            texts.reject_proposed(&typed_in);
            if texts.disk.gaps.iter().any(|gap| gap.mark.during_command) {
                let (before, mark) = (texts.clone(), Mark { during_command: true, ..Mark::new() });
                texts.admit_overruled(mark);
                let late = LateHunks { file: self.file.clone(), at: mark.since, before, after: texts.clone() };
                self.project.late_hunks.lock().push(late);
            }
            texts.discard();
        });
    }
}
