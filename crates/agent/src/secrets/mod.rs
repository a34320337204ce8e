//! Keeps the keys that benchmate holds, and the contents of secret files, away from the model, logs and children.

mod inventory;
mod masker;
mod patterns;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_workspace::Settings;
use parking_lot::{Mutex, RwLock};

use inventory::Inventory;
pub(crate) use masker::{Masker, StreamMasker};
use patterns::Patterns;
pub(crate) use values::is_sensitive_name;

/// What stands in for a secret.
pub const MASK: &str = concat!("[masked", " secret]");

/// Local servers are given keys such as `ollama` or `none`; masking those would garble ordinary text.
const SHORTEST_KEY: usize = 12;

/// The secrets of one project. Cheap to clone.
#[derive(Clone)]
pub struct Secrets(Arc<Inner>);

struct Inner {
    root: PathBuf,
    patterns: RwLock<Arc<Patterns>>,
    variables: RwLock<Vec<String>>,
    keys: RwLock<Arc<Masker>>,
    approved: RwLock<BTreeSet<PathBuf>>,
    inventory: Inventory,
    /// The last masker made for keys and files, reused while its values stay the same.
    latest: Mutex<Arc<Masker>>,
}

impl Secrets {
    /// Touches nothing on disk. Fails on a bad pattern in the `secret_files` setting.
    pub fn new(root: &Path, settings: &Settings) -> Result<Self, String> {
        let secrets = Self(Arc::new(Inner {
            root: root.to_owned(),
            patterns: RwLock::default(),
            variables: RwLock::default(),
            keys: RwLock::default(),
            approved: RwLock::default(),
            inventory: Inventory::new(root),
            latest: Mutex::default(),
        }));
        secrets.reconfigure(settings)?;
        Ok(secrets)
    }

    /// Takes up changed settings. Keys held so far stay masked.
    pub fn reconfigure(&self, settings: &Settings) -> Result<(), String> {
        for key in settings.secrets() {
            self.hold(key.expose());
        }
        *self.0.variables.write() = settings.secret_variables();
        *self.0.patterns.write() = Arc::new(Patterns::new(&self.0.root, &settings.secret_files)?);
        self.0.inventory.forget();
        Ok(())
    }

    /// Masks `key` from now on, unless it is too short to be a real one.
    pub fn hold(&self, key: &str) {
        if key.len() >= SHORTEST_KEY {
            let mut keys = self.0.keys.write();
            *keys = Arc::new(Masker::new(keys.values().iter().cloned().chain([key.to_owned()])));
        }
    }

    /// Whether the `secret_files` setting names this path.
    pub fn is_secret_file(&self, path: &Path) -> bool {
        self.0.patterns.read().matches(path)
    }

    /// Masks the keys that benchmate holds. Never touches the disk.
    pub fn mask_keys<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.keys.read().mask(text)
    }

    /// Masks all that command output must not show. May search the project for secret files.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masker(&self.unapproved_files()).mask(text)
    }

    /// The environment variables that no child may inherit: those named for a key, and any other that holds one.
    pub fn hidden_variables(&self) -> Vec<OsString> {
        let named = self.0.variables.read();
        std::env::vars_os()
            .filter(|(name, value)| {
                named.iter().any(|known| name == known.as_str())
                    || matches!(self.mask_keys(&value.to_string_lossy()), Cow::Owned(_))
            })
            .map(|(name, _)| name)
            .collect()
    }

    /// Lets the model see this secret file for the rest of the run.
    pub(crate) fn approve(&self, path: &Path) {
        self.0.approved.write().insert(path.to_owned());
    }

    pub(crate) fn is_approved(&self, path: &Path) -> bool {
        self.0.approved.read().contains(path)
    }

    /// Looks for secret files in this folder too.
    pub(crate) fn cover(&self, folder: &Path) {
        self.0.inventory.cover(folder);
    }

    /// The project's secret files that the user hasn't approved.
    pub(crate) fn unapproved_files(&self) -> Vec<PathBuf> {
        let patterns = self.0.patterns.read().clone();
        let mut files = self.0.inventory.files(&patterns);
        files.retain(|file| !self.is_approved(file));
        files
    }

    /// Those of `files` that the sandbox can hide. Git fails on a tracked file that it can't read, and holds a copy anyway.
    pub(crate) fn untracked(&self, files: &[PathBuf]) -> Vec<PathBuf> {
        let tracked = self.0.inventory.tracked(files);
        files.iter().filter(|file| !tracked.contains_key(*file)).cloned().collect()
    }

    /// A masker for the held keys, the credentials in the environment and the values in `files`.
    pub(crate) fn masker(&self, files: &[PathBuf]) -> Arc<Masker> {
        let keys = self.0.keys.read().clone();
        let on_disk = files.iter().flat_map(|file| values::in_file(file));
        let in_git = self.0.inventory.tracked(files).into_values().flatten();
        let fresh =
            Masker::new(keys.values().iter().cloned().chain(values::in_environment()).chain(on_disk).chain(in_git));
        let mut latest = self.0.latest.lock();
        if latest.values() != fresh.values() {
            *latest = Arc::new(fresh);
        }
        latest.clone()
    }
}

/// Refuses text from the model that would put a mask where a secret was. `current` is what the file holds now.
pub fn refuse_mask(new: &str, current: &str) -> Result<(), String> {
    if new.contains(MASK) && !current.contains(MASK) {
        return Err(format!(
            "`{MASK}` stands for a value that was hidden from you, and writing it would destroy that value. \
             Use `edit` on the text around it, or ask the user to make this change."
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn secrets_in(root: &Path) -> Secrets {
        Secrets::new(root, &Settings::default()).unwrap()
    }

    #[test]
    fn a_real_key_is_masked_and_a_dummy_is_not() {
        let secrets = secrets_in(Path::new("/nowhere"));
        secrets.hold("sk-0123456789abcdef");
        secrets.hold("ollama");
        assert_eq!(secrets.mask_keys("ollama sk-0123456789abcdef!"), format!("ollama {MASK}!"));
    }

    #[test]
    fn a_files_values_are_masked_as_it_changes_and_until_it_is_approved() {
        let folder = tempfile::tempdir().unwrap();
        let secrets = secrets_in(folder.path());
        assert_eq!(secrets.mask("first-value"), "first-value");

        let file = folder.path().join("api/.env");
        fs::create_dir(folder.path().join("api")).unwrap();
        fs::write(&file, "TOKEN=first-value\n").unwrap();
        assert_eq!(secrets.mask("first-value"), MASK);
        fs::write(&file, "TOKEN=other-value\n").unwrap();
        assert_eq!(secrets.mask("other-value"), MASK);

        secrets.approve(&file);
        assert_eq!(secrets.mask("other-value"), "other-value");
    }

    #[test]
    fn a_mask_is_only_written_where_one_already_is() {
        assert!(refuse_mask(&format!("key = {MASK}"), "key = sk-1").is_err());
        assert!(refuse_mask(&format!("{MASK} again"), MASK).is_ok());
        assert!(refuse_mask("key = 2", "key = 1").is_ok());
    }
}
