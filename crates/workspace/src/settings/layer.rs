//! The settings from one source, and how sources combine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{ModelOptions, Settings, Source, foreign, toml_file, values};
use crate::{Error, Result, expand_home, read_text};

/// Lists that every source adds to, where other values are replaced.
const CUMULATIVE: &[&str] = &["add_dirs", "secret_files", "writable", "before_tool", "after_edit", "turn_end"];

/// The settings that one source gives, already checked.
#[derive(Clone)]
pub(super) struct Layer {
    pub source: Source,
    pub values: Map<String, Value>,
}

impl Layer {
    pub fn of_flags(flags: &Map<String, Value>) -> Result<Self> {
        for (name, value) in flags {
            let flag = Map::from_iter([(name.clone(), value.clone())]);
            let checked = typed::<Settings>(&flag).and(typed::<ModelOptions>(&flag));
            checked.map_err(|error| Error::Invalid(format!("--{}: {error}", name.replace('_', "-"))))?;
        }
        Ok(Self { source: Source::Flag, values: flags.clone() })
    }

    /// Reads a config file, ours or Pywen's. `None` if it is missing.
    pub fn of_file(path: &Path, source: fn(PathBuf) -> Source) -> Result<Option<Self>> {
        let Some(text) = read_text(path)? else { return Ok(None) };
        let source = source(path.to_owned());
        let of_project = matches!(source, Source::Project(_));
        let values = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            foreign::pywen_settings(path, &text)?
        } else {
            toml_file::parse(path, &text, of_project)?
        };
        let mut values = Value::Object(values);
        let base = path.ancestors().nth(if of_project { 2 } else { 1 }).unwrap_or(path);
        for list in ["/add_dirs", "/sandbox/writable"] {
            for folder in values.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                let expanded = expand_home(Path::new(folder.as_str().unwrap_or_default()));
                *folder = base.join(expanded).to_string_lossy().into();
            }
        }
        if let Some(keys) = values.get_mut("keys") {
            *keys = json!(values::bindings(&*keys).unwrap_or_default());
        }
        Ok(Some(Self { source, values: object(values) }))
    }

    /// A layer for each variable that is set, so that each is its value's source.
    pub fn of_environment(environment: &BTreeMap<String, String>) -> Result<Vec<Self>> {
        let mut layers = Vec::new();
        let mut add = |name: &str, values: Value| {
            layers.push(Self { source: Source::Environment(name.to_owned()), values: object(values) });
        };
        let set =
            |names: [&'static str; 2]| names.into_iter().filter_map(|name| Some((name, variable(environment, name)?)));
        for (name, value) in set(["BENCHMATE_DEBUG", "PW_DEBUG"]) {
            add(name, json!({"debug": switch(value).unwrap_or(true)}));
        }
        for (name, value) in set(["BENCHMATE_NATIVE_TOOLS", "PW_NATIVE_TOOLS"]) {
            let invalid = || Error::Invalid(format!("{name} is `{value}`. Set it to 0 or 1."));
            add(name, json!({"native_tools": switch(value).ok_or_else(invalid)?}));
        }
        if variable(environment, "NO_COLOR").is_some() {
            add("NO_COLOR", json!({"color": false}));
        }
        for (name, setting) in [("BENCHMATE_SERPER_URL", "serper_url"), ("BENCHMATE_JINA_URL", "jina_url")] {
            if let Some(address) = variable(environment, name) {
                add(name, json!({"web": {setting: address}}));
            }
        }
        // Here an empty value means something: probe nothing.
        if let Some((name, list)) = environment.get_key_value("BENCHMATE_PROBE_ADDRESSES") {
            let addresses: Vec<_> = list.split(',').map(str::trim).filter(|address| !address.is_empty()).collect();
            add(name, json!({"probe_addresses": addresses}));
        }
        Ok(layers)
    }

    /// The value of `name` or `table.name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        match name.split_once('.') {
            Some((table, name)) => self.values.get(table)?.get(name),
            None => self.values.get(name),
        }
    }
}

pub(super) fn variable<'a>(environment: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    environment.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// The fields of a JSON object.
pub(super) fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}

/// The part of `values` that `T` describes.
pub(super) fn typed<T: DeserializeOwned>(values: &Map<String, Value>) -> Result<T> {
    T::deserialize(values).map_err(|error| Error::Invalid(error.to_string()))
}

/// Combines layers that are given strongest first.
///
/// Tables merge one level deep only. A server or a connection is replaced whole, so one source's address never
/// meets another source's headers or key.
pub(super) fn merge<'a>(
    layers: impl IntoIterator<Item = &'a Layer, IntoIter: DoubleEndedIterator>,
) -> Map<String, Value> {
    fn put(table: &mut Map<String, Value>, name: &str, value: &Value, nested: bool) {
        match (table.get_mut(name), value) {
            (Some(Value::Array(old)), Value::Array(new)) if CUMULATIVE.contains(&name) => old.extend_from_slice(new),
            (Some(Value::Object(old)), Value::Object(new)) if !nested => {
                new.iter().for_each(|(name, value)| put(old, name, value, true));
            }
            _ => drop(table.insert(name.to_owned(), value.clone())),
        }
    }
    let mut merged = Map::new();
    for (name, value) in layers.into_iter().rev().flat_map(|layer| &layer.values) {
        put(&mut merged, name, value, false);
    }
    merged
}
