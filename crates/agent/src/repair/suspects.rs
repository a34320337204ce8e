//! Which lines a failure points at: by its stack, by what the failing tests ran, and by the names that they use.

use std::collections::{BTreeMap, BTreeSet};

use benchmate_host::check::Trace;

use super::sources::{Source, Sources};
use crate::code::words;

/// What each sign adds to a line's score. The tests' coverage adds up to 1.
const INNERMOST_FRAME: f64 = 0.5;
const NAMED_BY_THE_TEST: f64 = 0.2;
const RAN_LAST: f64 = 0.1;
/// How many calls deep names are followed, and how many definitions of one name.
const DEPTH: usize = 3;
const NAMESAKES: usize = 6;
const TEST_LINES: usize = 12;

/// A file's path, and a line counted from 0.
pub(super) type Place = (String, usize);

pub(super) fn place(printed: &str) -> Option<Place> {
    let (path, number) = printed.rsplit_once(':')?;
    Some((path.to_owned(), number.parse::<usize>().ok()?.checked_sub(1)?))
}

/// The last lines of the failing test, up to the one that failed.
pub(super) fn failing_test<'a>(sources: &'a Sources, stack: &[Place]) -> Option<(&'a Source, Vec<usize>)> {
    let in_a_test = |(path, line): &Place| Some((sources.get(path).filter(|source| source.is_test(*line))?, *line));
    // The outermost frame is the test's, but Rust has one for its first line too.
    let (source, outermost) = stack.iter().rev().find_map(in_a_test)?;
    let test = source.function_at(outermost).map_or(0..0, |it| it.lines.clone());
    let line =
        stack.iter().find(|(path, line)| *path == source.path && test.contains(line)).map_or(outermost, |it| it.1);
    let opens_a_test = |at: &usize| words(&source.lines[*at]).next().is_some_and(|word| matches!(word, "test" | "it"));
    let start = source.function_at(line).map(|it| it.lines.start).or_else(|| (0..=line).rfind(opens_a_test));
    // A statement goes on until its brackets close.
    let mut open = 0;
    let closes = |at: &usize| {
        open += source.lines[*at].matches('(').count() as isize - source.lines[*at].matches(')').count() as isize;
        open <= 0 && !source.lines[*at].trim_end().ends_with(':')
    };
    let end = (line..source.lines.len()).take(TEST_LINES / 2).find(closes).unwrap_or(line);
    let mut lines = source.code_in(start.unwrap_or(0)..end + 1);
    lines.drain(1.min(lines.len())..lines.len().saturating_sub(TEST_LINES).max(1).min(lines.len()));
    Some((source, lines))
}

/// The most suspect first. `stacks` are those of the failures.
pub(super) fn rank(sources: &Sources, stacks: &[Vec<Place>], traces: &[Trace]) -> Vec<Place> {
    let is_suspect = |(path, line): &Place| sources.get(path).is_some_and(|source| source.may_be_wrong(*line));
    let mut scores = by_coverage(traces);
    scores.retain(|place, _| is_suspect(place));
    // What is known not to have run is out of the question.
    let is_traced = !scores.is_empty();
    let mut add = |place: Place, score: f64| {
        if scores.contains_key(&place) || (!is_traced && is_suspect(&place)) {
            *scores.entry(place).or_default() += score;
        }
    };
    let Some(stack) = stacks.iter().find(|stack| !stack.is_empty()) else { return in_order(scores) };
    let frames = stack.iter().filter_map(|(path, line)| Some((sources.get(path)?, *line)));
    for (depth, (source, line)) in frames.filter(|(source, line)| !source.is_test(*line)).take(DEPTH).enumerate() {
        let score = INNERMOST_FRAME / 2.0 / (depth + 1) as f64;
        let around = source.function_at(line).map_or(line..line + 1, |function| function.lines.clone());
        around.chain([line]).for_each(|line| add((source.path.clone(), line), score));
    }
    for (place, depth) in failing_test(sources, stack).map(|test| reached(sources, test)).unwrap_or_default() {
        add(place, NAMED_BY_THE_TEST / depth as f64);
    }
    in_order(scores)
}

fn in_order(scores: BTreeMap<Place, f64>) -> Vec<Place> {
    let mut ranked = Vec::from_iter(scores);
    ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
    ranked.into_iter().map(|(place, _)| place).collect()
}

/// Ochiai's measure: a line is suspect if the failing tests ran it, and few others did.
fn by_coverage(traces: &[Trace]) -> BTreeMap<Place, f64> {
    let places = |trace: &Trace| {
        Vec::from_iter(trace.lines.iter().map(|(path, number)| (path.clone(), number.saturating_sub(1))))
    };
    let of = |failed| traces.iter().filter(move |trace| trace.failed == failed);
    let (failing, passing) = (of(Some(true)).count() as f64, of(Some(false)).count() as f64);
    let mut counts = BTreeMap::<Place, (f64, f64)>::new();
    for trace in traces.iter().filter(|trace| trace.failed.is_some()) {
        for place in BTreeSet::from_iter(places(trace)) {
            let (failed, passed) = counts.entry(place).or_default();
            *(if trace.failed == Some(true) { failed } else { passed }) += 1.0;
        }
    }
    let ochiai = |(failed, passed): (f64, f64)| failed / (failing * (failed + passed)).sqrt();
    counts.retain(|_, (failed, _)| *failed > 0.0);
    let mut scores: BTreeMap<_, _> = counts.into_iter().map(|(place, counts)| (place, ochiai(counts))).collect();
    // What ran outside of the tests, such as imports, is behind all of them, and seldom the cause.
    for place in of(None).flat_map(places) {
        scores.entry(place).or_insert(failing / (failing + passing + 1.0) / 4.0);
    }
    let last = of(Some(true)).next().or_else(|| of(None).next_back()).map(places).unwrap_or_default();
    for (index, place) in last.iter().enumerate() {
        scores.entry(place.clone()).and_modify(|score| *score += RAN_LAST * index as f64 / last.len() as f64);
    }
    scores
}

/// The lines of the definitions that a test names, and of those that they name, each with how many steps away it is.
fn reached(sources: &Sources, (test, lines): (&Source, Vec<usize>)) -> BTreeMap<Place, usize> {
    let mut code: String = lines.iter().map(|line| test.lines[*line].as_str()).collect();
    let (mut followed, mut found) = (BTreeSet::<String>::new(), BTreeMap::new());
    for depth in 1..=DEPTH {
        let text = std::mem::take(&mut code);
        let is_called = |word: &&str| text.contains(&format!("{word}(")) || text.contains(&format!(".{word}"));
        for name in words(&text).filter(is_called).filter(|name| followed.insert((*name).to_owned())) {
            let having = sources.values().filter(|source| !source.is_test(0) && source.text.contains(name));
            let definitions = having.flat_map(|source| source.definitions().iter().map(move |it| (source, it)));
            let named = definitions.filter(|(_, it)| it.name == name && matches!(it.kind, "function" | "method"));
            for (source, definition) in named.take(NAMESAKES) {
                for line in source.code_in(definition.lines.clone()) {
                    code += &source.lines[line];
                    found.entry((source.path.clone(), line)).or_insert(depth);
                }
            }
        }
    }
    found
}
