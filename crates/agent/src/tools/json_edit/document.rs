//! A JSON file that is queried by value and changed in place.

use std::fmt;

use benchmate_project::Rope;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::Value;
use serde_json_path::{NormalizedPath, PathElement};

use super::query::{parse, split_last};

/// The syntax tree takes about a hundred times the text's size.
const MOST_MB: usize = 4;
/// Finding one match in the tree takes a walk over its siblings.
const MOST_MATCHES: usize = 1_000;
const STAYS_A_STRING: &str = "What was a string stays one. To make it a number, remove it and add it again.";

/// One file twice over: as plain values for the query, and as a syntax tree for the change.
pub(super) struct Json {
    root: CstRootNode,
    value: Value,
}

impl Json {
    pub fn parse(text: &Rope) -> Result<Json, String> {
        if text.len_bytes() > MOST_MB << 20 {
            return Err(format!("The file is over json_edit's limit of {MOST_MB} MB. Use grep and edit."));
        }
        let root = CstRootNode::parse(&text.to_string(), &ParseOptions::default())
            .map_err(|error| format!("The file is not valid JSON: {error}. Use edit to mend it."))?;
        let value = root.to_serde_value().ok_or("The file holds no JSON value. Use write_file to fill it.")?;
        Ok(Json { root, value })
    }

    fn find(&self, query: &str) -> Result<Vec<(String, CstNode)>, String> {
        let found = parse(query)?.query_located(&self.value).dedup();
        if found.len() > MOST_MATCHES {
            return Err(format!("{query} has {} matches, and the limit is {MOST_MATCHES}. Narrow it.", found.len()));
        }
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

    /// Stops once it is past `limit` bytes.
    pub fn view(&self, query: &str, limit: usize) -> Result<String, String> {
        let mut text = String::new();
        for (location, node) in self.existing(query)? {
            if text.len() > limit {
                return Ok(text + "[There are more matches. Narrow the path.]");
            }
            text += &format!("{location} = {node}\n");
        }
        Ok(text)
    }

    /// Gives a remark for the model. Like `remove`, works from the last match back, so that one inside another goes first.
    pub fn set(&self, query: &str, value: &CstInputValue) -> Result<&'static str, String> {
        let mut remark = "";
        for (_, node) in self.existing(query)?.into_iter().rev() {
            let value = match value {
                // A version such as 2.0 arrives without its quotes.
                CstInputValue::Number(digits) if node.as_string_lit().is_some() => {
                    remark = STAYS_A_STRING;
                    CstInputValue::String(digits.clone())
                }
                other => other.clone(),
            };
            let parent = node.parent();
            if let Some(property) = parent.as_ref().and_then(|parent| parent.as_object_prop()) {
                property.set_value(value);
            } else if parent.is_some_and(|parent| parent.is_array()) {
                replace_element(&node, value);
            } else {
                self.root.set_value(value);
            }
        }
        Ok(remark)
    }

    pub fn remove(&self, query: &str) -> Result<(), String> {
        for (_, node) in self.existing(query)?.into_iter().rev() {
            match node.parent().filter(|parent| !parent.is_root()) {
                Some(parent) if parent.is_object_prop() => parent.remove(),
                Some(_) => node.remove(),
                None => return Err("The whole document can't be removed. Use set or write_file.".into()),
            }
        }
        Ok(())
    }

    pub fn add(&self, query: &str, value: &CstInputValue) -> Result<(), String> {
        let found = self.find(query)?;
        let arrays: Vec<_> = found.iter().filter_map(|(_, node)| node.as_array()).collect();
        if !arrays.is_empty() && arrays.len() == found.len() {
            arrays.iter().for_each(|array| drop(array.append(value.clone())));
            return Ok(());
        }
        let (parent, last) =
            split_last(query).ok_or("To add, end json_path with a key or an index: $.a.b or $.a[0].")?;
        let parents = self.find(parent)?;
        if parents.is_empty() {
            return Err(format!("{parent} doesn't exist. Add it, with '{last}' inside its value."));
        }
        for (location, node) in parents {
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

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(formatter)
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
