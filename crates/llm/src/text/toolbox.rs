//! The tools on offer, and the types that their schemas give to values written as text.

use serde_json::{Map, Value};

use super::literal;
use crate::{Request, ToolSpec, json::items};

#[derive(Clone, Copy)]
pub(crate) struct Toolbox<'a> {
    pub tools: &'a [ToolSpec],
    aliases: &'a [(&'a str, &'a str)],
}

impl<'a> Toolbox<'a> {
    pub fn new(request: &Request<'a>) -> Self {
        Self { tools: request.tools, aliases: request.aliases }
    }

    pub fn find(&self, name: &str) -> Option<&'a ToolSpec> {
        let named = |name: &str| self.tools.iter().find(|tool| tool.name.eq_ignore_ascii_case(name));
        named(name).or_else(|| named(self.aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name))?.1))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.tools.iter().map(|tool| tool.name.as_str()).chain(self.aliases.iter().map(|(alias, _)| *alias))
    }
}

/// Gives each argument the type that the tool's schema asks for, where it can be read as that.
pub(super) fn convert(arguments: &mut Map<String, Value>, tool: &ToolSpec) {
    for (key, value) in arguments {
        let schema = &tool.parameters["properties"][key];
        if let Some(converted) = converted(value, schema) {
            *value = converted;
        }
    }
}

fn converted(value: &Value, schema: &Value) -> Option<Value> {
    match value {
        Value::String(_) if allows(schema, "string") => None,
        Value::String(text) => literal::value(text).ok().filter(|read| match read {
            Value::Number(_) => allows(schema, "integer") || allows(schema, "number"),
            Value::Bool(_) => allows(schema, "boolean"),
            Value::Array(_) => allows(schema, "array"),
            Value::Object(_) => allows(schema, "object"),
            Value::Null => !schema.is_null(),
            Value::String(_) => false,
        }),
        Value::Number(_) | Value::Bool(_) if schema["type"] == "string" => Some(value.to_string().into()),
        _ => None,
    }
}

/// A schema that names no type at all takes anything but prefers what the text spells.
fn allows(schema: &Value, kind: &str) -> bool {
    let choices = || items(&schema["anyOf"]).iter().chain(items(&schema["oneOf"]));
    match &schema["type"] {
        Value::String(only) => only == kind,
        Value::Array(kinds) => kinds.iter().any(|listed| listed == kind),
        _ if schema.is_null() || schema["enum"].is_array() => kind == "string",
        _ if choices().next().is_some() => choices().any(|choice| allows(choice, kind)),
        _ => kind != "string",
    }
}
