//! Where a path really leads, and what kind of place that is.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use benchmate_workspace::{Folder, Workspace, expand_home};
use parking_lot::RwLock;

use crate::sandbox::key_stores;

/// Linux gives up after as many.
const MOST_LINKS: usize = 40;

/// Changing these changes what git or benchmate will run.
const GUARDED: &[&str] = &[".git", ".benchmate", ".mcp.json"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    /// The project, or an added folder.
    Project,
    /// Skills and saved command output.
    Readable,
    /// The rest of the workspace directory.
    Closed,
    /// `~/.ssh` and the like, even inside the project.
    KeyStore,
    Outside,
}

pub(super) struct Places {
    pub root: PathBuf,
    pub chat: bool,
    pub workspace: PathBuf,
    pub output: PathBuf,
    pub readable: Vec<PathBuf>,
    imported_projects: PathBuf,
    scratch: PathBuf,
    added: RwLock<Vec<PathBuf>>,
    key_stores: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub fn new(root: &Path, chat: bool, workspace: &Workspace) -> Self {
        let output = workspace.path(Folder::Output);
        let shared_skills = ["~/.agents/skills", "~/.claude/skills"].map(|folder| expand_home(Path::new(folder)));
        Self {
            root: root.to_owned(),
            chat,
            workspace: workspace.root().to_owned(),
            readable: [output.clone(), workspace.path(Folder::Skills)].into_iter().chain(shared_skills).collect(),
            output,
            imported_projects: workspace.path(Folder::CodingProjects),
            scratch: workspace.path(Folder::Scratch),
            added: RwLock::default(),
            key_stores: OnceLock::new(),
        }
    }

    pub fn add(&self, dir: &Path) -> Result<PathBuf, String> {
        let folder = self.resolve(dir);
        if !folder.is_dir() {
            return Err(format!("{} is not a folder. Name one that exists.", folder.display()));
        }
        if !self.can_open(&folder) {
            return Err(format!("{} is in the workspace directory, which is closed to tools.", folder.display()));
        }
        let mut added = self.added.write();
        if !added.contains(&folder) {
            added.push(folder.clone());
        }
        Ok(folder)
    }

    pub fn added(&self) -> Vec<PathBuf> {
        self.added.read().clone()
    }

    /// The project and the added folders, unless the user opened a closed part of the workspace directory.
    pub fn open_folders(&self) -> Vec<PathBuf> {
        self.can_open(&self.root).then(|| self.root.clone()).into_iter().chain(self.added()).collect()
    }

    fn can_open(&self, folder: &Path) -> bool {
        !folder.starts_with(&self.workspace)
            || folder.starts_with(&self.imported_projects)
            || (self.chat && folder.starts_with(&self.scratch))
    }

    pub fn key_stores(&self) -> &[PathBuf] {
        self.key_stores.get_or_init(key_stores)
    }

    pub fn resolve(&self, path: &Path) -> PathBuf {
        resolve(&self.root.join(expand_home(path)))
    }

    /// `path` must be resolved.
    pub fn zone(&self, path: &Path) -> Zone {
        if self.key_stores().iter().any(|store| path.starts_with(store)) {
            return Zone::KeyStore;
        }
        let in_workspace = path.starts_with(&self.workspace);
        // A project that contains the workspace directory doesn't open it.
        let opens = |folder: &PathBuf| {
            path.starts_with(folder)
                && (!in_workspace || (folder.starts_with(&self.workspace) && self.can_open(folder)))
        };
        if opens(&self.root) || self.added.read().iter().any(opens) {
            Zone::Project
        } else if self.readable.iter().any(|folder| path.starts_with(folder)) {
            Zone::Readable
        } else if in_workspace && !(self.chat && path.starts_with(&self.imported_projects)) {
            Zone::Closed
        } else {
            Zone::Outside
        }
    }

    /// Whether `path` is in `.git/` or among benchmate's settings, in whichever open folder holds it.
    pub fn is_guarded(&self, path: &Path) -> bool {
        let folders = self.open_folders();
        let inside = folders
            .iter()
            .filter_map(|folder| path.strip_prefix(folder).ok())
            .min_by_key(|rest| rest.as_os_str().len());
        inside.is_some_and(|rest| {
            rest.iter().any(|name| GUARDED.iter().any(|guarded| name.eq_ignore_ascii_case(guarded)))
        })
    }

    /// Relative to the project when inside it.
    pub fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        if relative.as_os_str().is_empty() { ".".into() } else { relative.display().to_string() }
    }
}

/// Follows an absolute path as the kernel would, and goes on where it stops existing.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let (mut resolved, mut links_left) = (PathBuf::new(), MOST_LINKS);
    match follow(path, &mut resolved, &mut links_left) {
        Some(()) => resolved,
        // Whatever a longer chain leads to was not judged. Nothing can exist under a device.
        None => Path::new("/dev/null/too many links").join(path.file_name().unwrap_or(OsStr::new(""))),
    }
}

fn follow(path: &Path, resolved: &mut PathBuf, links_left: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            _ => {
                resolved.push(component);
                if let Ok(target) = resolved.read_link() {
                    *links_left = links_left.checked_sub(1)?;
                    resolved.pop();
                    follow(&target, resolved, links_left)?;
                }
            }
        }
    }
    Some(())
}
