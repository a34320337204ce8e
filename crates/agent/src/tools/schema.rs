//! Argument schemas, reduced to the keywords that every server understands and to as few bytes as will do.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// Marks an optional argument that models bring from other agents, and that isn't worth its bytes.
const UNLISTED: &str = "unlisted";

/// What the model is told.
pub(super) fn of<T: JsonSchema>() -> Value {
    let mut schema = with_unlisted::<T>();
    drop_unlisted(&mut schema);
    schema
}

fn drop_unlisted(schema: &mut Value) {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|_, property| property.get(UNLISTED).is_none());
        properties.values_mut().for_each(drop_unlisted);
    }
    schema.get_mut("items").into_iter().for_each(drop_unlisted);
}

pub(super) fn with_unlisted<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = reduce(settings.into_generator().into_root_schema_for::<T>().as_value());
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| json!({}));
    Value::Object(schema)
}

fn reduce(schema: &Value) -> Map<String, Value> {
    let mut reduced = Map::new();
    let is_null = |value: &Value| value.is_null() || *value == "null" || value["type"] == "null";
    let without_null = |list: &[Value]| list.iter().filter(|value| !is_null(value)).cloned().collect::<Vec<_>>();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("type", Value::Array(types)) => {
                reduced.extend(without_null(types).pop().map(|only| (keyword.clone(), only)))
            }
            ("enum", Value::Array(values)) => drop(reduced.insert(keyword.clone(), without_null(values).into())),
            ("type" | "description" | "required" | UNLISTED, _) => drop(reduced.insert(keyword.clone(), value.clone())),
            ("items", _) => drop(reduced.insert(keyword.clone(), reduce(value).into())),
            ("properties", Value::Object(properties)) => {
                let properties = properties.iter().map(|(name, schema)| (name.clone(), reduce(schema).into()));
                reduced.insert(keyword.clone(), Value::Object(properties.collect()));
            }
            ("anyOf" | "oneOf", Value::Array(choices)) => {
                for (keyword, value) in merge(&without_null(choices)) {
                    reduced.entry(keyword).or_insert(value);
                }
            }
            _ => {}
        }
    }
    reduced
}

/// An optional type is its one choice, and an enum with documented variants is a choice for each.
fn merge(choices: &[Value]) -> Map<String, Value> {
    let values = |choice: &Value| choice["enum"].as_array().cloned().unwrap_or_else(|| vec![choice["const"].clone()]);
    match choices {
        [only] if only.get("const").is_none() => reduce(only),
        _ => reduce(&json!({ "type": "string", "enum": choices.iter().flat_map(values).collect::<Vec<_>>() })),
    }
}

/// "path: string, offset?: integer", for an error message.
pub(super) fn signature(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let arguments = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
        let optional = if required.iter().any(|required| required == name) { "" } else { "?" };
        format!("{name}{optional}: {}", property["type"].as_str().unwrap_or("any"))
    });
    arguments.collect::<Vec<_>>().join(", ")
}
