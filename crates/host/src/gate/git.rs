//! What the gate knows about git: which commands only read, which lose work, and what a repository makes git run.

use std::path::{Path, PathBuf};

use benchmate_workspace::{Trust, Workspace};

use super::options::{find_option, has_option, operands};
use super::programs::{UNKNOWN, base_name, unless};
use super::script::{self, Kind};
use super::words::Word;

/// Git's own options, the subcommand, and its arguments.
pub(super) fn split(arguments: &[String]) -> (&[String], &str, &[String]) {
    let mut at = 0;
    while let Some(option) = arguments.get(at).filter(|word| word.starts_with('-')) {
        let takes_value =
            ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"].contains(&option.as_str());
        at += if takes_value { 2 } else { 1 };
    }
    match arguments.get(at) {
        Some(subcommand) => (&arguments[..at], subcommand, &arguments[at + 1..]),
        None => (arguments, "", &[]),
    }
}

/// The folders that `-C` moves to.
pub(super) fn folders(arguments: &[String]) -> impl Iterator<Item = &str> {
    split(arguments).0.windows(2).filter(|pair| pair[0] == "-C").map(|pair| pair[1].as_str())
}

pub(super) fn read_only(arguments: &[String]) -> Result<(), String> {
    let (own, subcommand, rest) = split(arguments);
    let is_harmless =
        |option: &&String| ["-C", "-P", "--no-pager", "--no-optional-locks", "--version"].contains(&option.as_str());
    unless(
        own.iter().filter(|word| word.starts_with('-')).find(|option| !is_harmless(option)).map(String::as_str),
        (),
    )?;
    unless(find_option(rest, "", &["output", "ext-diff", "open-files-in-pager", "help"]), ())?;

    let first = rest.first().map_or("", String::as_str);
    let reads = match subcommand {
        "" | "status" | "log" | "diff" | "show" | "blame" | "ls-files" | "ls-tree" | "rev-parse" | "rev-list"
        | "describe" | "shortlog" | "cat-file" | "merge-base" | "show-ref" | "for-each-ref" | "name-rev"
        | "diff-tree" | "check-ignore" | "count-objects" | "version" => true,
        "grep" => !has_option(rest, "O", &[]),
        "branch" | "tag" => only_lists(rest),
        "remote" => rest.is_empty() || rest == ["-v"] || first == "get-url",
        "stash" => matches!(first, "list" | "show"),
        "reflog" => first == "show" || operands(rest).next().is_none(),
        "symbolic-ref" => rest == ["HEAD"] || rest == ["--short", "HEAD"],
        "worktree" => first == "list",
        "config" => match rest {
            [_, _] => matches!(first, "--get" | "get"),
            [name] => name.contains('.') && !name.starts_with('-'),
            _ => false,
        },
        _ => false,
    };
    if reads { Ok(()) } else { Err(UNKNOWN.to_owned()) }
}

/// Without one of the filters, an operand of `git branch` or `git tag` is a name to create.
fn only_lists(arguments: &[String]) -> bool {
    const FILTERS: &[&str] = &["-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"];
    const LOOKS: &[&str] =
        &["-a", "-r", "-v", "-vv", "-av", "--all", "--remotes", "--show-current", "--sort", "--format"];
    let options: Vec<&str> =
        arguments.iter().filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next()).collect();
    options.iter().all(|option| FILTERS.contains(option) || LOOKS.contains(option))
        && (operands(arguments).next().is_none() || options.iter().any(|option| FILTERS.contains(option)))
}

/// Whether the command loses something that a rewind can't bring back: ignored files, the index, stashes or history.
pub(super) fn is_destructive(arguments: &[String]) -> bool {
    let (_, subcommand, rest) = split(arguments);
    let first = operands(rest).next().unwrap_or_default();
    match subcommand {
        "clean" => {
            let is_dry =
                |letters: &str| letters.contains('n') && letters.chars().all(|letter| "ndfxXq".contains(letter));
            !rest.iter().any(|word| word == "--dry-run" || word.strip_prefix('-').is_some_and(is_dry))
        }
        "reset" => has_option(rest, "", &["hard", "merge"]),
        "checkout" => has_option(rest, "fB", &["force"]),
        "switch" => has_option(rest, "fC", &["force", "force-create", "discard-changes"]),
        "branch" => has_option(rest, "DMCf", &["force"]),
        "tag" => has_option(rest, "df", &["delete", "force"]),
        "push" => {
            has_option(rest, "fd", &["force-with-lease", "delete", "mirror", "prune"])
                || operands(rest).any(|word| word.starts_with(['+', ':']))
        }
        "fetch" => operands(rest).any(|word| {
            let moves_a_branch =
                word.split_once(':').is_some_and(|(_, to)| !to.starts_with('/') && !to.contains("remotes/"));
            moves_a_branch && !word.contains('@') && (word.starts_with('+') || has_option(rest, "f", &["force"]))
        }),
        "stash" => matches!(first, "drop" | "clear"),
        "reflog" => matches!(first, "expire" | "delete" | "drop"),
        "worktree" => first == "remove",
        "submodule" => first == "deinit",
        "gc" => has_option(rest, "", &["prune"]),
        "rebase" => !has_option(rest, "", &["continue", "abort"]),
        "prune" | "filter-branch" | "filter-repo" | "update-ref" => true,
        _ => false,
    }
}

/// Whether this is a tool that drives git, or a shell script that commits or the like and leaves `.git` itself alone.
pub(super) fn is_written_by(words: &[String], folders: &[PathBuf]) -> bool {
    const DRIVERS: &[&str] = &["gh", "glab", "jj", "pre-commit", "lefthook", "lint-staged", "git-lfs"];
    let is_driver = words.iter().take(2).any(|program| DRIVERS.contains(&base_name(program)));
    is_driver
        || script::named_by(words, folders).into_iter().any(|source| {
            let names_git = source.split(|c: char| !c.is_alphanumeric() && c != '.').any(|word| word == ".git");
            let writes = |part: script::Part| {
                let Kind::Command { words, .. } = part.kind else { return false };
                let words: Vec<_> = words.iter().map(Word::text).collect();
                matches!(words.split_first(), Some((program, rest)) if program == "git" && read_only(rest).is_err())
            };
            !names_git && source.contains("git ") && script::parts(&source).into_iter().any(writes)
        })
}

/// The entries of the repository's own config that make even `git status` or `git diff` run a program.
pub(super) fn configured_programs(workspace: &Workspace, folder: &Path) -> Vec<String> {
    let entries = Trust::new(workspace, folder, false).git_programs().into_iter();
    let programs = entries.filter(|(name, value)| names_a_program(&name.to_lowercase(), value));
    programs.map(|(name, value)| format!("git config {name} = {value}")).collect()
}

fn names_a_program(name: &str, value: &str) -> bool {
    const GIT_LFS: &[&str] = &["git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"];
    let (section, key) = (name.split('.').next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name));
    match (section, key) {
        ("core", "fsmonitor") => !matches!(value, "true" | "false" | ""),
        ("filter", "clean" | "smudge" | "process") => !GIT_LFS.contains(&value),
        ("diff", "external" | "textconv" | "command") | ("merge", "driver") | ("gpg", "program") => true,
        // What another file names may not be known.
        ("include" | "includeif", "path") => true,
        _ => false,
    }
}
