//! Walks the file system to choose a folder or a zip.

use std::io;
use std::path::{Path, PathBuf};

use benchmate_workspace::expand_home;

use super::{import, picker, switch};
use crate::app::App;
use crate::app::overlay::{Item, Picker};
use crate::{paths, text};

/// What happens to the chosen path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Open,
    Copy,
    Unpack,
}

enum Step {
    Enter(PathBuf),
    Choose(PathBuf),
}

/// Shows what is in a folder.
pub(super) fn open(app: &mut App, folder: PathBuf, purpose: Purpose) {
    let base = folder.clone();
    let mut browser =
        Picker::new(text::truncate_start(&paths::from_home(&folder), 60), move |app, step| take(app, step, purpose))
            .placeholder(if purpose == Purpose::Unpack {
                "Choose a zip, or type a path"
            } else {
                "Search, or type a path"
            })
            .or_typed(move |app, typed| follow_typed(app, base, typed, purpose))
            .on_cancel(|app| picker::open(app, ""));
    let feed = browser.feed(app);
    app.show(browser);
    let list = move || {
        let mut items = Vec::new();
        match purpose {
            Purpose::Open => items.push(Item::new("Open this folder", Step::Choose(folder.clone()))),
            Purpose::Copy => items.push(Item::new("Copy this folder", Step::Choose(folder.clone()))),
            Purpose::Unpack => {}
        }
        items.extend(folder.parent().map(|parent| Item::new("../", Step::Enter(parent.to_owned()))));
        match entries(&folder, purpose) {
            Ok(entries) => items.extend(entries),
            Err(error) => feed.note(error.to_string()),
        }
        feed.set(items);
    };
    app.spawn(list, |_, ()| {});
}

fn follow_typed(app: &mut App, base: PathBuf, typed: String, purpose: Purpose) {
    let path = base.join(expand_home(Path::new(typed.trim())));
    let find = move || path.canonicalize().map(|path| (path.is_dir(), path));
    app.spawn_holding_input(find, move |app, found| match found {
        Ok((true, path)) => take(app, Step::Enter(path), purpose),
        Ok((false, path)) if purpose == Purpose::Unpack => take(app, Step::Choose(path), purpose),
        _ => {
            app.warn(format!("There is no folder `{typed}`."));
            open(app, base, purpose);
        }
    });
}

fn entries(folder: &Path, purpose: Purpose) -> io::Result<Vec<Item<Step>>> {
    let mut entries = benchmate_project::tree::list(folder, true)?;
    entries.sort_by_key(|entry| entry.name.as_encoded_bytes().starts_with(b"."));
    let item = |entry: benchmate_project::tree::Entry| {
        let (path, name) = (folder.join(&entry.name), entry.name.to_string_lossy());
        if entry.is_dir {
            return Some(Item::new(format!("{name}/"), Step::Enter(path)));
        }
        (purpose == Purpose::Unpack && name.to_lowercase().ends_with(".zip"))
            .then(|| Item::new(name, Step::Choose(path)))
    };
    Ok(entries.into_iter().filter_map(item).collect())
}

fn take(app: &mut App, step: Step, purpose: Purpose) {
    match (step, purpose) {
        (Step::Enter(folder), _) => open(app, folder, purpose),
        (Step::Choose(folder), Purpose::Open) => switch::to_project(app, &folder),
        (Step::Choose(path), _) => import::ask_for_name_of(app, &path.to_string_lossy()),
    }
}
