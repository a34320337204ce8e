//! Splits a command line into the parts that the gate judges one by one.

use std::path::PathBuf;

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::options::operands;
use super::programs::{SHELLS, base_name};
use super::words::Word;
use crate::secrets::is_sensitive_name;

const MOST_DEPTH: usize = 200;
const UNCERTAIN: &str = "could not be parsed with certainty";

pub(super) struct Part {
    /// As it was written.
    pub text: String,
    pub kind: Kind,
    /// Where the outermost pipeline, loop or command around it starts. Output flows between parts that share this.
    pub statement: usize,
}

pub(super) enum Kind {
    /// A program with its arguments, and the `NAME=value` settings before it.
    Command {
        variables: Vec<String>,
        words: Vec<Word>,
        /// The start of its pipeline, if its input surely comes from there.
        input: Option<String>,
    },
    Redirect {
        target: Word,
        writes: bool,
        appends: bool,
    },
    /// A variable is set, or goes through the values of a loop.
    Variable {
        name: String,
        values: Vec<Word>,
    },
    /// Something whose effect can't be told from its text. The reason completes a sentence about the part.
    Opaque(&'static str),
}

/// Every command, wherever it is nested, in the order in which they are written.
pub(super) fn parts(source: &str) -> Vec<Part> {
    let mut splitter =
        Splitter { source, parts: Vec::new(), last_command: None, statement: 0..0, redirects_input: false };
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(source, None));
    if tree.as_ref().is_none_or(|tree| tree.root_node().has_error()) || is_read_differently_by_bash(source) {
        splitter.parts.push(Part { text: source.to_owned(), kind: Kind::Opaque(UNCERTAIN), statement: 0 });
    }
    if let Some(tree) = tree {
        splitter.visit(tree.root_node(), 0);
    }
    for part in splitter.parts.iter_mut().filter(|_| splitter.redirects_input) {
        if let Kind::Command { input, .. } = &mut part.kind {
            *input = None;
        }
    }
    splitter.parts
}

/// The grammar takes these for spaces, where bash joins a word or keeps them in it.
fn is_read_differently_by_bash(source: &str) -> bool {
    let odd_space = source.chars().any(|c| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c));
    odd_space || source.match_indices("\\\n").any(|(at, _)| !source[..at].ends_with([' ', '\t']))
}

struct Splitter<'a> {
    source: &'a str,
    parts: Vec<Part>,
    /// The command that words after a redirection belong to.
    last_command: Option<usize>,
    statement: Range<usize>,
    redirects_input: bool,
}

impl<'a> Splitter<'a> {
    fn visit(&mut self, node: Node<'_>, depth: usize) {
        if depth > MOST_DEPTH {
            return self.push(node, Kind::Opaque("is nested too deeply to check"));
        }
        const STATEMENTS: &[&str] =
            &["pipeline", "redirected_statement", "for_statement", "command", "variable_assignment"];
        if node.start_byte() >= self.statement.end && STATEMENTS.contains(&node.kind()) {
            self.statement = node.byte_range();
        }
        self.redirects_input |= node.kind().ends_with("_redirect") && self.text(node).contains('<');
        let last_command = match node.kind() {
            "command" => Some(self.command(node)),
            "file_redirect" => self.redirect(node),
            "heredoc_redirect" => self.here_document(node),
            _ => {
                if let Some(reason) = self.opacity(node) {
                    self.push(node, Kind::Opaque(reason));
                }
                self.variable(node);
                None
            }
        };
        for child in node.named_children(&mut node.walk()) {
            self.visit(child, depth + 1);
        }
        self.last_command = last_command.or(self.last_command);
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn push(&mut self, node: Node<'_>, kind: Kind) {
        self.parts.push(Part { text: self.text(node).to_owned(), kind, statement: self.statement.start });
    }

    fn words(&self, node: Node<'_>, fields: &[&str]) -> Vec<Word> {
        let mut nodes = Vec::new();
        for field in fields {
            nodes.extend(node.children_by_field_name(field, &mut node.walk()));
        }
        Word::all(&nodes, self.source)
    }

    fn command(&mut self, node: Node<'_>) -> usize {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        let mut spaces = children.windows(2).map(|pair| &self.source[pair[0].end_byte()..pair[1].start_byte()]);
        // The grammar sometimes reads on past the end of the line.
        if spaces.any(|space| space.replace("\\\n", "").contains('\n')) {
            self.push(node, Kind::Opaque(UNCERTAIN));
        }
        let assignments = children.into_iter().filter(|child| child.kind() == "variable_assignment");
        let variables = assignments.map(|assignment| self.text(assignment).to_owned()).collect();
        let pipeline = node.parent().filter(|parent| parent.kind() == "pipeline");
        let before = pipeline.map(|pipeline| &self.source[pipeline.start_byte()..node.start_byte()]);
        let input = before.and_then(|before| before.trim_end().strip_suffix('|')).map(str::to_owned);
        self.push(node, Kind::Command { variables, words: self.words(node, &["name", "argument"]), input });
        self.parts.len() - 1
    }

    fn variable(&mut self, node: Node<'_>) {
        let name = match node.kind() {
            "variable_assignment" => node.child_by_field_name("name"),
            "for_statement" => node.child_by_field_name("variable"),
            _ => None,
        };
        if let Some(name) = name {
            self.push(name, Kind::Variable { name: self.text(name).to_owned(), values: self.words(node, &["value"]) });
        }
    }

    fn redirect(&mut self, node: Node<'_>) -> Option<usize> {
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named()).map_or("", |child| child.kind());
        let mut words = self.words(node, &["destination"]).into_iter();
        if !operator.ends_with('-')
            && let Some(target) = words.next()
        {
            let is_descriptor =
                operator.ends_with('&') && target.text().chars().all(|c| c.is_ascii_digit() || c == '-');
            if !is_descriptor {
                self.push(
                    node,
                    Kind::Redirect { target, writes: operator.contains('>'), appends: operator.ends_with(">>") },
                );
            }
        }
        self.continue_command(node, words.collect())
    }

    fn here_document(&mut self, node: Node<'_>) -> Option<usize> {
        let child = |kind| {
            node.children(&mut node.walk()).find(|child| child.kind() == kind).map_or("", |child| self.text(child))
        };
        let is_literal = child("heredoc_start").contains(['\'', '"', '\\']);
        // The grammar misses some substitutions in a body.
        if !is_literal && child("heredoc_body").contains(['`', '$']) {
            self.push(node, Kind::Opaque("expands text inside a here-document"));
        }
        self.continue_command(node, self.words(node, &["argument"]));
        None
    }

    /// In `find . 2>/dev/null -delete` the grammar hangs `-delete` on the redirection.
    fn continue_command(&mut self, redirection: Node<'_>, more: Vec<Word>) -> Option<usize> {
        if !more.is_empty() {
            let text = self.text(redirection);
            match self.last_command.map(|index| &mut self.parts[index]) {
                Some(Part { text: whole, kind: Kind::Command { words, .. }, .. }) => {
                    words.extend(more);
                    *whole = format!("{whole} {text}");
                }
                _ => self.push(redirection, Kind::Opaque("has words that belong to no command")),
            }
        }
        self.last_command
    }

    /// Bash evaluates array subscripts, and with them commands, wherever it does arithmetic on a variable.
    fn opacity(&self, node: Node<'_>) -> Option<&'static str> {
        let text = self.text(node);
        let is_prefix = || node.parent().is_some_and(|parent| parent.kind() == "command");
        let has_names = || text.contains(|c: char| c.is_alphabetic() || c == '_');
        match node.kind() {
            "variable_assignment" if !is_prefix() => Some("sets a variable that later commands may act on"),
            "declaration_command" | "unset_command" => Some("changes the shell's variables"),
            "function_definition" => Some("defines a function"),
            "for_statement" => {
                let variable = node.child_by_field_name("variable").map_or("", |variable| self.text(variable));
                variable.contains(char::is_uppercase).then_some("sets a variable that later commands may act on")
            }
            "c_style_for_statement" | "arithmetic_expansion" if has_names() => Some("does arithmetic on variables"),
            "compound_statement" if text.starts_with("((") && has_names() => Some("does arithmetic on variables"),
            "test_command" => {
                let evaluates = |word: &str| ["-v", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&word);
                let unquoted = text.replace(['"', '\'', '\\'], "");
                let mut operators = unquoted.split_whitespace().filter(|word| evaluates(word));
                let is_risky = operators.any(|operator| operator == "-v" || text.starts_with("[["));
                // To bash a single `[` is a program like any other, and these end its arguments.
                let is_cut = !text.starts_with("[[") && text.contains(['\n', ';', '&', '|', '<']);
                (is_risky || is_cut || unquoted.contains('>')).then_some("is a test that can run commands or write")
            }
            // The grammar takes whatever follows `=~` or `==` for a pattern, even where bash doesn't.
            "regex" | "extglob_pattern" if text.contains(['\n', ' ', '\t', ';', '&', '|', '<', '>', '(', '`', '$']) => {
                Some(UNCERTAIN)
            }
            "word" if text.contains('\n') => Some(UNCERTAIN),
            // Bash removes a layer of backslashes before it reads what is inside.
            "command_substitution" if !text.starts_with("$(") && text.contains('\\') => Some(UNCERTAIN),
            "expansion" if text.trim_matches(['$', '{', '}']).contains(|c: char| !c.is_alphanumeric() && c != '_') => {
                Some("is an expansion that can run commands")
            }
            "expansion" | "simple_expansion" if is_sensitive_name(text) && text.contains(char::is_uppercase) => {
                Some("may hold a credential")
            }
            _ => None,
        }
    }
}

/// The text of the shell script that these words run from one of `folders`, if it is short.
pub(super) fn named_by(words: &[String], folders: &[PathBuf]) -> Vec<String> {
    const LONGEST: u64 = 20_000;
    let is_shell = |program: &str| SHELLS.contains(&base_name(program));
    let (script, by_shell) = match words {
        [shell, rest @ ..] if is_shell(shell) => (operands(rest).next(), true),
        _ => (words.first().map(String::as_str).filter(|program| program.contains('/')), false),
    };
    let is_for_a_shell = |source: &String| {
        let interpreter = source.lines().next().and_then(|line| line.strip_prefix("#!"));
        by_shell || interpreter.is_none_or(|line| line.split_whitespace().any(is_shell))
    };
    let files = folders.iter().filter_map(|folder| Some(folder.join(script?)));
    let small = files.filter(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST));
    small.filter_map(|file| benchmate_workspace::read_text(&file).ok()?).filter(is_for_a_shell).collect()
}
