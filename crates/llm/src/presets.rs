//! The table of providers.

use std::{collections::BTreeMap, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Error;

const BUILT_IN: &str = include_str!("../assets/providers.toml");
const VERSION: u32 = 1;

/// A wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    /// OpenAI's Chat Completions, and its imitators.
    #[default]
    Chat,
    /// OpenAI's Responses, without state on the server.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Ollama's own API.
    Ollama,
    /// PastaWater's cloud: submit, then poll.
    PastaWater,
}

impl Wire {
    /// Its name in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
            Self::PastaWater => "pastawater",
        }
    }
}

impl FromStr for Wire {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = [Self::Chat, Self::Responses, Self::Anthropic, Self::Ollama, Self::PastaWater];
        all.into_iter().find(|wire| wire.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::settings(format!("Unknown wire format '{name}'. Use one of: {}.", all.map(Self::name).join(", ")))
        })
    }
}

/// Something that a server needs done differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quirk {
    CacheKey,
    CacheMarks,
    CompletionTokens,
    ReasoningRequired,
    CallSignatures,
    ShortIds,
    AlternatingRoles,
    NoStreamOptions,
    NoReasoningSummary,
    ThinkingBudget,
}

/// What is known of a provider in advance. `assets/providers.toml` explains the fields.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    /// What `--provider` takes.
    pub name: String,
    /// What people call it.
    pub title: String,
    /// Its wire format.
    pub wire: Wire,
    /// Its usual address.
    pub base_url: Option<String>,
    /// Its other addresses, by the name that the `region` setting takes.
    pub regions: BTreeMap<String, String>,
    /// Whether it is useless without a key.
    pub needs_key: bool,
    /// The default model.
    pub model: Option<String>,
    /// The default temperature.
    pub temperature: Option<f64>,
    pub(crate) key_hint: Option<String>,
    pub(crate) window: Option<u64>,
    pub(crate) blind_models: Vec<String>,
    pub(crate) cache_marks: Vec<String>,
    pub(crate) partial_model_list: bool,
    pub(crate) quirks: Vec<Quirk>,
    pub(crate) think: Map<String, Value>,
    pub(crate) no_think: Map<String, Value>,
    pub(crate) headers: BTreeMap<String, String>,
}

/// Every provider.
#[derive(Clone, Debug)]
pub struct Presets(Vec<Preset>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    #[serde(default)]
    provider: Vec<Preset>,
}

impl Presets {
    /// The built-in providers, with those of the user's `providers.toml` replacing or following them.
    pub fn load(override_toml: Option<&str>) -> Result<Self, Error> {
        let mut presets = parse(BUILT_IN)?;
        for preset in override_toml.map(parse).transpose()?.unwrap_or_default() {
            match presets.iter_mut().find(|known| known.name == preset.name) {
                Some(known) => *known = preset,
                None => presets.push(preset),
            }
        }
        Ok(Self(presets))
    }

    /// The provider of that name, in any letter case.
    pub fn get(&self, name: &str) -> Result<&Preset, Error> {
        self.iter().find(|preset| preset.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|preset| preset.name.as_str()).collect();
            Error::settings(format!("Unknown provider '{name}'. Use one of: {}.", names.join(", ")))
        })
    }

    /// All of them, in the table's order.
    pub fn iter(&self) -> impl Iterator<Item = &Preset> {
        self.0.iter()
    }
}

fn parse(text: &str) -> Result<Vec<Preset>, Error> {
    let file: File =
        toml_edit::de::from_str(text).map_err(|error| Error::settings(format!("providers.toml: {error}")))?;
    if file.version.is_some_and(|version| version > VERSION) {
        return Err(Error::settings("providers.toml is for a newer benchmate. Upgrade, or remove the file."));
    }
    if file.provider.iter().any(|preset| preset.name.is_empty()) {
        return Err(Error::settings("providers.toml: a [[provider]] has no `name`. Give it one."));
    }
    Ok(file.provider)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_table_replaces_and_adds() {
        let own = "[[provider]]\nname = 'qwen'\nmodel = 'mine'\n[[provider]]\nname = 'lab'\nwire = 'anthropic'";
        let presets = Presets::load(Some(own)).unwrap();
        assert_eq!(presets.get("Qwen").unwrap().model.as_deref(), Some("mine"));
        assert_eq!(presets.get("lab").unwrap().wire, Wire::Anthropic);
        assert!(presets.get("olama").unwrap_err().message.contains("ollama"));
    }

    #[test]
    fn a_bad_table_is_refused_with_its_cause() {
        for (own, cause) in
            [("version = 2", "newer"), ("[[provider]]\nmodle = 'x'", "line 2"), ("[[provider]]", "name")]
        {
            let message = Presets::load(Some(own)).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
