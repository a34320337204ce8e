//! Git replaces files wherever its working tree has them, and goes on when it can't. So the sandbox must open
//! beforehand what it otherwise guards: benchmate's settings, and the tree around a project that is a subfolder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Diff, Tree};

use super::concerns::{Cause, Concern, Findings};
use super::options::Parsed;
use super::places::{Zone, resolve};
use super::{Gate, git};
use crate::sandbox::{GUARDED, Repository};

/// So many git commands of one line are looked into.
const MOST_COMMANDS: usize = 8;
/// So many files around the project are watched, to be named afterwards.
const MOST_FILES: usize = 2000;

/// What the git commands of one line need.
#[derive(Default)]
pub(super) struct Checkouts {
    pub unguarded: Vec<PathBuf>,
    pub trees: Vec<PathBuf>,
    pub files_outside: Vec<PathBuf>,
    pub concerns: Vec<Concern>,
}

impl Gate {
    pub(super) fn checkouts(&self, findings: &Findings) -> Checkouts {
        let (places, mut needs) = (&self.0.places, Checkouts::default());
        let commands: Vec<_> =
            findings.git_writes.iter().filter(|(_, it)| replaces_files(it)).take(MOST_COMMANDS).collect();
        if commands.is_empty() {
            return needs;
        }
        let is_only_git = is_only_everyday_git(findings);
        let fetches = findings.git_writes.iter().any(|(_, it)| matches!(git::split(it).1, "pull" | "fetch" | "remote"));
        for open in places.open_folders() {
            let Some(Repository { tree, .. }) = Repository::around(&open).filter(|it| it.is_bound) else { continue };
            let mut guarded: Vec<PathBuf> = GUARDED.iter().map(|name| open.join(name)).collect();
            guarded.retain(|path| path.exists());
            let is_inside = |folder: &&PathBuf| Repository::around(folder).is_some_and(|it| it.tree == tree);
            let folders: Vec<&PathBuf> = findings.folders.iter().filter(is_inside).collect();
            if (guarded.is_empty() && tree == open) || folders.is_empty() {
                continue;
            }
            for (part, arguments) in &commands {
                let files = if fetches { None } else { replaced(&tree, &folders, arguments) };
                let is_touched =
                    |path: &&PathBuf| files.iter().all(|files| files.iter().any(|file| file.starts_with(path)));
                needs.unguarded.extend(guarded.iter().filter(is_touched).cloned());
                let is_outside = |file: &PathBuf| places.zone(file) != Zone::Project;
                let outside: Vec<_> =
                    files.clone().unwrap_or([tree.clone()].into()).into_iter().filter(is_outside).collect();
                let Some(first) = outside.first().cloned() else { continue };
                // Git itself overwrites no uncommitted work there, unless it is told to.
                let holds_home = std::env::home_dir().is_some_and(|home| resolve(&home).starts_with(&tree));
                if !is_only_git || holds_home || discards(arguments, &folders) {
                    needs.concerns.push(Concern { part: part.clone(), cause: Cause::Around(first) });
                }
                needs.trees.push(tree.clone());
                needs.files_outside.extend(outside.into_iter().filter(|file| *file != tree).take(MOST_FILES));
            }
        }
        needs.trees.dedup();
        needs.files_outside.sort();
        needs.files_outside.dedup();
        needs
    }
}

/// Whether nothing in the line but the commands that are looked into could write in a tree that is opened for them.
fn is_only_everyday_git(findings: &Findings) -> bool {
    let is_git = |concern: &Concern| match &concern.cause {
        Cause::Unknown { action, .. } => action.as_ref().is_some_and(|action| action.starts_with("git ")),
        _ => true,
    };
    let is_everyday = |(_, arguments): &(String, Vec<String>)| {
        let (own, subcommand, _) = git::split(arguments);
        let leaves_files =
            ["add", "commit", "branch", "tag", "fetch", "push", "reset", "restore"].contains(&subcommand);
        own.iter().all(|word| word == "-C" || !word.starts_with('-')) && (leaves_files || replaces_files(arguments))
    };
    findings.git_writes.len() <= MOST_COMMANDS
        && findings.git_writes.iter().all(is_everyday)
        && findings.concerns.iter().all(is_git)
}

fn replaces_files(arguments: &[String]) -> bool {
    let (_, subcommand, rest) = git::split(arguments);
    let parsed = Parsed::new(rest, "");
    match subcommand {
        "switch" | "checkout" | "merge" | "pull" | "rebase" | "stash" | "cherry-pick" | "revert" | "bisect" => true,
        "restore" => parsed.has("W worktree") || !parsed.has("S staged"),
        "reset" => parsed.has("hard merge keep"),
        _ => false,
    }
}

fn discards(arguments: &[String], folders: &[&PathBuf]) -> bool {
    let (_, subcommand, rest) = git::split(arguments);
    let names_path = |word: &str| word.contains([':', '*']) || folders.iter().any(|folder| folder.join(word).exists());
    git::is_destructive(arguments)
        || subcommand == "restore"
        || (subcommand == "checkout" && Parsed::new(rest, "b B").operands.into_iter().any(names_path))
        || (subcommand == "stash" && Parsed::new(rest, "m").has("a all"))
        || (subcommand == "bisect" && rest.first().is_some_and(|first| first == "run"))
}

/// The files that the command may replace, and perhaps more. `None` if that can't be told.
fn replaced(top: &Path, folders: &[&PathBuf], arguments: &[String]) -> Option<BTreeSet<PathBuf>> {
    let repository = git2::Repository::open(top).ok()?;
    let tree_of = |name: &str| repository.revparse_single(name).and_then(|object| object.peel_to_tree()).ok();
    let between =
        |old: Option<&Tree<'_>>, new: &Tree<'_>| repository.diff_tree_to_tree(old, Some(new), None).ok().map(files_in);
    let (_, subcommand, rest) = git::split(arguments);
    let parsed = Parsed::new(rest, "b B c C m message s source X strategy onto");
    if parsed.has("continue abort skip") || subcommand == "bisect" {
        return None;
    }
    let head = tree_of("HEAD")?;
    let mut operands = parsed.operands.clone();
    operands.extend(
        parsed
            .values("source onto")
            .into_iter()
            .chain(parsed.values("s").into_iter().filter(|_| subcommand == "restore")),
    );
    let verb = operands.first().copied().filter(|_| subcommand == "stash");
    if let Some("pop" | "apply") = verb {
        let stash = operands.get(1).map_or("stash".into(), |it| {
            if it.parse::<u32>().is_ok() { format!("stash@{{{it}}}") } else { it.to_string() }
        });
        // One that the same line makes isn't there yet, and has been counted.
        let Some(stashed) = tree_of(&stash) else { return Some(BTreeSet::new()) };
        let mut files = between(tree_of(&format!("{stash}^")).as_ref(), &stashed)?;
        files
            .extend(tree_of(&format!("{stash}^3")).and_then(|untracked| between(None, &untracked)).unwrap_or_default());
        return Some(files.iter().map(|file| top.join(file)).collect());
    }
    match verb {
        Some("drop" | "clear" | "create" | "store") => return Some(BTreeSet::new()),
        Some("branch") => return None,
        Some("save") => operands.clear(),
        Some("push") => drop(operands.remove(0)),
        _ if operands.is_empty() && matches!(subcommand, "merge" | "rebase") => operands.push("@{upstream}"),
        _ => {}
    }

    let (mut files, mut paths) = (Vec::new(), Vec::new());
    for operand in operands.iter().map(|operand| if *operand == "-" { "@{-1}" } else { operand }) {
        let named = folders.iter().map(|folder| resolve(&folder.join(operand)));
        match tree_of(operand).or_else(|| tree_of(&format!("origin/{operand}"))).filter(|_| subcommand != "stash") {
            Some(tree) if matches!(subcommand, "cherry-pick" | "revert") => {
                files.extend(between(tree_of(&format!("{operand}^")).as_ref(), &tree)?)
            }
            Some(tree) if subcommand != "rebase" => files.extend(between(Some(&head), &tree)?),
            None if matches!(subcommand, "checkout" | "restore" | "stash") && !operand.contains([':', '$', '`']) => {
                // A pattern matches below the folder that it starts with.
                let is_plain = |path: &&Path| !path.to_string_lossy().contains(['*', '?', '[']);
                paths.extend(named.filter_map(|path| path.ancestors().find(is_plain).map(Path::to_owned)));
            }
            _ => return None,
        }
    }
    if !paths.is_empty() || matches!(subcommand, "stash" | "reset" | "restore") || git::is_destructive(arguments) {
        let mut options = git2::DiffOptions::new();
        options.include_untracked(parsed.has("u include-untracked a all")).include_ignored(parsed.has("a all"));
        files.extend(files_in(repository.diff_tree_to_workdir_with_index(Some(&head), Some(&mut options)).ok()?));
    }
    let is_meant = |file: &PathBuf| paths.is_empty() || paths.iter().any(|path| file.starts_with(path));
    Some(files.iter().map(|file| top.join(file)).filter(is_meant).collect())
}

fn files_in(diff: Diff<'_>) -> Vec<PathBuf> {
    diff.deltas().filter_map(|delta| Some(OsStr::from_bytes(delta.new_file().path_bytes()?).into())).collect()
}
