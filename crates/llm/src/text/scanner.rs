//! Sorts a reply's text, as it streams, into answer, thinking and calls.
//!
//! Text is passed on at once unless it might begin a marker or a call. From a call onwards everything is held until
//! the reply ends, since what follows tells a call from an example. The result doesn't depend on how the text is split.

use serde_json::Value;

use super::{
    Miss, Toolbox,
    forms::{Reader, Signs},
    literal::Cursor,
    protocol::Markers,
};
use crate::{CallFault, error::excerpt};

/// Control tokens that servers let through.
const LEAKED: &[&str] = &[
    "<|im_end|>",
    "<|endoftext|>",
    "<end_of_turn>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<|return|>",
    "<｜end▁of▁sentence｜>",
    "<|start|>assistant",
    "<|channel|>final<|message|>",
    "<|channel|>commentary<|message|>",
];
const THINK: (&str, &str) = ("<think>", "</think>");
const ANALYSIS: (&str, &str) = ("<|channel|>analysis<|message|>", "<|end|>");
/// Words before a call that say it is only being shown.
const EXAMPLE_CUES: &[&str] =
    &["example", "e.g.", "for instance", "like this", "look like", "looks like", "would", "syntax", "format"];
/// Words before a fenced call that say it is meant.
const INTENT_CUES: &[&str] = &["i'll", "i’ll", "i will", "let me", "let's", "i need", "i'm going", "i am going"];
/// Words that say so too, unless an example is announced.
const ADVICE_CUES: &[&str] = &["should", "must", "need to", "needs to", "correct", "here is the", "here's the"];
/// What is still undecided after this many bytes waits for the end, rather than being read again with each delta.
const PEEK_LIMIT: usize = 512;

pub(crate) struct Scanner<'a> {
    pub text: String,
    pub thinking: String,
    pub calls: Vec<(String, Value)>,
    /// A message for the model about a call that couldn't be read.
    pub unreadable: Option<String>,
    /// The tool of a call that is being written, until it is taken.
    pub begun: Option<String>,
    toolbox: Toolbox<'a>,
    protocol: Option<Markers>,
    /// What has arrived and isn't sorted yet.
    pending: String,
    /// Set once the reply is over: whether a limit cut it.
    end: Option<bool>,
    holding: bool,
    /// Space that is dropped if a call follows.
    gap: String,
    line_start: bool,
    /// The character and length of the run that opened the current code block or span.
    fence: Option<(char, usize)>,
    span: Option<usize>,
    /// The closing tag of the current thought, and where in `thinking` that began.
    thought: Option<(&'static str, usize)>,
    has_thought: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(toolbox: Toolbox<'a>, protocol: Option<Markers>) -> Self {
        Self {
            text: String::new(),
            thinking: String::new(),
            calls: Vec::new(),
            unreadable: None,
            begun: None,
            toolbox,
            protocol,
            pending: String::new(),
            end: None,
            holding: false,
            gap: String::new(),
            line_start: true,
            fence: None,
            span: None,
            thought: None,
            has_thought: false,
        }
    }

    pub fn push(&mut self, text: &str) {
        self.pending.push_str(text);
        if !self.holding {
            self.sort();
        }
    }

    /// `cut` says that a limit ended the reply, not the model.
    pub fn finish(&mut self, cut: bool) {
        self.end = Some(cut);
        self.sort();
        // A model that stopped by itself without closing its thought has put its answer in it.
        if let Some((_, start)) = self.thought.take().filter(|_| !cut) {
            self.pending = self.thinking.split_off(start).replace(THINK.0, "");
            self.sort();
        }
        if self.calls.is_empty() && self.unreadable.is_none() && !self.text.is_empty() {
            self.text.push_str(&self.gap);
        }
    }

    fn sort(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut at = 0;
        while at < pending.len() {
            let taken = match self.thought {
                Some((close, start)) => self.think(&pending[at..], close, start),
                None => self.speak(&pending[at..]),
            };
            let Some(taken) = taken else { break };
            at += taken;
        }
        pending.drain(..at);
        self.pending = pending;
    }

    /// Whether `rest` starts with `marker`; `None` if it is too early to tell.
    fn starts(&self, rest: &str, marker: &str) -> Option<bool> {
        let undecided = self.end.is_none() && rest.len() < marker.len() && marker.starts_with(rest);
        (!undecided).then(|| rest.starts_with(marker))
    }

    /// Each of these steps returns how many bytes it took, or `None` to wait for more.
    fn think(&mut self, rest: &str, close: &str, start: usize) -> Option<usize> {
        if self.starts(rest, close)? {
            self.thought = None;
            self.line_start = true;
            return Some(close.len());
        }
        let piece = piece(rest, |c| c == '<');
        self.thinking.push_str(if self.thinking.len() == start { piece.trim_start() } else { piece });
        Some(piece.len())
    }

    fn speak(&mut self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        if first.is_whitespace() {
            self.gap.push(first);
            if first == '\n' {
                (self.line_start, self.span) = (true, None);
            }
            return Some(first.len_utf8());
        }
        if first == '`' || first == '~' && self.line_start {
            return self.code_mark(rest, first);
        }
        if self.fence.is_none() && self.span.is_none() {
            if first == '<'
                && let Some(taken) = self.marker(rest)?
            {
                return Some(taken);
            }
            let may_call = matches!(first, '<' | '[' | '{') || self.line_start && (first == 'A' || self.is_opening());
            if may_call && let Some(taken) = self.call(rest)? {
                return Some(taken);
            }
        }
        Some(self.say(piece(rest, |c| c.is_whitespace() || "<[{`".contains(c))))
    }

    fn say(&mut self, text: &str) -> usize {
        // Blank lines before the answer are dropped; its indentation is not.
        let gap = if self.text.is_empty() { self.gap.rsplit('\n').next().unwrap_or_default() } else { &self.gap };
        self.text.extend([gap, text]);
        self.gap.clear();
        self.line_start = false;
        text.len()
    }

    fn is_opening(&self) -> bool {
        self.text.is_empty()
    }

    fn code_mark(&mut self, rest: &str, mark: char) -> Option<usize> {
        let run = rest.find(|c| c != mark).or(self.end.map(|_| rest.len()))?;
        let is_fence = self.line_start && run >= 3;
        match self.fence {
            Some((open, length)) if is_fence && mark == open && run >= length => self.fence = None,
            Some(_) => {}
            None if is_fence => match self.call(rest)? {
                Some(taken) => return Some(taken),
                None => self.fence = Some((mark, run)),
            },
            None if mark == '`' => self.span = if self.span == Some(run) { None } else { self.span.or(Some(run)) },
            None => {}
        }
        Some(self.say(&rest[..run]))
    }

    /// Takes a leaked token or a think tag, if one is next.
    fn marker(&mut self, rest: &str) -> Option<Option<usize>> {
        for token in LEAKED {
            if self.starts(rest, token)? {
                return Some(Some(token.len()));
            }
        }
        for (open, close) in [THINK, ANALYSIS] {
            if (self.line_start || open != THINK.0) && self.starts(rest, open)? {
                (self.thought, self.has_thought) = (Some((close, self.thinking.len())), true);
                return Some(Some(open.len()));
            }
        }
        // Some templates write the opening tag themselves, so all that came before was thinking.
        let alone = self.line_start || self.starts(rest, "</think>\n")?;
        if alone && !self.has_thought && self.starts(rest, THINK.1)? {
            self.thinking.push_str(&std::mem::take(&mut self.text));
            self.gap.clear();
            (self.has_thought, self.line_start) = (true, true);
            return Some(Some(THINK.1.len()));
        }
        Some(None)
    }

    /// Takes calls, or something that only looks like them, if they are next.
    fn call(&mut self, rest: &str) -> Option<Option<usize>> {
        if self.toolbox.tools.is_empty() {
            return Some(None);
        }
        let mut reader = Reader::new(rest, self.toolbox, self.end == Some(false));
        let outcome = reader.read();
        if self.end.is_none() {
            let signs = reader.signs;
            let unknown = matches!(outcome, Err(Miss::UnknownTool(_))) && self.protocol.is_none();
            self.holding = signs.name.is_some() || signs.opened && (self.line_start || signs.shaped) && !unknown;
            if !self.holding && outcome != Err(Miss::Unfinished) {
                return Some(None);
            }
            self.holding |= rest.len() > PEEK_LIMIT;
            self.begun = signs.name;
            return None;
        }
        Some(match outcome {
            Ok(()) => Some(self.calls_or_example(rest, reader)),
            Err(miss) => self.broken(rest, reader, miss),
        })
    }

    fn calls_or_example(&mut self, rest: &str, first: Reader<'_>) -> usize {
        let (signs, mut calls, mut tail) = (first.signs, first.calls, first.cursor.rest);
        let mut trailing = loop {
            if self.line_start {
                // Small models lose count of their braces.
                tail = tail.trim_start_matches(['}', ';']);
            }
            let mut ahead = Cursor { rest: tail };
            while matches!(ahead.eat_any(LEAKED), Ok(Some(_))) {}
            // What a model invents as the result of its call is worth nothing, nor is what it builds on that.
            if ahead.rest.trim().is_empty() || ahead.sees("<tool_response>") == Ok(true) {
                tail = "";
                break true;
            }
            let mut next = Reader::new(ahead.rest, self.toolbox, self.end == Some(false));
            if next.read().is_err() {
                break next.signs.shaped;
            }
            calls.append(&mut next.calls);
            tail = next.cursor.rest;
        };
        trailing |= tail.is_empty();
        let own_lines = self.line_start && (trailing || tail.trim_start_matches([' ', '\r']).starts_with('\n'));
        let taken = rest.len() - tail.len();
        if self.is_meant(&signs, own_lines, trailing) {
            self.calls.append(&mut calls);
            self.line_start = true;
        } else {
            self.say(&rest[..taken]);
        }
        taken
    }

    /// Tells a call from an example of one, by its markers, its place and the words before it.
    fn is_meant(&self, signs: &Signs, own_lines: bool, trailing: bool) -> bool {
        let lead = benchmate_sys::text::tail(&self.text, 200).to_lowercase();
        let sentence = lead.trim_end_matches(['.', ':']).rsplit(". ").next().and_then(|end| end.lines().last());
        let cued = |cues: &[&str]| sentence.is_some_and(|sentence| cues.iter().any(|cue| sentence.contains(cue)));
        let example = cued(EXAMPLE_CUES) && !cued(INTENT_CUES);
        match signs {
            Signs { pythonic: true, .. } => self.is_opening() && trailing,
            _ if self.is_opening() => own_lines || signs.opened,
            Signs { fenced: true, .. } => trailing && (cued(INTENT_CUES) || cued(ADVICE_CUES) && !example),
            Signs { tagged: true, .. } => trailing && own_lines || (trailing || own_lines) && !example,
            _ => trailing && !example || own_lines && cued(INTENT_CUES) && !cued(EXAMPLE_CUES),
        }
    }

    fn broken(&mut self, rest: &str, mut reader: Reader<'_>, miss: Miss) -> Option<usize> {
        let placed = self.line_start || reader.signs.opened && reader.signs.name.is_some();
        let own_lines = self.is_opening() || self.line_start && self.end == Some(true);
        if !placed || !(reader.signs.shaped || reader.signs.opened) || !self.is_meant(&reader.signs, own_lines, true) {
            return None;
        }
        let how = self.protocol.map_or("Make the call again, as a proper tool call.".to_owned(), |markers| {
            format!("Write it again, like this:\n{}", markers.instruction())
        });
        if let Miss::UnknownTool(name) = &miss {
            // Only where text is the way to call tools is this surely a mistake.
            if self.protocol.is_some() && reader.signs.opened {
                let names: Vec<_> = self.toolbox.tools.iter().map(|tool| tool.name.as_str()).collect();
                self.unreadable = Some(format!("There is no tool named {name}. The tools are: {}.", names.join(", ")));
            }
            return None;
        }
        let closed = reader.skip_broken();
        if !(reader.signs.shaped || closed || miss == Miss::Unfinished) {
            return None;
        }
        let taken = rest.len() - reader.cursor.rest.len();
        self.unreadable = Some(if self.end == Some(true) && !closed {
            CallFault::CutOff.to_string()
        } else {
            format!("This tool call could not be read, so it was not run:\n{}\n{how}", excerpt(&rest[..taken], 300))
        });
        Some(taken)
    }
}

/// `text` up to the first character after its first at which to `stop`.
fn piece(text: &str, stop: impl Fn(char) -> bool) -> &str {
    &text[..text.char_indices().skip(1).find(|&(_, c)| stop(c)).map_or(text.len(), |(at, _)| at)]
}
