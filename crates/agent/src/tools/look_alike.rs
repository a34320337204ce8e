//! Text that only looks the same: an accent as a character of its own, typographic quotes, dashes and spaces. Models
//! can't see the difference, and write the plain form.

use std::path::{Path, PathBuf};

use benchmate_workspace::expand_home;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Effect, Scope};

fn plain_characters(character: char) -> impl Iterator<Item = char> {
    let plain = match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' => ' ',
        other => other,
    };
    std::iter::once(plain).nfd()
}

/// The same for all texts that look alike.
pub(super) fn plain(text: &str) -> String {
    text.chars().flat_map(plain_characters).collect()
}

/// `path`, with each name that doesn't exist replaced by the one in its folder that looks the same.
pub(crate) fn on_disk(scope: &Scope, path: &Path) -> Result<PathBuf, String> {
    let is_there = |path: &Path| scope.root.join(path).symlink_metadata().is_ok();
    let expanded = expand_home(path);
    if is_there(&expanded) {
        return Ok(path.to_owned());
    }
    let mut real = PathBuf::new();
    for name in &expanded {
        let wanted = plain(&name.to_string_lossy());
        let others = (!is_there(&real.join(name))).then(|| scope.root.join(&real).read_dir().ok()).flatten();
        let names = others.into_iter().flatten().flatten().map(|entry| entry.file_name());
        match &names.filter(|name| plain(&name.to_string_lossy()) == wanted).collect::<Vec<_>>()[..] {
            [] => real.push(name),
            [only] => real.push(only),
            several => {
                let names: Vec<_> =
                    several.iter().map(|it| it.to_string_lossy().escape_default().to_string()).collect();
                return Err(format!(
                    "{} does not exist, and several names look like it: {}.",
                    path.display(),
                    names.join(", ")
                ));
            }
        }
    }
    Ok(if real == expanded { path.to_owned() } else { real })
}

/// An effect with its path as it is [`on_disk`].
pub(crate) fn effect_on_disk(scope: &Scope, effect: &Effect) -> Result<Effect, String> {
    Ok(match effect {
        Effect::Read(path) => Effect::Read(on_disk(scope, path)?),
        Effect::Write(path) => Effect::Write(on_disk(scope, path)?),
        other => other.clone(),
    })
}

/// If one piece of `text` looks like `old`: that piece, and `new` with the piece's own characters where it keeps some.
pub(super) fn respell(text: &str, old: &str, new: &str) -> Option<(String, String)> {
    if old.is_empty() || (text.is_ascii() && old.is_ascii()) {
        return None;
    }
    // For each byte of the plain text, where its character starts in `text`, if it is the first that stems from it.
    let (mut whole, mut origins) = (String::new(), Vec::new());
    for (offset, character) in text.char_indices() {
        origins.push(Some(offset));
        whole.extend(plain_characters(character));
        origins.resize(whole.len(), None);
    }
    origins.push(Some(text.len()));
    let wanted = plain(old);
    let is_whole = |start: &usize| {
        let end = start + wanted.len();
        origins[*start].and(origins[end]).is_some() && !whole[end..].starts_with(is_combining_mark)
    };
    let mut starts = whole.match_indices(&wanted).map(|(start, _)| start).filter(is_whole);
    let start = starts.next().filter(|_| starts.next().is_none())?;

    let (old, new): (Vec<_>, Vec<_>) = (old.chars().collect(), new.chars().collect());
    let mut bounds = vec![start];
    for character in &old {
        bounds.push(bounds[bounds.len() - 1] + plain_characters(*character).map(char::len_utf8).sum::<usize>());
    }
    let piece = |range: std::ops::Range<usize>| Some(&text[origins[bounds[range.start]]?..origins[bounds[range.end]]?]);
    let respelled = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().map(|step| {
        let kept = piece(step.old_range()).filter(|_| step.tag() == DiffTag::Equal);
        kept.map_or_else(|| new[step.new_range()].iter().collect(), str::to_owned)
    });
    Some((piece(0..old.len())?.to_owned(), respelled.collect()))
}
