//! From settings to a model connection, and the list of every model within reach.

mod choices;
mod probe;
mod save;

use std::time::Duration;

use benchmate_llm::{Client, ModelInfo, Preset, Price};
pub use benchmate_llm::{Connection, Error, ErrorKind, Presets, same_model};
use benchmate_workspace::{Connection as Configured, Settings, Workspace, key_variables};
pub use choices::{Choice, Listing, choose, list};
pub use probe::{Sighting, probe};
pub use save::{save, test};

/// What to tell the user when [`resolve`] finds nothing.
pub const NOT_SET_UP: &str = "No model is set up. Run `benchmate setup`, or name one: --provider ollama, \
    --base-url URL --model NAME, or a key such as OPENAI_API_KEY in the environment.";

/// The connection that flags, config and environment ask for; `None` if nothing is set up. Uses no network.
pub fn resolve(workspace: &Workspace, settings: &Settings) -> Result<Option<Connection>, Error> {
    settings.connection.as_ref().map(|configured| build(&presets(workspace)?, settings, configured)).transpose()
}

/// The name of the model that a connection leads to, once it has passed preflight.
pub async fn model_of(connection: Connection) -> Result<String, Error> {
    Ok(Client::new(connection, None).preflight().await?.model)
}

/// The models of one connection.
pub async fn models_of(connection: Connection) -> Result<Vec<ModelInfo>, Error> {
    Client::new(connection, None).models().await
}

/// The providers, with the user's own.
pub fn presets(workspace: &Workspace) -> Result<Presets, Error> {
    let own = workspace.asset_override("providers.toml").map_err(|error| Error::settings(error.to_string()))?;
    Presets::load(own.as_deref())
}

/// Joins what the settings say of one connection with what is known of its provider.
pub fn build(presets: &Presets, settings: &Settings, configured: &Configured) -> Result<Connection, Error> {
    let options = settings.options_for(configured);
    let plain = Connection::new(presets.get(&configured.provider)?.clone());
    let base_url = match (&configured.address, &options.region) {
        (Some(address), _) => address.clone(),
        (None, Some(region)) if !plain.preset.regions.is_empty() => in_region(&plain.preset, region)?,
        (None, _) => plain.base_url,
    };
    let prices = settings.prices.iter().map(|(model, price)| {
        let benchmate_workspace::Price { input, output, cache_read, cache_write } = *price;
        (model.clone(), Price { input, output, cache_read, cache_write })
    });
    let connection = Connection {
        name: configured.name.clone(),
        wire: options.wire.as_deref().map(str::parse).transpose()?.unwrap_or(plain.wire),
        api_key: settings.key_for(configured, &base_url).map(|key| key.secret.expose().to_owned()),
        key_advice: match configured.key_variable.clone().or(key_variables(&configured.provider).into_iter().next()) {
            Some(variable) => format!("Set {variable}, or run `benchmate setup`."),
            None => "Run `benchmate setup`.".to_owned(),
        },
        model: configured.model.clone().or(plain.model),
        slot: configured.instance,
        prices: prices.collect(),
        window: options.num_ctx,
        max_tokens: options.max_tokens,
        temperature: options.temperature.or(plain.temperature),
        think: options.think,
        effort: options.effort,
        native_tools: options.native_tools,
        vision: options.vision,
        detect_ollama: !configured.provider_named && options.wire.is_none(),
        max_retries: options.max_retries.unwrap_or(plain.max_retries),
        stall_timeout: options.stall_timeout.map(Duration::from_secs),
        base_url,
        ..plain
    };
    connection.url()?;
    Ok(connection)
}

fn in_region(preset: &Preset, region: &str) -> Result<String, Error> {
    preset.regions.get(&region.to_lowercase()).cloned().ok_or_else(|| {
        let regions: Vec<_> = preset.regions.keys().map(String::as_str).collect();
        Error::settings(format!("'{}' has no region '{region}'. Use one of: {}.", preset.name, regions.join(", ")))
    })
}
