//! The code that a failure points at: the function in which it happened, or those that the failing test calls.

use std::path::Path;

use benchmate_host::check::is_test;

use crate::Scope;
use crate::code::{definitions, words};

const MOST_PLACES: usize = 2;
/// The beginnings of the names that a test calls in order to be a test.
const SCAFFOLDING: [&str; 8] = ["assert", "expect", "test", "Test", "toBe", "toEqual", "Error", "Fatal"];

/// Names that code as a message would, so that it is found and shown in the same way. `places` are `path:line`. Blocks.
pub(super) fn name(scope: &Scope, places: &[String]) -> String {
    places.iter().take(MOST_PLACES).filter_map(|place| at(scope, place)).collect::<Vec<_>>().join(" ")
}

fn at(scope: &Scope, place: &str) -> Option<String> {
    let (file, line) = place.rsplit_once(':')?;
    let (path, line) = (scope.gate.resolve(Path::new(file)), line.parse::<usize>().ok()?.checked_sub(1)?);
    let text = scope.gate.is_searchable(&path).then(|| scope.project.read_text(&path).ok())??;
    let around = definitions(&path, &text).into_iter().rfind(|definition| definition.lines.contains(&line));
    if !is_test(Path::new(file)) {
        return Some(around.map_or_else(|| file.to_owned(), |definition| format!("{file} {}()", definition.name)));
    }
    // The failing line first, as only the first few names are looked for.
    let code = text.get_line(line)?.to_string() + &around.map(|test| test.text(&text)).unwrap_or_default();
    let mut calls = Vec::new();
    for call in words(&code).map(|word| format!("{word}(")).filter(|call| code.contains(call)) {
        if !calls.contains(&call) && !SCAFFOLDING.iter().any(|start| call.starts_with(start)) {
            calls.push(call);
        }
    }
    Some(calls.iter().map(|call| format!("{call})")).collect::<Vec<_>>().join(" "))
}
