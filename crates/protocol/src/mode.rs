//! The permission modes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How much the agent may do without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Mode {
    /// Reads only.
    Plan,
    /// Asks even before reading.
    Strict,
    /// Edits are reviewed before they are written, and commands ask.
    #[default]
    Ask,
    /// Edits are written and then reviewed, and commands run in the sandbox.
    Auto,
    /// Every question is answered with yes.
    Yolo,
}

impl Mode {
    /// Every mode, from the most careful.
    pub const ALL: [Self; 5] = [Self::Plan, Self::Strict, Self::Ask, Self::Auto, Self::Yolo];

    /// The name that users type.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Strict => "strict",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Yolo => "yolo",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| format!("unknown mode `{text}`; choose one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
