//! References to places in files, such as `path:line`, and whether they name real files.

mod find;

use std::collections::HashMap;
use std::mem;
use std::path::{Path, PathBuf};

pub(crate) use find::{find, parse};

use crate::Location;

/// The cache starts afresh past this many paths.
const MOST_PATHS: usize = 20_000;
/// How many of the files that the agent touched are remembered.
const MOST_TOUCHED: usize = 500;

/// A reference as it was written. Lines and columns start at 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Target {
    /// Absolute, or relative to a folder that the reader is expected to know.
    pub path: String,
    /// The first line.
    pub line: Option<usize>,
    /// The column in that line.
    pub column: Option<usize>,
    /// The last line of a range.
    pub end_line: Option<usize>,
}

/// Which paths are real files. It answers from memory, and leaves the rest to a [`Lookup`].
#[derive(Default)]
pub(crate) struct Resolver {
    known: HashMap<String, Known>,
    wanted: Vec<String>,
    generation: u64,
    touched: Vec<PathBuf>,
}

struct Known {
    file: Option<PathBuf>,
    /// When the disk was last asked.
    generation: u64,
}

impl Resolver {
    /// Where `target` leads, as far as is known now.
    pub(crate) fn resolve(&mut self, target: &Target) -> Option<Location> {
        let generation = self.generation;
        let Some(known) = self.known.get_mut(&target.path) else {
            self.known.insert(target.path.clone(), Known { file: None, generation });
            self.wanted.push(target.path.clone());
            return None;
        };
        if mem::replace(&mut known.generation, generation) != generation {
            self.wanted.push(target.path.clone());
        }
        let &Target { line, column, end_line, .. } = target;
        Some(Location { path: known.file.clone()?, line, column, end_line })
    }

    /// What has to be asked of the disk, if anything.
    pub(crate) fn take_lookup(&mut self) -> Option<Lookup> {
        if self.wanted.is_empty() {
            return None;
        }
        if self.known.len() > MOST_PATHS {
            self.known.clear();
        }
        let files = self.wanted.drain(..).map(|path| (path, None)).collect();
        Some(Lookup { files, touched: self.touched.clone(), generation: self.generation })
    }

    pub(crate) fn learn(&mut self, lookup: Lookup) {
        for (path, file) in lookup.files {
            // A later lookup may have answered first.
            if let Some(known) = self.known.get_mut(&path).filter(|known| known.generation == lookup.generation) {
                known.file = file;
            }
        }
    }

    /// Files may have come or gone. Old answers stand until new ones arrive, so that links don't flicker.
    pub(crate) fn refresh(&mut self) {
        self.generation += 1;
    }

    /// Notes a file that the agent worked on. Models often name such a file without its folder.
    pub(crate) fn touch(&mut self, path: &Path) {
        if !self.touched.iter().any(|touched| touched == path) {
            if self.touched.len() == MOST_TOUCHED {
                self.touched.remove(0);
            }
            self.touched.push(path.to_owned());
        }
    }
}

/// The paths that a frame asked a [`Resolver`] about, on their way to the disk and back.
pub(crate) struct Lookup {
    files: Vec<(String, Option<PathBuf>)>,
    touched: Vec<PathBuf>,
    generation: u64,
}

impl Lookup {
    /// Tries relative paths in each of `folders`. Blocks.
    pub(crate) fn run(mut self, folders: &[PathBuf]) -> Self {
        self.files.iter_mut().for_each(|(path, file)| *file = locate(path, folders, &self.touched));
        self
    }
}

fn locate(path: &str, folders: &[PathBuf], touched: &[PathBuf]) -> Option<PathBuf> {
    // `@a.py` is a mention, and `a/x.py` and `b/x.py` are the two sides of a git diff.
    let shortened = ["@", "a/", "b/"].iter().find_map(|prefix| path.strip_prefix(prefix));
    let names = [path].into_iter().chain(shortened).map(|name| benchmate_workspace::expand_home(Path::new(name)));
    let mut namesakes = touched.iter().filter(|file| file.ends_with(path));
    let only_namesake = namesakes.next().filter(|_| namesakes.next().is_none());
    let in_folders = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    in_folders.chain(only_namesake.cloned()).find(|file| file.is_file())?.canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_real_files_are_located_and_a_bare_name_only_if_it_is_unambiguous() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let files = ["src/a.py", "src/util.py", "lib/util.py"].map(|name| root.join(name));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let found = |path| locate(path, std::slice::from_ref(&root), &files);
        for path in ["src/a.py", "./lib/../src/a.py", "b/src/a.py", "@src/a.py", "a.py", files[0].to_str().unwrap()] {
            assert_eq!(found(path).as_ref(), Some(&files[0]), "{path}");
        }
        for path in ["src", "src/b.py", "util.py"] {
            assert_eq!(found(path), None, "{path}");
        }
    }
}
