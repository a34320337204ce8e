//! Completion scripts, made from the same definitions as `--help`.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;

/// Prints the script for a shell.
pub fn print(shell: Shell, mut command: Command) -> io::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "benchmate", &mut script);
    let script = String::from_utf8_lossy(&script);
    let script = match shell {
        Shell::Zsh => path_or_subcommand(&script),
        // As generated, nothing is offered while a flag lacks its value, which is when that value is wanted.
        Shell::Fish => script.replacen("2>/dev/null\n    or return", "2>/dev/null\n    or return 0", 1),
        _ => script.into_owned(),
    };
    io::stdout().write_all(script.as_bytes())
}

/// The generator looks for a subcommand only after a PATH, but the first word is either.
fn path_or_subcommand(script: &str) -> String {
    let without_path =
        script.split_once("'::path ").and_then(|(before, rest)| Some((before, rest.split_once('\n')?.1)));
    let script = without_path.map_or_else(|| script.to_owned(), |(before, after)| [before, after].concat());
    script.replace("$line[2]", "$line[1]").replace(":_benchmate_commands\"", ":{_benchmate_commands; _files}\"")
}
