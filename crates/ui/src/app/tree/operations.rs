//! The tree's commands: creating, moving and deleting, each of which can be undone.

use std::io;
use std::path::{Component, Path, PathBuf};

use benchmate_project::Project;
use benchmate_project::tree::{self, Operation};

use super::{activate, changed, read_stale, select};
use crate::Location;
use crate::app::App;
use crate::app::area::Focus;
use crate::app::command::Command;
use crate::app::editor;
use crate::app::overlay::{Confirm, Item, Picker, Prompt};
use crate::command_id::CommandId;

const fn command(id: CommandId, title: &'static str, run: fn(&mut App, &str)) -> Command {
    Command::new(id, title, run).on(Focus::Tree).when(|app| app.tree.selected().is_some())
}

// No plain letters: typing that was meant for the chat must not change files.
pub(super) const COMMANDS: &[Command] = &[
    command(CommandId::TreeOpen, "Open", |app, _| activate(app, true)).keys(&["enter"]).hint("open").unlisted(),
    command(CommandId::TreeShow, "Show without leaving the tree", |app, _| activate(app, false))
        .keys(&["space"])
        .unlisted(),
    Command::new(CommandId::TreeNew, "New file or folder", create)
        .keys(&["ctrl+n"])
        .hint_when("new", |app| app.focus == Focus::Tree)
        .when(App::has_project),
    command(CommandId::TreeRename, "Rename or move", rename).keys(&["f2"]).hint("rename"),
    command(CommandId::TreeDelete, "Delete", delete).keys(&["delete", "ctrl+d"]).hint("delete"),
    command(CommandId::TreeUndo, "Undo the last file operation", undo)
        .keys(&["ctrl+z"])
        .hint("undo")
        .when(|app| !app.tree.undo.is_empty()),
    command(CommandId::TreeMention, "Mention in the chat", mention).keys(&["ctrl+l"]).hint("to chat"),
    command(CommandId::TreeCopyPath, "Copy the path", |app, _| app.copy(selected_name(app))),
    command(CommandId::TreeIgnored, "Show or hide ignored files", toggle_ignored).when(App::has_project),
    command(CommandId::TreeCollapse, "Close all folders", collapse),
    command(CommandId::TreeRefresh, "Read the folders again", refresh).keys(&["f5"]).when(App::has_project),
];

/// What takes back an operation.
pub(super) struct Undo {
    operation: Operation,
    /// The operation that it takes back, as in "deleting a.txt".
    what: String,
}

/// The tree's commands, for a right click.
pub(super) fn menu(app: &mut App) {
    let commands = COMMANDS.iter().filter(|command| command.listed && (command.when)(app));
    let items = commands.map(|command| Item::new(command.title, command.id).right(app.key_label(command.id)));
    app.show(Picker::new(selected_name(app), |app, id| app.run(id)).items(items.collect()));
}

fn selected_name(app: &App) -> String {
    app.tree.selected().map(|row| crate::paths::relative(&app.project, &row.path)).unwrap_or_default()
}

fn check_name(_: &App, name: &str) -> Result<(), String> {
    let inside = |part| matches!(part, Component::Normal(name) if name != ".git") || part == Component::CurDir;
    if name.trim().is_empty() {
        Err("Type a name.".into())
    } else if !Path::new(name.trim()).components().all(inside) {
        Err("Give a path inside the project, from its top folder, without .. or .git.".into())
    } else {
        Ok(())
    }
}

fn resolve(app: &App, name: &str) -> PathBuf {
    app.root().join(name.trim()).components().collect()
}

fn create(app: &mut App, _: &str) {
    let folder =
        app.tree.selected().and_then(|row| if row.entry.is_dir { Some(&*row.path) } else { row.path.parent() });
    let folder = folder.filter(|folder| *folder != app.root()).map(|folder| format!("{}/", app.relative(folder)));
    let prompt = Prompt::new("New file or folder", |app, name| {
        let path = resolve(app, &name);
        let operation = if name.trim().ends_with('/') { Operation::CreateFolder } else { Operation::CreateFile };
        run(app, operation(path), format!("creating {}", name.trim()));
    });
    app.show(prompt.text(&folder.unwrap_or_default()).help("End with / for a folder.").validate(check_name));
}

fn rename(app: &mut App, _: &str) {
    let Some(from) = app.tree.selected().map(|row| row.path.clone()) else { return };
    let old_name = app.relative(&from);
    let prompt = Prompt::new("Rename or move", move |app, name| {
        let mut to = resolve(app, &name);
        if name.trim().ends_with('/') {
            to.extend(from.file_name());
        }
        if to != from {
            let what = format!("moving {}", app.relative(&from));
            run(app, Operation::Move { from, to }, what);
        }
    });
    app.show(
        prompt
            .text(&old_name)
            .help("Change the folder to move it, or end with / to keep its name.")
            .validate(check_name),
    );
}

fn delete(app: &mut App, _: &str) {
    let Some(row) = app.tree.selected() else { return };
    let (path, name) = (row.path.clone(), app.relative(&row.path));
    let what = if row.entry.is_dir && !row.entry.is_link { "The folder and all that it holds go" } else { "It goes" };
    let body =
        format!("{what} to benchmate's trash. {} in the tree brings it back.", app.key_label(CommandId::TreeUndo));
    let question = Confirm::new(format!("Delete {name}?"), body);
    app.show(question.choice('y', "Delete", move |app| run(app, Operation::Delete(path), format!("deleting {name}"))));
}

fn undo(app: &mut App, _: &str) {
    let Some(undo) = app.tree.undo.pop() else { return };
    let project = app.project.clone();
    app.spawn(
        move || (perform(&project, &undo.operation), undo),
        |app, (result, undo)| match result {
            Ok(_) => {
                follow(app, &undo.operation);
                app.notify(format!("Undid {}.", undo.what));
            }
            Err(error) => {
                app.error(error);
                app.tree.undo.push(undo);
            }
        },
    );
}

fn run(app: &mut App, operation: Operation, what: String) {
    let project = app.project.clone();
    app.spawn(
        move || (perform(&project, &operation), operation),
        |app, (result, done)| match result {
            Ok(operation) => {
                app.tree.undo.push(Undo { operation, what });
                follow(app, &done);
                if let Operation::CreateFile(path) = done {
                    app.open(Location::file(path));
                }
            }
            Err(error) => app.error(error),
        },
    );
}

/// Goes through the project, so that open documents and pending hunks follow.
fn perform(project: &Project, operation: &Operation) -> io::Result<Operation> {
    let trash = project.state_dir().join("trash");
    benchmate_workspace::create_private_dir(&trash).map_err(io::Error::other)?;
    let work = || tree::apply(operation, &trash).map_err(io::Error::other);
    match operation {
        Operation::Move { from, to } if !from.starts_with(&trash) => project.user_move(from, to, work),
        Operation::Move { to: path, .. }
        | Operation::CreateFile(path)
        | Operation::CreateFolder(path)
        | Operation::Delete(path) => project.user_change(path, work),
    }
}

/// Shows what an operation did.
fn follow(app: &mut App, operation: &Operation) {
    match operation {
        Operation::Delete(path) => changed(app, std::slice::from_ref(path)),
        Operation::CreateFile(path) | Operation::CreateFolder(path) => {
            changed(app, std::slice::from_ref(path));
            select(app, path);
        }
        Operation::Move { from, to } => {
            editor::renamed(app, from, to);
            let inside = app.tree.open.iter().filter_map(|folder| folder.strip_prefix(from).ok());
            let moved: Vec<PathBuf> = inside.map(|rest| to.join(rest).components().collect()).collect();
            changed(app, &[from.clone(), to.clone()]);
            super::open_folders(app, moved);
            select(app, to);
        }
    }
}

fn mention(app: &mut App, _: &str) {
    let mention = format!("@{} ", crate::app::chat::quoted(&selected_name(app)));
    crate::app::chat::insert(&mut app.session.chat, &mention);
    app.set_focus(Focus::Chat);
}

fn toggle_ignored(app: &mut App, _: &str) {
    app.tree.with_ignored ^= true;
    refresh(app, "");
}

fn refresh(app: &mut App, _: &str) {
    app.tree.mark_all_stale();
    read_stale(app);
}

fn collapse(app: &mut App, _: &str) {
    let tree = &mut app.tree;
    tree.open.retain(|folder| *folder == tree.root);
    tree.rebuild();
}
