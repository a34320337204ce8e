//! Works out which paths `find` would act on. A test that isn't known here may go either way.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::{entries, is_real_folder, text};

/// Past so many entries, the shallowest first, all that is left counts as found.
const MOST_ENTRIES: usize = 200_000;
const MOST_WORDS: usize = 500;

pub(super) struct Search<'a> {
    roots: Vec<&'a str>,
    expression: Expression,
    depths: (usize, usize),
    /// The command of each action, with `{}` for the path. Printing is the empty command.
    commands: Vec<Vec<String>>,
}

enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Name(GlobMatcher),
    Path(GlobMatcher),
    Folder(bool),
    Empty,
    Prune,
    Action(usize),
    Unknown,
}

/// One path under test, and what came of it.
struct Visit<'a> {
    /// As `find` would print it.
    shown: &'a Path,
    path: &'a Path,
    is_folder: bool,
    is_pruned: bool,
    actions: Vec<usize>,
}

impl<'a> Search<'a> {
    pub fn new(arguments: &'a [String]) -> Self {
        let words = arguments.iter().map(String::as_str).skip_while(|word| ["-H", "-L", "-P"].contains(word));
        let mut words: VecDeque<&str> = words.collect();
        let count = words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count();
        let roots = if count == 0 { vec!["."] } else { words.drain(..count).collect() };
        words.truncate(MOST_WORDS);
        let mut search = Self { roots, expression: Expression::Unknown, depths: (0, usize::MAX), commands: Vec::new() };
        search.expression = search.alternatives(&mut words);
        search
    }

    /// The commands that it runs, each with the absolute paths that it would get.
    pub fn actions(self, folder: &Path) -> Vec<(Vec<String>, Vec<String>)> {
        if self.commands.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let found = self.run(folder).into_iter().map(|paths| paths.iter().map(|path| text(path)).collect());
        self.commands.iter().cloned().zip(found).collect()
    }

    pub fn printed(mut self, folder: &Path) -> Vec<PathBuf> {
        if self.commands.is_empty() {
            let print = self.action(Vec::new());
            self.expression = Expression::All(vec![self.expression, print]);
        }
        self.run(folder).concat()
    }

    fn run(&self, folder: &Path) -> Vec<Vec<PathBuf>> {
        let mut found = vec![Vec::new(); self.commands.len()];
        let mut waiting: VecDeque<_> = self.roots.iter().map(|root| (PathBuf::from(root), 0)).collect();
        for _ in 0..MOST_ENTRIES {
            let Some((shown, depth)) = waiting.pop_front() else { break };
            let path = folder.join(&shown);
            let is_folder = is_real_folder(&path);
            let mut visit = Visit { shown: &shown, path: &path, is_folder, is_pruned: false, actions: Vec::new() };
            if depth >= self.depths.0 {
                self.expression.test(&mut visit, true);
            }
            // `-delete` takes a folder only once it is empty.
            for &action in visit.actions.iter().filter(|&&action| !is_folder || self.commands[action] != DELETE) {
                found[action].push(path.clone());
            }
            if is_folder && !visit.is_pruned && depth < self.depths.1 {
                waiting.extend(entries(&path).filter_map(|entry| Some((shown.join(entry.file_name()?), depth + 1))));
            }
        }
        found.iter_mut().for_each(|paths| paths.extend(waiting.iter().map(|(shown, _)| folder.join(shown))));
        found
    }

    /// Up to a closing parenthesis.
    fn alternatives(&mut self, words: &mut VecDeque<&str>) -> Expression {
        let (mut any, mut all) = (Vec::new(), Vec::new());
        while let Some(word) = words.pop_front().filter(|word| *word != ")") {
            match word {
                "-o" | "-or" => any.push(Expression::All(std::mem::take(&mut all))),
                _ => all.push(self.term(word, words)),
            }
        }
        any.push(Expression::All(all));
        Expression::Any(any)
    }

    fn term(&mut self, word: &str, words: &mut VecDeque<&str>) -> Expression {
        let always = Expression::All(Vec::new());
        let mut next = || words.pop_front().unwrap_or_default();
        let glob = |pattern: &str| {
            let glob = GlobBuilder::new(pattern).case_insensitive(word.starts_with("-i")).build();
            glob.map(|glob| glob.compile_matcher())
        };
        match word {
            "(" => self.alternatives(words),
            "!" | "-not" => Expression::Not(Box::new(self.term(next(), words))),
            "-name" | "-iname" => glob(next()).map_or(Expression::Unknown, Expression::Name),
            "-path" | "-ipath" | "-wholename" => glob(next()).map_or(Expression::Unknown, Expression::Path),
            "-type" => match next() {
                kind @ ("d" | "f") => Expression::Folder(kind == "d"),
                // Links, sockets and pipes hold nothing.
                "l" | "s" | "p" => Expression::Any(Vec::new()),
                _ => Expression::Unknown,
            },
            "-mindepth" => {
                self.depths.0 = next().parse().unwrap_or(0);
                always
            }
            "-maxdepth" => {
                self.depths.1 = next().parse().unwrap_or(usize::MAX);
                always
            }
            "-a" | "-and" | "-depth" | "-xdev" | "-true" => always,
            "-empty" => Expression::Empty,
            "-prune" => Expression::Prune,
            "-print" | "-print0" => self.action(Vec::new()),
            "-delete" => self.action(DELETE.map(String::from).into()),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command = std::iter::from_fn(|| words.pop_front().filter(|word| !matches!(*word, ";" | "+")));
                self.action(command.map(String::from).collect())
            }
            _ => Expression::Unknown,
        }
    }

    fn action(&mut self, command: Vec<String>) -> Expression {
        self.commands.push(command);
        Expression::Action(self.commands.len() - 1)
    }
}

const DELETE: [&str; 2] = ["unlink", "{}"];

impl Expression {
    /// `None` where it can't be told. `is_certain` says whether `find` surely gets this far.
    fn test(&self, visit: &mut Visit<'_>, is_certain: bool) -> Option<bool> {
        match self {
            Self::All(terms) | Self::Any(terms) => {
                let decisive = matches!(self, Self::Any(_));
                let mut result = Some(!decisive);
                for term in terms {
                    match term.test(visit, is_certain && result.is_some()) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Not(term) => term.test(visit, is_certain).map(|value| !value),
            Self::Name(glob) => Some(glob.is_match(visit.shown.file_name().unwrap_or(visit.shown.as_os_str()))),
            Self::Path(glob) => Some(glob.is_match(visit.shown)),
            Self::Folder(wanted) => Some(visit.is_folder == *wanted),
            Self::Empty if visit.is_folder => Some(entries(visit.path).next().is_none()),
            Self::Empty => Some(visit.path.metadata().is_ok_and(|metadata| metadata.len() == 0)),
            Self::Prune => {
                visit.is_pruned |= is_certain;
                Some(true)
            }
            Self::Action(index) => {
                visit.actions.push(*index);
                Some(true)
            }
            Self::Unknown => None,
        }
    }
}
