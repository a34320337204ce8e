//! A verdict on each file in the review queue, kept current in the background.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_project::{Badge, Tone};
use parking_lot::Mutex;
use ropey::Rope;
use tokio::sync::Notify;

use super::problems::PAUSE;
use super::{Intel, Update, Verdict};

/// Checking makes a server publish, which asks for another try: so tries are counted.
const MAX_TRIES: usize = 4;

#[derive(Default)]
pub(super) struct Badges {
    judged: Mutex<HashMap<PathBuf, Judged>>,
    /// Files to look at, each with its text from before a decision changed it.
    outdated: Mutex<BTreeMap<PathBuf, Option<Rope>>>,
    wake: Arc<Notify>,
}

impl Drop for Badges {
    fn drop(&mut self) {
        self.wake.notify_one();
    }
}

struct Judged {
    base: Rope,
    text: Rope,
    verdict: Verdict,
    tries: usize,
    wants_retry: bool,
}

impl Verdict {
    /// A few words for the review.
    pub fn badge(&self) -> Badge {
        let (text, tone) = match self {
            Verdict::Clean { server: Some(_), .. } => ("✓ clean".to_owned(), Tone::Good),
            Verdict::Clean { server: None, .. } => ("✓ syntax clean".to_owned(), Tone::Good),
            Verdict::NewErrors(errors) if errors.len() == 1 => ("✗ 1 new error".to_owned(), Tone::Bad),
            Verdict::NewErrors(errors) => (format!("✗ {} new errors", errors.len()), Tone::Bad),
            Verdict::NotChecked { .. } => ("not checked".to_owned(), Tone::Neutral),
        };
        Badge { text, tone }
    }
}

impl Intel {
    /// The verdict on a file's pending hunks, if there is one for its present text. Doesn't touch the disk.
    pub fn pending_verdict(&self, path: &Path) -> Option<Verdict> {
        let text = self.0.project.document(path)?.snapshot().text;
        let judged = self.0.badges.judged.lock();
        judged.get(path).filter(|judged| judged.text.is_instance(&text)).map(|judged| judged.verdict.clone())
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
                files.sort_by_cached_key(|(path, _)| !intel.0.tabs.lock().contains_key(path));
                for (path, rejected_from) in files {
                    intel.judge_pending(&path).await;
                    if let Some(before) = rejected_from {
                        intel.judge_rejection(&path, &before).await;
                    }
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
        let badge = verdict.badge();
        self.0.badges.judged.lock().insert(path.to_owned(), Judged { base, text, verdict, tries, wants_retry: false });
        project.set_badge(path, Some(badge));
        self.tell(Update::Changed);
    }

    /// Says what a rejection broke. No badge can, when it took the file's last hunk.
    async fn judge_rejection(&self, path: &Path, before: &Rope) {
        let file = path.to_owned();
        let Ok(text) = self.blocking(move |intel| intel.text(&file)).await else { return };
        if let Verdict::NewErrors(errors) = self.verdict(path, before, &text).await
            && let Some(first) = errors.first()
        {
            let place = format!("{}:{}", benchmate_sys::text::shown_path(self.0.project.root(), path), first.line);
            self.tell(Update::Warning(format!("That leaves an error at {place}: {}", first.message)));
        }
    }
}
