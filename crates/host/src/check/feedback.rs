//! A failed run, cut down to what an agent needs of it.

use benchmate_sys::text::{head, head_and_tail, tail};

use super::baseline::Baseline;
use super::failures::{Failure, unfolded};
use super::run::Run;

/// However much room there is, more would only be more of the same.
const MOST_BYTES: usize = 6_000;
/// The least that is worth showing of one failure.
const LEAST_BYTES: usize = 700;
const NAMED_FAILURES: usize = 10;
/// Runners end with their counts.
const LAST_LINES: usize = 2;
const LINE_BYTES: usize = 400;

/// A failed check, for an agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Feedback {
    /// The message.
    pub text: String,
    /// Where its failures point, as `path:line`.
    pub places: Vec<String>,
}

pub(super) fn before_work(run: &Run, room: usize) -> Feedback {
    showing(run, &run.failures.iter().collect::<Vec<_>>(), room)
}

fn showing(run: &Run, failures: &[&Failure], room: usize) -> Feedback {
    let (Run { command, end, .. }, output) = (run, excerpt(run, failures, room) + &run.sandbox_notes());
    Feedback {
        text: format!("benchmate ran the check `{command}`, and it failed ({end}).\n<output>\n{output}\n</output>\n"),
        places: failures.iter().filter_map(|failure| failure.place.clone()).take(NAMED_FAILURES).collect(),
    }
}

pub(super) fn after_work(run: &Run, baseline: &Baseline, must_pass: bool, room: usize) -> Feedback {
    let ranked = baseline.rank(run);
    let has_news = ranked.iter().any(|(_, new)| *new != Some(false));
    // Old failures would distract from new ones, unless they are the task.
    let shown = ranked.iter().filter(|(_, new)| must_pass || !has_news || *new != Some(false));
    let shown: Vec<_> = shown.map(|(failure, _)| *failure).collect();
    let Feedback { mut text, places } = showing(run, &shown, room);
    for (title, wanted) in [("New with your changes", Some(true)), ("Already failing before them", Some(false))] {
        let names = ranked.iter().filter(|(_, new)| *new == wanted).map(|(failure, _)| failure.name.as_str());
        text.extend(list(names.collect()).map(|names| format!("{title}: {names}\n")));
    }
    let was_red = baseline.failed();
    text.extend(was_red.filter(|_| ranked.is_empty()).map(|was_red| match was_red {
        true => "It failed before your changes too.\n",
        false => "It passed before your changes.\n",
    }));
    if !baseline.others.is_empty() {
        let files = baseline.others.join(", ");
        text += &format!("Someone else changed {files} meanwhile, which may be the cause. Don't undo their work.\n");
    }
    text += match must_pass || was_red == Some(false) {
        true => "The work is not done. Fix the cause, and don't weaken the tests. If you can't, say why.",
        false => {
            "Fix what you broke and what belongs to the task, without weakening the tests. Name the rest, and leave it."
        }
    };
    Feedback { text, places }
}

/// For a run that the agent had no part in.
pub(super) fn account(run: &Run, room: usize) -> String {
    match run.passed() {
        true => "[The check passed.]".into(),
        false => {
            format!("{}\n[{}]", excerpt(run, &run.failures.iter().collect::<Vec<_>>(), room), run.end)
                + &run.sandbox_notes()
        }
    }
}

/// What went wrong, without the code and the stack.
pub(super) fn gist(failure: &Failure) -> String {
    let explained: Vec<_> = failure.text.lines().filter_map(|line| line.strip_prefix("E ")).collect();
    let is_stack = |line: &&str| ["at ", "at: ", "---", "operator:"].iter().any(|it| line.trim().starts_with(it));
    let lines = match failure.text.rsplit_once("Traceback (most recent call last):\n") {
        _ if !explained.is_empty() => explained,
        None if !failure.is_test && failure.text.contains("^\n") && !failure.text.contains("--> ") => {
            vec![failure.name.as_str()]
        }
        Some((_, traceback)) => traceback.lines().skip_while(|line| line.starts_with(' ')).collect(),
        None => failure
            .text
            .lines()
            .take_while(|line| !matches!(line.trim(), "stack: |-" | "stack backtrace:"))
            .filter(|it| !is_stack(it))
            .collect(),
    };
    let lines: Vec<_> = lines.into_iter().map(str::trim).filter(|line| !line.is_empty()).collect();
    head(&unfolded(&lines.join("\n")), LINE_BYTES).to_owned()
}

fn list(names: Vec<&str>) -> Option<String> {
    let more = names.len().saturating_sub(NAMED_FAILURES);
    let named = names[..names.len() - more].join(", ");
    (!names.is_empty()).then(|| if more == 0 { named } else { format!("{named}, and {more} more") })
}

fn excerpt(run: &Run, failures: &[&Failure], room: usize) -> String {
    let (room, output) = (room.clamp(2 * LEAST_BYTES, MOST_BYTES), run.output.trim());
    if failures.is_empty() {
        return around_errors(output, room);
    }
    let share = (room / failures.len()).max(LEAST_BYTES);
    let (mut parts, mut left) = (Vec::new(), room);
    for failure in failures {
        let part = head_and_tail(&failure.text, share.min(left));
        left = left.saturating_sub(part.len());
        parts.push(part.into_owned());
        if left < LEAST_BYTES / 2 {
            break;
        }
    }
    let unshown = failures[parts.len()..].iter().map(|failure| failure.name.as_str());
    parts.extend(list(unshown.collect()).map(|names| format!("[Not shown: {names}]")));
    let last_lines = output.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES);
    let unseen = last_lines.filter(|line| parts.iter().all(|part| !part.contains(line)));
    let mut unseen: Vec<_> = unseen.map(|line| head(line, LINE_BYTES)).collect();
    unseen.reverse();
    format!("{}\n\n{}", parts.join("\n\n"), unseen.join("\n")).trim_end().to_owned()
}

/// Of output in no known format: the end, and before it the lines that speak of an error.
fn around_errors(output: &str, room: usize) -> String {
    if output.len() <= room {
        return output.to_owned();
    }
    let end = whole_lines_of_tail(output, room / 2);
    let lines: Vec<_> = output[..output.len() - end.len()].lines().collect();
    let is_bad = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "fail", "panic", "exception", "assert"].iter().any(|sign| line.contains(sign))
    };
    let is_near = |at: &usize| lines[at.saturating_sub(2)..lines.len().min(at + 2)].iter().any(is_bad);
    let near: Vec<_> = (0..lines.len()).filter(is_near).map(|at| head(lines[at], LINE_BYTES)).collect();
    format!("{}\n[Other lines are left out.]\n{end}", head(&near.join("\n"), room / 2)).trim_start().to_owned()
}

fn whole_lines_of_tail(text: &str, bytes: usize) -> &str {
    let end = tail(text, bytes);
    end.split_once('\n').filter(|_| end.len() < text.len()).map_or(end, |(_, lines)| lines)
}
