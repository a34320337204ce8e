//! Which paths a command prints, for `xargs`, `$(…)` or a loop to act on.

use std::io::Read;
use std::path::{Path, PathBuf};

use git2::Status;
use regex::bytes::RegexBuilder;

use super::find::Search;
use super::{entries, git};
use crate::gate::options::Parsed;
use crate::gate::programs::base_name;

/// How much of a file is looked at, and of how many.
const MOST_BYTES: u64 = 1 << 20;
const MOST_FILES: usize = 20_000;

/// `None` for a program that isn't known to print paths.
pub(super) fn printed(words: &[String], folder: &Path) -> Option<Vec<PathBuf>> {
    let (program, arguments) = words.split_first()?;
    let parsed = Parsed::new(arguments, "");
    let named = || parsed.operands.iter().map(|name| folder.join(name));
    Some(match base_name(program) {
        "find" => Search::new(arguments).printed(folder),
        "echo" | "printf" => named().collect(),
        "ls" if parsed.operands.is_empty() => entries(folder).filter(|path| !path.ends_with(".git")).collect(),
        "ls" => named().collect(),
        "cat" if !parsed.operands.is_empty() => {
            let lists: Vec<_> = named().map(|list| String::from_utf8_lossy(&start_of(&list)).into_owned()).collect();
            lists
                .iter()
                .flat_map(|list| list.lines())
                .filter(|line| !line.is_empty())
                .map(|line| folder.join(line))
                .collect()
        }
        "grep" | "egrep" | "fgrep" if parsed.has("l files-with-matches") => grep(arguments, folder),
        "git" if parsed.has("o others i ignored") && parsed.operands.first() == Some(&"ls-files") => {
            let paths = if parsed.operands.len() > 1 { &parsed.operands[1..] } else { &["."] };
            let skips_ignored = parsed.has("exclude-standard") && !parsed.has("i ignored");
            if skips_ignored { git::with_status(folder, paths, Status::WT_NEW) } else { git::untracked(folder, paths) }
        }
        "rg" | "fd" if parsed.has("u I no-ignore unrestricted") => return None,
        // These leave out what is ignored, and list the project's sources.
        "git" | "rg" | "fd" => Vec::new(),
        "mktemp" | "date" | "pwd" => Vec::new(),
        _ => return None,
    })
}

fn grep(arguments: &[String], folder: &Path) -> Vec<PathBuf> {
    let mut parsed = Parsed::new(arguments, "e regexp m include exclude exclude-dir");
    let mut patterns = parsed.values("e regexp");
    if patterns.is_empty() && !parsed.operands.is_empty() {
        patterns.push(parsed.operands.remove(0));
    }
    let mut search = if parsed.operands.is_empty() { vec!["."] } else { parsed.operands.clone() };
    for excluded in parsed.values("exclude exclude-dir") {
        search.extend(["-name", excluded, "-prune", "-o"]);
    }
    search.extend(["-type", "f", "("]);
    for (index, included) in parsed.values("include").into_iter().enumerate() {
        search.extend(&["-o", "-name", included][usize::from(index == 0)..]);
    }
    search.extend([")", "-print"]);
    let search: Vec<_> = search.into_iter().map(String::from).collect();

    // Dialects differ in what needs a backslash, so a pattern counts as it is, without them, and as plain text.
    let readings = |pattern: &&str| [(*pattern).to_owned(), pattern.replace("\\|", "|"), regex::escape(pattern)];
    let compile =
        |pattern: String| RegexBuilder::new(&pattern).multi_line(true).case_insensitive(parsed.has("i")).build();
    let expressions: Vec<_> = patterns.iter().flat_map(readings).flat_map(compile).collect();
    let matches = |file: &Path| {
        let start = start_of(file);
        start.len() as u64 == MOST_BYTES || expressions.iter().any(|expression| expression.is_match(&start))
    };
    // Git's files are compressed, or no text that a replacement is meant for.
    let files = Search::new(&search).printed(folder).into_iter().filter(|file| !file.iter().any(|name| name == ".git"));
    files.enumerate().filter(|(index, file)| *index >= MOST_FILES || matches(file)).map(|(_, file)| file).collect()
}

fn start_of(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        // What can't be read here can't be read by the command either.
        let _ = std::fs::File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    }
    bytes
}
