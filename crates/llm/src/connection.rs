//! The description of a model server and of how to use it.

use std::{collections::BTreeMap, fmt, time::Duration};

use reqwest::Url;

use crate::{Error, Preset, Usage, Wire};

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// Of the prompt.
    pub input: f64,
    /// Of the reply.
    pub output: f64,
    /// Of the prompt, when read from the cache; else as `input`.
    pub cache_read: Option<f64>,
    /// Of the prompt, when written to the cache; else as `input`.
    pub cache_write: Option<f64>,
}

impl Price {
    pub(crate) fn of(&self, usage: &Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_written) as f64 * self.input;
        let read = usage.cached as f64 * self.cache_read.unwrap_or(self.input);
        let written = usage.cache_written as f64 * self.cache_write.unwrap_or(self.input);
        (fresh + read + written + usage.output as f64 * self.output) / 1e6
    }
}

/// A server, a model on it, and the user's wishes. What is `None` is left to preflight or to the server.
#[derive(Clone, PartialEq)]
pub struct Connection {
    /// What lists call it: its name in the settings, else the provider's.
    pub name: String,
    /// The provider.
    pub preset: Preset,
    /// How to talk to it.
    pub wire: Wire,
    /// Where it is.
    pub base_url: String,
    /// The key or token.
    pub api_key: Option<String>,
    /// The sentence that tells the user how to give a key, when it is missing or refused.
    pub key_advice: String,
    /// The model.
    pub model: Option<String>,
    /// A PastaWater GPU slot.
    pub slot: Option<u32>,
    /// The context window in tokens, which Ollama is told to allocate.
    pub window: Option<u64>,
    /// The limit on one reply.
    pub max_tokens: Option<u64>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// Whether the model should think first.
    pub think: Option<bool>,
    /// How hard: `low`, `medium`, `high`, or what else the server takes.
    pub effort: Option<String>,
    /// Forces the server's tool calling, or the text protocol.
    pub native_tools: Option<bool>,
    /// Whether the model sees images.
    pub vision: Option<bool>,
    /// Whether to speak Ollama's own API if the server turns out to be one.
    pub detect_ollama: bool,
    /// By model, for servers that don't report a cost.
    pub prices: BTreeMap<String, Price>,
    /// How often a failed request is sent again.
    pub max_retries: u32,
    /// How long a reply may make no progress.
    pub stall_timeout: Option<Duration>,
}

impl Connection {
    /// A connection with the provider's defaults.
    pub fn new(preset: Preset) -> Self {
        Self {
            name: preset.name.clone(),
            wire: preset.wire,
            base_url: preset.base_url.clone().unwrap_or_default(),
            api_key: None,
            key_advice: "Check the key.".to_owned(),
            model: preset.model.clone(),
            slot: None,
            window: None,
            max_tokens: None,
            temperature: preset.temperature,
            think: None,
            effort: None,
            native_tools: None,
            vision: None,
            detect_ollama: false,
            prices: BTreeMap::new(),
            max_retries: 4,
            stall_timeout: None,
            preset,
        }
    }

    /// The same server with another model, or another slot.
    pub fn with_model(&self, model: Option<String>, slot: Option<u32>) -> Self {
        Self { model, slot, ..self.clone() }
    }

    /// The address to which the wire format's paths are added. It forgives what people paste: no scheme, a
    /// trailing slash, or a whole endpoint.
    pub fn url(&self) -> Result<Url, Error> {
        let given = self.base_url.trim();
        if given.is_empty() {
            return Err(Error::settings(format!(
                "The provider '{}' needs an address. Pass --base-url, for example http://localhost:8080/v1.",
                self.preset.name
            )));
        }
        let invalid = |why: &str| {
            Error::settings(format!("The address '{given}' {why}. Write it like http://localhost:8080/v1."))
        };
        let has_scheme = given.contains("://");
        let host = if given.starts_with(':') { "127.0.0.1" } else { "" };
        let whole = if has_scheme { given.to_owned() } else { format!("http://{host}{given}") };
        let mut url = Url::parse(&whole).map_err(|error| invalid(&format!("is not valid: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid("is neither http nor https"));
        }
        // Both setters fail only for schemes without a host.
        if !has_scheme && self.wire == Wire::Ollama {
            if url.port().is_none() && !given.ends_with(":80") {
                let _ = url.set_port(Some(11434));
            }
        } else if !has_scheme && !crate::http::is_nearby(&url) {
            let _ = url.set_scheme("https");
        }
        let strip = |path: &str, ends: &[&str]| {
            ends.iter().fold(path, |path, end| path.strip_suffix(end).unwrap_or(path)).to_owned()
        };
        let mut path = strip(url.path().trim_end_matches('/'), &["/chat/completions", "/responses", "/messages"]);
        match self.wire {
            Wire::Ollama => path = strip(&path, &["/api/chat", "/api", "/v1"]),
            Wire::Anthropic if !path.ends_with("/v1") => path.push_str("/v1"),
            _ => {}
        }
        url.set_path(&path);
        Ok(url)
    }

    /// The address without a password or query, for showing.
    pub fn address(&self) -> String {
        self.url().map_or_else(|_| self.base_url.clone(), |url| crate::http::shown_url(&url))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("name", &self.name)
            .field("wire", &self.wire)
            .field("address", &self.address())
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(wire: Wire, base_url: &str) -> Result<String, Error> {
        let connection = Connection { wire, base_url: base_url.into(), ..Connection::new(Preset::default()) };
        connection.url().map(|_| connection.address())
    }

    #[test]
    fn addresses_are_taken_as_people_paste_them() {
        for (wire, given, meant) in [
            (Wire::Chat, " http://localhost:8080/v1/ ", "http://localhost:8080/v1"),
            (Wire::Chat, "localhost:8080/v1/chat/completions", "http://localhost:8080/v1"),
            (Wire::Chat, "api.example.com/v1", "https://api.example.com/v1"),
            (Wire::Chat, "https://me:secret@example.com/v1?key=secret", "https://example.com/v1"),
            (Wire::Anthropic, "https://example.com", "https://example.com/v1"),
            (Wire::Anthropic, "https://example.com/v1/messages", "https://example.com/v1"),
            (Wire::Ollama, "0.0.0.0", "http://0.0.0.0:11434"),
            (Wire::Ollama, ":1234", "http://127.0.0.1:1234"),
            (Wire::Ollama, "https://example.com/brain/v1", "https://example.com/brain"),
        ] {
            assert_eq!(address(wire, given).unwrap(), meant);
        }
    }

    #[test]
    fn a_bad_address_is_a_settings_error() {
        for given in ["", "ftp://example.com", "http://", "http://host:port"] {
            assert!(address(Wire::Chat, given).unwrap_err().is_setup(), "{given}");
        }
    }
}
