//! The "Check:" lines of a call that changed files: what was found, and how far the check went.

use std::path::Path;
use std::time::{Duration, Instant};

use benchmate_host::blocking;
use benchmate_host::intel::{Hit, Verdict};
use benchmate_project::{Change, Rope};
use benchmate_sys::text::count;
use tracing::{Instrument, debug_span};

use crate::Call;

/// Once a call has spent this long on its files, the others go unchecked.
const PATIENCE: Duration = Duration::from_secs(15);
const LISTED: usize = 15;

pub(super) struct Checker<'a> {
    call: &'a Call,
    spent: Duration,
    pub found_errors: bool,
}

impl<'a> Checker<'a> {
    pub fn new(call: &'a Call) -> Self {
        Checker { call, spent: Duration::ZERO, found_errors: false }
    }

    async fn text(&self, path: &Path) -> Option<Rope> {
        let (project, path) = (self.call.scope.project.clone(), path.to_owned());
        blocking(move || project.read_text(&path)).await.ok()
    }

    /// Judges the file as it now stands, which after a partial accept or a formatter is not what the model wrote.
    pub async fn written(&mut self, change: &Change, path: &Path) -> Option<String> {
        if self.spent > PATIENCE {
            return Some(Verdict::NotChecked { why: "the files before it took too long".into() }.to_string());
        }
        let (started, now) = (Instant::now(), self.text(path).await.unwrap_or_else(|| change.new.clone()));
        let users = async { if change.removed > 0 { self.users(path, &change.old, &now).await } else { None } };
        let both = async { tokio::join!(self.call.scope.intel.verdict(path, &change.old, &now), users) };
        let (verdict, users) = self.call.access.unless_cancelled(both).instrument(debug_span!("verdict")).await.ok()?;
        self.spent += started.elapsed();
        self.found_errors |= users.is_some() || matches!(verdict, Verdict::NewErrors(_));
        Some(match (&verdict, users) {
            (Verdict::Clean { .. }, Some(users)) => {
                format!("Check: no new error in this file, but it no longer {users}")
            }
            (Verdict::Clean { .. }, None) => format!("{verdict} That covers this file only."),
            (_, Some(users)) => format!("{verdict}\nIt no longer {users}"),
            (_, None) => verdict.to_string(),
        })
    }

    pub async fn removed(&mut self, change: &Change) -> Option<String> {
        self.gone(&change.path, &change.old).await
    }

    pub async fn moved(&mut self, from: &Path, to: &Path) -> Option<String> {
        self.gone(from, &self.text(to).await?).await
    }

    async fn gone(&mut self, path: &Path, old: &Rope) -> Option<String> {
        let users = self.call.access.unless_cancelled(self.users(path, old, &Rope::new())).await.ok()??;
        self.found_errors = true;
        Some(format!("Check: {} no longer {users}", self.call.scope.shown(path)))
    }

    async fn users(&self, path: &Path, old: &Rope, new: &Rope) -> Option<String> {
        let scope = &self.call.scope;
        let hits = scope.intel.broken_users(path, old, new, &self.call.readable()).await;
        // Of many uses, each file's first says most.
        let groups: Vec<_> = hits.chunk_by(|a, b| hits.len() > LISTED && a.place.path == b.place.path).collect();
        let mut text = "defines a name that other files use:".to_owned();
        for group in groups.iter().take(LISTED) {
            let Hit { place, line } = &group[0];
            let more = if group.len() > 1 { format!(" (and {} more)", group.len() - 1) } else { String::new() };
            text += &format!("\n{}:{}: {line}{more}", scope.shown(&place.path), place.position.line + 1);
        }
        if groups.len() > LISTED {
            text += &format!("\n… and {}", count(groups.len() - LISTED, "more file"));
        }
        (!hits.is_empty()).then_some(text)
    }
}
