//! `json_edit`: view and change JSON by JSONPath, keeping the file's layout and comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};

use super::blocking;
use super::change::submit;
use crate::{Call, Effect, Tool, ToolResult};

pub(super) struct JsonEdit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    operation: Operation,
    path: String,
    /// e.g. $.a[0].b
    json_path: Option<String>,
    /// As JSON
    value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    View,
    Set,
    Add,
    Remove,
}

impl Tool for JsonEdit {
    const NAME: &'static str = "json_edit";
    const DESCRIPTION: &'static str = "View or change a JSON file by JSONPath. add makes a key or extends an array.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        let path = args.path.clone().into();
        if args.operation == Operation::View { Effect::Read(path) } else { Effect::Write(path) }
    }

    fn title(args: &Args) -> String {
        format!("{} {}", args.path, args.json_path.as_deref().unwrap_or_default())
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let query = match args.json_path.as_deref().map(str::trim).filter(|query| !query.is_empty()) {
            Some(query) if query.starts_with('$') => query.to_owned(),
            Some(query) => format!("$.{}", query.trim_start_matches('.')),
            None if args.operation == Operation::View => "$".to_owned(),
            None => return Err("Say what to change with json_path, such as $.scripts.test.".into()),
        };
        let (context, path) = (call.context.clone(), call.path().to_owned());
        if args.operation == Operation::View {
            let text = blocking(move || context.scope.project.read_text(&path)).await?;
            return blocking(move || Json::parse(&text.to_string())?.view(&query)).await.map(Into::into);
        }
        let change = blocking(move || {
            let scope = &context.scope;
            let old = scope.project.read_text(&path).map_err(|error| error.to_string())?;
            let json = Json::parse(&old.to_string())?;
            let value = || parse_value(args.value.as_deref().ok_or("Give the new `value`.")?);
            match args.operation {
                Operation::Set => json.set(&query, &value()?)?,
                Operation::Add => json.add(&query, &value()?)?,
                Operation::Remove | Operation::View => json.remove(&query)?,
            }
            scope
                .project
                .prepare_replace(&path, &old, &json.root.to_string(), &context.seen)
                .map_err(|error| error.to_string())
        });
        submit(call, change.await?).await
    }
}

/// A bare word is a string; something that starts like an object or array must be one.
fn parse_value(text: &str) -> Result<CstInputValue, String> {
    match serde_json::from_str::<Value>(text) {
        Ok(Value::Number(_)) => Ok(CstInputValue::Number(text.trim().to_owned())),
        Ok(value) => Ok(to_input(value)),
        Err(error) if text.trim_start().starts_with(['{', '[']) => Err(format!("`value` is not valid JSON: {error}.")),
        Err(_) => Ok(CstInputValue::String(text.to_owned())),
    }
}

fn to_input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(to_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, value)| (name, to_input(value))).collect())
        }
    }
}

/// One file twice over: as plain values for the query, and as a syntax tree for the change.
struct Json {
    root: CstRootNode,
    value: Value,
}

impl Json {
    fn parse(text: &str) -> Result<Json, String> {
        let root = CstRootNode::parse(text, &ParseOptions::default())
            .map_err(|error| format!("The file is not valid JSON: {error}. Use edit to mend it."))?;
        let value = root.to_serde_value().ok_or("The file holds no JSON value. Use write_file to fill it.")?;
        Ok(Json { root, value })
    }

    fn find(&self, query: &str) -> Result<Vec<(String, CstNode)>, String> {
        let path = JsonPath::parse(query).map_err(|error| {
            format!("{query} is not a JSONPath: {error}. Examples: $.a.b, $.a[0], $['a-b'], $.a[*].b, $..b")
        })?;
        let found = path.query_located(&self.value).dedup();
        Ok(found.locations().filter_map(|location| Some((location.to_string(), self.node_at(location)?))).collect())
    }

    fn existing(&self, query: &str) -> Result<Vec<(String, CstNode)>, String> {
        let found = self.find(query)?;
        if found.is_empty() {
            return Err(format!("Nothing matches {query}. Use view to look, or add to make a new key."));
        }
        Ok(found)
    }

    fn node_at(&self, location: &NormalizedPath<'_>) -> Option<CstNode> {
        location.iter().try_fold(self.root.value()?, |node, step| match step {
            // Of two equal keys, the last is the one that counts.
            PathElement::Name(name) => {
                let mut properties = node.as_object()?.properties().into_iter();
                properties.rfind(|property| property.decoded_name().as_deref() == Some(name))?.value()
            }
            PathElement::Index(index) => node.as_array()?.elements().into_iter().nth(*index),
        })
    }

    fn view(&self, query: &str) -> Result<String, String> {
        Ok(self.existing(query)?.iter().map(|(location, node)| format!("{location} = {node}\n")).collect())
    }

    /// Like `remove`, works from the last match back, so that one inside another goes first.
    fn set(&self, query: &str, value: &CstInputValue) -> Result<(), String> {
        for (_, node) in self.existing(query)?.into_iter().rev() {
            let parent = node.parent();
            if let Some(property) = parent.as_ref().and_then(|parent| parent.as_object_prop()) {
                property.set_value(value.clone());
            } else if parent.is_some_and(|parent| parent.is_array()) {
                replace_element(&node, value.clone());
            } else {
                self.root.set_value(value.clone());
            }
        }
        Ok(())
    }

    fn remove(&self, query: &str) -> Result<(), String> {
        for (_, node) in self.existing(query)?.into_iter().rev() {
            match node.parent().filter(|parent| !parent.is_root()) {
                Some(parent) if parent.is_object_prop() => parent.remove(),
                Some(_) => node.remove(),
                None => return Err("The whole document can't be removed. Use set or write_file.".into()),
            }
        }
        Ok(())
    }

    fn add(&self, query: &str, value: &CstInputValue) -> Result<(), String> {
        let found = self.find(query)?;
        let arrays: Vec<_> = found.iter().filter_map(|(_, node)| node.as_array()).collect();
        if !arrays.is_empty() && arrays.len() == found.len() {
            arrays.iter().for_each(|array| drop(array.append(value.clone())));
            return Ok(());
        }
        let (parent, last) =
            split_last(query).ok_or("To add, end json_path with a key or an index: $.a.b or $.a[0].")?;
        for (location, node) in self.existing(parent)? {
            match (node.as_object(), node.as_array(), last.parse::<usize>()) {
                (Some(object), ..) if object.get(last).is_some() => {
                    return Err(format!("{location} already has '{last}'. Use set to change it."));
                }
                (Some(object), ..) => drop(object.append(last, value.clone())),
                (_, Some(array), Ok(index)) => drop(array.insert(index.min(array.elements().len()), value.clone())),
                _ => {
                    return Err(format!(
                        "'{last}' can't be added to {location}: keys go in objects, indexes in arrays."
                    ));
                }
            }
        }
        Ok(())
    }
}

fn replace_element(node: &CstNode, value: CstInputValue) {
    macro_rules! replace_as {
        ($($kind:ident),*) => {
            $(if let Some(node) = node.$kind() {
                return drop(node.replace_with(value));
            })*
        };
    }
    replace_as!(as_object, as_array, as_string_lit, as_number_lit, as_boolean_lit, as_null_keyword, as_word_lit);
}

/// `$.a.b` is `$.a` and `b`; `$.a['b.c']` is `$.a` and `b.c`; `$.a[2]` is `$.a` and `2`.
fn split_last(query: &str) -> Option<(&str, &str)> {
    for (open, close) in [("['", "']"), ("[\"", "\"]"), ("[", "]")] {
        if let Some(rest) = query.strip_suffix(close) {
            return rest.rsplit_once(open).filter(|(_, last)| close.len() > 1 || last.parse::<usize>().is_ok());
        }
    }
    query.rsplit_once('.').filter(|(parent, last)| !parent.ends_with('.') && *last != "*")
}
