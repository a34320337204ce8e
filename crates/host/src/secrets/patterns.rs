//! Which files count as secret.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::values;

/// What a file's name says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// All of it is secret.
    Secret,
    /// A tool's settings, which are secret when they hold a credential.
    Settings,
    /// A file that exists for credentials. If it holds one, it has no harmless part that a tool would need.
    Store,
}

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

    /// Reads the file only if its name leaves the answer open.
    pub fn matches(&self, path: &Path) -> bool {
        self.kind(path).is_some_and(|kind| kind == Kind::Secret || !values::in_file(path, kind).is_empty())
    }

    pub fn kind(&self, path: &Path) -> Option<Kind> {
        let lower = |path: &Path| path.to_string_lossy().to_lowercase();
        if !self.set.is_empty()
            && let Some(&last) = self.set.matches(lower(path.strip_prefix(&self.root).unwrap_or(path))).last()
        {
            return (!self.is_exception[last]).then_some(Kind::Secret);
        }
        let name = lower(path.file_name()?.as_ref());
        let mut names = std::iter::successors(Some(name.as_str()), |name| original_of(name));
        // Vim and Emacs put a dot before the name of a file, whether or not it has one.
        names.find_map(|name| built_in(name).or_else(|| built_in(name.strip_prefix('.')?)))
    }
}

fn is_key_name(name: &str) -> bool {
    const SSH_KEYS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    match name.rsplit_once('.') {
        Some((_, extension)) => matches!(extension, "pem" | "key" | "p12" | "pfx" | "ppk"),
        None => SSH_KEYS.iter().any(|stem| is_variant(name, stem)),
    }
}

fn is_variant(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

/// The name without one of the marks that editors, file managers and people put on a copy.
fn original_of(name: &str) -> Option<&str> {
    const ENDINGS: &[&str] = &[
        "bak", "backup", "bk", "bkp", "old", "orig", "original", "prev", "rej", "save", "saved", "copy", "tmp", "temp",
        "new", "local", "swp", "swo", "swn", "un", "kate-swp",
    ];
    let bare = name.trim_start_matches('#').trim_end_matches(|c: char| c.is_ascii_digit() || "~#()._- ".contains(c));
    // One at a time, since `.p12` ends in digits too.
    let is_mark = |ending: &str| ENDINGS.contains(&ending) || !ending.contains(char::is_alphabetic);
    let marked = name.rsplit_once(['.', '-', '_', ' ']).filter(|(_, ending)| is_mark(ending)).map(|(rest, _)| rest);
    let unwrapped = Some(name.trim_start_matches('#').trim_end_matches(['~', '#']));
    [unwrapped, marked, Some(bare)].into_iter().flatten().find(|shorter| shorter.len() < name.len())
}

/// Spelled out rather than as globs, which every run would pay to compile before its first read.
fn built_in(name: &str) -> Option<Kind> {
    const NAMES: &[&str] =
        &[".flaskenv", ".netrc", "_netrc", ".pgpass", ".pypirc", ".git-credentials", ".htpasswd", ".vault-token"];
    const SETTINGS: &[&str] = &[
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        "bunfig.toml",
        "pip.conf",
        "pip.ini",
        ".condarc",
        ".gemrc",
        "nuget.config",
        "gradle.properties",
        "auth.json",
        "auth.toml",
        ".dockercfg",
        ".terraformrc",
        ".s3cfg",
        ".boto",
        ".my.cnf",
        ".sentryclirc",
    ];
    const STORES: &str =
        "kubeconfig credentials credentials.json credentials.toml secrets.json secrets.toml secrets.yaml secrets.yml";
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_sample =
        || name.split(['.', '-', '_', '~', '#']).any(|part| matches!(part, "example" | "sample" | "template" | "dist"));
    let is_secret = NAMES.contains(&name)
        || is_key_name(name)
        || (([".env", ".envrc", ".dev.vars"].iter().any(|stem| is_variant(name, stem)) || extension == "env")
            && !is_sample());
    let is_settings = SETTINGS.contains(&name) || extension == "tfvars";
    let is_store = STORES.split(' ').any(|store| store == name);
    is_secret.then_some(Kind::Secret).or(is_settings.then_some(Kind::Settings)).or(is_store.then_some(Kind::Store))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_and_variants_count_like_their_originals() {
        let kind = |name: &str| Patterns::default().kind(Path::new(name));
        let secret = ".env~|#.env#|.#.env|.env-prod|.env_local|.env2|.ENV.bak|.env.swp|..env.swp|.env copy|.env.~1~|\
                      prod.env.bak|.prod.env.swo|#prod.env#|prod.env.2024-01-02|.envrc.local|tls.key.old|a.p12~|\
                      a.p12.bak|id_rsa~|.id_rsa.swp|id_ed25519_work|.netrc.orig|.pgpass (1)|.dev.vars";
        secret.split('|').for_each(|name| assert_eq!(kind(name), Some(Kind::Secret), "{name}"));
        let settings = ".npmrc|.npmrc~|.NPMRC.bak|.npmrc.swp|.yarnrc.yml|prod.tfvars";
        settings.split('|').for_each(|name| assert_eq!(kind(name), Some(Kind::Settings), "{name}"));
        let plain = ".env-example|.env.example~|.env.sample.bak|.environment|env.py|env|id_rsa.pub|key.rs|main.rs~|~|1";
        plain.split('|').for_each(|name| assert_eq!(kind(name), None, "{name}"));
    }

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
