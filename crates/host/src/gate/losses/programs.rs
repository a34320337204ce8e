//! What common programs do to the paths that they are given.

use std::path::{Path, PathBuf};

use super::{Change, entries, find, git, is_real_folder, text};
use crate::gate::options::Parsed;
use crate::gate::programs::{RUNNERS, SHELLS, base_name};

/// Past so many entries of two folders that are merged, the rest of the destination counts as replaced.
const MOST_MERGED: usize = 50_000;
const MOST_WRAPPERS: usize = 8;

/// Whether a word names a program that can remove or overwrite files.
pub fn is_known(word: &str) -> bool {
    Context { folder: Path::new("/"), input: None, depth: 0 }.changes(&[word.to_owned()]).is_some()
}

/// `input` is the paths that it would read from a pipe, if those are known.
pub(super) fn changes(words: &[String], folder: &Path, input: Option<&[String]>) -> Vec<Change> {
    Context { folder, input, depth: 0 }.changes(words).unwrap_or_default()
}

#[derive(Clone, Copy)]
struct Context<'a> {
    folder: &'a Path,
    input: Option<&'a [String]>,
    depth: usize,
}

impl Context<'_> {
    /// `None` for a program that isn't known to change files.
    fn changes(self, words: &[String]) -> Option<Vec<Change>> {
        let (program, arguments) = words.split_first().filter(|_| self.depth < MOST_WRAPPERS)?;
        let (program, inner) = (base_name(program), Self { depth: self.depth + 1, ..self });
        let parse = |valued| Parsed::new(arguments, valued);
        let each = |change: fn(PathBuf) -> Change, names: &[&str]| -> Vec<Change> {
            names.iter().filter(|name| !name.is_empty()).map(|name| change(self.folder.join(name))).collect()
        };
        let provided = |condition: bool, changes| if condition { changes } else { Vec::new() };
        Some(match program {
            "rm" | "unlink" | "rimraf" => each(Change::Remove, &parse("").operands),
            "shred" => each(Change::Overwrite, &parse("n s random-source").operands),
            "truncate" => {
                let parsed = parse("s r size reference");
                let grows = parsed.values("s size").iter().any(|size| size.starts_with(['+', '>', '%']));
                provided(!grows, each(Change::Overwrite, &parsed.operands))
            }
            "tee" | "sponge" => provided(!parse("").has("a append"), each(Change::Overwrite, &parse("").operands)),
            "dd" => {
                let says = |flag| arguments.iter().any(|word| !word.starts_with("of=") && word.contains(flag));
                let files: Vec<_> = arguments.iter().filter_map(|word| word.strip_prefix("of=")).collect();
                provided(!(says("append") && says("notrunc")), each(Change::Overwrite, &files))
            }
            "sort" | "curl" => each(Change::Overwrite, &parse("o output").values("o output")),
            "wget" => each(Change::Overwrite, &parse("O output-document").values("O output-document")),
            // The script is among the operands, and names no file.
            "sed" | "gsed" | "perl" | "ruby" | "yq" => {
                let parsed = parse(if program.ends_with("sed") { "e f expression file" } else { "e E I M m r" });
                provided(parsed.has("i in-place inplace"), each(Change::Overwrite, &parsed.operands))
            }
            "awk" | "gawk" => {
                let parsed = parse("i f v F");
                provided(parsed.values("i").contains(&"inplace"), each(Change::Overwrite, &parsed.operands))
            }
            "mv" | "cp" | "install" | "ln" => self.transfer(program, arguments),
            "rsync" => self.rsync(arguments),
            "git" => git::changes(arguments, self.folder),
            "find" => {
                let actions = find::Search::new(arguments).actions(self.folder).into_iter();
                actions.flat_map(|(command, found)| inner.with_paths(&command, "{}", &found)).collect()
            }
            "xargs" => {
                let valued = ["-I", "-n", "-P", "-L", "-d", "-s", "-E", "-a"];
                let is_value = |at: usize| at > 0 && valued.contains(&arguments[at - 1].as_str());
                let start = (0..arguments.len()).find(|&at| !arguments[at].starts_with('-') && !is_value(at))?;
                let own = Parsed::new(&arguments[..start], "I n P L d s E a");
                // Whatever an unknown program lists may be anything here.
                let input = self.input.map_or_else(|| vec![text(self.folder)], <[String]>::to_vec);
                match own.values("I").pop().or(own.has("i replace").then_some("{}")) {
                    Some(place) => inner.with_paths(&arguments[start..], place, &input),
                    None => inner.changes(&[&arguments[start..], &input].concat())?,
                }
            }
            _ if RUNNERS.contains(&program) && !arguments.iter().any(|word| word == "pip") => {
                let runs_more = |word: &String| RUNNERS.contains(&word.as_str()) || SHELLS.contains(&word.as_str());
                let last = arguments.iter().position(runs_more).unwrap_or(arguments.len());
                (0..=last).take(64).find_map(|start| inner.changes(&arguments[start..]))?
            }
            _ => return None,
        })
    }

    /// What `command` does when it is run with each path in the place of `place`.
    fn with_paths(self, command: &[String], place: &str, paths: &[String]) -> Vec<Change> {
        let run =
            |path: &String| self.changes(&command.iter().map(|word| word.replace(place, path)).collect::<Vec<_>>());
        paths.iter().map_while(run).flatten().collect()
    }

    fn transfer(self, program: &str, arguments: &[String]) -> Vec<Change> {
        let parsed = Parsed::new(arguments, "t S m o g target-directory suffix mode owner group");
        let (mut sources, into) = (parsed.operands.clone(), parsed.values("t target-directory").pop());
        let here = (program == "ln" && sources.len() == 1).then_some(".");
        let Some(given) = into.or(here).or_else(|| sources.pop()) else { return Vec::new() };
        let destination = self.folder.join(given);
        let is_plain = parsed.has("T no-target-directory")
            || (program == "ln" && parsed.has("n no-dereference") && destination.is_symlink());
        let is_folder = !is_plain && (destination.is_dir() || given.ends_with('/') || sources.len() > 1);
        let replaces = !parsed.has("b backup no-clobber")
            && if program == "ln" { parsed.has("f force") } else { !parsed.has("n") };

        let mut changes = Vec::new();
        for source in sources {
            let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let (from, to) =
                (self.folder.join(source), if is_folder { destination.join(name) } else { destination.clone() });
            if program == "cp" && replaces {
                merge(&from, &to, false, &mut changes);
            } else if replaces && !to.is_dir() {
                changes.push(Change::Remove(to.clone()));
            }
            if program == "mv" {
                changes.push(Change::Move { from, to });
            }
        }
        changes
    }

    fn rsync(self, arguments: &[String]) -> Vec<Change> {
        let parsed = Parsed::new(arguments, "e f exclude include filter exclude-from include-from files-from rsh");
        let Some((given, sources)) = parsed.operands.split_last().filter(|_| !parsed.has("n dry-run")) else {
            return Vec::new();
        };
        let deletes = arguments.iter().any(|word| word.starts_with("--del"));
        let (destination, mut changes) = (self.folder.join(given), Vec::new());
        for source in sources {
            let (from, name) = (self.folder.join(source), source.rsplit(['/', ':']).next().unwrap_or_default());
            let to = if destination.is_dir() { destination.join(name) } else { destination.clone() };
            if deletes || !parsed.has("b backup ignore-existing") {
                merge(&from, &to, deletes, &mut changes);
            }
            if parsed.has("remove-source-files") {
                changes.push(Change::Move { from, to });
            }
        }
        let excluded = parsed.values("exclude");
        let is_excluded = |path: &Path| {
            let inside = path.strip_prefix(&destination).unwrap_or(path).ancestors();
            inside.into_iter().any(|part| excluded.iter().any(|name| part.ends_with(name.trim_matches('/'))))
        };
        changes.retain(|change| match change {
            Change::Remove(path) | Change::Overwrite(path) => parsed.has("delete-excluded") || !is_excluded(path),
            Change::Move { .. } => true,
        });
        changes
    }
}

/// What copying `from` onto `to` overwrites, and what it removes if it `deletes` whatever the source lacks.
fn merge(from: &Path, to: &Path, deletes: bool, changes: &mut Vec<Change>) {
    let mut waiting = vec![(from.to_owned(), to.to_owned())];
    for _ in 0..MOST_MERGED {
        let Some((from, to)) = waiting.pop() else { return };
        if !to.is_dir() {
            changes.push(Change::Overwrite(to));
            continue;
        }
        for old in entries(&to) {
            let new = from.join(old.file_name().unwrap_or_default());
            if new.symlink_metadata().is_err() {
                changes.extend(deletes.then_some(Change::Remove(old)));
            } else if is_real_folder(&old) {
                waiting.push((new, old));
            } else {
                changes.push(Change::Overwrite(old));
            }
        }
    }
    changes.extend(waiting.into_iter().map(|(_, to)| Change::Remove(to)));
}
