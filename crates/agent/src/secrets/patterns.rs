//! Which files count as secret.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

/// The `secret_files` setting, over the built-in names. As in `.gitignore`, a pattern matches at any depth, `!` makes
/// an exception, and the last match wins. Letter case is ignored, because some file systems ignore it.
#[derive(Default)]
pub(super) struct Patterns {
    root: PathBuf,
    set: GlobSet,
    is_exception: Vec<bool>,
}

impl Patterns {
    pub fn new(root: &Path, patterns: &[String]) -> Result<Self, String> {
        let parse = |pattern: &String| {
            let body = pattern.trim_start_matches('!').trim_start_matches('/').to_lowercase();
            let contents = if body.ends_with('/') { "**" } else { "" };
            GlobBuilder::new(&format!("**/{body}{contents}")).literal_separator(true).build().map_err(|error| {
                format!("`{pattern}` in the secret_files setting is not a valid pattern: {}.", error.kind())
            })
        };
        let globs: Vec<_> = patterns.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self {
            root: root.to_owned(),
            set: GlobSet::new(globs).map_err(|error| format!("The secret_files setting can't be used: {error}."))?,
            is_exception: patterns.iter().map(|pattern| pattern.starts_with('!')).collect(),
        })
    }

    pub fn matches(&self, path: &Path) -> bool {
        let lower = |path: &Path| path.to_string_lossy().to_lowercase();
        if !self.set.is_empty()
            && let Some(&last) = self.set.matches(lower(path.strip_prefix(&self.root).unwrap_or(path))).last()
        {
            return !self.is_exception[last];
        }
        path.file_name().is_some_and(|name| is_built_in(&lower(name.as_ref())))
    }
}

/// Spelled out rather than as globs, which every run would pay to compile before its first read.
fn is_built_in(name: &str) -> bool {
    const NAMES: &[&str] =
        &[".envrc", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".netrc", ".pgpass", ".pypirc", ".git-credentials"];
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_sample = || name.split('.').any(|part| matches!(part, "example" | "sample" | "template" | "dist"));
    NAMES.contains(&name)
        || matches!(extension, "pem" | "key" | "p12" | "pfx")
        || ((name.starts_with(".env.") || extension == "env") && !is_sample())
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
            ("deploy/prod.env", true),
            (".env.example", false),
            ("example.env", false),
            (".env/bin/python", false),
            ("tests/test.pem", false),
            ("main.rs", false),
        ] {
            assert_eq!(patterns.matches(&Path::new("/vault/app").join(path)), secret, "{path}");
        }
    }
}
