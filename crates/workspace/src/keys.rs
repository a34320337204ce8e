//! API keys: the variables that hold them, the keys file, and a project's `.env`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Source, StateFile, Workspace, read_text};

/// The variables that benchmate reads keys from without being told to.
pub(crate) const KEY_VARIABLES: &[&str] = &[
    "BENCHMATE_API_KEY",
    "QWEN_API_KEY",
    "DASHSCOPE_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "SERPER_API_KEY",
    "JINA_API_KEY",
    "PW_TOKEN",
];

/// The environment variables that hold a provider's key, best first. `qwen-cn` shares those of `qwen`.
pub fn key_variables(provider: &str) -> Vec<String> {
    match provider.split('-').next().unwrap_or_default() {
        "compatible" => vec!["BENCHMATE_API_KEY".into()],
        "qwen" => vec!["QWEN_API_KEY".into(), "DASHSCOPE_API_KEY".into()],
        "pastawater" => vec!["PW_TOKEN".into()],
        "ollama" => Vec::new(),
        family => vec![format!("{}_API_KEY", family.to_uppercase())],
    }
}

/// A key or token. `Debug` and `Display` mask it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    /// Wraps a key, without the white space that pasting leaves around it.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().trim().to_owned())
    }

    /// The key itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The end tells two keys apart, but would give away too much of a short one.
        let end = self.0.get(self.0.len().saturating_sub(4)..).filter(|_| self.0.len() >= 20);
        write!(formatter, "****{}", end.unwrap_or_default())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A key, and where it was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// The key.
    pub secret: Secret,
    /// Where it was found.
    pub source: Source,
}

/// The scheme, host and port of an address: the unit that a key is bound to.
pub(crate) fn origin(address: &str) -> String {
    match url::Url::parse(address).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => origin.ascii_serialization(),
        _ => address.to_owned(),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StoredKeys {
    pub keys: Vec<StoredKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredKey {
    pub provider: String,
    /// Empty for the provider's own address.
    pub origin: String,
    pub key: Secret,
}

impl Workspace {
    pub(crate) fn keys_file(&self) -> StateFile<StoredKeys> {
        StateFile::new(self.root().join("keys.json"), 1)
    }

    /// Keeps a key for one provider at one address, and no other. An empty address is the provider's own.
    pub fn save_key(&self, provider: &str, address: &str, key: &Secret) -> Result<()> {
        let new = StoredKey { provider: provider.to_owned(), origin: origin(address), key: key.clone() };
        self.keys_file().update(|stored| {
            stored.keys.retain(|old| old.provider != new.provider || old.origin != new.origin);
            stored.keys.insert(0, new);
        })
    }
}

/// A line of a `.env` that sets one of [`KEY_VARIABLES`].
pub(crate) struct KeyLine {
    pub number: usize,
    pub name: &'static str,
    pub text: String,
}

/// The lines of a `.env` that concern benchmate. The rest belongs to the project, in a dialect that may not be ours.
pub(crate) fn key_lines(path: &Path) -> Vec<KeyLine> {
    // `.env` is also a common name for a Python virtual environment.
    let text = read_text(path).ok().flatten().unwrap_or_default();
    let key_line = |(index, line): (usize, &str)| {
        let variable = line.split_once('=')?.0.trim().trim_start_matches("export").trim_start();
        let name = KEY_VARIABLES.iter().find(|name| name.eq_ignore_ascii_case(variable))?;
        Some(KeyLine { number: index + 1, name, text: line.trim().to_owned() })
    };
    text.replace("\r\n", "\n").split(['\n', '\r']).enumerate().filter_map(key_line).collect()
}

/// The keys in a `.env`, by variable. The process's environment is left alone, so no child inherits them.
pub(crate) fn read_dotenv(path: &Path) -> Result<BTreeMap<String, Secret>> {
    let mut keys = BTreeMap::new();
    for KeyLine { number, name, text } in key_lines(path) {
        let Some(Ok((_, value))) = dotenvy::from_read_iter(text.as_bytes()).next() else {
            return Err(Error::content(path, Some(number), format!("can't read this line. Write it as {name}=KEY.")));
        };
        if !value.trim().is_empty() {
            keys.insert(name.to_owned(), Secret::new(value));
        }
    }
    Ok(keys)
}
