//! Telling a model that is getting somewhere from one that is stuck. Each way of being stuck gets one nudge.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use benchmate_llm::{CallFault, Reply, Stop, ToolResult};

use crate::Degraded;

/// A cycle of up to this many steps counts as a loop…
const LONGEST_CYCLE: usize = 3;
/// …once it has gone round this often, with the same results.
const ROUNDS: usize = 3;
/// Small models often need a second correction before they write a call properly.
const UNREADABLE_RETRIES: u32 = 2;

const EMPTY: &str = "Your reply was empty. Call a tool to go on with the task, or give your answer.";
const ANNOUNCED: &str = "You said what you would do, but called no tool. Call it now, or give your answer.";
const NOTHING_CHANGED: &str = "That reply changed no file. Show each file that you meant to change, as it should be: \
    its path on a line, then a code block with every line of the file.";
const CUT_OFF: &str = "Your reply was cut off by the length limit. Go on in smaller pieces.";
const LOOPING: &str =
    "You are repeating the same calls and getting the same results. Do something different, or give your answer.";

pub(super) enum Next {
    Answered,
    Continue,
    Nudge(String),
    Stop(Degraded),
}

#[derive(Default)]
pub(super) struct Progress {
    recent_steps: VecDeque<u64>,
    stalled: bool,
    cut_off: bool,
    looping: bool,
    doubted: bool,
    unreadable: u32,
}

impl Progress {
    pub fn judge(&mut self, reply: &Reply, results: &[ToolResult]) -> Next {
        let (text, calls) = (reply.message.text.trim(), &reply.message.calls);
        // After a failed or rejected call the model knows well enough that nothing changed.
        self.doubted |= results.iter().any(|result| result.is_error);
        if calls.len() > reply.faults.len() {
            (self.stalled, self.cut_off, self.unreadable) = (false, false, 0);
            return match self.check_for_loop(reply, results) {
                Next::Continue => reply.unreadable.clone().map_or(Next::Continue, Next::Nudge),
                stuck => stuck,
            };
        }
        let cut_call = reply.faults.iter().any(|(_, fault)| matches!(fault, CallFault::CutOff));
        let tried_to_call = !calls.is_empty() || reply.unreadable.is_some();
        match reply.stop {
            Stop::Length if !tried_to_call && !text.is_empty() => Next::Stop(Degraded::Length),
            Stop::Length | Stop::WindowFull => once(&mut self.cut_off, CUT_OFF, Degraded::Length),
            _ if cut_call => once(&mut self.cut_off, CUT_OFF, Degraded::Length),
            _ if tried_to_call => {
                self.unreadable += 1;
                if self.unreadable > UNREADABLE_RETRIES {
                    return Next::Stop(Degraded::ToolCallParseFailed);
                }
                reply.unreadable.clone().map_or(Next::Continue, Next::Nudge)
            }
            Stop::Paused => Next::Continue,
            _ if text.is_empty() => once(&mut self.stalled, EMPTY, Degraded::ModelStalledNoToolUse),
            _ if only_announces(text) => once(&mut self.stalled, ANNOUNCED, Degraded::ModelStalledNoToolUse),
            _ => Next::Answered,
        }
    }

    /// The nudge for an answer that claims a change without making one, unless it has been given.
    pub fn doubt(&mut self) -> Option<Next> {
        (!std::mem::replace(&mut self.doubted, true)).then(|| Next::Nudge(NOTHING_CHANGED.to_owned()))
    }

    fn check_for_loop(&mut self, reply: &Reply, results: &[ToolResult]) -> Next {
        let mut step = DefaultHasher::new();
        for (call, result) in reply.message.calls.iter().zip(results) {
            (&call.name, &call.arguments, &result.text).hash(&mut step);
        }
        self.recent_steps.push_front(step.finish());
        self.recent_steps.truncate(LONGEST_CYCLE * ROUNDS);
        let steps = &self.recent_steps;
        let cycles = |length: usize| {
            steps.len() >= length * ROUNDS && (length..length * ROUNDS).all(|at| steps[at] == steps[at - length])
        };
        if (1..=LONGEST_CYCLE).any(cycles) {
            return once(&mut self.looping, LOOPING, Degraded::Loop);
        }
        self.looping = false;
        Next::Continue
    }
}

fn once(nudged: &mut bool, nudge: &str, reason: Degraded) -> Next {
    if std::mem::replace(nudged, true) { Next::Stop(reason) } else { Next::Nudge(nudge.to_owned()) }
}

/// Whether a reply ends by promising a step that it then doesn't take, as in "Let me read the file:".
fn only_announces(text: &str) -> bool {
    let last_line = text.lines().next_back().unwrap_or_default();
    let sentence = last_line.rsplit(". ").next().unwrap_or_default().trim().to_lowercase();
    let sentence =
        ["now, ", "now ", "first, ", "next, "].iter().fold(&*sentence, |rest, lead| rest.trim_start_matches(lead));
    let Some(rest) = ["let me ", "let's ", "i'll ", "i will "].iter().find_map(|lead| sentence.strip_prefix(lead))
    else {
        return false;
    };
    const ACTS: [&str; 12] =
        ["now", "first", "read", "check", "look", "search", "run", "open", "edit", "update", "fix", "examine"];
    let act = rest.split(' ').next().unwrap_or_default();
    let waits_for_the_user = rest.split([' ', ',']).any(|word| matches!(word, "if" | "once" | "when" | "you"));
    rest.ends_with(':') || (ACTS.contains(&act) && !waits_for_the_user)
}

#[cfg(test)]
mod tests {
    use super::only_announces;

    #[test]
    fn a_promise_to_act_is_not_an_answer() {
        for text in ["Let me read the file.", "I see the bug. I'll fix it now.", "Now, I will write the test:"] {
            assert!(only_announces(text), "{text}");
        }
        for text in ["Done. Let me know what you think.", "I'll leave it.", "I'll fix it if you want.", "It is 4."] {
            assert!(!only_announces(text), "{text}");
        }
    }
}
