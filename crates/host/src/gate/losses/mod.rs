//! Works out which files and folders the parts of a command line would remove or overwrite.
//! Whether those have a copy is for the project to say.

mod find;
mod git;
mod names;
mod programs;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use benchmate_sys::paths::repository_top;

pub(super) use self::programs::is_known;
use super::places::resolve;
use super::words::Word;

/// Words with variables stand for at most so many arguments.
const MOST_VALUES: usize = 20_000;
/// So many commands of a pipeline, and variables of a command, are followed.
const MOST_SOURCES: usize = 16;

/// What a program does to a path, which is absolute but not resolved.
enum Change {
    /// Removes or replaces it. A link goes, and its target stays.
    Remove(PathBuf),
    /// Writes over it, through a link too.
    Overwrite(PathBuf),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

/// A variable's possible values, or the commands whose output it takes.
enum Value {
    Known(Vec<String>),
    Output(Sources),
}

/// The commands of one pipeline or loop.
pub(super) type Sources = Rc<Vec<Vec<Word>>>;

/// What the earlier parts of a command line mean for the later ones.
pub(super) struct Losses {
    /// The project and the added folders.
    open: Vec<PathBuf>,
    variables: HashMap<String, Value>,
    /// Where things will have been moved from, and to.
    moves: Vec<(PathBuf, PathBuf)>,
    /// The commands around the part that is being looked at.
    pub sources: Sources,
}

impl Losses {
    pub fn new(open: Vec<PathBuf>) -> Self {
        let known = [("HOME", std::env::home_dir()), ("TMPDIR", Some(std::env::temp_dir()))].into_iter();
        let variables = known.filter_map(|(name, path)| Some((name.to_owned(), Value::Known(vec![text(&path?)]))));
        Self { open, variables: variables.collect(), moves: Vec::new(), sources: Rc::default() }
    }

    /// Notes an assignment, or the values of a loop. Without `values`, it is read from a pipe.
    pub fn assign(&mut self, name: &str, values: Option<&[Word]>, folders: &[PathBuf]) {
        let values = values.map(|words| self.with_git_top(words));
        let values = values.as_deref();
        let value = match values.filter(|values| !values.iter().any(Word::is_output)) {
            Some(words) => {
                Value::Known(self.command_lines(words, folders).into_iter().flatten().take(MOST_VALUES).collect())
            }
            // What is in a new temporary folder is nobody's only copy.
            None if values.into_iter().flatten().any(|word| word.text().contains("mktemp")) => {
                Value::Known(vec!["/dev/null".to_owned()])
            }
            None => Value::Output(self.sources.clone()),
        };
        self.variables.insert(name.to_owned(), value);
    }

    fn with_git_top(&self, words: &[Word]) -> Vec<Word> {
        let is_asked = words.iter().any(|word| word.is_dynamic && word.text().contains("--show-toplevel"));
        let top = self.open.first().filter(|_| is_asked).and_then(|root| repository_top(root)).map(text);
        words.iter().map(|word| top.as_ref().map_or_else(|| word.clone(), |top| word.with_git_top(top))).collect()
    }

    /// Whether working out these words takes a search through the project.
    pub fn takes_search(&self, words: &[Word]) -> bool {
        let is_output = |name: &String| matches!(self.variables.get(name), Some(Value::Output(_)));
        words.iter().any(|word| {
            word.is_output()
                || ["xargs", "find"].contains(&word.text().as_str())
                || word.variables().iter().any(is_output)
        })
    }

    /// The absolute paths that these commands print, if any of them is known to print paths.
    fn listed(&self, sources: &Sources, folders: &[PathBuf]) -> Option<Vec<String>> {
        let lines = sources.iter().take(MOST_SOURCES).flat_map(|words| self.filled(words, folders, false));
        let lists = lines.flat_map(|words| {
            let words: Vec<_> = words.iter().flat_map(|word| word.expand_loosely(folders)).collect();
            folders.iter().filter_map(move |folder| names::printed(&words, folder))
        });
        lists
            .take(MOST_SOURCES)
            .map(|list| list.iter().map(|path| text(path)).collect())
            .reduce(|all, more| [all, more].concat())
    }

    /// The words once for each value of their variables. Only with `searches` are those worked out that commands print.
    fn filled(&self, words: &[Word], folders: &[PathBuf], searches: bool) -> Vec<Vec<Word>> {
        let names: BTreeSet<_> = words.iter().flat_map(Word::variables).collect();
        let mut lines = vec![words.to_vec()];
        for name in names.iter().take(MOST_SOURCES) {
            let values = match self.variables.get(name) {
                Some(Value::Known(values)) => values.clone(),
                Some(Value::Output(sources)) if searches => self.listed(sources, folders).unwrap_or_default(),
                None if name == "PWD" => folders.iter().map(|folder| text(folder)).collect(),
                _ => continue,
            };
            let fill = |line: &[Word], value| line.iter().map(|word| word.with(name, value)).collect();
            if !values.is_empty() {
                let filled = lines.iter().flat_map(|line| values.iter().map(move |value| fill(line, value)));
                lines = filled.take((MOST_VALUES / words.len()).max(1)).collect();
            }
        }
        lines
    }

    /// The lists of arguments that these words may become.
    fn command_lines(&self, words: &[Word], folders: &[PathBuf]) -> Vec<Vec<String>> {
        let words = &self.with_git_top(words);
        let output = words.iter().any(Word::is_output).then(|| self.listed(&self.sources, folders)).flatten();
        let expand = |line: Vec<Word>| {
            let mut output = output.clone().filter(|paths| !paths.is_empty());
            let each = |word: &Word| {
                output.take_if(|_| word.is_output()).unwrap_or_else(|| word.guessed().expand_loosely(folders))
            };
            line.iter().flat_map(each).collect()
        };
        self.filled(words, folders, true).into_iter().map(expand).collect()
    }

    /// What exists now and would be lost to this command, resolved.
    pub fn of_command(&mut self, words: &[Word], folders: &[PathBuf]) -> Vec<PathBuf> {
        let reads_paths = words.iter().any(|word| word.text().ends_with("xargs"));
        let input = reads_paths.then(|| self.listed(&self.sources, folders)).flatten();
        let mut changes = Vec::new();
        for line in self.command_lines(words, folders) {
            changes.extend(folders.iter().flat_map(|folder| programs::changes(&line, folder, input.as_deref())));
        }
        self.at_risk(changes)
    }

    /// The same for `> target`.
    pub fn of_redirection(&mut self, target: &Word, folders: &[PathBuf]) -> Vec<PathBuf> {
        let targets = self.command_lines(std::slice::from_ref(target), folders).concat();
        let paths = folders.iter().flat_map(|folder| targets.iter().map(|target| folder.join(target)));
        self.at_risk(paths.map(Change::Overwrite).collect())
    }

    fn at_risk(&mut self, changes: Vec<Change>) -> Vec<PathBuf> {
        let (mut paths, mut moves) = (Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Remove(path) if path.is_symlink() => {}
                Change::Remove(path) => paths.push(resolve(&path)),
                Change::Overwrite(path) => paths.extend(Some(resolve(&path)).filter(|path| !path.is_dir())),
                Change::Move { from, .. } if from.is_symlink() => {}
                Change::Move { from, to } => {
                    let (from, to) = (resolve(&from), resolve(&to));
                    let home = |path: &Path| self.open.iter().position(|folder| path.starts_with(folder));
                    if home(&from) == home(&to) { moves.push((from, to)) } else { paths.push(from) }
                }
            }
        }
        for (from, to) in self.moves.iter().rev() {
            let before = |path: &PathBuf| match path.strip_prefix(to) {
                Ok(inside) => Some(from.iter().chain(inside).collect()),
                Err(_) => to.starts_with(path).then(|| from.clone()),
            };
            paths.extend(paths.iter().filter_map(before).take(MOST_VALUES).collect::<Vec<PathBuf>>());
        }
        self.moves.extend(moves.into_iter().take(100_usize.saturating_sub(self.moves.len())));
        let holds_something =
            |metadata: std::fs::Metadata| metadata.is_dir() || (metadata.is_file() && metadata.len() > 0);
        paths.retain(|path| path.metadata().is_ok_and(holds_something));
        paths
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
