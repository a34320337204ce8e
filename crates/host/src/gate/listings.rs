//! Reading the files that another command lists: `find . | xargs grep x`, `wc -l $(git ls-files)`, `find -exec cat`.
//! Such a list holds only names from under the folders that its command names, and that command is judged by itself.

use std::path::PathBuf;

use super::git;
use super::options::{Parsed, has_option};
use super::programs::{Reads, read_only, system_name};
use super::script::{self, Kind};
use super::words::Word;

/// These write and run nothing, even if a file's name looks like an option.
const READERS: &[&str] = &[
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "egrep",
    "fgrep",
    "nl",
    "tac",
    "cut",
    "strings",
    "stat",
    "ls",
    "du",
    "md5sum",
    "sha1sum",
    "sha256sum",
    "basename",
    "dirname",
    "realpath",
    "echo",
];

/// If the command does no more than that: the commands in it without the listed files, and what each reads.
/// `input` is the start of its pipeline.
pub(super) fn reading_listed(
    words: &[Word],
    input: Option<&str>,
    folders: &[PathBuf],
) -> Option<Vec<(Vec<String>, Reads)>> {
    let first = words.first().filter(|first| !first.is_dynamic)?.text();
    let is_listed = |word: &Word| word.source_of_output().is_some_and(|source| lists_files(&source, folders));
    let commands = match system_name(&first) {
        "xargs" => vec![
            after_xargs(&expand(&words[1..], folders)?).filter(|_| input.is_some_and(|it| lists_files(it, folders)))?,
        ],
        "find" => split_find(expand(words, folders)?)?,
        _ if words.iter().any(Word::is_output) => {
            let plain: Vec<Word> = words.iter().filter(|word| !is_listed(word)).cloned().collect();
            vec![expand(&plain, folders)?]
        }
        _ => return None,
    };
    let judged = |(index, mut words): (usize, Vec<String>)| {
        words[0] = system_name(words.first()?).to_owned();
        let is_known = READERS.contains(&words[0].as_str()) || (index == 1 && words[0] == "find");
        let reads = read_only(&words[0], &words[1..]).ok().filter(|_| is_known)?;
        Some((words, reads))
    };
    commands.into_iter().enumerate().map(judged).collect()
}

fn expand(words: &[Word], folders: &[PathBuf]) -> Option<Vec<String>> {
    words.iter().map(|word| word.expand(folders)).collect::<Option<Vec<_>>>().map(|all| all.concat())
}

fn after_xargs(arguments: &[String]) -> Option<Vec<String>> {
    let (mut rest, mut placeholder) = (arguments, None);
    while let [option, after @ ..] = rest
        && option.starts_with('-')
    {
        let (name, value) = option.split_at_checked(2)?;
        rest = after;
        if ["-n", "-P", "-L", "-I", "-d"].contains(&name) {
            let value = if value.is_empty() { rest.split_off_first()?.as_str() } else { value };
            match name {
                "-I" => placeholder = Some(value),
                // Another delimiter would cut a name in two.
                "-d" if !["\\n", "\n"].contains(&value) => return None,
                _ => {}
            }
        } else if !["-0", "-r", "-0r", "-r0", "--null", "--no-run-if-empty"].contains(&option.as_str()) {
            return None;
        }
    }
    without(rest, placeholder)
}

/// The command without the place for a name. `None` if a longer word is built around the name.
fn without(command: &[String], placeholder: Option<&str>) -> Option<Vec<String>> {
    let is_program_plain = command.first().is_some_and(|program| Some(program.as_str()) != placeholder);
    let kept: Vec<String> = command.iter().filter(|word| Some(word.as_str()) != placeholder).cloned().collect();
    (is_program_plain && placeholder.is_none_or(|it| kept.iter().all(|word| !word.contains(it)))).then_some(kept)
}

/// The command of its one `-exec`, and the search without it.
fn split_find(mut words: Vec<String>) -> Option<Vec<Vec<String>>> {
    let start = words.iter().position(|word| word == "-exec")?;
    let length = words[start..].windows(2).position(|pair| pair[1] == ";" || pair == ["{}", "+"])? + 1;
    let action: Vec<String> = words.drain(start..=start + length).collect();
    Some(vec![without(&action[1..length], Some("{}"))?, words])
}

/// Whether this command line prints nothing but the names of files that it finds.
fn lists_files(source: &str, folders: &[PathBuf]) -> bool {
    let parts = script::parts(source);
    let prints_names = |part: &script::Part| match &part.kind {
        Kind::Command { variables, words, input } if variables.is_empty() => {
            expand(words, folders).is_some_and(|words| {
                let (program, arguments) = (system_name(&words[0]), &words[1..]);
                program == "cd" || is_lister(program, arguments) || (input.is_some() && is_filter(program, arguments))
            })
        }
        Kind::Redirect { target, writes: true, .. } => target.text() == "/dev/null",
        _ => false,
    };
    // Error messages quote anything.
    !parts.is_empty() && !source.contains(">&") && !source.contains("|&") && parts.iter().all(prints_names)
}

fn is_lister(program: &str, arguments: &[String]) -> bool {
    match program {
        "find" => !arguments.iter().any(|word| word == "-printf" || word == "-ls"),
        "fd" => !has_option(arguments, "", &["format", "path-separator"]),
        "ls" => arguments
            .iter()
            .filter_map(|word| word.strip_prefix('-'))
            .all(|it| it.chars().all(|c| "1dtrSA".contains(c))),
        "grep" | "egrep" | "fgrep" | "rg" => {
            let parsed = Parsed::new(arguments, "e f m g t T A B C regexp glob type include exclude exclude-dir");
            let lists =
                parsed.has("l files-with-matches files-without-match") || (program == "rg" && parsed.has("files"));
            // In ripgrep the last way of printing wins.
            lists && !parsed.has("label path-separator json c count")
        }
        "git" => match git::split(arguments) {
            (_, _, rest) if has_option(rest, "", &["format", "pretty", "line-prefix", "full-name"]) => false,
            (_, "ls-files", _) => true,
            (_, "diff", rest) => rest.iter().any(|word| word == "--name-only") && !has_option(rest, "pu", &["patch"]),
            (_, "grep", rest) => Parsed::new(rest, "e").has("l files-with-matches name-only"),
            _ => false,
        },
        _ => false,
    }
}

/// It passes on whole lines of its input.
fn is_filter(program: &str, arguments: &[String]) -> bool {
    let (valued, letters, patterns) = match program {
        "head" | "tail" => ("n", "n0123456789", 0),
        "sort" | "uniq" => ("", "urzVfn", 0),
        "grep" | "egrep" | "fgrep" => ("", "viEFwxz", 1),
        _ => return false,
    };
    let mut options = arguments.iter().filter_map(|word| word.strip_prefix('-'));
    options.all(|option| option.chars().all(|letter| letters.contains(letter)))
        && Parsed::new(arguments, valued).operands.len() == patterns
}
