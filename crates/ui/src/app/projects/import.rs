//! Names an import, shows its progress, and opens the result.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use benchmate_workspace::{Error, ImportJob, Imported, ProjectSource};
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use super::switch;
use crate::app::App;
use crate::app::canvas::Canvas;
use crate::app::overlay::{Flow, Overlay, Prompt};
use crate::widgets;

/// The import under way.
pub(super) struct Running {
    cancel: Arc<AtomicBool>,
    worker: JoinHandle<()>,
}

pub(super) fn ask_for_url(app: &mut App) {
    let prompt = Prompt::new("Clone a git repository", |app, url| ask_for_name_of(app, &url));
    app.show(prompt.help("Its URL. git uses your saved credentials, and can't ask for a password here."));
}

/// Asks what to call the copy of a URL, folder or zip.
pub(super) fn ask_for_name_of(app: &mut App, source: &str) {
    let source = source.to_owned();
    app.spawn_holding_input(
        move || ProjectSource::parse(&source),
        |app, source| match source {
            Ok(source) => ask_for_name(app, source),
            Err(error) => app.error(error),
        },
    );
}

pub(super) fn ask_for_name(app: &mut App, source: ProjectSource) {
    let name = source.default_name();
    let prompt = Prompt::new("Name the project", move |app, name| start(app, source, name.trim().to_owned()))
        .text(&name)
        .help("It gets a folder of this name in coding_projects/.")
        .validate(|app, name| {
            app.scope.workspace.new_project_path(name.trim()).map(drop).map_err(|error| error.to_string())
        });
    app.show(prompt);
}

fn start(app: &mut App, source: ProjectSource, name: String) {
    let cancel = Arc::new(AtomicBool::new(false));
    app.show(Progress { title: format!("Importing {name}"), line: "Starting".into(), cancel: cancel.clone() });
    let (workspace, handle, stop) = (app.scope.workspace.clone(), app.handle(), cancel.clone());
    let hidden_variables = app.scope.settings().secret_variables();
    let worker = thread::spawn(move || {
        let progress = |line: &str| {
            let line = line.to_owned();
            handle.post(|app| app.overlay_mut::<Progress>().map_or((), |progress| progress.line = line));
        };
        let job =
            ImportJob { cancel: &stop, progress: &progress, hidden_variables: &hidden_variables, may_prompt: false };
        let outcome = workspace.import_project(&source, &name, &job);
        handle.post(|app| finish(app, outcome));
    });
    app.projects.import = Some(Running { cancel, worker });
}

fn finish(app: &mut App, outcome: Result<Imported, Error>) {
    app.projects.import = None;
    app.close_overlay::<Progress>();
    match outcome {
        Ok(imported) => {
            switch::to_project(app, &imported.path);
            if let Some(omissions) = imported.omissions() {
                app.notify(omissions);
            }
        }
        Err(Error::Cancelled) => app.notify("Cancelled. Nothing was imported."),
        Err(error) => app.error(error),
    }
}

/// Stops the import, and waits until it has removed what it made.
pub(super) fn abandon(app: &mut App) {
    if let Some(Running { cancel, worker }) = app.projects.import.take() {
        cancel.store(true, Ordering::Relaxed);
        drop(worker.join());
    }
}

struct Progress {
    title: String,
    line: String,
    cancel: Arc<AtomicBool>,
}

impl Overlay for Progress {
    fn draw(&self, app: &App, canvas: &mut Canvas, screen: Rect) {
        let (theme, spinner) = (&app.theme, canvas.spinner());
        let line = if self.cancel.load(Ordering::Relaxed) { "Cancelling" } else { &self.line };
        let inside = widgets::dialog(canvas, theme, screen, &self.title, 68, 3);
        widgets::put(canvas, widgets::row(inside, 0), inside.x, &format!("{spinner} {line}"), theme.text);
        let cancel = self.cancel.clone();
        let stop = move |_: &mut App| cancel.store(true, Ordering::Relaxed);
        canvas.button(widgets::row(inside, 2), inside.x, "Esc", "Cancel", theme.button, stop);
    }

    fn key(&mut self, _: &mut App, _: KeyEvent) -> Flow {
        Flow::Stay
    }

    fn escape(&mut self, _: &mut App) -> Flow {
        self.cancel.store(true, Ordering::Relaxed);
        Flow::Stay
    }
}
