//! Finding, among a reply's code blocks, the rewritten copies of files and definitions that the model was shown.
//!
//! Small models label their blocks unreliably, so a block is recognised by what it keeps. One that may have left code
//! out is passed over: applying it would delete that code.

use std::ops::Range;
use std::path::Path;

use benchmate_llm::ToolCall;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use ropey::Rope;
use serde_json::json;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use crate::code::{Definition, definitions, paths, words};
use crate::session::new_id;
use crate::tools::placeholder::{self, Suspect};

/// The share of its original's words that a copy keeps, in order.
const KEPT_WORDS: f64 = 0.6;
/// The least that a copy has of its original's number of lines.
const KEPT_LINES: f64 = 0.8;

struct File {
    path: String,
    text: Rope,
    definitions: Vec<Definition>,
}

struct Rewrite<'a> {
    path: &'a str,
    /// `None` for the whole file.
    lines: Option<Range<usize>>,
    old: String,
    new: String,
    likeness: f64,
}

impl Rewrite<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        let parts = self.lines.as_ref().zip(other.lines.as_ref());
        self.path == other.path && parts.is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
    }

    fn leaves_code_out(&self) -> bool {
        let is_gap = |line: &str| placeholder::begins_with_ellipsis(line) && !self.old.contains(line.trim());
        // An ellipsis at the edge of a definition stands for code outside it, and would be left in the file.
        (!self.old.is_empty() && self.new.lines().any(is_gap))
            || placeholder::find(Path::new(self.path), &self.old, &self.new, Suspect::Possible).is_some()
    }

    fn call(self) -> ToolCall {
        let Rewrite { path, old, new, .. } = self;
        let (name, arguments) = match self.lines {
            None => ("write_file", json!({ "path": path, "content": new })),
            Some(_) => ("edit", json!({ "path": path, "old_string": old.trim_end(), "new_string": new.trim_end() })),
        };
        ToolCall { id: format!("call_{}", new_id()), name: name.to_owned(), arguments }
    }
}

struct Block<'a> {
    /// The last line of text before it.
    caption: &'a str,
    code: String,
}

/// `files` are the paths and texts that the model has seen, and `new_files` those that the user wants made. Of two
/// blocks for one place, the later counts.
pub(super) fn calls(reply: &str, files: Vec<(String, Rope)>, new_files: &[&str]) -> Vec<ToolCall> {
    let blocks = code_blocks(reply);
    if blocks.is_empty() {
        return Vec::new();
    }
    let file = |(path, text): (String, Rope)| File { definitions: definitions(Path::new(&path), &text), path, text };
    let files: Vec<_> = files.into_iter().map(file).collect();
    let is_label = |line: &str| {
        let name = line.trim_matches(['#', '/', ' ', ':']);
        new_files.contains(&name) || files.iter().any(|file| file.path == name)
    };
    let mut rewrites: Vec<Rewrite<'_>> = Vec::new();
    for Block { caption, code } in &blocks {
        let (label, code) = code.split_once('\n').filter(|(first, _)| is_label(first)).unwrap_or((caption, code));
        // A label further down means that several files share the block.
        if code.lines().any(is_label) {
            continue;
        }
        let rewrite = match new_files.iter().find(|new| paths(label).any(|path| path == **new)) {
            // Later blocks that name a new file show how to run it.
            Some(path) if rewrites.iter().any(|earlier| earlier.path == *path) => None,
            Some(path) => Some(Rewrite { path, lines: None, old: String::new(), new: code.into(), likeness: 0.0 }),
            None => {
                let titled =
                    files.iter().find(|file| paths(label).eq([&*file.path]) && label.split_whitespace().count() == 1);
                let candidates = titled.map_or(&files[..], std::slice::from_ref);
                candidates.iter().filter_map(|file| rewrite_of(file, code)).max_by(by_likeness)
            }
        };
        // A block that changes nothing is a quotation.
        if let Some(rewrite) = rewrite.filter(|rewrite| rewrite.new.trim_end() != rewrite.old.trim_end()) {
            rewrites.retain(|earlier| !earlier.overlaps(&rewrite));
            rewrites.push(rewrite);
        }
    }
    // The other blocks may depend on the one that can't be applied.
    if rewrites.iter().any(Rewrite::leaves_code_out) {
        return Vec::new();
    }
    rewrites.into_iter().map(Rewrite::call).collect()
}

fn by_likeness(one: &Rewrite<'_>, other: &Rewrite<'_>) -> std::cmp::Ordering {
    one.likeness.total_cmp(&other.likeness)
}

fn code_blocks(markdown: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let caption = markdown[..range.start].trim_end().lines().next_back().unwrap_or_default();
                open = Some(Block { caption, code: String::new() });
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.code.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The block as the whole file, or else as one of its definitions.
fn rewrite_of<'a>(file: &'a File, block: &str) -> Option<Rewrite<'a>> {
    let defined = definitions(Path::new(&file.path), &Rope::from(block));
    let rewrite = |lines, old: String, new: &str| {
        let old = old.replace("\r\n", "\n");
        Some(Rewrite {
            path: &file.path,
            lines,
            likeness: likeness(&old, new)?,
            new: with_blank_lines_of(&old, new),
            old,
        })
    };
    let whole = (defined.len() >= file.definitions.len()).then(|| rewrite(None, file.text.to_string(), block));
    let part = |definition: &Definition| {
        let old = definition.text(&file.text);
        // Anything above the definition, or any other of the file's definitions, would be there twice.
        let first = defined.first().filter(|first| first.lines.start == 0 && first.name == definition.name)?;
        let is_inside = |it: &Definition| definition.lines.contains(&it.lines.start);
        let (inside, outside): (Vec<_>, Vec<_>) = file.definitions.iter().partition(|it| is_inside(it));
        let is_extra = |it: &&Definition| !first.lines.contains(&it.lines.start);
        let repeats = defined.iter().filter(is_extra).any(|extra| outside.iter().any(|it| it.name == extra.name));
        // A key's line may need a comma that depends on its neighbours.
        (!repeats && defined.len() >= inside.len() && definition.kind != "key").then_some(())?;
        let new = indented_like(&old, block);
        rewrite(Some(definition.lines.clone()), old, &new)
    };
    whole.flatten().or_else(|| file.definitions.iter().filter_map(part).max_by(by_likeness))
}

/// From 0 to 1; `None` if `new` is not a complete copy of `old`.
fn likeness(old: &str, new: &str) -> Option<f64> {
    let lines = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count() as f64;
    let is_numbered = |line: &str| line.split_once('\t').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let is_foreign = |line: &str| is_numbered(line) && !old.contains(line.trim());
    if lines(new) < lines(old) * KEPT_LINES || new.lines().any(is_foreign) {
        return None;
    }
    let (old, new): (Vec<_>, Vec<_>) = (words(old).collect(), words(new).collect());
    let equal = |op: &&DiffOp| op.tag() == DiffTag::Equal;
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    let kept = ops.iter().filter(equal).map(|op| op.old_range().len()).sum::<usize>() as f64;
    (!old.is_empty() && kept >= old.len() as f64 * KEPT_WORDS).then(|| 2.0 * kept / (old.len() + new.len()) as f64)
}

/// Models write a method as if it stood alone.
fn indented_like(old: &str, new: &str) -> String {
    let indent = &old[..old.len() - old.trim_start().len()];
    let missing = indent.strip_prefix(&new[..new.len() - new.trim_start().len()]).unwrap_or_default();
    let indented = |line: &str| if line.trim().is_empty() { line.to_owned() } else { format!("{missing}{line}") };
    new.split_inclusive('\n').map(indented).collect()
}

/// Models drop and add blank lines at random, so a line that is kept also keeps the blank lines above it.
fn with_blank_lines_of(old: &str, new: &str) -> String {
    /// Each line that isn't blank, and the same with the blank lines above it.
    fn split(text: &str) -> (Vec<&str>, Vec<String>) {
        let lines: Vec<_> = text.trim_end().lines().collect();
        let groups = lines.split_inclusive(|line| !line.trim().is_empty());
        groups.map(|group| (group[group.len() - 1].trim_end(), group.join("\n") + "\n")).unzip()
    }
    let ((old_lines, old), (new_lines, new)) = (split(old), split(new));
    let ops = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let mut text = String::new();
    for op in ops {
        let (from, to) = (&old[op.old_range()], &new[op.new_range()]);
        match op.tag() {
            DiffTag::Equal => text.extend(from.iter().map(String::as_str)),
            DiffTag::Replace => {
                text += &from[0][..from[0].len() - from[0].trim_start_matches('\n').len()];
                text += to.concat().trim_start_matches('\n');
            }
            DiffTag::Insert | DiffTag::Delete => text.extend(to.iter().map(String::as_str)),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPES: &str = "import math\n\n\ndef area(r):\n    return math.pi * r\n\n\nclass Box:\n    def size(self):\n        \
        total = self.w + self.h\n        return total\n";

    /// What a reply does to `SHAPES`, or makes of a new file.
    fn applied(reply: &str) -> Option<String> {
        let call = calls(reply, vec![("shapes.py".into(), SHAPES.into())], &["new.py"]).pop()?;
        let argument = |name| call.arguments[name].as_str();
        let edited = || SHAPES.replace(argument("old_string").unwrap(), argument("new_string").unwrap());
        Some(argument("content").map_or_else(edited, str::to_owned))
    }

    fn fenced(code: &str) -> String {
        format!("Like so:\n```python\n{}\n```\nThat is all.", code.trim_end())
    }

    #[test]
    fn a_copy_of_the_file_or_of_a_definition_is_applied() {
        let squared = SHAPES.replace("* r", "* r * r");
        assert_eq!(applied(&fenced(&squared)), Some(squared.clone()));
        assert_eq!(
            applied(&fenced(&format!("# shapes.py\n{}", squared.replace("\n\n\n", "\n")))),
            Some(squared.clone())
        );
        assert_eq!(applied(&fenced("def area(r):\n    return math.pi * r * r")), Some(squared));
        let method = "def size(self):\n    total = self.w * self.h\n    return total";
        assert_eq!(applied(&fenced(method)), Some(SHAPES.replace("w + self", "w * self")));
    }

    #[test]
    fn what_would_lose_or_double_code_is_not() {
        for code in [
            SHAPES,
            "return math.pi * r * r",
            "import math\n\ndef area(r):\n    return math.pi * r * r",
            "def size(self):\n    total = self.w * self.h",
            "def size(self):\n    total = self.w * self.h\n    # ... the rest stays",
            "def area(r):\n    return math.pi * r * r\n\n# ...",
            "def area(r):\n    return math.pi * r * r\n\nclass Box:\n    pass",
            "def other(r):\n    return math.pi * r",
            &SHAPES.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect::<String>(),
        ] {
            assert_eq!(applied(&fenced(code)), None, "{code}");
        }
    }

    #[test]
    fn a_block_under_one_files_name_is_not_applied_to_another() {
        let files = vec![("shapes.py".into(), SHAPES.into()), ("other.py".into(), "x = 1\n".into())];
        assert_eq!(calls("other.py:\n```\ndef area(r):\n    return math.pi * r * r\n```", files, &[]).len(), 0);
    }

    #[test]
    fn a_new_file_needs_its_name() {
        let reply = "**new.py**\n```\nprint(1)\n```\nRun new.py so:\n```\npython new.py\n```";
        assert_eq!(applied(reply).as_deref(), Some("print(1)\n"));
        assert_eq!(applied("other.py\n```\nprint(1)\n```"), None);
    }
}
