//! Everyday git writes its config: a new branch's upstream, a deleted one's section. So a command gets a copy to write,
//! and afterwards only those entries are taken over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::Config;
use tempfile::TempDir;

use super::{Policy, Repository, Rights};

type Entries = BTreeMap<String, Vec<String>>;

/// One repository's settings, for the time of one command.
pub(crate) struct GitSettings {
    real: PathBuf,
    before: String,
    /// Holds `link`, which stands in for the config, and `open/config`, to which it leads. Git follows a link before
    /// it replaces a file, and couldn't replace a mount point.
    folder: TempDir,
    /// Each `commondir` as it was. One that led elsewhere would bring other hooks and another config.
    pointers: Vec<(PathBuf, Option<String>)>,
}

impl GitSettings {
    /// Makes the copy somewhere in `private`, which commands can't reach. `None` if there is no config to copy.
    pub fn lend(repository: &Repository, policy: &mut Policy, private: &Path) -> io::Result<Option<Self>> {
        let real = repository.common.join("config");
        let Some(before) = plain_text(&real) else { return Ok(None) };
        benchmate_sys::files::create_folder(private)?;
        let folder = tempfile::tempdir_in(private)?;
        let (link, open) = (folder.path().join("link"), folder.path().join("open"));
        fs::create_dir(&open)?;
        fs::write(open.join("config"), &before)?;
        std::os::unix::fs::symlink(open.canonicalize()?.join("config"), &link)?;
        policy.set(open, Rights::Write);
        policy.stand_in(&real, link);
        let pointers = repository.all_folders().map(|folder| folder.join("commondir"));
        let pointers = pointers.map(|file| (file.clone(), plain_text(&file))).collect();
        Ok(Some(Self { real, before, folder, pointers }))
    }

    /// Takes over the changes since the last call. Gives the names of those that it refuses, and why the rest couldn't
    /// be written, if so.
    pub fn settle(&mut self) -> (Vec<String>, Option<String>) {
        let (mut refused, mut failure) = (self.restore_pointers(), None);
        if let Some(after) = plain_text(&self.folder.path().join("open/config")).filter(|after| *after != self.before) {
            match self.take_over(&after) {
                Ok(names) => refused.extend(names),
                Err(error) => failure = Some(error.to_string()),
            }
            self.before = after;
        }
        (refused, failure)
    }

    fn restore_pointers(&self) -> Vec<String> {
        let mut restored = Vec::new();
        for (file, before) in &self.pointers {
            if file.symlink_metadata().is_ok() && (before.is_none() || plain_text(file) != *before) {
                let put_back =
                    fs::remove_file(file).and_then(|()| before.iter().try_for_each(|it| fs::write(file, it)));
                let failure = put_back.err().map(|error| format!(" (which could not be put back: {error})"));
                restored.push(format!("{}{}", file.display(), failure.unwrap_or_default()));
            }
        }
        restored
    }

    fn take_over(&self, after: &str) -> Result<Vec<String>, Box<dyn std::error::Error>> {
        let (before, after) = (self.entries(&self.before)?, self.entries(after)?);
        let (mut real, mut refused) = (Config::open(&self.real)?, Vec::new());
        let known = real.snapshot()?;
        let is_remote = |name: &str| name == "." || known.get_entry(&format!("remote.{name}.url")).is_ok();
        let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for name in names.into_iter().filter(|name| before.get(*name) != after.get(*name)) {
            let key = name.strip_prefix("branch.").and_then(|rest| rest.rsplit_once('.')).map(|(_, key)| key);
            match (key, after.get(name).map(Vec::as_slice)) {
                (Some(_), None) => real.remove_multivar(name, ".*")?,
                (Some("remote" | "pushremote"), Some([remote])) if is_remote(remote) => real.set_str(name, remote)?,
                (Some(key), Some([value])) if !["remote", "pushremote", "mergeoptions"].contains(&key) => {
                    real.set_str(name, value)?
                }
                _ => refused.push(name.clone()),
            }
        }
        Ok(refused)
    }

    fn entries(&self, text: &str) -> Result<Entries, Box<dyn std::error::Error>> {
        // Under another name these are entries like any other, and the files that they name aren't read.
        let includes = regex::Regex::new(r"(?i-u)\[[ \t]*include")?;
        let file = self.folder.path().join("to-read");
        fs::write(&file, includes.replace_all(text, "[not-include").as_bytes())?;
        let mut entries = Entries::new();
        Config::open(&file)?.entries(None)?.for_each(|entry| {
            let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
            let name = String::from_utf8_lossy(entry.name_bytes()).trim_start_matches("not-").to_owned();
            entries.entry(name).or_default().push(String::from_utf8_lossy(value).into_owned());
        })?;
        Ok(entries)
    }
}

/// For a job that benchmate's own end cuts off.
impl Drop for GitSettings {
    fn drop(&mut self) {
        self.restore_pointers();
    }
}

/// A command may have put a link or a pipe there.
fn plain_text(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    benchmate_workspace::read_text(file).ok()?
}
