//! Keeping a write from dropping lines that the model hasn't seen.
//!
//! What it has seen is read off the conversation itself. So pages add up, a resumed session still knows its reads, and
//! whatever was cut from a result or compacted away doesn't count.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use benchmate_llm::{Message, ToolCall};
use benchmate_project::{Change, line_changes};
use serde_json::Value;

use super::read_file::{is_cut, row};
use super::{Toolbox, notebook};
use crate::session::conversation::Conversation;
use crate::{Scope, code};
use benchmate_sys::text::{count, plural};

/// A refusal quotes this many of the lines, in at most so many bytes.
const QUOTED_LINES: usize = 20;
const QUOTED_BYTES: usize = 1_500;
const LISTED_RANGES: usize = 5;

/// The lines of one file that the model has before it, without their indentation.
#[derive(Default)]
pub(crate) struct SeenLines {
    /// How often each was there. A file may repeat a line, and one sight of it doesn't stand for all.
    times: HashMap<String, usize>,
    /// Rows that came with a line number count once, however often they were read.
    numbered: HashSet<(usize, String)>,
}

impl SeenLines {
    /// Looks at every message and call that has the name of one of `paths`, which all lead to the same file.
    pub fn of(paths: &[&Path], conversation: &Conversation, tools: &Toolbox) -> SeenLines {
        let names: Vec<_> = paths.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
        let has_name = |text: &str| names.iter().any(|name| text.contains(&**name));
        let mut seen = SeenLines::default();
        seen.add_text(Some(conversation.request("").system).filter(|system| has_name(system)).unwrap_or_default());
        let last_reply = conversation.start_of_last_step();
        let mut calls: &[ToolCall] = &[];
        for (index, message) in conversation.messages.iter().enumerate() {
            match message {
                Message::User { text, .. } if has_name(text) => seen.add_text(text),
                Message::User { .. } => {}
                Message::Assistant(reply) => calls = &reply.calls,
                Message::Tool(result) => {
                    let call = calls.iter().find(|call| call.id == result.call_id);
                    let call = call.filter(|call| strings(&call.arguments).any(has_name));
                    // The reply that is being carried out was written before any of its results came.
                    if index < last_reply && (call.is_some() || has_name(&result.text)) {
                        seen.add_text(&result.text);
                    }
                    if let Some(call) = call.filter(|_| !result.is_error)
                        && let Ok(call) = tools.prepare(call, conversation.tools())
                    {
                        seen.add_own(&call.input);
                    }
                }
            }
        }
        seen
    }

    fn add_text(&mut self, text: &str) {
        for row in text.split(['\n', '\r']) {
            self.add(row);
            if let Some(in_diff) = row.strip_prefix('+') {
                self.add(in_diff);
            }
            if let Some((number, line)) = without_number(row)
                && self.numbered.insert((number, line.trim().to_owned()))
            {
                self.add(line);
            }
        }
    }

    fn add(&mut self, line: &str) {
        *self.times.entry(line.trim().to_owned()).or_default() += 1;
    }

    /// What the model wrote itself, and what its edit made of lines that it knew and changed in part.
    fn add_own(&mut self, input: &Value) {
        if let (Some(old), Some(new)) = (input["old_string"].as_str(), input["new_string"].as_str()) {
            fn ends(text: &str) -> [&str; 2] {
                [text.split('\n').next(), text.rsplit('\n').next()].map(Option::unwrap_or_default)
            }
            let mut edited = Vec::new();
            for part in ends(old).into_iter().map(str::trim).filter(|part| !part.is_empty()).collect::<HashSet<_>>() {
                let indent = old.find(part).unwrap_or(0);
                for (line, times) in self.times.iter().filter(|(line, _)| line.len() > part.len()) {
                    let Some((before, after)) = line.split_once(part) else { continue };
                    let [first, last] = ends(new);
                    let first = first.strip_prefix(&old[..indent]).unwrap_or(first);
                    let last = last.strip_suffix(&old[old.trim_end().len()..]).unwrap_or(last);
                    let forms = [format!("{before}{first}"), format!("{last}{after}"), line.replace(part, new.trim())];
                    edited.extend(forms.map(|form| (form.trim().to_owned(), *times)));
                }
            }
            edited.into_iter().for_each(|(line, times)| _ = self.times.entry(line).or_insert(times));
        }
        strings(input).for_each(|text| self.add_text(text));
        input["edits"].as_array().into_iter().flatten().for_each(|edit| self.add_own(edit));
    }

    /// The model may have been shown the line with a secret masked.
    fn times(&self, line: &str, scope: &Scope) -> usize {
        let times = |line: &str| self.times.get(line).copied();
        times(line).or_else(|| times(&scope.secrets.mask_file_text(line, None))).unwrap_or(0)
    }

    /// The lines, from 0, that `change` removes, that it puts nowhere else, and that weren't seen.
    fn dropped_by(&self, change: &Change, scope: &Scope) -> Vec<usize> {
        let (old, new) = (change.old.to_string(), change.new.to_string());
        let (in_old, in_new) = (occurrences(&old), occurrences(&new));
        let excess = |(line, had): (&str, usize)| {
            let kept = in_new.get(line).copied().unwrap_or(0);
            if kept < had { had.saturating_sub(kept.max(self.times(line, scope))) } else { 0 }
        };
        let mut unseen: HashMap<_, _> =
            in_old.into_iter().map(|entry| (entry.0, excess(entry))).filter(|(_, excess)| *excess > 0).collect();
        if unseen.is_empty() {
            return Vec::new();
        }
        let removed = line_changes(&old, &new).into_iter().flat_map(|(removed, _)| removed);
        let is_unseen = |index: &usize| {
            let line = Cow::from(change.old.line(*index));
            unseen.get_mut(line.trim()).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
        };
        // Of equal lines, those that a read didn't get to are the last.
        let mut dropped: Vec<_> = removed.rev().filter(is_unseen).collect();
        dropped.reverse();
        dropped
    }

    /// The error says what would be lost, and how to go on. Blocks on large files.
    pub(super) fn check(&self, change: &Change, scope: &Scope) -> Result<(), String> {
        let dropped = if change.removed == 0 { Vec::new() } else { self.dropped_by(change, scope) };
        if dropped.is_empty() {
            return Ok(());
        }
        let (mut quote, mut quoted) = (String::new(), 0);
        for row in dropped.iter().take(QUOTED_LINES).map(|&index| row(index + 1, change.old.line(index))) {
            if quote.len() + row.len() > QUOTED_BYTES {
                break;
            }
            (quote, quoted) = (quote + &row, quoted + 1);
        }
        let way_out = match dropped.get(quoted) {
            Some(_) if notebook::is_one(&change.path) => {
                "read_file shows a notebook without its JSON, so use edit on its cells. If all of the file is meant to \
                 go, remove it with a command first."
                    .to_owned()
            }
            None => "Use edit to change a part. Or write again, keeping what should stay of these.".to_owned(),
            Some(_) if dropped.iter().any(|&index| is_cut(change.old.line(index))) => {
                "Some are too long for read_file to show whole. Use edit to change a part. If all of the file is \
                 meant to go, remove it with a command first."
                    .to_owned()
            }
            Some(next) => format!(
                "[{} more]\nUse edit to change a part. Or read them (read_file, offset {}) and write again. If all of \
                 the file is meant to go, remove it with a command first.",
                dropped.len() - quoted,
                next + 1
            ),
        };
        Err(format!(
            "Nothing was written: {} would lose {} that you have not seen, or that are no longer in this conversation \
             ({}).\n{quote}{way_out}",
            scope.shown(&change.path),
            count(dropped.len(), "line"),
            ranges(&dropped, change),
        ))
    }
}

fn strings(arguments: &Value) -> impl Iterator<Item = &str> {
    arguments.as_object().into_iter().flat_map(|arguments| arguments.values()).filter_map(Value::as_str)
}

/// A row as `read_file`, `cat -n` or `grep -n` give it.
fn without_number(row: &str) -> Option<(usize, &str)> {
    fn leading(row: &str) -> Option<(usize, &str)> {
        let (number, line) = row.split_once(['\t', ':'])?;
        Some((number.trim_start().parse().ok()?, line))
    }
    leading(row).or_else(|| leading(row.split_once(':')?.1))
}

/// Of each line that isn't blank.
fn occurrences(text: &str) -> HashMap<&str, usize> {
    code::occurrences(text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()))
}

/// "lines 3, 10-14". Blank lines don't part a range.
fn ranges(lines: &[usize], change: &Change) -> String {
    let is_blank = |index| change.old.line(index).chars().all(char::is_whitespace);
    let named = |run: &[usize]| match run {
        [first, .., last] => format!("{}-{}", first + 1, last + 1),
        _ => (run[0] + 1).to_string(),
    };
    let mut runs: Vec<_> = lines.chunk_by(|one, next| (one + 1..*next).all(is_blank)).map(named).collect();
    if runs.len() > LISTED_RANGES {
        runs.splice(LISTED_RANGES.., ["…".to_owned()]);
    }
    format!("{} {}", plural(lines.len(), "line"), runs.join(", "))
}
