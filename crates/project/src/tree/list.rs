//! Reading one folder.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use crate::search::unignored_names;

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Without its folder.
    pub name: OsString,
    /// A folder, or a link to one.
    pub is_dir: bool,
    /// A symbolic link.
    pub is_link: bool,
    /// An ignore file names it.
    pub ignored: bool,
}

/// What a folder holds, without `.git`: folders first, then by name, with `2` before `10`.
pub fn list(folder: &Path, with_ignored: bool) -> io::Result<Vec<Entry>> {
    let all = fs::read_dir(folder)?;
    let kept = unignored_names(folder);
    let mut entries = Vec::new();
    for entry in all.flatten() {
        let name = entry.file_name();
        let ignored = !kept.contains(&name);
        let Ok(kind) = entry.file_type() else { continue };
        if name != ".git" && (with_ignored || !ignored) {
            let is_link = kind.is_symlink();
            entries.push(Entry { name, is_dir: kind.is_dir() || (is_link && entry.path().is_dir()), is_link, ignored });
        }
    }
    entries.sort_by_cached_key(|entry| (!entry.is_dir, natural_key(&entry.name.to_string_lossy()), entry.name.clone()));
    Ok(entries)
}

/// Lower case, with each number after its length, so that a longer number sorts later.
fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for run in name.to_lowercase().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            key.extend([b'0', digits.len() as u8]);
            key.extend(digits);
        } else {
            key.extend(run);
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_come_first_and_numbers_count() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("sub");
        for name in ["zoo", ".git"] {
            fs::create_dir_all(folder.join(name)).unwrap();
        }
        for name in ["B10", "b2", "a.log", "a"] {
            fs::write(folder.join(name), "").unwrap();
        }
        fs::write(folder.join(".gitignore"), "*.log\n").unwrap();
        std::os::unix::fs::symlink("zoo", folder.join("link")).unwrap();

        let names = |all| list(&folder, all).unwrap().into_iter().map(|entry| entry.name).collect::<Vec<_>>();
        assert_eq!(names(false), ["link", "zoo", ".gitignore", "a", "b2", "B10"]);
        assert_eq!(names(true), ["link", "zoo", ".gitignore", "a", "a.log", "b2", "B10"]);
        assert!(list(&root.path().join("gone"), false).is_err());
    }
}
