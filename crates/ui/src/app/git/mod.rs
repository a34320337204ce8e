//! Git in the workbench: the branch, marks in tree and gutter, the panel, and `/commit`.

mod actions;
mod commit;
mod commit_view;
mod gutter;
mod pages;
mod panel;
mod panel_view;
mod run;
mod watch;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use benchmate_project::Event;
use benchmate_project::git::{Discarded, Git, Head, Status};

pub(crate) use self::gutter::opened;
use self::pages::Page;
use crate::app::App;
use crate::app::area::{Area, StatusItem};
use crate::app::command::Command;
use crate::command_id::CommandId;
use crate::text;

/// What is known of the project's repository.
#[derive(Default)]
enum Repository {
    #[default]
    NotReadYet,
    Missing,
    Unreadable(String),
    Found(Git, Arc<Status>),
}

/// What this area remembers between events.
#[derive(Default)]
pub(crate) struct State {
    repository: Repository,
    watch: watch::State,
    /// The open files whose gutter marks are out of date.
    stale_gutters: BTreeSet<PathBuf>,
    /// Whether an operation is under way.
    working: bool,
    /// What undoes each discard so far, the latest last.
    discarded: Vec<Discarded>,
    /// What the user wrote in a commit dialog that they then closed.
    unsent_message: String,
}

impl State {
    fn found(&self) -> Option<(&Git, &Arc<Status>)> {
        match &self.repository {
            Repository::Found(git, status) => Some((git, status)),
            _ => None,
        }
    }
}

const COMMANDS: &[Command] = &[
    Command::new(CommandId::GitPanel, "Stage or discard changes", |app, _| panel::open(app, Page::Changes))
        .keys(&["f9", "alt+v"])
        .slash(&["git"], "")
        .when(App::has_project),
    Command::new(CommandId::GitCommit, "Commit, with a drafted message", commit::open)
        .slash(&["commit"], "[note for the message]")
        .when(App::has_project),
    Command::new(CommandId::GitDiff, "Show this branch against main", |app, base| {
        panel::open(app, Page::Since(Some(base.trim().to_owned()).filter(|base| !base.is_empty())));
    })
    .slash(&["diff"], "[branch]")
    .when(App::has_project),
    Command::new(CommandId::GitLog, "Show the log", |app, _| panel::open(app, Page::Log))
        .slash(&["log"], "")
        .when(App::has_project),
    Command::new(CommandId::GitBranches, "Switch or create branches", |app, _| panel::open(app, Page::Branches))
        .slash(&["branches"], "")
        .when(App::has_project),
    Command::new(CommandId::GitUndoDiscard, "Undo the last discard", |app, _| actions::undo_discard(app))
        .when(|app| !app.git.discarded.is_empty()),
];

/// How this area plugs into the workbench.
pub(crate) const AREA: Area = Area {
    commands: COMMANDS,
    enter,
    leave,
    on_agent,
    on_other_agent: on_agent,
    on_project,
    status,
    ..Area::named("git")
};

fn enter(app: &mut App) {
    watch::refresh(app);
}

fn leave(app: &mut App) {
    app.close_overlay::<panel::Panel>();
    app.close_overlay::<commit::Dialog>();
    app.git = State::default();
}

fn on_agent(app: &mut App, event: &benchmate_agent::Event) {
    // The turn may have been a `git init`, and there was no `.git` to watch.
    if matches!(event, benchmate_agent::Event::TurnEnded(_)) && app.git.found().is_none() {
        watch::refresh(app);
    }
}

fn on_project(app: &mut App, event: &Event) {
    match event {
        Event::Git => watch::refresh(app),
        Event::Disk(paths) => watch::update(app, paths),
        Event::Saved(path) => watch::update(app, std::slice::from_ref(path)),
        Event::Text(change) => gutter::update_soon(app, &change.path),
        Event::Moved { to, .. } => gutter::update_soon(app, to),
        _ => {}
    }
}

fn status(app: &App, items: &mut Vec<StatusItem>) {
    if let Some((_, status)) = app.git.found() {
        let style = if status.head.operation.is_some() { app.theme.warning } else { app.theme.dim };
        items.push(
            StatusItem::new(describe(&status.head, status.staged.len() + status.unstaged.len() > 0), style, 100)
                .command(CommandId::GitPanel),
        );
    }
}

/// Such as `main* ↑2 (merging)`.
fn describe(head: &Head, dirty: bool) -> String {
    let mut words = text::truncate(&head.name, 28).into_owned() + if dirty { "*" } else { "" };
    for (arrow, count) in [('↑', head.ahead), ('↓', head.behind)] {
        words.extend((count > 0).then(|| format!(" {arrow}{count}")));
    }
    words.extend(head.operation.map(|operation| format!(" ({operation})")));
    words
}
