//! What the model is shown of one failure.

use benchmate_host::check::{Symptom, Trace};
use benchmate_sys::text::head_and_tail;

use super::pages::{self, Page};
use super::sources::{self, Sources};
use super::suspects::{self, Place};
use crate::Scope;

const TEST_BYTES: usize = 700;
const FUNCTIONS: usize = 2;

pub(super) struct Case {
    pub sources: Sources,
    /// The failing test and its error. Every prompt begins with it, so the server reads it once.
    pub failure: String,
    pub pages: Vec<Page>,
    /// The short functions with the most suspect lines: each one's file, and its lines of code.
    pub functions: Vec<(String, Vec<usize>)>,
}

impl Case {
    /// Blocks.
    pub fn of(scope: &Scope, symptoms: &[Symptom], traces: &[Trace], most_pages: usize) -> Self {
        let stacks: Vec<_> = symptoms.iter().map(|symptom| places(&symptom.stack)).collect();
        let named = stacks.iter().flatten().chain(traces.iter().flat_map(|trace| &trace.lines));
        let sources = sources::read(scope, named.map(|(path, _)| path.as_str()));
        let ranked = suspects::rank(&sources, &stacks, traces);
        let first = stacks.iter().position(|stack| !stack.is_empty()).unwrap_or(0);
        let test = stacks.get(first).and_then(|stack| suspects::failing_test(&sources, stack));
        let test = test.map(|(source, lines)| {
            format!("This test fails:\n{}\n", head_and_tail(&source.listing(&lines), TEST_BYTES))
        });
        let gist = symptoms.get(first).map_or("", |symptom| &symptom.gist);
        let failure = format!("{}The error:\n{gist}", test.unwrap_or_default());
        let mut functions = Vec::new();
        for function in
            ranked.iter().filter_map(|(path, line)| Some((path.clone(), pages::short_function(&sources[path], *line)?)))
        {
            if functions.len() == FUNCTIONS {
                break;
            }
            if !functions.contains(&function) {
                functions.push(function);
            }
        }
        Self { pages: pages::fill(&sources, &ranked, most_pages), sources, failure, functions }
    }
}

fn places(printed: &[String]) -> Vec<Place> {
    printed.iter().filter_map(|place| suspects::place(place)).collect()
}

/// The code that a failure at the first of these `path:line` points at, named as a message would name it. Blocks.
pub(crate) fn name_suspects(scope: &Scope, printed: &[String]) -> String {
    let stack = places(&printed[..printed.len().min(1)]);
    let sources = sources::read(scope, stack.iter().map(|(path, _)| path.as_str()));
    let mut names = Vec::new();
    for (path, line) in suspects::rank(&sources, &[stack], &[]) {
        let name = sources[&path].function_at(line).map_or_else(|| path.clone(), |it| format!("{path} {}()", it.name));
        if names.len() < FUNCTIONS && !names.contains(&name) {
            names.push(name);
        }
    }
    names.join(" ")
}
