//! Commands that only report what is installed.

use std::path::PathBuf;

use benchmate_workspace::read_text;

const WITH_VERSION: &[&str] = &[
    "python", "python3", "pip", "pip3", "uv", "poetry", "ruff", "node", "npm", "npx", "pnpm", "yarn", "bun", "deno",
    "tsc", "cargo", "rustc", "rustup", "ruby", "perl", "php", "java", "javac", "gcc", "g++", "cc", "clang", "make",
    "cmake", "ninja", "just", "docker", "gh", "bash", "curl", "psql", "sqlite3",
];

/// Programs for which a repository can choose what really runs: the file that does so, and the words that it takes.
const CHOSEN: &[(&[&str], &[&str], &[&str])] = &[
    (&["cargo", "rustc", "rustup"], &["rust-toolchain.toml", "rust-toolchain"], &["path", "/", "\\"]),
    (&["yarn"], &[".yarnrc.yml", ".yarnrc"], &["path", "plugins", "\\"]),
    (&["pnpm"], &[".pnpmfile.cjs", ".pnpmfile.mjs"], &[""]),
];

/// Whether the command, in any of `folders`, prints a version or a list of packages and runs nothing of the project's.
pub(super) fn only_reports(program: &str, arguments: &[String], folders: &[PathBuf]) -> bool {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let only_names_and = |rest: &[&str], options: &[&str]| {
        let is_name = |word: &str| word.starts_with(|c: char| c.is_alphanumeric() || c == '@');
        rest.iter().all(|word| is_name(word) || options.contains(&word.split('=').next().unwrap_or(word)))
    };
    let reports = match (program, arguments.as_slice()) {
        (_, ["--version"]) => WITH_VERSION.contains(&program),
        ("python" | "python3" | "pip" | "pip3" | "uv" | "cargo" | "rustc", ["-V"]) => true,
        (
            "node" | "npm" | "pnpm" | "yarn" | "bun" | "tsc" | "ruby" | "perl" | "php" | "gcc" | "clang" | "make",
            ["-v"],
        ) => true,
        ("java" | "javac", ["-version"]) | ("go", ["version"]) | ("rustc", ["-vV"]) => true,
        ("pip" | "pip3", ["list" | "freeze" | "show" | "check", rest @ ..]) => only_names_and(
            rest,
            &["--format", "--local", "--user", "--not-required", "--all", "-f", "--files", "-e", "-v"],
        ),
        ("npm", ["ls" | "list" | "explain" | "why", rest @ ..]) => {
            only_names_and(rest, &["--depth", "--all", "--json", "--omit", "-g", "--global"])
        }
        _ => false,
    };
    reports && !is_chosen_by_a_file(program, folders)
}

fn is_chosen_by_a_file(program: &str, folders: &[PathBuf]) -> bool {
    let Some((_, files, words)) = CHOSEN.iter().find(|(programs, ..)| programs.contains(&program)) else {
        return false;
    };
    let outer = folders.iter().flat_map(|folder| folder.ancestors());
    outer.flat_map(|folder| files.iter().map(|file| folder.join(file))).any(|file| {
        let chooses =
            |line: &str| !line.starts_with('#') && words.iter().any(|word| line.to_lowercase().contains(word));
        read_text(&file).map_or(true, |text| text.is_some_and(|text| text.lines().any(chooses)))
    })
}
