//! Which files count as secret.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

const BUILT_IN: &[&str] = &[
    ".env",
    ".env.*",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    "!.env*.example",
    "!.env*.sample",
    "!.env*.template",
    "!.env*.dist",
];

/// The built-in patterns, then the `secret_files` setting. As in `.gitignore`, a pattern matches at any depth, `!` makes an exception,
/// and the last match wins. Letter case is ignored, because some file systems ignore it.
#[derive(Default)]
pub(super) struct Patterns {
    root: PathBuf,
    globs: Vec<Glob>,
    is_exception: Vec<bool>,
    /// Compiled on first use, so that start-up doesn't pay for it.
    set: OnceLock<Option<GlobSet>>,
}

impl Patterns {
    pub fn new(root: &Path, settings: &[String]) -> Result<Self, String> {
        let patterns: Vec<&str> = BUILT_IN.iter().copied().chain(settings.iter().map(String::as_str)).collect();
        let parse = |pattern: &&str| {
            let body = pattern.trim_start_matches('!').trim_start_matches('/').to_lowercase();
            let contents = if body.ends_with('/') { "**" } else { "" };
            GlobBuilder::new(&format!("**/{body}{contents}")).literal_separator(true).build().map_err(|error| {
                format!("`{pattern}` in the secret_files setting is not a valid pattern: {}.", error.kind())
            })
        };
        Ok(Self {
            root: root.to_owned(),
            globs: patterns.iter().map(parse).collect::<Result<_, _>>()?,
            is_exception: patterns.iter().map(|pattern| pattern.starts_with('!')).collect(),
            set: OnceLock::new(),
        })
    }

    pub fn matches(&self, path: &Path) -> bool {
        // Patterns too large to compile protect everything rather than nothing.
        let Some(set) = self.set.get_or_init(|| GlobSet::new(&self.globs).ok()) else { return true };
        let path = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().to_lowercase();
        set.is_match(&path) && set.matches(&path).last().is_some_and(|&last| !self.is_exception[last])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_pattern_decides() {
        let patterns = ["!test.pem", "vault/"].map(String::from);
        let patterns = Patterns::new(Path::new("/vault/app"), &patterns).unwrap();
        for (path, secret) in [
            (".env", true),
            ("api/.ENV.local", true),
            ("vault/deep/notes.txt", true),
            (".env.example", false),
            (".env/bin/python", false),
            ("tests/test.pem", false),
            ("main.rs", false),
        ] {
            assert_eq!(patterns.matches(&Path::new("/vault/app").join(path)), secret, "{path}");
        }
    }
}
