//! This instance's spans, and what has changed during each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::activity::{Activity, Actor, Span};
use super::aside::Earlier;
use super::git_news::GitState;
use crate::clock::now;
use crate::{Author, FileKind};

/// How many stretches of the user's time are remembered.
const USER_TIMES: usize = 64;

/// What changed while a command ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Captured {
    /// The files that are now in the review, sorted.
    pub changed: Vec<(PathBuf, FileKind)>,
    /// The files and folders that were moved, from where and to where. They are in the review too.
    pub moved: Vec<(PathBuf, PathBuf)>,
    /// What changed outside the review: ignored folders, build products and large files.
    pub aside: Vec<(PathBuf, Earlier)>,
    /// Where the earlier bytes of those were last kept.
    pub copies: Option<PathBuf>,
    /// Why not all of it could be recorded yet. The user has been told, and no further capture begins until it can.
    pub failure: Option<String>,
}

impl Captured {
    /// Every path that it names.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let moved = self.moved.iter().flat_map(|(from, to)| [from, to]);
        let others = self.changed.iter().map(|(path, _)| path).chain(self.aside.iter().map(|(path, _)| path));
        others.chain(moved).map(PathBuf::as_path)
    }
}

#[derive(Default)]
struct Tally {
    /// Whether each changed file existed before, and whether it does now.
    changed: BTreeMap<PathBuf, (bool, bool)>,
    moved: Vec<(PathBuf, PathBuf)>,
    aside: BTreeMap<PathBuf, Earlier>,
    copies: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Running {
    pub(super) activity: Activity,
    tallies: HashMap<u64, Tally>,
    /// The stashes that agents have made since the user's last message.
    pub own_stashes: HashSet<String>,
    /// What the user has been told is outside the review.
    pub named: HashSet<PathBuf>,
    /// When this instance last showed life, by the wall clock, if a command runs.
    pub(super) pulse: Option<u64>,
}

impl Running {
    pub(super) fn begin(&mut self, span: Span, git: GitState) {
        self.add(span);
        self.activity.git = git;
    }

    pub(super) fn add(&mut self, span: Span) {
        self.tallies.insert(span.id, Tally::default());
        self.activity.spans.push(span);
    }

    /// Ends a span, or makes it a job's. `unfinished` is when it ended, if not all of its changes are stored.
    pub(super) fn end(&mut self, id: u64, as_job: bool, unfinished: Option<u64>) -> Captured {
        let Tally { changed, moved, aside, copies } = self.tallies.get_mut(&id).map(std::mem::take).unwrap_or_default();
        if let Some(span) = self.activity.spans.iter_mut().find(|span| span.id == id) {
            match (span.agent(), unfinished) {
                (Some(agent), _) if as_job => span.actor = Actor::Job(agent),
                (Some(_), Some(ended)) => _ = span.ended.get_or_insert(ended),
                _ => self.remove(|span| span.id == id),
            }
        }
        let lasting = changed.into_iter().filter(|(_, (existed, exists))| *existed || *exists);
        let changed = lasting.map(|(path, (existed, exists))| (path, FileKind::of(existed, exists))).collect();
        Captured { changed, moved, aside: aside.into_iter().collect(), copies, failure: None }
    }

    pub(super) fn remove(&mut self, over: impl Fn(&Span) -> bool) {
        for span in self.activity.spans.extract_if(.., |span| over(span)) {
            self.tallies.remove(&span.id);
        }
    }

    pub(super) fn has_job_besides(&self, id: u64) -> bool {
        self.activity
            .spans
            .iter()
            .any(|span| span.id != id && matches!(span.actor, Actor::Job(_)) && !span.awaits_reports)
    }

    pub fn is_capturing(&self) -> bool {
        self.activity.since().is_some()
    }

    pub fn has_command(&self) -> bool {
        self.activity.has(|actor| matches!(actor, Actor::Command(_)))
    }

    /// Time in which this instance has stood still is the user's.
    pub(super) fn note_pulse(&mut self) {
        let Some(last) = self.pulse.as_mut().map(|last| std::mem::replace(last, now())) else { return };
        if super::pulse::is_overdue(last) {
            self.add_user_time(last..now());
        }
    }

    /// For a move of `HEAD` that is known to be the user's.
    pub fn note_head(&mut self, head: Option<String>) {
        self.activity.git.head = head;
    }

    pub(super) fn add_user_time(&mut self, time: Range<u64>) {
        let times = &mut self.activity.user_times;
        match times.last_mut().filter(|last| last.end >= time.start) {
            Some(last) => last.end = last.end.max(time.end),
            None => times.push(time),
        }
        times.drain(..times.len().saturating_sub(USER_TIMES));
    }

    /// Whether others have yet to hear of time that the user spends writing.
    pub fn user_is_writing(&self) -> bool {
        self.activity.user_times.last().is_some_and(|time| time.end > now())
    }

    pub(super) fn to_publish(&self) -> Option<Activity> {
        (!self.activity.spans.is_empty() || !self.activity.user_times.is_empty()).then(|| self.activity.clone())
    }

    fn tallies_where(&mut self, is_concerned: impl Fn(&Span) -> bool) -> impl Iterator<Item = &mut Tally> {
        let spans = &self.activity.spans;
        // What an agent hears of in a command's result is no news at the end of its job.
        let is_told = |span: &Span| match span.actor {
            Actor::Job(agent) => spans.iter().any(|it| {
                matches!(it.actor, Actor::Command(own) if own == agent) && it.ended.is_none() && is_concerned(it)
            }),
            _ => false,
        };
        let ids: Vec<u64> = spans.iter().filter(|span| is_concerned(span) && !is_told(span)).map(|it| it.id).collect();
        self.tallies.iter_mut().filter(move |(id, _)| ids.contains(id)).map(|(_, tally)| tally)
    }

    pub fn note_changed(&mut self, path: &Path, author: Author, existed: bool, exists: bool) {
        // A job's log is no news in the result of whichever command runs beside it.
        let is_its_job = |span: &Span| matches!(span.actor, Actor::Job(_)) && span.writes_to(path);
        let is_log = self.activity.spans.iter().any(is_its_job);
        for tally in self.tallies_where(|span| if is_log { is_its_job(span) } else { is_suspect(span, author) }) {
            tally.changed.entry(path.to_owned()).or_insert((existed, exists)).1 = exists;
        }
    }

    pub fn note_moved(&mut self, from: &Path, to: &Path, author: Author) {
        self.tallies_where(|span| is_suspect(span, author))
            .for_each(|tally| tally.moved.push((from.to_owned(), to.to_owned())));
    }

    /// Returns whether this is the first time in this run.
    pub fn note_aside(&mut self, path: &Path, earlier: Earlier, copies: &Path) -> bool {
        for tally in self.tallies_where(|_| true) {
            let worst = tally.aside.entry(path.to_owned()).or_insert(earlier);
            *worst = earlier.max(*worst);
            tally.copies = (earlier == Earlier::Kept).then(|| copies.to_owned()).or(tally.copies.take());
        }
        self.named.insert(path.to_owned())
    }
}

fn is_suspect(span: &Span, author: Author) -> bool {
    span.agent().is_some_and(|agent| author.may_be(agent))
}
