//! Problems in the editor and in a list, and the verdict on a hunk.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use benchmate_agent::intel::Problem;
use benchmate_project::{Badge, Tone};

use super::{cursor, navigate};
use crate::Location;
use crate::app::App;
use crate::app::editor;
use crate::app::overlay::Item;

/// The problems of an open file, in order.
pub(crate) fn problems(app: &App, path: &Path) -> Arc<[Problem]> {
    app.scope.intel.problems(path)
}

/// The badge for the hunk on these 0-based lines.
pub(crate) fn badge(app: &App, path: &Path, lines: Range<usize>) -> Badge {
    let checking = || Badge { text: "checking…".to_owned(), tone: Tone::Neutral };
    app.scope.intel.pending_badge(path, lines).unwrap_or_else(checking)
}

pub(super) fn list(app: &mut App, _: &str) {
    let mut picker = navigate::places("Problems").empty("No problems in the open files");
    let (feed, intel, project) = (picker.feed(app), app.scope.intel.clone(), app.project.clone());
    app.runtime.spawn(async move {
        let files = intel.all_problems().await;
        let mut all: Vec<_> =
            files.iter().flat_map(|(path, problems)| problems.iter().map(move |it| (path, it))).collect();
        all.sort_by_key(|(_, problem)| problem.severity);
        let item = |(path, problem): (&std::path::PathBuf, &Problem)| {
            let label = crate::paths::at_line(&project, path, problem.line);
            let location = Location::at(path.clone(), problem.line, problem.column);
            Item::new(label, location).detail(problem.message.clone()).right(problem.severity.name())
        };
        feed.set(all.into_iter().map(item).collect());
    });
    app.show(picker);
}

/// Goes to the next or the previous problem of the file, round its ends, and shows all of its message.
pub(super) fn step(app: &mut App, forward: bool) {
    let Some(at) = cursor(&app.editor) else { return };
    let (all, here) = (problems(app, &at.path), (at.position.line + 1, at.position.column + 1));
    let next = match forward {
        true => all.iter().find(|it| (it.line, it.column) > here).or(all.first()),
        false => all.iter().rfind(|it| (it.line, it.column) < here).or(all.last()),
    };
    let Some(next) = next else { return app.notify("No problems in this file") };
    editor::open(app, Location::at(at.path, next.line, next.column));
    super::hover::show_problems(app);
}
