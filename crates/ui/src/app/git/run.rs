//! Runs operations that change the repository: one at a time, and only once its programs are trusted.

use benchmate_project::Project;
use benchmate_project::git::{Error, Git, Result};
use ratatui::text::Span;

use super::watch;
use crate::app::App;
use crate::app::overlay::TextView;
use crate::app::projects;
use crate::markdown::ansi;

/// Runs `then` if git would run nothing of the repository's own, or once the user trusts the project.
pub(super) fn when_trusted(app: &mut App, then: impl FnOnce(&mut App, Git) + Send + 'static) {
    let Some(git) = app.git.found().map(|(git, _)| git.clone()) else { return };
    let (scope, repository) = (app.scope.clone(), git.clone());
    let untrusted_programs = move || {
        let trust = scope.trust();
        let hooks = repository.hooks().unwrap_or_default().into_iter().map(|hook| format!("the hook {hook}"));
        let entries = trust.git_programs().into_iter().map(|(name, value)| format!("{name} = {value}"));
        let programs: Vec<_> = hooks.chain(entries).collect();
        Some(programs).filter(|programs| !programs.is_empty() && !trust.is_trusted())
    };
    app.git.working = true;
    app.spawn(untrusted_programs, |app, programs| {
        app.git.working = false;
        match programs {
            Some(programs) => {
                projects::ask_trust(app, &format!("git may run: {}.", programs.join(", ")), |app| then(app, git))
            }
            None => then(app, git),
        }
    });
}

/// Runs an operation on a worker, and `then` if it succeeds. `what` completes "Can't".
pub(super) fn operate<T: Send + 'static>(
    app: &mut App,
    what: &'static str,
    work: impl FnOnce(&Git, &Project) -> Result<T> + Send + 'static,
    then: impl FnOnce(&mut App, T) + Send + 'static,
) {
    when_trusted(app, move |app, git| {
        let project = app.project.clone();
        start(
            app,
            move || work(&git, &project),
            move |app, outcome| match outcome {
                Ok(value) => then(app, value),
                Err(error) => report(app, what, &error),
            },
        );
    });
}

/// Runs work that needs no more trust, and reads the status after it.
pub(super) fn start<T: Send + 'static>(
    app: &mut App,
    work: impl FnOnce() -> T + Send + 'static,
    then: impl FnOnce(&mut App, T) + Send + 'static,
) {
    app.git.working = true;
    app.spawn(work, |app, outcome| {
        app.git.working = false;
        watch::settle(app);
        then(app, outcome);
    });
}

/// Shows all that git and its hooks printed, or else a notice.
pub(super) fn report(app: &mut App, what: &str, error: &Error) {
    match error {
        Error::Program(output) => {
            let lines = ansi::parse(output, &app.theme, app.theme.text).into_iter().map(|line| {
                line.spans(0..line.text().len()).map(|(text, style)| Span::styled(text.to_owned(), style)).collect()
            });
            app.show(TextView::new(format!("Can't {what}"), lines.collect()));
        }
        other => app.error(other),
    }
}
