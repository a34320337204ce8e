//! Keeps the keys that benchmate holds, and the contents of secret files, away from the model, logs and children.

mod encodings;
mod history;
mod inventory;
mod made;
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

use history::History;
use inventory::Inventory;
pub(crate) use made::Census;
use made::Made;
pub(crate) use masker::{Masker, StreamMasker};
use patterns::{Kind, Patterns};
pub(crate) use values::{credential_variables, is_sensitive_name, without_credentials, without_logins};

/// What stands in for a secret.
pub const MASK: &str = concat!("[masked", " secret]");

/// Local servers are given keys such as `ollama` or `none`; masking those would garble ordinary text.
const SHORTEST_KEY: usize = 12;

/// So many values are masked in their encoded forms too, which cost a dozen times as much.
const MOST_ENCODED: usize = 500;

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
    made: Made,
    history: Mutex<History>,
    /// The last masker made for keys and files, reused while the values beside it stay the same.
    latest: Mutex<(Vec<String>, Arc<Masker>)>,
}

impl Secrets {
    /// Touches nothing on disk. Fails on a bad pattern in the `secret_files` setting. `state` is the project's folder in
    /// the workspace directory.
    pub fn new(root: &Path, state: &Path, settings: &Settings) -> Result<Self, String> {
        let secrets = Self(Arc::new(Inner {
            root: root.to_owned(),
            patterns: RwLock::default(),
            variables: RwLock::default(),
            keys: RwLock::default(),
            approved: RwLock::default(),
            inventory: Inventory::new(root),
            made: Made::new(state),
            history: Mutex::default(),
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
        *self.0.history.lock() = History::default();
        Ok(())
    }

    /// Masks `key` from now on, unless it is too short to be a real one.
    pub fn hold(&self, key: &str) {
        if key.len() >= SHORTEST_KEY {
            let mut keys = self.0.keys.write();
            *keys = Arc::new(Masker::new(keys.values().iter().cloned().chain([key.to_owned()])));
        }
    }

    /// Whether this is a secret file. A tool's settings, such as `.npmrc`, are read to tell.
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

    /// Call it before a sandboxed command starts, with [`Self::unapproved_files`].
    pub(crate) fn census(&self, command: &str, files: &[PathBuf]) -> Census {
        self.0.made.census(&self.mask_keys(command), files)
    }

    /// Notes which secret files have appeared since.
    pub(crate) fn note_made(&self, before: &Census) -> Result<(), String> {
        self.0.made.note(before, &self.0.inventory.files(&self.patterns()))
    }

    /// Looks for secret files in this folder too.
    pub(crate) fn cover(&self, folder: &Path) {
        self.0.inventory.cover(folder);
    }

    /// The project's secret files that the user hasn't approved.
    pub(crate) fn unapproved_files(&self) -> Vec<PathBuf> {
        let mut files = self.0.inventory.files(&self.patterns());
        files.retain(|file| !self.is_approved(file));
        files
    }

    fn patterns(&self) -> Arc<Patterns> {
        self.0.patterns.read().clone()
    }

    /// The working trees that the user had in the project and the added folders, as the search for secret files met them.
    pub(crate) fn repositories(&self) -> Vec<PathBuf> {
        self.0.inventory.repositories(&self.patterns())
    }

    /// The working trees that have come since, as the last search met them.
    pub(crate) fn later_repositories(&self) -> Vec<PathBuf> {
        self.0.inventory.later_repositories()
    }

    /// The symbolic links in the project and the added folders, but for installed and generated trees.
    pub(crate) fn links(&self) -> Vec<PathBuf> {
        self.0.inventory.links(&self.patterns())
    }

    /// Of `files`, those that the sandbox hides from `command`, and the settings that it shows without their credentials.
    /// Git fails on a tracked file that it can't read, and holds a copy anyway.
    pub(crate) fn to_hide(&self, command: &str, files: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let patterns = self.patterns();
        let tracked = self.0.inventory.tracked(files, &patterns);
        let command = self.mask_keys(command);
        let can_hide =
            files.iter().filter(|file| !tracked.contains_key(*file) && !self.0.made.is_open_to(&command, file));
        can_hide.cloned().partition(|file| patterns.kind(file) != Some(Kind::Settings))
    }

    /// Learns the values in older commits, if this command line may print them.
    pub(crate) fn prepare_for(&self, command: &str) {
        if let Some(patience) = history::patience_for(command) {
            let patterns = self.patterns();
            for folder in self.0.inventory.folders() {
                // Where there is no repository to read, there is no history to print.
                let _ = self.0.history.lock().search(&folder, &patterns, patience);
            }
        }
    }

    /// A masker for the held keys, the credentials in the environment, and the values in `files` and in git.
    pub(crate) fn masker(&self, files: &[PathBuf]) -> Arc<Masker> {
        let patterns = self.patterns();
        let mut values = self.0.keys.read().values().to_vec();
        values.extend(values::in_environment());
        // What a secret name links to is secret under any name.
        values.extend(files.iter().flat_map(|file| values::in_file(file, patterns.kind(file).unwrap_or(Kind::Secret))));
        // Git may still hold the token that was taken out of a tool's settings.
        let mut named = [files, &self.0.inventory.candidates()].concat();
        named.retain(|file| !self.is_approved(file));
        let mut in_git = self.0.inventory.tracked(&named, &patterns);
        values.extend(named.iter().filter_map(|file| in_git.remove(file)).flatten());
        for (_, old) in self.0.history.lock().values.iter().filter(|(file, _)| !self.is_approved(file)) {
            values.extend(old.iter().cloned());
        }
        let mut latest = self.0.latest.lock();
        if latest.0 != values {
            let encoded = values.iter().take(MOST_ENCODED).flat_map(|value| encodings::of(value));
            let masker = Arc::new(Masker::new(values.iter().cloned().chain(encoded)));
            *latest = (values, masker);
        }
        latest.1.clone()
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
        Secrets::new(root, &root.join("state"), &Settings::default()).unwrap()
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
    fn a_token_that_was_taken_out_of_a_tools_settings_is_masked_while_git_has_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::write(root.join(".npmrc"), "_authToken=npm_first_value1\n").unwrap();
        let repository = git2::Repository::init(&root).unwrap();
        let mut index = repository.index().unwrap();
        index.add_path(Path::new(".npmrc")).and_then(|()| index.write()).unwrap();
        fs::write(root.join(".npmrc"), "_authToken=${NPM_TOKEN}\n").unwrap();
        assert_eq!(secrets_in(&root).mask("npm_first_value1"), MASK);
    }

    #[test]
    fn a_mask_is_only_written_where_one_already_is() {
        assert!(refuse_mask(&format!("key = {MASK}"), "key = sk-1").is_err());
        assert!(refuse_mask(&format!("{MASK} again"), MASK).is_ok());
        assert!(refuse_mask("key = 2", "key = 1").is_ok());
    }
}
