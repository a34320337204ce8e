//! Line endings: a model writes LF, and the file keeps its own.

use std::borrow::Cow;

use super::diff::{body, changes, lines};

fn ending(line: &str) -> &str {
    &line[body(line).len()..]
}

/// The ending of the first line that has LF in it, else of the first line.
fn usual_ending(text: &str) -> Option<&'static str> {
    match text.find('\n') {
        Some(newline) if text[..newline].ends_with('\r') => Some("\r\n"),
        Some(_) => Some("\n"),
        None => text.contains('\r').then_some("\r"),
    }
}

/// `text` with LF for every ending. A lone CR counts only in a text that has no other kind.
pub(crate) fn with_lf(text: &str) -> Cow<'_, str> {
    match usual_ending(text) {
        Some("\r") => text.replace('\r', "\n").into(),
        _ if text.contains("\r\n") => text.replace("\r\n", "\n").into(),
        _ => text.into(),
    }
}

/// Gives `new` the endings of `old`: a line that stays keeps its own, and a new one takes that of the line it replaces.
pub(crate) fn with_endings_of(old: &str, new: &str) -> String {
    let Some(usual) = usual_ending(old) else { return new.to_owned() };
    if !old.contains('\r') && !new.contains('\r') {
        return new.to_owned();
    }
    let (old, new) = (lines(old), lines(new));
    let (old_bodies, new_bodies): (Vec<_>, Vec<_>) =
        (old.iter().map(|line| body(line)).collect(), new.iter().map(|line| body(line)).collect());
    let mut text = String::new();
    let mut push = |line: &str, like: Option<&&str>, stays: bool| {
        text.push_str(body(line));
        text.push_str(match (ending(line), like.map_or("", |like| ending(like))) {
            ("", _) => "",
            (_, "\r") if stays => "\r",
            ("\r", _) => "\r",
            (_, "" | "\r") => usual,
            (_, local) => local,
        });
    };
    let (mut old_at, mut new_at) = (0, 0);
    let end = (old.len()..old.len(), new.len()..new.len());
    for (removed, added) in changes(&old_bodies, &new_bodies).into_iter().chain([end]) {
        for (line, like) in new[new_at..added.start].iter().zip(&old[old_at..]) {
            push(line, Some(like), true);
        }
        let neighbour = old.get(removed.start.saturating_sub(1));
        for (index, line) in new[added.clone()].iter().enumerate() {
            let replaced = &old[removed.clone()];
            push(line, replaced.get(index).or(replaced.last()).or(neighbour), false);
        }
        (old_at, new_at) = (removed.end, added.end);
    }
    text
}

/// Ends `new` with a newline exactly if `old` ends with one.
pub(crate) fn with_final_newline_of<'a>(old: &str, new: &'a str) -> Cow<'a, str> {
    let ended = |text: &str| text.ends_with(['\n', '\r']);
    if old.is_empty() || new.is_empty() || ended(old) == ended(new) {
        new.into()
    } else if ended(old) {
        format!("{new}\n").into()
    } else {
        new.strip_suffix("\r\n").unwrap_or(&new[..new.len() - 1]).into()
    }
}
