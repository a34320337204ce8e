//! Finds what looks like a reference to a file. Whether the file is real is not decided here.

use std::ops::Range;

use super::Target;

/// Longer than any path that a person would click.
const LONGEST_PATH: usize = 1024;

/// The references in one logical line, in order, with their bytes.
pub(crate) fn find(text: &str) -> Vec<(Range<usize>, Target)> {
    let mut found = Vec::new();
    // Most prose has no line number, extension or folder in it at all.
    if memchr::memchr3(b'.', b'/', b':', text.as_bytes()).is_none() {
        return found;
    }
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        let rest = &text[at..];
        if let Some((length, target)) = traceback_frame(rest) {
            found.push((at + 1..at + length, target));
            at += length;
        } else if is_path_character(character) {
            let length = path_length(rest);
            let after = &rest[length..];
            if let Some(address) = after.strip_prefix("://") {
                // A `file:` address is a path; any other has nothing for the editor.
                let skipped = if &rest[..length] == "file" { 0 } else { address.find(' ').unwrap_or(address.len()) };
                at += length + "://".len() + skipped;
                continue;
            }
            let path = rest[..length].trim_end_matches('.');
            let (suffix, target) = position(path, &rest[path.len()..]);
            if is_plausible(&target) {
                found.push((at..at + path.len() + suffix, target));
            }
            at += length.max(path.len() + suffix);
        } else {
            at += character.len_utf8();
        }
    }
    found
}

/// The reference that is all of `text`, which may hold spaces: a code span, or the address of a Markdown link.
pub(crate) fn parse(text: &str) -> Option<Target> {
    let (path, rest) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
    let (length, target) = position(path, rest);
    (length == rest.len() && is_plausible(&target)).then_some(target)
}

fn is_path_character(character: char) -> bool {
    character.is_alphanumeric() || "/._-~+@$%".contains(character)
}

/// Brackets belong to a path only as a whole name's start, as in `app/[id]/page.tsx` or `app/(shop)/cart.tsx`.
fn path_length(text: &str) -> usize {
    let mut open = 0;
    let mut previous = ' ';
    for (offset, character) in text.char_indices() {
        match character {
            '[' | '(' if matches!(previous, '/' | '[') => open += 1,
            ']' | ')' if open > 0 => open -= 1,
            _ if is_path_character(character) => {}
            _ => return offset,
        }
        previous = character;
    }
    text.len()
}

/// Words are looked up on the disk only if they have a line, a folder or an extension.
fn is_plausible(target: &Target) -> bool {
    let path = &target.path;
    path.len() <= LONGEST_PATH
        && !path.ends_with('/')
        && path.chars().any(char::is_alphabetic)
        && (target.line.is_some() || path.contains(['/', '.']))
}

/// `"app/main.py", line 3`, from its opening quote: Python's tracebacks.
fn traceback_frame(text: &str) -> Option<(usize, Target)> {
    let (path, rest) = text.strip_prefix('"')?.split_once('"')?;
    let (line, rest) = number(rest.strip_prefix(", line ")?)?;
    let target = Target { path: path.to_owned(), line: Some(line), ..Target::default() };
    is_plausible(&target).then_some((text.len() - rest.len(), target))
}

/// The target that `path` and the start of `text` name, and how many bytes of `text` that took.
fn position(path: &str, text: &str) -> (usize, Target) {
    let mut target = Target { path: path.to_owned(), ..Target::default() };
    let mut rest = text;
    if let Some((line, after)) = number_after(text, &[":L", ":", "#L", ": line "]) {
        (target.line, rest) = (Some(line), after);
        if let Some((column, after)) = number_after(rest, &[":"]) {
            (target.column, rest) = (Some(column), after);
        } else if let Some((end, after)) = number_after(rest, &["-L", "-", "–"]).filter(|(end, _)| *end >= line) {
            (target.end_line, rest) = (Some(end), after);
        }
    } else if let Some((line, after)) = number_after(text, &["("]) {
        // `tsc` and MSVC write `a.ts(3,4)`.
        let (column, after) = number_after(after, &[", ", ","]).map_or((None, after), |(n, after)| (Some(n), after));
        if let Some(after) = after.strip_prefix(')').filter(|_| path.contains('.')) {
            (target.line, target.column, rest) = (Some(line), column, after);
        }
    }
    (text.len() - rest.len(), target)
}

fn number_after<'a>(text: &'a str, marks: &[&str]) -> Option<(usize, &'a str)> {
    marks.iter().find_map(|mark| number(text.strip_prefix(mark)?))
}

/// A positive number at the start of `text`, and what follows it.
fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok().filter(|&number| number > 0)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each link as "the text it covers = path line column end".
    fn links(text: &str) -> Vec<String> {
        let show = |number: Option<usize>| number.map_or("-".to_owned(), |number| number.to_string());
        let describe = |(range, target): (Range<usize>, Target)| {
            let Target { path, line, column, end_line } = target;
            format!("{} = {path} {} {} {}", &text[range], show(line), show(column), show(end_line))
        };
        find(text).into_iter().map(describe).collect()
    }

    #[test]
    fn every_form_of_reference_is_found() {
        for (text, expected) in [
            ("See src/a.rs:12.", "src/a.rs:12 = src/a.rs 12 - -"),
            ("(src/a.rs:12:4)", "src/a.rs:12:4 = src/a.rs 12 4 -"),
            ("in `a.py:10-20`,", "a.py:10-20 = a.py 10 - 20"),
            ("a.py:10–20", "a.py:10–20 = a.py 10 - 20"),
            ("a.py:20-10", "a.py:20 = a.py 20 - -"),
            ("a.py#L3-L5", "a.py#L3-L5 = a.py 3 - 5"),
            ("make: *** [Makefile:7: all] Error 1", "Makefile:7 = Makefile 7 - -"),
            ("  --> src/main.rs:2:5", "src/main.rs:2:5 = src/main.rs 2 5 -"),
            ("m.c:3:9: error: expected", "m.c:3:9 = m.c 3 9 -"),
            ("src/x.ts(3,14): error TS2322", "src/x.ts(3,14) = src/x.ts 3 14 -"),
            ("  at f (file:///srv/x.mjs:4:2)", "/srv/x.mjs:4:2 = /srv/x.mjs 4 2 -"),
            ("  File \"/my app/m.py\", line 8, in f", "/my app/m.py\", line 8 = /my app/m.py 8 - -"),
            ("./run.sh: line 4: x: not found", "./run.sh: line 4 = ./run.sh 4 - -"),
            ("FAILED tests/test_a.py::test_b", "tests/test_a.py = tests/test_a.py - - -"),
            ("app/(shop)/[id]/page.tsx:9", "app/(shop)/[id]/page.tsx:9 = app/(shop)/[id]/page.tsx 9 - -"),
            ("Open README.md.", "README.md = README.md - - -"),
            ("données/été.py:1", "données/été.py:1 = données/été.py 1 - -"),
            ("a.py:99999999999999999999999", "a.py = a.py - - -"),
        ] {
            assert_eq!(links(text), [expected], "{text}");
        }
    }

    #[test]
    fn times_versions_calls_and_web_addresses_are_no_references() {
        for text in ["at 12:30:05", "1.2.3", "range(10).", "https://example.com/a.py:3", "Done. Next: it", "src/"] {
            assert_eq!(links(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_whole_span_may_hold_spaces() {
        let target = parse("my notes/a b.md:3").unwrap();
        assert_eq!((target.path.as_str(), target.line), ("my notes/a b.md", Some(3)));
        assert_eq!(parse("https://example.com/a.py"), None);
    }

    #[test]
    fn random_text_gives_ordered_ranges_and_a_planted_reference_is_found() {
        let pieces = [
            "a", "é", "界", ".", "/", ":", "-", "1", "0", "(", ")", "[", "\"", ", line ", "://", "#L", " ", "–", "file",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..3000 {
            let noise: String = (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text = format!("{noise} src/real.rs:4:2 ");
            let found = find(&text);
            assert!(found.is_sorted_by(|left, right| left.0.end <= right.0.start), "{text}");
            assert!(found.iter().all(|(range, target)| text[range.clone()].starts_with(&target.path)), "{text}");
            assert_eq!(found.last().map(|(range, _)| &text[range.clone()]), Some("src/real.rs:4:2"), "{text}");
        }
    }
}
