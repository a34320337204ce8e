//! The caches that builds and package managers write. None of them is on `PATH`, or holds a tool's settings.

use std::fs::{self, File};
use std::path::PathBuf;

/// A folder under the home folder, and the programs that can't do without it.
const IN_HOME: &[(&str, &[&str])] = &[
    (".cache", &["pip", "pip3", "uv", "uvx", "poetry", "pdm", "yarn", "pnpm", "corepack", "deno", "go", "composer"]),
    (".npm", &["npm", "npx"]),
    (".local/share/pnpm/store", &["pnpm"]),
    (".yarn/berry", &["yarn"]),
    (".bun/install/cache", &["bun", "bunx"]),
    (".m2/repository", &["mvn", "mvnw"]),
    (".gradle/caches", &["gradle", "gradlew"]),
    (".nuget/packages", &["dotnet"]),
    ("go/pkg/mod", &["go"]),
    ("go/pkg/sumdb", &["go"]),
    ("Library/Caches", &[]),
];
const CARGO: &[&str] = &["cargo"];
const CARGO_FOLDERS: &[&str] = &["registry", "git"];
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate"];
const VARIABLES: &[&str] = &[
    "XDG_CACHE_HOME",
    "CARGO_TARGET_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
];

/// Only what exists can be opened for writing, so this makes those of the programs that the command line names. Where
/// that fails, the program reports it.
pub(super) fn for_command(command: &str) -> Vec<PathBuf> {
    // A word such as "go" in a commit message is no reason to make a folder.
    let can_run = |name: &str| command.contains(&format!("/{name} ")) || which::which_global(name).is_ok();
    let names =
        |programs: &[&str]| programs.iter().any(|it| super::names_in(command).any(|name| name == *it) && can_run(it));
    let mut caches: Vec<PathBuf> = VARIABLES.iter().filter_map(std::env::var_os).map(PathBuf::from).collect();
    let Some(home) = std::env::home_dir() else { return caches };
    let cargo = cargo_home().unwrap_or_default();
    let in_home = IN_HOME.iter().map(|(folder, programs)| (home.join(folder), *programs));
    for (folder, programs) in in_home.chain(CARGO_FOLDERS.iter().map(|it| (cargo.join(it), CARGO))) {
        if !folder.exists() && names(programs) {
            let _ = fs::create_dir_all(&folder);
        }
        caches.push(folder);
    }
    for lock in CARGO_LOCKS.iter().map(|name| cargo.join(name)) {
        if !lock.exists() && names(CARGO) {
            let _ = File::create_new(&lock);
        }
        caches.push(lock);
    }
    caches
}

pub(super) fn cargo_home() -> Option<PathBuf> {
    std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")))
}
