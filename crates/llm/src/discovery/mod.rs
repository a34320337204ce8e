//! Preflight: which server this is, which models it has, and what the chosen one can do.

mod listing;
mod ollama;
mod residency;
mod slots;

use std::time::Duration;

pub(crate) use residency::Residency;

use crate::{Error, ErrorKind, Wire, endpoint::Endpoint, failure::Failure, http, json::items};

/// Where nothing tells. An overflow error corrects a guess that is too large.
const GUESSED_WINDOW: u64 = 128_000;
/// Enough for agent work, and small enough for a laptop.
const LOCAL_WINDOW: u64 = 32_768;

/// What a server is asked for when neither it nor the user names a model. One that has a single model takes any name.
pub const UNNAMED_MODEL: &str = "default";

/// The model that preflight settled on.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Its name.
    pub model: String,
    /// The format in use, which is Ollama's if one was recognised.
    pub wire: Wire,
    /// Its context window, in tokens.
    pub window: u64,
    /// Whether the server or the user gave that size; else it is a default.
    pub window_known: bool,
    /// How many parameters it has, where the server tells.
    pub parameters: Option<u64>,
    /// Whether it is sent images.
    pub vision: bool,
    /// Whether requests start out with native tools rather than the text protocol.
    pub native_tools: bool,
}

/// A model that a server offers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    /// Its name; empty for a GPU slot that has none loaded.
    pub name: String,
    /// Whether it is in memory.
    pub loaded: bool,
    /// Its context window, where the list tells.
    pub window: Option<u64>,
    /// How many parameters it has, where the server tells.
    pub parameters: Option<u64>,
    /// The PastaWater slot that has it.
    pub slot: Option<u32>,
    /// Whether that slot is offline, or runs no LLM.
    pub unusable: bool,
    /// Its size, quantisation and place.
    pub detail: String,
    /// Whether it sees images, where the list tells.
    pub vision: Option<bool>,
    /// Whether it has native tool calls, where the list tells.
    pub tools: Option<bool>,
    /// Whether its Modelfile sets a repeat penalty.
    pub has_repeat_penalty: bool,
}

impl ModelInfo {
    /// What there is to say besides the name: whether it is loaded, its size, its window.
    pub fn description(&self) -> String {
        let loaded = self.loaded.then(|| "loaded".to_owned());
        let window = self.window.map(|tokens| match tokens {
            ..1000 => format!("{tokens} context"),
            _ => format!("{}k context", tokens / if tokens % 1000 == 0 { 1000 } else { 1024 }),
        });
        let detail = Some(self.detail.clone()).filter(|detail| !detail.is_empty());
        [loaded, detail, window].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// What a server says of itself.
pub(crate) struct Survey {
    models: Vec<ModelInfo>,
    endpoint: Endpoint,
    wire: Wire,
    /// Whether a name that is missing from `models` is known not to work.
    complete: bool,
    /// The model that the server used last.
    favourite: Option<String>,
    loading: bool,
}

impl Survey {
    /// The models, led by the configured one if the server may have it without listing it.
    pub fn into_choices(mut self) -> Vec<ModelInfo> {
        let (wanted, slot) = (self.endpoint.connection.model.clone(), self.endpoint.connection.slot);
        let wanted = wanted.filter(|_| !self.complete);
        let unlisted = wanted.filter(|name| !self.models.iter().any(|model| same_model(&model.name, name)));
        self.models.splice(..0, unlisted.map(|name| ModelInfo { name, slot, ..ModelInfo::default() }));
        self.models
    }

    fn new(endpoint: &Endpoint, wire: Wire) -> Self {
        Self { models: Vec::new(), endpoint: endpoint.clone(), wire, complete: false, favourite: None, loading: false }
    }
}

/// Everything that requests to the chosen model need.
pub(crate) struct Discovered {
    pub profile: Profile,
    pub endpoint: Endpoint,
    pub slot: Option<u32>,
    pub has_repeat_penalty: bool,
    /// The server was still loading, so this is guesswork.
    pub provisional: bool,
    pub models: Vec<ModelInfo>,
}

impl Discovered {
    /// Whose reasoning this model may be shown.
    pub fn author(&self) -> String {
        format!("{} {} {}", self.profile.wire.name(), self.endpoint.address(), self.profile.model)
    }

    /// On a CPU, a long prompt takes many minutes before the first token. A cloud may be silent while its model thinks
    /// or writes a long call.
    pub fn stall_timeout(&self) -> Duration {
        let local = self.profile.wire == Wire::Ollama || http::is_nearby(&self.endpoint.base);
        self.endpoint.connection.stall_timeout.unwrap_or(Duration::from_secs(if local { 1800 } else { 600 }))
    }

    pub fn explain(&self, failure: &Failure) -> Error {
        let (model, said) = (&self.profile.model, self.endpoint.mask(failure.summary()));
        if failure.kind == ErrorKind::ModelNotFound {
            let error = not_found(model, &self.models, self.profile.wire);
            return Error { message: format!("{error} The server said: {said}"), ..error };
        }
        if crate::failure::lacks_tools(failure) && self.endpoint.connection.native_tools == Some(true) {
            let next = "Unset BENCHMATE_NATIVE_TOOLS to let it use the text protocol";
            return Error::new(ErrorKind::Rejected, format!("{model} has no native tool calls here: {said}. {next}."));
        }
        self.endpoint.explain(failure)
    }
}

pub(crate) async fn survey(endpoint: &Endpoint) -> Result<Survey, Error> {
    let survey = match endpoint.connection.wire {
        Wire::Ollama => ollama::survey(endpoint).await,
        Wire::PastaWater => slots::survey(endpoint).await,
        _ if endpoint.connection.detect_ollama => match ollama::recognise(endpoint).await {
            Ok(None) => listing::survey(endpoint).await,
            Ok(Some(ollama)) => Ok(ollama),
            Err(failure) => Err(failure),
        },
        _ => listing::survey(endpoint).await,
    };
    survey.map_err(|failure| endpoint.explain(&failure))
}

pub(crate) async fn discover(endpoint: &Endpoint) -> Result<Discovered, Error> {
    let survey = survey(endpoint).await?;
    let (connection, wire) = (&endpoint.connection, survey.wire);
    let mut chosen =
        if wire == Wire::PastaWater && survey.complete { slots::choose(&survey)? } else { choose(&survey)? };
    match wire {
        Wire::Ollama => ollama::inspect(&survey, &mut chosen).await?,
        Wire::PastaWater => chosen.window = Some(connection.window.unwrap_or(LOCAL_WINDOW)),
        _ => chosen.window = connection.window.or(chosen.window),
    }
    let blind = connection.preset.blind_models.iter().any(|start| chosen.name.starts_with(start));
    let profile = Profile {
        wire,
        window: chosen.window.or(connection.preset.window).unwrap_or(GUESSED_WINDOW),
        window_known: chosen.window.is_some(),
        parameters: chosen.parameters,
        vision: wire != Wire::PastaWater && connection.vision.or(chosen.vision).unwrap_or(!blind),
        native_tools: wire != Wire::PastaWater && connection.native_tools.or(chosen.tools).unwrap_or(true),
        model: chosen.name,
    };
    endpoint.log(|| {
        let why = match (connection.native_tools, chosen.tools) {
            _ if wire == Wire::PastaWater => "the format has none",
            (Some(_), _) => "forced",
            (None, Some(_)) => "the server says so",
            (None, None) => "assumed",
        };
        let Profile { model, window, vision, native_tools, .. } = &profile;
        let (wire, address) = (wire.name(), survey.endpoint.address());
        format!("model={model} wire={wire} address={address} native_tools={native_tools} ({why}) num_ctx={window} vision={vision}")
    });
    Ok(Discovered {
        profile,
        endpoint: survey.endpoint,
        slot: chosen.slot,
        has_repeat_penalty: chosen.has_repeat_penalty,
        provisional: survey.loading,
        models: survey.models,
    })
}

/// The model that was asked for; else the server's last one, a loaded one, or the first.
fn choose(survey: &Survey) -> Result<ModelInfo, Error> {
    let connection = &survey.endpoint.connection;
    let named = |name: &str| ModelInfo { name: name.to_owned(), slot: connection.slot, ..ModelInfo::default() };
    let listed = |name: &str| {
        let exact = survey.models.iter().find(|model| model.name == name);
        exact.or_else(|| survey.models.iter().find(|model| same_model(&model.name, name)))
    };
    if let Some(name) = &connection.model {
        return match listed(name) {
            // The server may mind the letter case.
            Some(model) if model.name.eq_ignore_ascii_case(name) => Ok(model.clone()),
            Some(model) => Ok(ModelInfo { name: name.clone(), ..model.clone() }),
            None if survey.complete => Err(not_found(name, &survey.models, survey.wire)),
            None => Ok(named(name)),
        };
    }
    let favourite = survey.favourite.as_deref();
    let favourite =
        favourite.and_then(|name| listed(name).cloned().or_else(|| (!survey.complete).then(|| named(name))));
    let loaded_or_first = survey.models.iter().find(|model| model.loaded).or(survey.models.first());
    let address = survey.endpoint.address();
    match favourite.or(loaded_or_first.cloned()) {
        Some(model) => Ok(model),
        None if survey.wire != Wire::Ollama => Ok(named(UNNAMED_MODEL)),
        None if survey.complete => Err(Error::new(
            ErrorKind::ModelNotFound,
            format!("Ollama at {address} has no chat model. Install one with `ollama pull`, such as qwen3-coder."),
        )),
        None => Err(Error::settings(format!("{address} lists no models. Name one with --model."))),
    }
}

/// Whether two names mean one model: Ollama's `x` is `x:latest`, and Gemini lists its `x` as `models/x`.
pub fn same_model(a: &str, b: &str) -> bool {
    fn plain(name: &str) -> &str {
        name.trim_start_matches("models/").trim_end_matches(":latest")
    }
    plain(a).eq_ignore_ascii_case(plain(b))
}

fn is_chat_model(name: &str) -> bool {
    let name = name.to_lowercase();
    !["embed", "bge-", "-bge", "e5-", "-e5", "gte-", "-gte", "rerank", "whisper", "tts", "dall-e", "moderation"]
        .iter()
        .any(|mark| name.contains(mark))
}

fn not_found(model: &str, models: &[ModelInfo], wire: Wire) -> Error {
    const SHOWN: usize = 20;
    let mut names: Vec<_> = models.iter().take(SHOWN).map(|model| model.name.clone()).collect();
    if models.len() > SHOWN {
        names.push(format!("and {} more (`benchmate models`)", models.len() - SHOWN));
    }
    let available = if names.is_empty() { "none listed".to_owned() } else { names.join(", ") };
    let pull = if wire == Wire::Ollama { format!(", or run `ollama pull {model}`") } else { String::new() };
    let message =
        format!("Model '{model}' not found. Available: {available}. Choose one with --model or /model{pull}.");
    Error::new(ErrorKind::ModelNotFound, message)
}

/// Passes on the failures that prove a connection useless. Any other only means that the server keeps no such list.
fn optional<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match answer {
        Ok(value) => Ok(Some(value)),
        // A restricted key may be forbidden to list models and yet allowed to use them.
        Err(failure) if failure.status == Some(403) => Ok(None),
        Err(failure) if matches!(failure.kind, ErrorKind::Unreachable | ErrorKind::Auth) || failure.stalled => {
            Err(failure)
        }
        Err(_) => Ok(None),
    }
}

/// Whether `list` holds `word`; `None` if it is no list.
fn lists(list: &serde_json::Value, word: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == word))
}
