//! What a confined command may touch, in terms that every platform can enforce.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Places under the home folder that hold credentials.
const KEY_STORES: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".password-store",
    ".vault-token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".cache/huggingface/token",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".local/share/keyrings",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    "Library/Keychains",
];

/// Caches under the home folder. None of them is on `PATH`, or holds a tool's settings.
const CACHES: &[&str] = &[".cache", ".npm", ".m2/repository", ".gradle/caches", "go/pkg/mod", "Library/Caches"];
const CARGO_CACHES: &[&str] = &["registry", "git", ".package-cache", ".package-cache-mutate"];
const CACHE_VARIABLES: &[&str] = &["XDG_CACHE_HOME", "CARGO_TARGET_DIR", "GOCACHE", "GOMODCACHE", "UV_CACHE_DIR"];

/// What a change to a project must not reach, because something runs it later outside the sandbox.
const GUARDED: &[&str] = &[".benchmate", ".mcp.json"];
const GUARDED_IN_GIT: &[&str] = &["hooks", "config", "config.worktree"];

/// What a command may do with a file, or with everything under a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rights {
    Hidden,
    Read,
    Write,
}

/// Everything is readable and nothing writable, except as listed. The longest listed path decides.
#[derive(Debug, Default)]
pub(crate) struct Policy {
    pub(super) areas: BTreeMap<PathBuf, Rights>,
    /// Restrictions inside writable areas, which Landlock alone can't express.
    pub(super) guards: BTreeMap<PathBuf, Rights>,
    pub(super) folder: PathBuf,
    pub(super) network: bool,
}

impl Policy {
    /// For a command that starts in `folder`.
    pub fn new(folder: &Path, network: bool) -> Self {
        Self { folder: folder.to_owned(), network, ..Self::default() }
    }

    /// Does nothing for a path that doesn't exist.
    pub fn set(&mut self, path: impl AsRef<Path>, access: Rights) {
        self.areas.extend(path.as_ref().canonicalize().map(|path| (path, access)));
    }

    /// Like [`Self::set`], but only where mounts or Seatbelt enforce it.
    pub fn guard(&mut self, path: impl AsRef<Path>, access: Rights) {
        self.guards.extend(path.as_ref().canonicalize().map(|path| (path, access)));
    }

    /// Opens temporary folders and build caches for writing.
    pub fn allow_scratch_space(&mut self) {
        for temporary in ["/tmp".into(), "/var/tmp".into(), "/dev/shm".into(), std::env::temp_dir()] {
            self.set(temporary, Rights::Write);
        }
        // A project that lies in a temporary folder doesn't make its neighbours, or a home folder there, scratch space.
        let is_temporary = |folder: &Path| self.areas.contains_key(folder);
        let neighbourhood = self.folder.ancestors().skip(1).find(|folder| folder.parent().is_some_and(is_temporary));
        if let Some(neighbourhood) = neighbourhood.filter(|folder| !is_temporary(folder)).map(Path::to_owned) {
            self.guard(neighbourhood, Rights::Read);
        }
        if let Some(home) = std::env::home_dir() {
            self.set(&home, Rights::Read);
            let cargo = std::env::var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
            let cargo_caches = CARGO_CACHES.iter().map(|cache| cargo.join(cache));
            for cache in CACHES.iter().map(|cache| home.join(cache)).chain(cargo_caches) {
                self.set(cache, Rights::Write);
            }
        }
        for cache in CACHE_VARIABLES.iter().filter_map(std::env::var_os) {
            self.set(self.folder.join(cache), Rights::Write);
        }
    }

    pub fn has_network(&self) -> bool {
        self.network
    }

    /// Opens a project for writing, except for benchmate's settings.
    pub fn allow_project(&mut self, folder: &Path) {
        self.set(folder, Rights::Write);
        for guarded in GUARDED {
            self.guard(folder.join(guarded), Rights::Read);
        }
    }

    /// Protects the repository of a working tree in a writable area: all of it, or if `writable` its hooks and config.
    pub fn guard_repository(&mut self, tree: &Path, writable: bool) {
        let git = tree.join(".git");
        let folder = if git.is_file() {
            self.guard(&git, Rights::Read);
            let pointer = benchmate_workspace::read_text(&git).ok().flatten().unwrap_or_default();
            let Some(folder) = pointer.trim().strip_prefix("gitdir: ") else { return };
            tree.join(folder)
        } else {
            // A mount point can't be renamed, so `.git` can't be swapped for a copy with other hooks.
            if git.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                self.guard(&git, if writable { Rights::Write } else { Rights::Read });
                // Only what exists can be made read-only. If this fails, the command can't make it either.
                if writable && git.join("HEAD").exists() {
                    let _ = std::fs::create_dir(git.join("hooks"));
                }
            }
            git
        };
        for guarded in GUARDED_IN_GIT {
            self.guard(folder.join(guarded), Rights::Read);
        }
    }

    /// Areas and guards, each folder before what it holds. A guard never uncovers what is hidden.
    pub(super) fn in_order(&self) -> BTreeMap<&Path, Rights> {
        let is_hidden = |path: &Path| path.ancestors().find_map(|path| self.areas.get(path)) == Some(&Rights::Hidden);
        let guards = self.guards.iter().filter(|(path, _)| !is_hidden(path));
        self.areas.iter().chain(guards).map(|(path, access)| (path.as_path(), *access)).collect()
    }
}

/// Where the user's credentials may be. Touches nothing on disk but the home folder itself.
pub(crate) fn key_stores() -> Vec<PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.iter().flat_map(|home| KEY_STORES.iter().map(|store| home.join(store))).collect()
}
