//! The `value` of a call, ready to be put in a document.

use jsonc_parser::ast::Value;
use jsonc_parser::cst::CstInputValue;
use serde::de::IgnoredAny;

/// A bare word is a string; something that starts like an object or array must be one.
pub(super) fn parse(text: &str) -> Result<CstInputValue, String> {
    let invalid = |error: &dyn std::fmt::Display| format!("`value` is not valid JSON: {error}.");
    match serde_json::from_str::<IgnoredAny>(text) {
        // Unlike serde's values, a syntax tree keeps each number as it was written.
        Ok(_) => {
            let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
            Ok(tree.map_err(|error| invalid(&error))?.value.map_or(CstInputValue::Null, convert))
        }
        Err(error) if text.trim_start().starts_with(['{', '[']) => Err(invalid(&error)),
        Err(_) => Ok(CstInputValue::String(text.to_owned())),
    }
}

fn convert(value: Value<'_>) -> CstInputValue {
    match value {
        Value::NullKeyword(_) => CstInputValue::Null,
        Value::BooleanLit(flag) => CstInputValue::Bool(flag.value),
        Value::NumberLit(number) => CstInputValue::Number(number.value.to_owned()),
        Value::StringLit(text) => CstInputValue::String(text.value.into_owned()),
        Value::Array(array) => CstInputValue::Array(array.elements.into_iter().map(convert).collect()),
        Value::Object(object) => CstInputValue::Object(
            object.properties.into_iter().map(|field| (field.name.into_string(), convert(field.value))).collect(),
        ),
    }
}
