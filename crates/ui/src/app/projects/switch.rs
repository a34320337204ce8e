//! Goes between Code and Chat, and from one project to another.
//!
//! A switch reads a few small files on the UI thread, so that what the user types next goes to the new place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use benchmate_agent::{Command, Place, SessionChoice};

use super::picker;
use crate::app::App;
use crate::app::overlay::Confirm;

/// Leaves the project. The conversation goes on, and unsaved text waits for the way back.
pub(super) fn to_chat(app: &mut App) {
    if !app.chat_mode() {
        when_idle(app, |app| toggle(app, None));
    }
}

/// Returns to this run's project, else to the saved one, else offers the picker.
pub(super) fn to_code(app: &mut App) {
    if !app.chat_mode() {
        return;
    }
    let project = (app.projects.last_project.clone())
        .or_else(|| app.scope.settings().first_project().map(Path::to_owned))
        .or_else(|| app.scope.workspace.saved().ok()?.project);
    match project.filter(|project| project.is_dir()) {
        Some(project) => when_idle(app, |app| toggle(app, Some(project))),
        None => picker::open(app, ""),
    }
}

/// Opens a folder as the project, with a new session, and makes it the saved one.
pub(super) fn to_project(app: &mut App, folder: &Path) {
    let project = match readable_folder(folder) {
        Ok(project) => project,
        Err(error) => return app.error(error),
    };
    if !app.chat_mode() && project == app.root() {
        return app.report(app.scope.workspace.save_project(&project));
    }
    when_idle(app, |app| {
        app.leaving("switch", move |app| {
            let switched = enter(app, Some(project.clone())).and_then(|()| {
                app.agent.send(Command::Open(SessionChoice::New));
                Ok(app.scope.workspace.save_project(&project)?)
            });
            app.report(switched);
        });
    });
}

fn readable_folder(folder: &Path) -> Result<PathBuf> {
    ensure!(!folder.is_file(), "{} is a file. A project is a folder.", folder.display());
    folder.read_dir().and_then(|_| folder.canonicalize()).with_context(|| format!("Can't open {}", folder.display()))
}

fn toggle(app: &mut App, project: Option<PathBuf>) {
    let switched = enter(app, project).and_then(|()| Ok(app.scope.workspace.save_chat_mode(app.chat_mode())?));
    app.report(switched);
}

fn enter(app: &mut App, project: Option<PathBuf>) -> Result<()> {
    app.switch(app.scope.open_next(project.map_or(Place::Chat, Place::Project))?);
    Ok(())
}

/// A turn belongs to the place where it began, so it has to stop first.
fn when_idle(app: &mut App, then: impl FnOnce(&mut App) + 'static) {
    if !app.busy() {
        return then(app);
    }
    app.show(Confirm::new("The agent is working", "Switching stops it.").choice('s', "Stop and switch", |app| {
        app.agent.send(Command::Cancel);
        then(app);
    }));
}
