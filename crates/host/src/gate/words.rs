//! Shell words, and what bash makes of them before a program sees them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use benchmate_workspace::expand_home;
use globset::GlobBuilder;
use regex::{Captures, Regex};
use tree_sitter::Node;

const MOST_EXPANSIONS: usize = 2000;
const MOST_CHOICES: usize = 50;

/// `$name`, `${name}` or `${name:?}`, in a word's pattern.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\$(?:(\w+)|\\\{(\w+)(?::?\\\?[\w ]*)?\\\})")
        .expect("the pattern is fixed, and the tests compile it")
});

/// One argument as it was written.
#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    /// With quotes removed, and a backslash before each character that they took the meaning from.
    pattern: String,
    /// Its value depends on a variable or a command.
    pub is_dynamic: bool,
}

impl Word {
    /// The words that these nodes make. The grammar sometimes splits what bash reads as one word.
    pub fn all(nodes: &[Node<'_>], source: &str) -> Vec<Self> {
        let word = |run: &[Node<'_>]| {
            let mut word = Self::default();
            run.iter().for_each(|node| word.append(*node, source));
            word
        };
        nodes.chunk_by(|a, b| a.end_byte() == b.start_byte()).map(word).collect()
    }

    /// A word of letters alone.
    pub fn plain(letters: &str) -> Self {
        Self { pattern: letters.to_owned(), is_dynamic: false }
    }

    fn append(&mut self, node: Node<'_>, source: &str) {
        let text = &source[node.byte_range()];
        match node.kind() {
            "concatenation" | "command_name" => {
                node.children(&mut node.walk()).for_each(|child| self.append(child, source));
            }
            "word" | "number" | "==" | "=~" if node.child_count() == 0 => self.pattern.push_str(text),
            "raw_string" => text.trim_matches('\'').chars().for_each(|c| self.push_quoted(c)),
            "string" => self.append_string(text.get(1..text.len() - 1).unwrap_or_default()),
            // It stands for a pipe; the commands inside are judged on their own.
            "process_substitution" => self.pattern.push_str("/dev/stdin"),
            _ => {
                self.is_dynamic = true;
                text.chars().for_each(|c| self.push_quoted(c));
            }
        }
    }

    fn append_string(&mut self, inside: &str) {
        let mut chars = inside.chars().peekable();
        while let Some(c) = chars.next() {
            let expands = |next: &char| next.is_alphanumeric() || "_({[@*#?!$-".contains(*next);
            self.is_dynamic |= c == '`' || (c == '$' && chars.peek().is_some_and(expands));
            let escaped = chars.next_if(|next| c == '\\' && "$`\"\\\n".contains(*next));
            if escaped != Some('\n') {
                self.push_quoted(escaped.unwrap_or(c));
            }
        }
    }

    fn push_quoted(&mut self, c: char) {
        if "*?[]{},~\\".contains(c) {
            self.pattern.push('\\');
        }
        self.pattern.push(c);
    }

    /// Without quotes, and with nothing expanded.
    pub fn text(&self) -> String {
        unescape(&self.pattern)
    }

    pub fn has_wildcards(&self) -> bool {
        find_unescaped(&self.pattern, "*?[").is_some()
    }

    /// Whether it is all the output of a command, as `$(find …)` is.
    pub fn is_output(&self) -> bool {
        let is_between = |(open, close)| self.pattern.starts_with(open) && self.pattern.ends_with(close);
        self.is_dynamic && [("$(", ')'), ("`", '`')].into_iter().any(is_between)
    }

    /// The command line in it, if it [is all that one's output](Self::is_output) and quoting hasn't blurred it.
    pub fn source_of_output(&self) -> Option<String> {
        let text = self.text();
        let inside = text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
        let inside = inside.or_else(|| text.strip_prefix('`')?.strip_suffix('`'))?;
        (self.is_dynamic && !inside.contains(['`', '$'])).then(|| inside.to_owned())
    }

    /// The names of the variables in it.
    pub fn variables(&self) -> Vec<String> {
        if !self.is_dynamic {
            return Vec::new();
        }
        VARIABLE.captures_iter(&self.pattern).map(|found| found.extract::<1>().1[0].to_owned()).collect()
    }

    /// With `value` in the place of a variable.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut quoted = Self::default();
        value.chars().take(libc::PATH_MAX as usize).for_each(|c| quoted.push_quoted(c));
        let fill = |found: &Captures<'_>| {
            let (whole, [its_name]) = found.extract();
            if its_name == name && self.pattern.len() < libc::PATH_MAX as usize { &quoted.pattern } else { whole }
                .to_owned()
        };
        Self { pattern: VARIABLE.replace_all(&self.pattern, fill).into_owned(), ..*self }
    }

    /// With `top` in the place of git's answer to where the working tree is.
    pub fn with_git_top(&self, top: &str) -> Self {
        let pattern = self.pattern.replace("$(git rev-parse --show-toplevel)", "$\\{0\\}");
        if pattern == self.pattern { self.clone() } else { Self { pattern, ..*self }.with("0", top) }
    }

    /// What a path most likely is, if its start is only known when it runs: `${OUT:-out}` and `$ROOT/out` are `out`.
    pub fn guessed(&self) -> Self {
        static UNKNOWN: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r"(?-u)\$\\\{\w+:?[-=]([\w./-]*)\\\}",
                r"^(?:\$\(.*\)|`.*`|\$\\\{.*\\\}|\$[0-9A-Z_a-z]+)/(?:\.\./)*(\.?[0-9A-Z_a-z])",
            ]
            .map(|pattern| Regex::new(pattern).expect("the pattern is fixed, and the tests compile it"))
        });
        if !self.is_dynamic {
            return self.clone();
        }
        let pattern =
            UNKNOWN.iter().fold(self.pattern.clone(), |pattern, it| it.replace_all(&pattern, "$1").into_owned());
        Self { pattern, ..*self }
    }

    /// Like [`Self::expand`], with variables and commands left as text. Where a wildcard has too many matches, the folder
    /// that holds them stands in.
    pub fn expand_loosely(&self, folders: &[PathBuf]) -> Vec<String> {
        let folder = || {
            let before = &self.pattern[..find_unescaped(&self.pattern, "*?[{")?];
            Some(unescape(&before[..before.rfind('/')?]))
        };
        let expanded = Self { is_dynamic: false, ..self.clone() }.expand(folders);
        expanded.unwrap_or_else(|| vec![folder().unwrap_or_else(|| self.text())])
    }

    /// The arguments that braces, `~` and wildcards make of it in any of `folders`; `None` if that can't be told.
    pub fn expand(&self, folders: &[PathBuf]) -> Option<Vec<String>> {
        if self.is_dynamic {
            return None;
        }
        let mut arguments = Vec::new();
        for pattern in expand_braces(&self.pattern)? {
            let pattern = expand_tilde(pattern)?;
            let before = arguments.len();
            if find_unescaped(&pattern, "*?[").is_some() {
                for folder in folders {
                    arguments.extend(expand_wildcards(&pattern, folder)?);
                }
            }
            if arguments.len() == before {
                arguments.push(unescape(&pattern));
            }
        }
        Some(arguments)
    }
}

/// Each character with its offset, and whether a backslash came before it.
fn characters(pattern: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut chars = pattern.char_indices();
    std::iter::from_fn(move || match chars.next()? {
        (_, '\\') => chars.next().map(|(at, c)| (at, c, true)),
        (at, c) => Some((at, c, false)),
    })
}

fn unescape(pattern: &str) -> String {
    characters(pattern).map(|(_, c, _)| c).collect()
}

fn find_unescaped(pattern: &str, wanted: &str) -> Option<usize> {
    characters(pattern).find(|(_, c, escaped)| !escaped && wanted.contains(*c)).map(|(at, ..)| at)
}

/// Handles one list, as in `*.{ts,tsx}`. Ranges and further lists are not worked out.
fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let open = find_unescaped(pattern, "{");
    let Some((before, rest)) = open.map(|open| (&pattern[..open], &pattern[open + 1..])) else {
        return Some(vec![pattern.to_owned()]);
    };
    if find_unescaped(rest, "{").is_some() {
        return None;
    }
    let close = find_unescaped(rest, "}");
    let (list, after) = close.map_or(("", ""), |close| (&rest[..close], &rest[close + 1..]));
    let is_long = list.matches(',').count() >= MOST_CHOICES;
    if is_long || list.contains("..") || list.contains('\\') || find_unescaped(after, "}").is_some() {
        return None;
    }
    if !list.contains(',') {
        return Some(vec![pattern.to_owned()]);
    }
    Some(list.split(',').map(|choice| format!("{before}{choice}{after}")).collect())
}

fn expand_tilde(pattern: String) -> Option<String> {
    match pattern.strip_prefix('~') {
        None => Some(pattern),
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            expand_home(Path::new(&pattern)).to_str().map(str::to_owned)
        }
        Some(_) => None,
    }
}

fn expand_wildcards(pattern: &str, folder: &Path) -> Option<Vec<String>> {
    let mut found = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
    for step in pattern.split('/').filter(|step| !step.is_empty()) {
        if find_unescaped(step, "*?[").is_none() {
            found.iter_mut().for_each(|path| path.push(unescape(step)));
            continue;
        }
        // Character classes differ between glob dialects, so each is taken as "any text".
        let step = match (find_unescaped(step, "["), step.rfind(']')) {
            (Some(open), Some(close)) if open < close => format!("{}*{}", &step[..open], &step[close + 1..]),
            _ => step.to_owned(),
        };
        let matcher = GlobBuilder::new(&step).allow_unclosed_class(true).build().ok()?.compile_matcher();
        let wants_hidden = unescape(&step).starts_with('.');
        let mut deeper = Vec::new();
        for parent in &found {
            // Older versions of bash let `.*` match `..`.
            let entries = std::fs::read_dir(folder.join(parent)).into_iter().flatten().flatten();
            for name in entries.map(|entry| entry.file_name()).chain(["..".into()]) {
                if matcher.is_match(&name) && (wants_hidden || !name.as_encoded_bytes().starts_with(b".")) {
                    deeper.push(parent.join(name));
                }
            }
            if deeper.len() > MOST_EXPANSIONS {
                return None;
            }
        }
        found = deeper;
    }
    found.retain(|path| folder.join(path).symlink_metadata().is_ok());
    found.into_iter().map(|path| path.into_os_string().into_string().ok()).collect()
}
