//! Bringing a call's arguments into the shape of its tool's schema, where what was meant is plain.

use serde_json::{Map, Value};

use crate::names::ARGUMENT_ALIASES;

/// Remarks that other agents' tools take, and whose loss changes nothing.
const REMARKS: [&str; 5] = ["description", "explanation", "thought_number", "total_thoughts", "next_thought_needed"];

/// Gives the arguments, and the names of those that the schema has no place for.
pub(super) fn normalise(input: &Value, schema: &Value) -> (Value, Vec<String>) {
    let (Some(given), Some(properties)) = (input.as_object(), schema["properties"].as_object()) else {
        return (input.clone(), Vec::new());
    };
    let (mut arguments, mut ignored) = (Map::new(), Vec::new());
    for (name, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        let meant = || {
            let free = |own: &str| properties.contains_key(own) && given.get(own).is_none_or(Value::is_null);
            ARGUMENT_ALIASES
                .iter()
                .find(|(own, others)| others.contains(&name.as_str()) && free(own))
                .map(|(own, _)| *own)
        };
        match properties.contains_key(name).then_some(name.as_str()).or_else(meant) {
            Some(own) => drop(arguments.insert(own.to_owned(), convert(value, &properties[own]))),
            None if REMARKS.contains(&name.as_str()) => {}
            None => ignored.push(name.clone()),
        }
    }
    (Value::Object(arguments), ignored)
}

fn convert(value: &Value, schema: &Value) -> Value {
    let converted = match (schema["type"].as_str(), value) {
        (Some("integer" | "number" | "boolean"), Value::String(text)) => text.trim().to_lowercase().parse().ok(),
        (Some("integer"), Value::Number(number)) if number.is_f64() => {
            number.as_f64().map(|n| (n.ceil() as i64).into())
        }
        (Some("string"), Value::String(_)) => None,
        (Some("string"), other) => Some(format!("{other:#}").into()),
        _ => None,
    };
    converted.unwrap_or_else(|| value.clone())
}
