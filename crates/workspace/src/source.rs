//! Where a setting or a key came from.

use std::fmt;
use std::path::PathBuf;

/// Where a value came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The command line.
    Flag,
    /// The user's config file, or the one named with `--config`.
    Config(PathBuf),
    /// A trusted project's config file.
    Project(PathBuf),
    /// The keys file.
    Keys,
    /// This environment variable.
    Environment(String),
    /// This variable in a trusted project's `.env`.
    DotEnv(String),
    /// Nobody set it.
    #[default]
    Default,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => formatter.write_str("flag"),
            Self::Config(path) => path.file_name().unwrap_or_default().display().fmt(formatter),
            Self::Project(_) => formatter.write_str("project config"),
            Self::Keys => formatter.write_str("keys.json"),
            Self::Environment(name) => write!(formatter, "${name}"),
            Self::DotEnv(name) => write!(formatter, "{name} in .env"),
            Self::Default => formatter.write_str("default"),
        }
    }
}
