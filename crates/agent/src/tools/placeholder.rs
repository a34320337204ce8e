//! Finding a comment that stands where code was, as in `// ... the rest is unchanged ...`.
//!
//! It is known by its place and its marks, never by its words: it is new, lines are missing where it stands, and it
//! introduces no code that could have replaced them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use benchmate_ast::Language;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::code::{self, words};
use benchmate_sys::text::{count, headline};

/// What starts a comment in one language or another. `#` is left to [`comment_in`].
const MARKS: [&str; 14] =
    ["//", "/*", "{/*", "<!--", "{#", "(* ", "{- ", "-- ", ";;", "; ", "% ", "' ", "\"\"\"", "'''"];
/// Without an ellipsis, a comment in place of fewer lines is taken for what it says.
const FEW_LINES: usize = 3;
const DIFF_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

/// How readily a comment is suspected.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Suspect {
    /// For a call, which the model made on purpose.
    Likely,
    /// For a code block that we would make an edit of: any new comment where lines are missing.
    Possible,
}

pub(crate) struct Placeholder {
    comment: String,
    missing: usize,
}

impl Placeholder {
    /// For the model.
    pub fn refusal(&self, shown: &str) -> String {
        format!(
            "Nothing was written: {shown} would lose {}, and have `{}` in their place. Nothing fills in what you leave \
             out. Write those lines out, or use edit on only the lines that change. If they are meant to go, remove \
             them without the comment, and add it with another edit.",
            count(self.missing, "line"),
            headline(&self.comment, 100),
        )
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    /// What follows the mark, if the line is a comment or a stub.
    comment: Option<&'a str>,
    blank_follows: bool,
}

impl Line<'_> {
    /// Whether real code stands before the comment.
    fn has_own_code(&self) -> bool {
        self.comment.and_then(|comment| self.text.strip_suffix(comment)).is_some_and(|code| words(code).count() > 1)
    }
}

/// The lines that say something: not blank ones, nor lone brackets.
fn lines<'a>(text: &'a str, language: Option<Language>, suspect: Suspect) -> Vec<Line<'a>> {
    let all: Vec<_> = text.lines().flat_map(|line| line.split('\r')).map(str::trim).collect();
    let line = |(index, text): (usize, &'a str)| Line {
        text,
        comment: comment_in(text, language).or_else(|| stub_in(text, suspect)),
        blank_follows: all.get(index + 1).is_some_and(|next| next.is_empty()),
    };
    let says_something = |line: &Line<'_>| line.text.contains(char::is_alphanumeric) || has_ellipsis(line.text);
    all.iter().copied().enumerate().map(line).filter(says_something).collect()
}

fn has_ellipsis(text: &str) -> bool {
    text.contains("...") || text.contains(['…', '⋮', '⋯'])
}

pub(crate) fn begins_with_ellipsis(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || "/*#[(<".contains(c));
    text.starts_with("...") || text.starts_with(['…', '⋮', '⋯'])
}

fn comment_in(line: &str, language: Option<Language>) -> Option<&str> {
    // `...props` is code, and so is `#include` where `#` starts no comment.
    let is_code = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_[(!".contains(c));
    let is_prose = |text: &str| text.chars().all(|c| c.is_alphabetic() || " .…".contains(c));
    let bracketed = || line.strip_prefix(['(', '[', '（'])?.strip_suffix([')', ']', '）']);
    if line.starts_with('…') || line.strip_prefix("...").is_some_and(|rest| !is_code(rest)) {
        return Some(line);
    }
    let aside = bracketed().filter(|text| is_prose(text) && (text.contains([' ', '.']) || !text.is_ascii()));
    let hashed = line.strip_prefix('#').filter(|rest| match language {
        Some(Language::Markdown) => begins_with_ellipsis(rest),
        Some(language) if language.line_comment() == Some("#") => true,
        _ => !is_code(rest),
    });
    aside.or(hashed).or_else(|| MARKS.iter().find_map(|mark| line.strip_prefix(mark)))
}

/// A line whose code is only a shell around a comment: `fn a() { /* same */ }`, `def a(): ...`, `pass  # same`.
fn stub_in(line: &str, suspect: Suspect) -> Option<&str> {
    let body = line.rsplit_once('{').and_then(|(_, rest)| Some(rest.split_once('}')?.0.trim()));
    let body = body.or_else(|| Some(line.rsplit_once(':')?.1.trim()).filter(|body| has_ellipsis(body)));
    let is_stub = |body: &&str| matches!(*body, "..." | "…") || (body.starts_with("/*") && body.ends_with("*/"));
    body.filter(is_stub).or_else(|| {
        let (code, comment) = [" # ", " // ", " /* "].iter().find_map(|mark| line.split_once(mark))?;
        (suspect == Suspect::Possible || words(code).count() <= 1 || begins_with_ellipsis(comment)).then_some(comment)
    })
}

fn occurrences<'a>(lines: &[Line<'a>]) -> HashMap<&'a str, usize> {
    code::occurrences(lines.iter().map(|line| line.text))
}

/// The first comment in `new` that stands for lines of `old`. Blocks on large texts.
pub(crate) fn find(path: &Path, old: &str, new: &str, suspect: Suspect) -> Option<Placeholder> {
    let language = Language::from_path(path);
    let (old, new) = (lines(old, language, suspect), lines(new, language, suspect));
    let counts = Counts { old: occurrences(&old), new: occurrences(&new) };
    if !new.iter().any(|line| counts.new_comment(line).is_some()) {
        return None;
    }
    let texts = |lines: &[Line<'_>]| lines.iter().map(|line| line.text.to_owned()).collect::<Vec<_>>();
    let deadline = std::time::Instant::now() + DIFF_PATIENCE;
    let operations = capture_diff_slices_deadline(Algorithm::Myers, &texts(&old), &texts(&new), Some(deadline));
    // A line that the file repeats could have been matched anywhere, so only the others bound a stretch.
    let equal = operations.iter().filter(|operation| operation.tag() == DiffTag::Equal);
    let anchors = equal.flat_map(|equal| equal.old_range().zip(equal.new_range()));
    let mut start = (0, 0);
    anchors.filter(|(at, _)| counts.old[old[*at].text] == 1).chain([(old.len(), new.len())]).find_map(|end| {
        let (was, now) = (&old[start.0..end.0], &new[start.1..end.1]);
        let is_whole_text = was.len() == old.len();
        start = (end.0 + 1, end.1 + 1);
        counts.placeholder(was, now, is_whole_text, suspect)
    })
}

/// How often each line is in the old text and in the new.
struct Counts<'a> {
    old: HashMap<&'a str, usize>,
    new: HashMap<&'a str, usize>,
}

impl Counts<'_> {
    fn is_new(&self, line: &Line<'_>) -> bool {
        self.new.get(line.text) > self.old.get(line.text)
    }

    /// Code that is commented out is still there.
    fn new_comment<'a>(&self, line: &Line<'a>) -> Option<&'a str> {
        line.comment.filter(|comment| self.is_new(line) && !self.old.contains_key(comment.trim()))
    }

    /// Judges one stretch between lines that stayed.
    fn placeholder(&self, was: &[Line<'_>], now: &[Line<'_>], is_whole: bool, suspect: Suspect) -> Option<Placeholder> {
        let comments: Vec<_> =
            now.iter().enumerate().filter_map(|(at, line)| Some((at, self.new_comment(line)?))).collect();
        comments.first()?;
        let has_code =
            |line: &&Line<'_>| line.comment.is_none() || (suspect == Suspect::Possible && line.has_own_code());
        let is_new_code = |line: &&Line<'_>| has_code(line) && self.is_new(line);
        let new_code = now.iter().filter(is_new_code).count();
        // What is left of the old lines may be in new code, or before or behind a comment's mark.
        let new_words: HashSet<_> = now.iter().filter(is_new_code).flat_map(|line| words(line.text)).collect();
        let beside_marks: HashSet<_> = (now.iter().filter_map(|line| Some((line.text, line.comment?))))
            .flat_map(|(text, comment)| [comment, text.strip_suffix(comment).unwrap_or(text)])
            .map(|part| part.trim_end_matches([' ', '#', '/', '*']).trim())
            .collect();
        let mut kept = occurrences(now);
        let is_gone = |line: &&Line<'_>| {
            let stays = kept.get_mut(line.text).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
            !stays && self.new.get(line.text) < self.old.get(line.text) && !beside_marks.contains(line.text)
        };
        let (gone_code, gone_comments): (Vec<&Line<'_>>, Vec<_>) = was.iter().filter(is_gone).partition(has_code);
        let shrinkage = gone_code.len().saturating_sub(new_code);
        let has_no_trace = |line: &&&Line<'_>| {
            2 * words(line.text).filter(|word| new_words.contains(word)).count() < words(line.text).count()
        };
        let traceless = gone_code.iter().filter(has_no_trace).count();

        let last_code = now.iter().rposition(|line| is_new_code(&line));
        comments.into_iter().find_map(|(at, comment)| {
            let introduces_code = last_code.is_some_and(|last| last > at);
            // A rewritten file may well begin with a comment and a blank line.
            let stands_apart = now[at].blank_follows && !(is_whole && now[..at].iter().all(|it| it.comment.is_some()));
            let (missing, least) = match suspect {
                _ if begins_with_ellipsis(comment) => {
                    (shrinkage.max(traceless) + gone_comments.len().saturating_sub(1), 1)
                }
                Suspect::Possible if introduces_code => (shrinkage, 1),
                Suspect::Possible => (shrinkage.max(traceless), 1),
                Suspect::Likely if !introduces_code => (shrinkage, if has_ellipsis(comment) { 1 } else { FEW_LINES }),
                Suspect::Likely if stands_apart || has_ellipsis(comment) => (shrinkage, new_code.max(FEW_LINES)),
                Suspect::Likely => return None,
            };
            (missing >= least).then(|| Placeholder { comment: now[at].text.to_owned(), missing })
        })
    }
}

/// The same for an edit. To put a plain comment in place of all that one has quoted is no slip.
pub(super) fn find_in_edit(path: &Path, old: &str, new: &str) -> Option<Placeholder> {
    let is_remark = |line: &Line<'_>| line.comment.is_some() && !has_ellipsis(line.text) && !line.text.contains('{');
    let only_remarks = lines(new, Language::from_path(path), Suspect::Likely).iter().all(is_remark);
    if only_remarks { None } else { find(path, old, new, Suspect::Likely) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "import os\n\ndef load(path):\n    text = read(path)\n    rows = split(text)\n    check(rows)\n    \
        return rows\n\ndef save(rows):\n    write(rows)\n";
    const BODY: &str = "    text = read(path)\n    rows = split(text)\n    check(rows)\n";

    fn found(new: &str, suspect: Suspect) -> bool {
        find("a.py".as_ref(), OLD, new, suspect).is_some()
    }

    #[test]
    fn it_is_found_in_any_words_and_behind_any_mark() {
        for comment in [
            "# as before",
            "#其余代码不变",
            "// le reste ne change pas",
            "/* wie zuvor */",
            "<!-- без изменений -->",
            "-- igual",
            "...",
            "…",
            "(same as above)",
            "[...]",
            "pass  # same",
            "\"\"\"Same.\"\"\"",
            "# ... the old steps ...\n    rows = sorted(rows)",
            "rows = []\n    # the old steps\n    # go here ...",
        ] {
            assert!(found(&OLD.replace(BODY, &format!("    {comment}\n")), Suspect::Likely), "{comment}");
        }
        assert!(found("import os\n\ndef load(path): ...\n\ndef save(rows):\n    put(rows)\n", Suspect::Likely));
        assert!(found("# the top stays\n\ndef save(rows, to):\n    write(rows)\n", Suspect::Possible));
    }

    #[test]
    fn honest_changes_are_left_alone() {
        let commented_out = BODY.replace("    ", "    # ");
        for body in ["", "    # One call does it.\n    rows = parse(path)\n", &commented_out] {
            assert!(!found(&OLD.replace(BODY, body), Suspect::Likely), "{body}");
        }
        assert!(!found("# Paths.\n\nROOT = '/srv'\n", Suspect::Likely));
        for new in [
            OLD.replace("    check", "    # Fails on an empty row...\n    check"),
            OLD.replace("check(rows)", "check(rows)  # may fail"),
            OLD.replace("check(rows)", "check(rows, True)  # strictly"),
            OLD.replace("    check(rows)", "    # Strictly.\n    check(rows, True)"),
            OLD.replace(BODY, &commented_out),
        ] {
            assert!(!found(&new, Suspect::Possible), "{new}");
        }
    }

    #[test]
    fn a_code_block_is_held_to_a_single_line() {
        let new = OLD.replace("check(rows)", "# comprobar");
        assert!(found(&new, Suspect::Possible) && !found(&new, Suspect::Likely));
    }
}
