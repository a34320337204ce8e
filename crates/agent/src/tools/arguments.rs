//! Bringing a call's arguments into the shape of its tool's schema, where what was meant is plain.

use serde_json::{Map, Value};

use crate::names::{ARGUMENT_ALIASES, DEFAULTS, REMARKS};

/// Gives the arguments, and the names of those that the schema has no place for.
pub(super) fn normalise(input: &Value, schema: &Value) -> (Value, Vec<String>) {
    let mut ignored = Vec::new();
    (reshape(input, schema, &mut ignored), ignored)
}

fn reshape(value: &Value, schema: &Value, ignored: &mut Vec<String>) -> Value {
    let value = convert(value, schema);
    match (&value, schema["properties"].as_object(), schema.get("items")) {
        (Value::Object(given), Some(properties), _) => rename(given, properties, ignored).into(),
        (Value::Array(items), _, Some(schema)) => items.iter().map(|item| reshape(item, schema, ignored)).collect(),
        _ => value,
    }
}

fn rename(
    given: &Map<String, Value>,
    properties: &Map<String, Value>,
    ignored: &mut Vec<String>,
) -> Map<String, Value> {
    let mut given: Vec<_> = given.iter().filter(|(_, value)| !value.is_null()).collect();
    // Our own names go first. Another name for the same argument is then either the same value, or one too many.
    given.sort_by_key(|(name, _)| !properties.contains_key(*name));
    let mut arguments = Map::new();
    for (name, value) in given {
        let aliased =
            ARGUMENT_ALIASES.iter().filter(|(_, others)| others.contains(&name.as_str())).map(|(own, _)| *own);
        let mut meant = [name.as_str()].into_iter().chain(aliased).filter(|own| properties.contains_key(*own));
        let is_placed = meant.any(|own| {
            let value = reshape(value, &properties[own], ignored);
            *arguments.entry(own).or_insert_with(|| value.clone()) == value
        });
        let is_harmless = || REMARKS.contains(&name.as_str()) || DEFAULTS.contains(&(name, &value.to_string()));
        if !is_placed && !is_harmless() && !ignored.contains(name) {
            ignored.push(name.clone());
        }
    }
    arguments
}

fn convert(value: &Value, schema: &Value) -> Value {
    let converted = match (schema["type"].as_str(), value) {
        (Some("integer" | "number" | "boolean"), Value::String(text)) => text.trim().to_lowercase().parse().ok(),
        (Some("integer"), Value::Number(number)) if number.is_f64() => {
            number.as_f64().map(|n| (n.ceil() as i64).into())
        }
        (Some("array"), Value::String(text)) => text.parse().ok().filter(Value::is_array),
        (Some("string"), Value::String(_)) => None,
        (Some("string"), other) => Some(format!("{other:#}").into()),
        _ => None,
    };
    converted.unwrap_or_else(|| value.clone())
}
