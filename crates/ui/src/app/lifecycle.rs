//! Entering and leaving a project, and what is remembered of its layout in between.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use benchmate_agent::{Command, Scope};
use benchmate_project::{Event, Project};
use benchmate_workspace::StateFile;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, App, Exit};
use crate::app::area::{AREAS, Focus};
use crate::app::overlay::Confirm;
use crate::app::workbench::layout::{Layout, Panes};

/// How long after the last input the layout is stored, so that it also survives a kill.
const STORE_DELAY: Duration = Duration::from_secs(2);

/// `layout.json` in the project's folder of the workspace directory.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    panes: Panes,
    areas: BTreeMap<String, Value>,
}

#[derive(Default)]
pub(super) struct State {
    /// What the file holds. None if it could not be read, and so must not be replaced.
    stored: Option<Stored>,
    entered: bool,
    /// What follows once the user has answered about unsaved work.
    departure: Option<Action>,
}

impl App {
    fn layout_file(&self) -> StateFile<Stored> {
        StateFile::new(self.project.state_dir().join("layout.json"), 1)
    }

    /// The little that a project's first frame needs. Reading the layout later would make the panes jump.
    pub(super) fn arrive(&mut self) {
        crate::app::tree::start(self);
        self.lifecycle.stored = self.layout_file().load().map_err(|error| self.warn(error.to_string())).ok();
        self.layout = Layout::new(self.lifecycle.stored.as_ref().map(|stored| stored.panes).unwrap_or_default());
        self.focus = if self.layout.is_shown(Focus::Chat) || self.chat_mode() { Focus::Chat } else { Focus::Editor };
    }

    pub(super) fn enter(&mut self) {
        let (handle, visit) = (self.handle(), self.visit);
        self.project.subscribe(move |event| {
            let event = event.clone();
            handle.post_during(visit, move |app| {
                if let Event::Notice(text) = &event {
                    app.warn(text);
                }
                AREAS.iter().for_each(|area| (area.on_project)(app, &event));
            });
        });
        AREAS.iter().for_each(|area| (area.enter)(self));
        let mut stored = self.lifecycle.stored.clone().unwrap_or_default();
        for area in &AREAS {
            if let Some(value) = stored.areas.remove(area.name) {
                (area.restore)(self, value);
            }
        }
        self.project.start();
        self.lifecycle.entered = true;
    }

    /// Also runs after a panic, when any step may panic again; the others must still have their turn.
    pub(super) fn leave(&mut self) {
        if !std::mem::take(&mut self.lifecycle.entered) {
            return;
        }
        let close: fn(&mut App) = |app| app.project.close();
        let store: fn(&mut App) = |app| {
            let stored = app.changed_layout().map_or(Ok(()), |layout| app.layout_file().save(&layout));
            app.report(stored);
        };
        for step in [close, store].into_iter().chain(AREAS.iter().map(|area| area.leave)) {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| step(self)));
        }
    }

    /// The layout, if it is not what the file holds.
    fn changed_layout(&mut self) -> Option<Stored> {
        let areas = AREAS.iter().filter_map(|area| Some((area.name.to_owned(), (area.save)(self)?))).collect();
        let layout = Stored { panes: self.layout.panes, areas };
        let stored = self.lifecycle.stored.as_mut().filter(|stored| **stored != layout)?;
        stored.clone_from(&layout);
        Some(layout)
    }

    pub(super) fn store_layout_soon(&mut self) {
        self.after("layout", STORE_DELAY, |app| {
            if let Some(layout) = app.changed_layout() {
                let file = app.layout_file();
                app.spawn(move || file.save(&layout), App::report);
            }
        });
    }

    /// Goes to another project, or between Code and Chat. Call it inside [`Self::leaving`].
    pub(crate) fn switch(&mut self, scope: Arc<Scope>) {
        self.leave();
        self.visit += 1;
        self.waiting_dialogs.clear();
        self.project = scope.project.clone();
        self.agent.send(Command::SetScope(scope.clone()));
        self.scope = scope;
        self.arrive();
        self.enter();
    }

    /// Ends the workbench, after asking about unsaved work.
    pub(crate) fn quit(&mut self) {
        self.leaving("quit", |app| app.exit = Some(Exit::Quit));
    }

    /// Runs `then`, after asking about unsaved work if there is any. `verb` says what `then` does.
    pub(crate) fn leaving(&mut self, verb: &str, then: impl FnOnce(&mut App) + 'static) {
        let unsaved: Vec<String> = AREAS.iter().filter_map(|area| (area.unsaved)(self)).collect();
        if unsaved.is_empty() {
            return then(self);
        }
        if self.lifecycle.departure.is_some() {
            return self.attend_dialog();
        }
        self.lifecycle.departure = Some(Box::new(then));
        let body =
            format!("{}\nWhat you keep for later comes back when you next open this project.", unsaved.join("\n"));
        let question = Confirm::new(format!("Save before you {verb}?"), body)
            .choice('s', "Save all", |app| app.settle_unsaved(benchmate_project::Document::save))
            .choice('k', "Keep for later", App::depart)
            .choice('d', "Discard", |app| {
                app.settle_unsaved(|document| {
                    document.discard();
                    Ok(())
                });
            })
            .on_cancel(|app| app.lifecycle.departure = None);
        self.show(question);
    }

    fn settle_unsaved(&mut self, settle: fn(&benchmate_project::Document) -> benchmate_project::Result<()>) {
        let project: Project = self.project.clone();
        self.spawn(
            move || {
                project.unsaved_files().iter().filter_map(|path| project.document(path)).try_for_each(|d| settle(&d))
            },
            |app, settled| match settled {
                Ok(()) => app.depart(),
                Err(error) => {
                    app.lifecycle.departure = None;
                    app.error(error);
                }
            },
        );
    }

    fn depart(&mut self) {
        if let Some(then) = self.lifecycle.departure.take() {
            then(self);
        }
    }
}
