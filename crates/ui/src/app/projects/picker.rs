//! The project picker.

use std::path::{Path, PathBuf};

use benchmate_workspace::{ProjectSource, Workspace};

use super::browser::{self, Purpose};
use super::{import, switch};
use crate::app::App;
use crate::app::overlay::{Item, Picker};
use crate::paths;

enum Choice {
    Open(PathBuf),
    Browse(Purpose),
    Clone,
    Blank,
}

/// Shows the picker, or with an argument opens that imported project or folder.
pub(super) fn open(app: &mut App, argument: &str) {
    if !argument.trim().is_empty() {
        return open_named(app, argument.to_owned());
    }
    let mut picker = Picker::new("Open a project", choose).placeholder("Search, or type a path").or_typed(open_named);
    let (feed, workspace) = (picker.feed(app), app.scope.workspace.clone());
    app.show(picker);
    let current = (!app.chat_mode()).then(|| app.root().to_owned());
    app.spawn(move || feed.set(items(&workspace, current.as_deref())), |_, ()| {});
}

fn open_named(app: &mut App, name: String) {
    let workspace = app.scope.workspace.clone();
    app.spawn_holding_input(
        move || workspace.project_named(Path::new(name.trim())),
        |app, folder| switch::to_project(app, &folder),
    );
}

fn items(workspace: &Workspace, current: Option<&Path>) -> Vec<Item<Choice>> {
    // An unreadable state file is reported when a project is saved. Until then, the picker still works.
    let mut projects = workspace.known_projects(&workspace.saved().unwrap_or_default());
    let here = std::env::current_dir().ok().filter(|here| Some(here) != std::env::home_dir().as_ref());
    projects.extend(here.clone().filter(|here| !projects.contains(here)));
    // The open project is the one choice that changes nothing.
    projects.sort_by_key(|project| Some(project.as_path()) == current);
    let project = |path: PathBuf| {
        let remark = match Some(path.as_path()) {
            path if path == current => "open",
            path if path == here.as_deref() => "current folder",
            _ => "",
        };
        let name = paths::name(&path);
        let place = paths::from_home(&path);
        Item::new(name, Choice::Open(path)).detail(place).right(remark)
    };
    let actions = [
        ("Open a folder…", "in place", Choice::Browse(Purpose::Open)),
        ("Clone a git repository…", "import", Choice::Clone),
        ("Copy a folder…", "import", Choice::Browse(Purpose::Copy)),
        ("Unpack a zip…", "import", Choice::Browse(Purpose::Unpack)),
        ("Start a blank project…", "new", Choice::Blank),
    ];
    let actions = actions.map(|(label, remark, choice)| Item::new(label, choice).right(remark));
    projects.into_iter().map(project).chain(actions).collect()
}

fn choose(app: &mut App, choice: Choice) {
    match choice {
        Choice::Open(project) => switch::to_project(app, &project),
        Choice::Browse(purpose) => {
            let start = std::env::current_dir().ok().or_else(std::env::home_dir).unwrap_or_else(|| "/".into());
            browser::open(app, start, purpose);
        }
        Choice::Clone => import::ask_for_url(app),
        Choice::Blank => import::ask_for_name(app, ProjectSource::Blank),
    }
}
