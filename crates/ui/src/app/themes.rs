//! Choosing a theme.

use std::rc::Rc;

use anyhow::{Context, Result};
use benchmate_workspace::{Folder, Settings, Workspace};

use crate::app::App;
use crate::app::area::Area;
use crate::app::command::{Command, Completion};
use crate::app::overlay::{Item, Picker};
use crate::command_id::CommandId;
use crate::theme::{BUILT_IN, Depth, Theme, description};

pub(crate) const AREA: Area = Area {
    commands: &[Command::new(CommandId::ThemeChoose, "Choose a theme", choose)
        .slash(&["theme"], "[name]")
        .complete(complete)],
    ..Area::named("theme")
};

/// The theme to start with. If the chosen one is faulty, the default one and the fault.
pub(crate) fn initial(workspace: &Workspace, settings: &Settings) -> Result<(Theme, Option<anyhow::Error>)> {
    let depth = match settings.variable("COLORTERM") {
        _ if !settings.color => Depth::Mono,
        Some("truecolor" | "24bit") => Depth::True,
        _ => Depth::Indexed,
    };
    let default = BUILT_IN[0].0;
    Ok(match read(workspace, settings.theme.as_deref().unwrap_or(default), depth) {
        Ok(theme) => (theme, None),
        Err(fault) => (Theme::load(default, None, depth)?, Some(fault)),
    })
}

fn read(workspace: &Workspace, name: &str, depth: Depth) -> Result<Theme> {
    let own = workspace.asset_override(&format!("themes/{name}.toml"))?;
    Theme::load(name, own.as_deref(), depth).with_context(|| format!("Cannot use the theme {name}"))
}

/// The built-in names, then the user's.
fn names(workspace: &Workspace) -> Vec<String> {
    let files = workspace.path(Folder::Themes).read_dir().into_iter().flatten().flatten();
    let mut own: Vec<String> = files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()))
        .filter(|name| BUILT_IN.iter().all(|(known, _)| known != name))
        .collect();
    own.sort();
    BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect()
}

fn complete(_: &App, _: &str) -> Vec<Completion> {
    BUILT_IN.iter().map(|(name, text)| Completion { text: (*name).to_owned(), detail: description(text) }).collect()
}

/// Shows the theme that newly loaded settings name.
pub(crate) fn follow_settings(app: &mut App) {
    let (workspace, settings) = (app.scope.workspace.clone(), app.scope.settings());
    app.spawn(
        move || initial(&workspace, &settings),
        |app, loaded| match loaded {
            Ok((theme, None)) => app.theme = Rc::new(theme),
            Ok((_, Some(error))) | Err(error) => app.error(error),
        },
    );
}

fn choose(app: &mut App, name: &str) {
    let (workspace, depth, name) = (app.scope.workspace.clone(), app.theme.depth, name.to_owned());
    if name.is_empty() {
        app.spawn(move || names(&workspace).iter().map(|name| read(&workspace, name, depth)).collect(), pick);
    } else {
        app.spawn(
            move || read(&workspace, &name, depth),
            |app, theme| match theme {
                Ok(theme) => keep(app, theme),
                Err(error) => app.error(error),
            },
        );
    }
}

/// Lists the themes, and shows each as the selection reaches it.
fn pick(app: &mut App, themes: Vec<Result<Theme>>) {
    let mut items = Vec::new();
    for theme in themes {
        match theme {
            Ok(theme) => items.push(Item::new(&theme.name, theme.clone()).detail(&theme.description)),
            Err(error) => app.error(error),
        }
    }
    let before = app.theme.clone();
    let current = items.iter().position(|item| item.label == before.name).unwrap_or(0);
    let picker = Picker::new("Theme", keep).items(items).selected(current);
    app.show(picker.on_select(|app, theme| app.theme = Rc::new(theme.clone())).on_cancel(|app| app.theme = before));
}

fn keep(app: &mut App, theme: Theme) {
    if theme.depth == Depth::Mono {
        app.notify("NO_COLOR is set, so every theme looks the same.");
    }
    let (workspace, name) = (app.scope.workspace.clone(), theme.name.clone());
    app.theme = Rc::new(theme);
    app.spawn(move || workspace.save_settings(&[("theme", name.into())]), App::report);
}
