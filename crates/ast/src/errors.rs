//! Syntax errors.

use std::path::Path;

use jsonc_parser::ParseOptions;
use ropey::Rope;
use tree_sitter::Node;

use crate::walk::descend;
use crate::{Language, MAX_PARSE_BYTES, Syntax};

/// A place where the text does not follow its grammar.
#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

/// A file's syntax errors, in order. `None` if it is prose, has no grammar, or is too large to parse.
pub fn syntax_errors(path: &Path, text: &Rope) -> Option<Vec<SyntaxError>> {
    match Language::from_path(path).filter(|_| text.len_bytes() <= MAX_PARSE_BYTES)? {
        Language::Markdown => None,
        Language::Json => Some(json_errors(path, &text.to_string())),
        language => {
            let mut errors = Syntax::bare(language, text)?.errors();
            if language.has_macros() {
                errors.iter_mut().for_each(|error| error.message.push_str(" (unless a macro or alias explains it)"));
            }
            Some(errors)
        }
    }
}

/// The first error of each document. The grammar won't do here: it faults `1e+9`, and knows no trailing commas.
fn json_errors(path: &Path, text: &str) -> Vec<SyntaxError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: name.ends_with(".jsonc")
            || ["tsconfig", "jsconfig", "devcontainer"].iter().any(|start| name.starts_with(start))
            || path.parent().is_some_and(|folder| folder.ends_with(".vscode")),
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let text = text.trim_start_matches('\u{feff}');
    let documents = if name.ends_with(".jsonl") { text.lines().collect() } else { vec![text] };
    let first_error = |(lines_before, document): (usize, &str)| {
        let error = jsonc_parser::parse_to_value(document, &options).err()?;
        let (line, column) = (lines_before + error.line_display(), error.column_display());
        Some(SyntaxError { line, column, message: format!("syntax error: {}", error.kind()) })
    };
    documents.into_iter().enumerate().filter_map(first_error).collect()
}

impl Syntax {
    fn errors(&self) -> Vec<SyntaxError> {
        let mut found = Vec::new();
        descend(self.tree.root_node(), |node, _| {
            if node.is_missing() {
                let quote = if node.is_named() { "" } else { "`" };
                found.push((node.start_byte(), format!("syntax error: expected {quote}{}{quote}", node.kind())));
            } else if node.is_error() {
                let culprit = culprit(node);
                let excerpt: String = self.excerpt(culprit).chars().take(40).collect();
                found.push((culprit.start_byte(), format!("syntax error at `{excerpt}`")));
                return false;
            } else if self.language == Language::Python && !node.has_error() {
                self.check_indentation(node, &mut found);
            }
            node.has_error() || self.language == Language::Python
        });
        // A missing token that the grammar hides has no node to report.
        if found.is_empty() && self.tree.root_node().has_error() {
            let mut innermost = self.tree.root_node();
            while let Some(child) = innermost.children(&mut innermost.walk()).find(Node::has_error) {
                innermost = child;
            }
            found.push((innermost.start_byte(), "syntax error".to_owned()));
        }
        found.sort();
        let locate = |(byte, message)| {
            let (line, column) = self.position(byte);
            SyntaxError { line, column, message }
        };
        found.into_iter().map(locate).collect()
    }

    /// Python's grammar accepts wrong indentation, which is the commonest way for an edit to break a file.
    fn check_indentation(&self, node: Node, found: &mut Vec<(usize, String)>) {
        let kind = node.kind();
        let only_clauses = matches!(kind, "if_statement" | "try_statement" | "for_statement" | "while_statement");
        if !only_clauses && !matches!(kind, "module" | "block" | "decorated_definition") {
            return;
        }
        let mut cursor = node.walk();
        let is_line = |child: &Node| !child.is_extra() && (!only_clauses || child.kind().ends_with("_clause"));
        let lines: Vec<Node> = node.named_children(&mut cursor).filter(is_line).collect();
        let expected = match (kind, lines.first()) {
            ("block", None) => return found.push((node.start_byte(), "expected an indented block".to_owned())),
            ("block", Some(first)) => self.indentation(*first),
            ("module", _) => Some(0),
            _ => self.indentation(node),
        };
        let misplaced = |line: &&Node| self.indentation(**line).zip(expected).is_some_and(|(is, should)| is != should);
        found.extend(lines.iter().find(misplaced).map(|line| (line.start_byte(), "unexpected indentation".to_owned())));
    }

    /// The number of blanks before `node`, if nothing else precedes it on its line.
    fn indentation(&self, node: Node) -> Option<usize> {
        let line = self.text.try_byte_to_line(node.start_byte()).ok()?;
        let before = self.text.get_byte_slice(self.text.line_to_byte(line)..node.start_byte())?;
        before.bytes().all(|byte| byte == b' ' || byte == b'\t').then(|| before.len_bytes())
    }
}

/// An error node starts with the whole statements that the parser had read. Its first bare token is nearer the fault.
fn culprit(error: Node) -> Node {
    error.children(&mut error.walk()).find(|child| child.child_count() == 0 && !child.is_extra()).unwrap_or(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(language: Language, text: &str) -> Vec<String> {
        let errors = Syntax::bare(language, &text.into()).unwrap().errors();
        errors.into_iter().map(|error| format!("{}: {}", error.line, error.message)).collect()
    }

    #[test]
    fn errors_name_their_line() {
        assert_eq!(errors(Language::C, "int a;\nint f() { return 1 }\n"), ["2: syntax error: expected `;`"]);
        assert!(errors(Language::Python, "a = 1\nb = = 2\n")[0].starts_with("2: syntax error"));
    }

    #[test]
    fn json_is_judged_as_the_files_reader_would() {
        for (name, text, lines) in [
            ("a.json", "\u{feff}// note\r\n[1.2e+29]", &[][..]),
            ("a.json", "{\n\"a\": 1\n\"b\": 2}", &[2]),
            ("a.json", "[\n1,]", &[2]),
            ("a.json", &"[".repeat(100_000), &[1]),
            ("tsconfig.app.json", "[\n1,]", &[]),
            (".vscode/tasks.json", "[\n1,]", &[]),
            ("a.jsonl", "{}\n\n{\n[]", &[3]),
        ] {
            let errors = syntax_errors(Path::new(name), &text.into()).unwrap();
            assert_eq!(Vec::from_iter(errors.iter().map(|error| error.line)), lines, "{name}");
        }
    }

    #[test]
    fn python_indentation_is_checked() {
        assert_eq!(errors(Language::Python, "def f():\nreturn 1\n"), ["1: expected an indented block"]);
        assert_eq!(errors(Language::Python, "a = 1\n  b = 2\n"), ["2: unexpected indentation"]);
        assert_eq!(errors(Language::Python, "def f():\n    a\n      b\n"), ["3: unexpected indentation"]);
        assert_eq!(errors(Language::Python, "def f():\n    a\n  b\n"), ["3: unexpected indentation"]);
        let fine = "\u{feff}import a; import b\r\n@c\r\ndef f():\r\n      # odd\r\n\tif a: b; c\r\n\telse:\r\n\t\t(1,\r\n 2)\r\n";
        assert_eq!(errors(Language::Python, fine), [""; 0]);
    }
}
