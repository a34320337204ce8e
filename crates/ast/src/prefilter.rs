//! Ruling out files and subtrees by the words of a pattern, which is far cheaper than parsing or matching them.
//!
//! This rests on how ast-grep matches at its default strictness. Each named token of a pattern must equal a token of
//! the code, in order, and so must each unnamed one unless it follows `$$$`. Between two siblings, the code may have
//! only comments and unnamed tokens more.

use ast_grep_core::matcher::PatternNode;
use ast_grep_core::meta_var::MetaVariable;
use memchr::memmem::Finder;

/// Nodes that end with their member's name, so that what follows the node follows the name.
const MEMBER_ACCESS: [&str; 5] =
    ["attribute", "member_expression", "field_expression", "selector_expression", "field_access"];
/// How far past a word to look for its follower.
const MAX_GAP: usize = 200;

/// The words that any match contains, in order.
pub(crate) struct Prefilter {
    words: Vec<Word>,
    grammar: tree_sitter::Language,
}

struct Word {
    finder: Finder<'static>,
    /// The lexer would have made one longer name of it and a letter beside it.
    is_name: bool,
    /// The name or bracket that comes next in any match.
    follower: Option<String>,
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl Prefilter {
    /// With no pattern, everything passes.
    pub(crate) fn new(pattern: Option<&PatternNode>, grammar: tree_sitter::Language) -> Prefilter {
        let mut filter = Prefilter { words: Vec::new(), grammar };
        pattern.into_iter().for_each(|pattern| filter.add(pattern, false, None));
        filter
    }

    fn kind(&self, id: u16) -> &str {
        self.grammar.node_kind_for_id(id).unwrap_or_default()
    }

    fn add(&mut self, node: &PatternNode, keyword_is_certain: bool, follower: Option<String>) {
        match node {
            PatternNode::MetaVar { .. } => {}
            PatternNode::Terminal { text, is_named, kind_id } => {
                let kind = self.kind(*kind_id);
                // Unnamed tokens match by kind, which fixes their text only for a plain keyword.
                let is_keyword = keyword_is_certain && kind == text && text.bytes().all(|it| it.is_ascii_lowercase());
                if !text.is_empty() && (*is_named || is_keyword) {
                    let is_name = *is_named && kind.ends_with("identifier");
                    let (finder, follower) =
                        (Finder::new(text).into_owned(), follower.filter(|_| is_name || !is_named));
                    self.words.push(Word { finder, is_name, follower });
                }
            }
            PatternNode::Internal { children, kind_id } => {
                let after_last = follower.filter(|_| MEMBER_ACCESS.contains(&self.kind(*kind_id)));
                for (index, child) in children.iter().enumerate() {
                    // A later keyword may follow `$$$`, or be one that the parser made up to recover from an error.
                    let opens = index == 0 && children.get(1).is_some_and(|next| !is_ellipsis(next));
                    let rest = &children[index + 1..];
                    self.add(child, opens, if rest.is_empty() { after_last.clone() } else { self.first_mark(rest) });
                }
            }
        }
    }

    /// The name or opening bracket that these siblings start with, past other unnamed tokens.
    fn first_mark(&self, siblings: &[PatternNode]) -> Option<String> {
        let is_mark = |node: &&PatternNode| !node.is_trivial() || node.fixed_string() == "(";
        match siblings.iter().find(is_mark)? {
            PatternNode::MetaVar { .. } => None,
            PatternNode::Internal { children, .. } => self.first_mark(children),
            PatternNode::Terminal { text, kind_id, .. } => {
                let is_name = self.kind(*kind_id).ends_with("identifier") && text.as_bytes().iter().all(is_word_byte);
                (is_name || self.kind(*kind_id) == "(").then(|| text.clone())
            }
        }
    }

    /// False if another name comes before `follower` does. Anything that is hard to read counts as a yes.
    fn may_lead_to(&self, follower: &str, rest: &[u8]) -> bool {
        let window = &rest[..rest.len().min(MAX_GAP)];
        for token in window.chunk_by(|a, b| is_word_byte(a) && is_word_byte(b)) {
            let is_cut_short = token.as_ptr_range().end == window.as_ptr_range().end && window.len() < rest.len();
            let may_be_comment = matches!(token, b"/" | b"#" | b"<" | b"-") || !token.is_ascii();
            if token == follower.as_bytes() || may_be_comment || is_cut_short {
                return true;
            }
            let is_keyword = || self.grammar.id_for_node_kind(&String::from_utf8_lossy(token), false) != 0;
            if is_word_byte(&token[0]) && !is_keyword() {
                return false;
            }
        }
        window.len() < rest.len()
    }

    fn starts<'a>(&'a self, word: &'a Word, text: &'a [u8], mut from: usize) -> impl Iterator<Item = usize> + 'a {
        let every_start = std::iter::from_fn(move || {
            let start = from + word.finder.find(text.get(from..)?)?;
            from = start + 1;
            Some(start)
        });
        every_start.filter(move |&start| {
            let rest = &text[start + word.finder.needle().len()..];
            // A digit before it may end a number, as in Python's `1if`.
            let has_prefix = text[..start].last().is_some_and(|byte| is_word_byte(byte) && !byte.is_ascii_digit());
            let is_part = word.is_name && (has_prefix || rest.first().is_some_and(is_word_byte));
            !is_part && word.follower.as_ref().is_none_or(|follower| self.may_lead_to(follower, rest))
        })
    }

    /// Whether `text` could hold a match.
    pub(crate) fn passes(&self, text: &str) -> bool {
        let after =
            |from, word: &Word| Some(self.starts(word, text.as_bytes(), from).next()? + word.finder.needle().len());
        self.words.iter().try_fold(0, after).is_some()
    }

    /// Ascending offsets of which any match covers at least one, or `None` for a pattern without words.
    pub(crate) fn anchors(&self, text: &str) -> Option<Vec<usize>> {
        self.words.iter().map(|word| self.starts(word, text.as_bytes(), 0).collect::<Vec<_>>()).min_by_key(Vec::len)
    }
}

fn is_ellipsis(node: &PatternNode) -> bool {
    matches!(node, PatternNode::MetaVar { meta_var: MetaVariable::Multiple | MetaVariable::MultiCapture(_) })
}

/// The start of `text`, up to what looks like a top-level definition after `byte`, if that saves enough to try.
///
/// If this part parses without error it was indeed whole items, which nothing later in the file can change.
pub(crate) fn whole_items_through(text: &str, byte: usize) -> Option<&str> {
    const OPENERS: [&str; 8] = ["def ", "class ", "export ", "function ", "const ", "fn ", "pub ", "func "];
    let opens_item = |&start: &usize| {
        let follows_item = ["\n\n", "\n\r\n", "*/\n"].iter().any(|end| text[..start].ends_with(end));
        follows_item && OPENERS.iter().any(|opener| text[start..].starts_with(opener))
    };
    let mut line_starts = memchr::memchr_iter(b'\n', text.as_bytes().get(byte..)?).map(|at| byte + at + 1);
    let (start, rest) = text.split_at(line_starts.find(opens_item)?);
    // A comment that was cut open might still parse, as something else.
    let is_in_comment = rest.find("*/").is_some_and(|end| !rest[..end].contains("/*"));
    (rest.len() > text.len() / 5 && !is_in_comment).then_some(start)
}
