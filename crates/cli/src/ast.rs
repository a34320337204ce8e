//! `benchmate ast`: structural search from the shell.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use benchmate_ast::{Files, Language, Match};
use benchmate_project::search::{self, Reason, Walk};
use serde_json::json;

use crate::output;

/// What to find, and where.
#[derive(clap::Args)]
pub struct Args {
    /// An ast-grep pattern such as 'print($$$ARGS)', or a YAML rule that starts with `rule:`
    #[arg(allow_hyphen_values = true)]
    pattern: String,
    /// The folder or file to search
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Search only files in this language
    #[arg(long, short, value_name = "LANGUAGE")]
    lang: Option<String>,
    /// Print each match as a line of JSON
    #[arg(long)]
    json: bool,
}

/// Exits with 0 if anything matched, and with 1 if not.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let languages = Vec::from_iter(args.lang.as_deref().map(Language::searchable).transpose()?);
    let root = args.path.canonicalize().with_context(|| format!("can't search {}", args.path.display()))?;
    let mut printed = None;
    // As in ast-grep.
    let is_hidden =
        |path: &Path| path != root && path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
    let listed = search::glob(&Walk { skip: &is_hidden, ..Walk::new(&root) })?;
    for (path, _) in listed.passed_over.iter().filter(|(_, reason)| *reason == Reason::Unreadable) {
        output::complain(format_args!("skipped {}: it can't be read", path.display()));
    }
    let files = Files { languages: &languages, ..Files::among(&root, listed.items) };
    let unread = files.search(&args.pattern, |path, matches| {
        let inside = path.strip_prefix(&root).unwrap_or(path);
        match printed.insert(print(&args, inside, &matches)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    })?;
    unread.iter().for_each(|reason| output::complain(format_args!("skipped {reason}")));
    Ok(if printed.transpose()?.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `inside` is the file's path within PATH, and empty if PATH is the file.
fn print(args: &Args, inside: &Path, matches: &[Match]) -> std::io::Result<()> {
    let typed: PathBuf = args.path.join(inside).components().collect();
    if !args.json {
        let file = typed.strip_prefix(".").unwrap_or(&typed).display();
        let row = |it: &Match| format!("{file}:{}:{}: {}", it.line, it.column, it.snippet);
        return output::say(matches.iter().map(row).collect::<Vec<_>>().join("\n"));
    }
    let file = if inside.as_os_str().is_empty() { typed.file_name().unwrap_or_default() } else { inside.as_os_str() };
    matches.iter().try_for_each(|Match { line, column, end_line, snippet }| {
        let file = file.to_string_lossy();
        output::say_json(
            &json!({"file": file, "line": line, "column": column, "end_line": end_line, "snippet": snippet}),
        )
    })
}
