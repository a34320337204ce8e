//! A verdict on each file in the review queue, kept current in the background.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use benchmate_ast::Language;
use benchmate_project::{Badge, Tone};
use benchmate_sys::text::{count, shown_path};
use parking_lot::Mutex;
use ropey::Rope;
use tokio::sync::Notify;

use super::problems::PAUSE;
use super::{Intel, Update, Verdict, everything};

/// Checking makes a server publish, which asks for another try: so tries are counted.
const MAX_TRIES: usize = 4;

#[derive(Default)]
pub(super) struct Badges {
    judged: Mutex<HashMap<PathBuf, Judged>>,
    /// Files to look at, each with its text from before a decision changed it.
    outdated: Mutex<BTreeMap<PathBuf, Option<Rope>>>,
    users_outdated: AtomicBool,
    wake: Arc<Notify>,
}

impl Drop for Badges {
    fn drop(&mut self) {
        self.wake.notify_one();
    }
}

#[derive(Clone)]
struct Judged {
    base: Rope,
    text: Rope,
    verdict: Verdict,
    /// The files that use a name which it has lost; `None` if it has lost none.
    broken: Option<Vec<PathBuf>>,
    tries: usize,
    wants_retry: bool,
}

impl Judged {
    /// A few words for the review. With a hunk's 0-based `lines`, they name the error that is nearest to it.
    fn badge(&self, root: &Path, lines: Option<Range<usize>>) -> Badge {
        let (text, tone) = match (&self.verdict, self.broken.as_deref().unwrap_or_default()) {
            (Verdict::NewErrors(errors), _) => {
                let nearest = lines.and_then(|lines| {
                    errors.iter().min_by_key(|it| (!lines.contains(&(it.line - 1)), it.line.abs_diff(lines.start)))
                });
                let place = nearest.map(|error| format!(" (line {})", error.line)).unwrap_or_default();
                (format!("✗ {}{place}", count(errors.len(), "new error")), Tone::Bad)
            }
            (_, [user]) => (format!("✗ breaks {}", shown_path(root, user)), Tone::Bad),
            (_, users @ [_, ..]) => (format!("✗ breaks {} files", users.len()), Tone::Bad),
            (Verdict::Clean { server: Some(_), .. }, []) => ("✓ clean".to_owned(), Tone::Good),
            (Verdict::Clean { server: None, .. }, []) => ("✓ syntax clean".to_owned(), Tone::Good),
            (Verdict::NotChecked { .. }, []) => ("not checked".to_owned(), Tone::Neutral),
        };
        Badge { text, tone }
    }
}

impl Intel {
    /// The badge for the hunk on these 0-based lines, if the file's present text has been judged. A hunk can break a
    /// line far from it, so every hunk names errors. Doesn't touch the disk.
    pub fn pending_badge(&self, path: &Path, lines: Range<usize>) -> Option<Badge> {
        let text = self.0.project.document(path)?.snapshot().text;
        let judged = self.0.badges.judged.lock();
        let judged = judged.get(path).filter(|judged| judged.text.is_instance(&text))?;
        Some(judged.badge(self.0.project.root(), Some(lines)))
    }

    /// A change to one file may mend or break the users of a name that another has lost.
    pub(super) fn outdate_users(&self, changed: &[PathBuf]) {
        if changed.iter().any(|path| Language::from_path(path).is_some_and(|language| language.is_code())) {
            self.0.badges.users_outdated.store(true, Ordering::Relaxed);
            self.0.badges.wake.notify_one();
        }
    }

    pub(super) fn outdate_badge(&self, path: &Path, rejected_from: Option<&Rope>) {
        if self.0.watcher.get().is_some() {
            let mut outdated = self.0.badges.outdated.lock();
            let earliest = outdated.entry(path.to_owned()).or_default();
            *earliest = earliest.take().or_else(|| rejected_from.cloned());
            self.0.badges.wake.notify_one();
        }
    }

    /// Judges again the files that no server had answered for, or with `all`, every file.
    pub(super) fn retry_badges(&self, all: bool) {
        for (path, judged) in self.0.badges.judged.lock().iter_mut() {
            if all || matches!(judged.verdict, Verdict::NotChecked { .. }) && judged.tries < MAX_TRIES {
                judged.wants_retry = true;
                self.outdate_badge(path, None);
            }
        }
    }

    pub(super) fn keep_badges(&self) {
        self.0.project.queue().iter().for_each(|file| self.outdate_badge(&file.path, None));
        let (weak, wake) = (self.downgrade(), self.0.badges.wake.clone());
        self.0.runtime.spawn(async move {
            loop {
                wake.notified().await;
                tokio::time::sleep(PAUSE).await;
                let Some(intel) = Intel::upgrade(&weak) else { return };
                let mut files = Vec::from_iter(std::mem::take(&mut *intel.0.badges.outdated.lock()));
                let users_outdated = intel.0.badges.users_outdated.swap(false, Ordering::Relaxed);
                files.sort_by_cached_key(|(path, _)| !intel.0.tabs.lock().contains_key(path));
                for (path, rejected_from) in files {
                    intel.judge_pending(&path).await;
                    if let Some(before) = rejected_from {
                        intel.judge_rejection(&path, &before).await;
                    }
                }
                if users_outdated {
                    intel.judge_users_again().await;
                }
            }
        });
    }

    async fn judge_pending(&self, path: &Path) {
        let project = &self.0.project;
        let shown = project.document(path).map(|document| document.snapshot());
        let texts = shown.and_then(|shown| Some((shown.hunks.first()?.old_text.clone(), shown.text)));
        // A file that was deleted or emptied has nothing to check.
        let Some((base, text)) = texts.filter(|(_, text)| text.len_bytes() > 0) else {
            self.0.badges.judged.lock().remove(path);
            return;
        };
        let earlier = self.0.badges.judged.lock().get(path).filter(|it| it.base == base && it.text == text).map(|it| {
            let kept = (!it.wants_retry).then(|| it.verdict.clone());
            (kept, it.tries, it.text.is_instance(&text))
        });
        let (verdict, tries) = match earlier {
            Some((Some(_), _, true)) => return,
            Some((Some(verdict), tries, false)) => (verdict, tries),
            Some((None, tries, _)) => (self.verdict(path, &base, &text).await, tries + 1),
            None => (self.verdict(path, &base, &text).await, 1),
        };
        let broken = self.broken_files(path, &base, &text).await;
        self.publish_badge(path, Judged { base, text, verdict, broken, tries, wants_retry: false });
    }

    async fn broken_files(&self, path: &Path, base: &Rope, text: &Rope) -> Option<Vec<PathBuf>> {
        let users = self.users_of_lost_names(path, base, text, &everything()).await?;
        Some(Vec::from_iter(BTreeSet::from_iter(users.into_iter().map(|hit| hit.place.path))))
    }

    async fn judge_users_again(&self) {
        let losers: Vec<_> = (self.0.badges.judged.lock().iter())
            .filter(|(_, judged)| judged.broken.is_some())
            .map(|(path, judged)| (path.clone(), judged.clone()))
            .collect();
        for (path, judged) in losers {
            let broken = self.broken_files(&path, &judged.base, &judged.text).await;
            // A retry may have been asked for meanwhile.
            let latest = self.0.badges.judged.lock().get(&path).filter(|it| it.broken != broken).cloned();
            if let Some(latest) = latest {
                self.publish_badge(&path, Judged { broken, ..latest });
            }
        }
    }

    fn publish_badge(&self, path: &Path, judged: Judged) {
        let badge = judged.badge(self.0.project.root(), None);
        self.0.badges.judged.lock().insert(path.to_owned(), judged);
        self.0.project.set_badge(path, Some(badge));
        self.tell(Update::Changed);
    }

    /// Says what a rejection broke. No badge can, when it took the file's last hunk.
    async fn judge_rejection(&self, path: &Path, before: &Rope) {
        let file = path.to_owned();
        let Ok(text) = self.blocking(move |intel| intel.text(&file)).await else { return };
        if let Verdict::NewErrors(errors) = self.verdict(path, before, &text).await
            && let Some(first) = errors.first()
        {
            let place = format!("{}:{}", shown_path(self.0.project.root(), path), first.line);
            self.tell(Update::Warning(format!("That leaves an error at {place}: {}", first.message)));
        }
    }
}
