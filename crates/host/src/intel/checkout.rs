//! Keeps answers to one checkout. A worktree or a clone inside the project has the same names for other code.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_lsp::{Place, Relation};
use benchmate_sys::paths::checkout_top;
use benchmate_sys::text::shown_path;
use parking_lot::Mutex;

use super::{Intel, Readable};
use crate::sandbox::Repository;

/// What is installed in these serves every checkout.
const PACKAGE_FOLDERS: &[&str] = &["site-packages", "node_modules"];

impl Intel {
    /// The top of the checkout that holds `path`, and `readable` without the files of the checkouts inside that.
    pub fn checkout(&self, path: &Path, readable: &Readable) -> (PathBuf, Readable) {
        let (project, readable) = (self.0.project.root().to_owned(), readable.clone());
        let top = checkout_top(&project, path).to_owned();
        let (own, folders) = (top.clone(), Mutex::new(HashMap::new()));
        let is_own = move |file: &Path| {
            let folder = file.parent().filter(|_| file != own).unwrap_or(file);
            *folders.lock().entry(folder.to_owned()).or_insert_with(|| checkout_top(&project, folder) == own)
        };
        (top, Arc::new(move |file| is_own(file) && readable(file)))
    }

    /// The name of the checkout that holds `file`, unless that is the one of `asked`, or either is a library's. Blocks.
    pub(super) fn other_checkout(&self, asked: &Path, file: &Path) -> Option<String> {
        let (project, file) = (self.0.project.root(), file.canonicalize().unwrap_or_else(|_| file.to_owned()));
        let is_installed = |path: &Path| {
            path.strip_prefix(project).unwrap_or(path).iter().any(|name| PACKAGE_FOLDERS.iter().any(|it| name == *it))
        };
        if !asked.starts_with(project) || is_installed(asked) || is_installed(&file) {
            return None;
        }
        if !file.starts_with(project) {
            let (ours, theirs) = (Repository::around(asked)?, Repository::around(&file)?);
            return (ours.common == theirs.common && ours.tree != theirs.tree)
                .then(|| theirs.tree.display().to_string());
        }
        let top = checkout_top(project, &file);
        let name = if top == project { "the project's top folder".to_owned() } else { shown_path(project, top) };
        (top != checkout_top(project, asked)).then_some(name)
    }

    /// Leaves out the uses in other checkouts, and gives a note if the answer led into any. Blocks.
    pub(super) fn keep_to_checkout(&self, asked: &Path, relation: Relation, places: &mut Vec<Place>) -> Option<String> {
        let files = BTreeSet::from_iter(places.iter().map(|place| &place.path));
        let foreign: HashMap<PathBuf, String> =
            files.into_iter().filter_map(|file| Some((file.clone(), self.other_checkout(asked, file)?))).collect();
        let names = BTreeSet::from_iter(foreign.values().cloned()).into_iter().reduce(|a, b| format!("{a}, {b}"))?;
        if relation == Relation::Definition {
            return Some(format!("This leads into another checkout ({names}), as an editable install can."));
        }
        places.retain(|place| !foreign.contains_key(&place.path));
        Some(format!("What the server found in another checkout ({names}) is left out."))
    }
}
