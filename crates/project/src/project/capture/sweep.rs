//! Bringing an inventory up to date, and making hunks of what agents have changed since.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::aside::Aside;
use super::git_news::{has, tree_of};
use super::inventory::{Entry, Kind, under};
use super::rules::{Rules, Standing};
use super::survey::{Difference, MAX_FILES, Survey};
use super::suspects::{Peer, Suspects};
use super::{MAX_KEPT_BYTES, copies};
use crate::clock::tick;
use crate::disk;
use crate::project::document::is_idle;
use crate::project::lock::Locked;
use crate::{Author, Error, Project, Result};

/// The largest new ignored text file that becomes a hunk. Any other is a build product.
const MAX_IGNORED_BYTES: u64 = 1 << 20;

/// A build writes many files. Among so few there may be one that the user's other editor saved.
const SAVED_BY_HAND: usize = 20;

/// Whether a file that keeps growing may wait for a later sweep.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    Unhurried,
    Final,
}

fn file(entry: &Option<Entry>) -> Option<&Entry> {
    entry.as_ref().filter(|entry| !entry.is_folder())
}

struct Sweep<'a> {
    project: &'a Project,
    rules: Rules,
    suspects: Rc<Suspects>,
    /// The inventory is this instance's own.
    own: bool,
}

impl Project {
    /// Sweeps the inventory of an instance, at or under `paths`. What can't be stored stays out of
    /// date in it, to be found again. The caller holds `sweeping`.
    pub(super) fn sweep(&self, peer: &Peer, paths: &[PathBuf], pace: Pace) -> Result<()> {
        self.locked().sync_stored_moves();
        let (instance, since) = (peer.folder.as_path(), peer.activity.since().unwrap_or_default());
        let (inventory, own) = (self.inventory_of(instance, since)?, instance == self.store.instance_folder());
        let mut rules = Rules::new(self);
        let mut survey = Survey::take(self.root(), &inventory.read(), paths, &mut rules);
        let mut sweep = Sweep { project: self, rules, suspects: Rc::new(Suspects::gather(self, Some(instance))), own };
        let (first, rule_files) = (own && !inventory.read().is_taken(), survey.rule_files.take());

        let moves = if first { Vec::new() } else { sweep.find_moves(&mut survey, peer.alive) };
        moves.iter().for_each(|(from, to)| inventory.write().follow_move(from, to));
        if !moves.is_empty() {
            let made = |(from, to): (PathBuf, PathBuf)| {
                let by = sweep.suspects.blame(&to).map(|author| (tick(), author));
                (from, to, by)
            };
            sweep.locked().follow_moves(moves.into_iter().map(made).collect(), true);
        }

        let is_growing = |path: &Path| self.loaded(path).is_some_and(|file| file.lock().is_growing());
        let (mut later, mut differences): (Vec<_>, Vec<_>) =
            survey.differences().into_iter().partition(|it| pace == Pace::Unhurried && is_growing(&it.path));
        let mut aside = Aside::new(self, &sweep.suspects, own || !peer.alive);
        let few = differences.len() <= SAVED_BY_HAND;
        let mut reviewed = vec![false; differences.len()];
        for (difference, reviewed) in differences.iter_mut().zip(&mut reviewed) {
            *reviewed = sweep.sort(difference, few, &mut aside);
        }
        let copied = (!first).then(|| inventory.read().copied_bytes);
        // What a job keeps rewriting is copied when a command is about to run, not each time.
        let eager = sweep.suspects.any_command();
        let to_copy = differences.iter_mut().filter(|difference| own && (eager || !aside.holds(&difference.path)));
        let mut outcome = copies::secure(to_copy, copied, &mut sweep.rules, &self.store);

        let (mut locked, mut settled) = (sweep.locked(), Vec::new());
        for (difference, reviewed) in differences.into_iter().zip(reviewed) {
            match if reviewed { sweep.review(&mut locked, &difference, &mut aside) } else { Ok(()) } {
                Ok(()) => settled.push(difference),
                Err(error) => {
                    outcome = Err(error);
                    later.push(difference);
                }
            }
        }
        if sweep.suspects.any() {
            outcome = outcome.and(locked.sync_loaded(|state| pace == Pace::Final || !state.is_growing()));
            locked.follow_head();
        }
        aside.name_written_in_opaque_folders(&inventory.read());
        aside.announce(&mut locked);
        drop(locked);

        let failed = settled.iter().filter(|_| outcome.is_err());
        self.watch.look_again(self.root(), later.iter().chain(failed).map(|it| it.path.clone()).filter(|_| own));
        if !own {
            return outcome;
        }
        sweep.watch_new_folders(&settled, first);
        sweep.note_git();
        let mut inventory = inventory.write();
        settled.into_iter().for_each(|Difference { path, after, .. }| inventory.set(path, after));
        inventory.rule_files = rule_files.unwrap_or_else(|| std::mem::take(&mut inventory.rule_files));
        if first && inventory.entries.len() >= MAX_FILES {
            self.notice(format!(
                "This project has more than {MAX_FILES} files. The folders beyond those are treated as ignored ones."
            ));
        }
        outcome
    }
}

impl<'a> Sweep<'a> {
    fn locked(&self) -> Locked<'a> {
        self.project.locked().suspecting(self.suspects.clone())
    }

    fn find_moves(&self, survey: &mut Survey, alive: bool) -> Vec<(PathBuf, PathBuf)> {
        let (project, suspects) = (self.project, &self.suspects);
        // Where either end has been dealt with already, the two are a removal and a creation.
        let allowed = |from: &Path, to: &Path| {
            let in_use = under(&project.files.lock(), to).map(|(_, file)| file.clone()).collect::<Vec<_>>();
            in_use.iter().all(|file| is_idle(file) && !file.lock().texts.exists())
                && project.loaded(from).is_none_or(|file| file.lock().texts.shape.is_some())
                // An instance may have been killed when it had moved the review already.
&& (!alive || project.store.review_stamp(to).is_none())
        };
        let same_bytes = |old: &Entry, to: &Path| {
            suspects.news().is_some_and(|news| !news.user_moved_head)
                && old
                    .bytes(&self.rules, &project.store)
                    .is_some_and(|old| disk::read_bytes(to, old.len() as u64 + 1).is_ok_and(|new| new == old))
        };
        survey.find_moves(allowed, same_bytes)
    }

    /// Sets an agent's change aside if it can't or shouldn't be a hunk. Returns whether the review is to take it in.
    fn sort(&mut self, difference: &mut Difference, few: bool, aside: &mut Aside) -> bool {
        if !self.suspects.any() || difference.incidental {
            if difference.before.as_ref().zip(difference.after.as_ref()).is_some_and(|(old, new)| !old.has_data_of(new))
            {
                self.project.captures.running.lock().rewritten.remove(&difference.path);
            }
            return false;
        }
        let Difference { path, before, after, .. } = &*difference;
        if after.as_ref().is_some_and(|new| new.kind == Kind::Folder) && before.is_none() {
            if self.suspects.blame(path).is_some() && !self.rules.ignores_folder(path) {
                self.project.store.note_made(path);
            }
            return false;
        }
        let untouched = match (before, after) {
            (Some(old), Some(new)) if old.has_copy() => !old.racy && old.stamp == new.stamp,
            (Some(old), Some(new)) => old.is_folder() == new.is_folder() && old.has_data_of(new),
            _ => false,
        };
        let is_opaque = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_opaque_folder);
        let is_file = file(before).or(file(after)).is_some();
        if untouched || !(is_file || is_opaque(before) || is_opaque(after)) {
            return false;
        }
        if is_file && self.was_brought(difference) {
            self.suspects.brought.borrow_mut().insert(path.clone());
        }
        let standing = self.rules.standing(path);
        let fits = match (file(before), file(after)) {
            (Some(old), _) => old.has_copy() && old.standing.min(standing) != Standing::InIgnoredFolder,
            (None, Some(new)) => match standing {
                Standing::Source => new.stamp.size <= MAX_KEPT_BYTES,
                Standing::Ignored => {
                    new.stamp.size <= MAX_IGNORED_BYTES
                        && disk::read(path, None, None).is_ok_and(|new| new.format().is_some())
                }
                Standing::InIgnoredFolder => false,
            },
            (None, None) => false,
        };
        let is_followed = self.project.loaded(path).is_some() || self.project.store.review_stamp(path).is_some();
        let Some(author) = self.suspects.blame(path) else {
            // Whoever else captures has to learn that this was the user's.
            return is_file && (is_followed || (fits && !(self.own && self.suspects.alone)));
        };
        let has_baseline = is_file && file(before).is_none_or(Entry::has_copy);
        if fits || (is_followed && has_baseline) {
            return true;
        }
        let top = self.rules.ignored_top(path).to_owned();
        aside.add(difference, top, author, &self.rules);
        if let Some(new) =
            difference.after.as_mut().filter(|new| new.kind == Kind::Uncopied && aside.holds(&difference.path))
        {
            new.standing = standing;
            let only_the_agents =
                !author.uncertain && file(&difference.before).is_none_or(|old| old.kind != Kind::Uncopied);
            if standing != Standing::Source && only_the_agents {
                if few && standing == Standing::InIgnoredFolder && new.stamp.size <= MAX_IGNORED_BYTES {
                    self.project.captures.running.lock().rewritten.insert(difference.path.clone());
                } else {
                    new.kind = Kind::Output;
                }
            }
            new.racy |= new.kind == Kind::Uncopied && new.stamp.size <= MAX_KEPT_BYTES && !self.suspects.any_command();
        }
        false
    }

    /// Whether the user's move of `HEAD` explains all of a difference.
    fn was_brought(&self, Difference { path, before, after, .. }: &Difference) -> bool {
        let (suspects, store) = (&self.suspects, &self.project.store);
        let explains = || {
            let (news, git) = (suspects.news().filter(|news| news.user_moved_head)?, suspects.repository()?);
            let old = match file(before) {
                Some(old) => Some(old.bytes(&self.rules, store)?),
                None => None,
            };
            let new = file(after).map(|_| disk::read_bytes(path, crate::MAX_FILE_BYTES)).transpose().ok()?;
            let trees = [suspects.seen_git()?, &news.now].map(|state| tree_of(git, state.head.as_deref()));
            Some(has(git, trees[0].as_ref(), path, old.as_deref()) && has(git, trees[1].as_ref(), path, new.as_deref()))
        };
        explains().unwrap_or(false)
    }

    fn review(&self, locked: &mut Locked, difference: &Difference, aside: &mut Aside) -> Result<()> {
        let Difference { path, before, after, .. } = difference;
        if let (Some(old), Some(new)) = (file(before), file(after))
            && old.has_copy()
            && (&old.kind, old.stamp.mode) == (&new.kind, new.stamp.mode)
        {
            return Ok(());
        }
        locked.let_others_in();
        let knew_it = self.project.loaded(path).is_some() || self.project.store.review_stamp(path).is_some();
        let has_baseline = || self.suspects.baseline(path, 0).map(|before| before.is_some());
        let lost = matches!(file(before), Some(Entry { kind: Kind::InGit(_) | Kind::Copied(_), .. })) && !knew_it;
        match locked.load(path) {
            Err(error @ (Error::Write { .. } | Error::NewerFormat(_) | Error::Repository(_))) => return Err(error),
            // The copy can be gone: a command may have removed git's objects.
            Ok(file) if !(lost && is_idle(&file)) || has_baseline()? => {}
            _ => {
                let author = self.suspects.blame(path).unwrap_or(Author { agent: None, uncertain: true });
                aside.add(difference, path.clone(), author, &self.rules);
            }
        }
        Ok(())
    }

    /// By itself the watcher keeps out of ignored folders, and can't know of those that have ceased to be.
    fn watch_new_folders(&mut self, settled: &[Difference], first: bool) {
        let folders = settled.iter().filter(|it| it.after.as_ref().is_some_and(|new| new.kind == Kind::Folder));
        let wanted = folders.filter(|it| !first || self.rules.ignores_folder(&it.path)).map(|it| it.path.clone());
        self.project.watch.extend(wanted.collect());
    }

    fn note_git(&self) {
        let Some((seen, news)) = self.suspects.seen_git().zip(self.suspects.news()) else { return };
        if news.user_moved_head && self.suspects.any_command() && !self.suspects.brought.borrow().is_empty() {
            self.project.notice(
                "A checkout or a pull happened while the agent's command ran. It counts as yours, so it made no hunks."
                    .to_owned(),
            );
        }
        let mut running = self.project.captures.running.lock();
        if self.suspects.spans().iter().any(|span| span.drives_git && span.agent().is_some()) {
            running.own_stashes.extend(news.now.stashes.iter().filter(|it| !seen.stashes.contains(it)).cloned());
        }
        running.activity.git = news.now.clone();
    }
}
