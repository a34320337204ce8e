//! Ruling out files and subtrees by the words of a pattern, which is far cheaper than parsing or matching them.
//!
//! This may only ever pass too much. It rests on how ast-grep matches at its default strictness: each named token
//! of a pattern must equal a token of the code, in order, and so must each unnamed one unless it follows `$$$`.

use ast_grep_core::matcher::PatternNode;
use ast_grep_core::meta_var::MetaVariable;
use memchr::memmem::Finder;

/// The words that any match contains, in order.
#[derive(Default)]
pub(crate) struct Prefilter {
    words: Vec<Word>,
}

struct Word {
    finder: Finder<'static>,
    /// The lexer would have made one longer name of it and a letter beside it.
    is_name: bool,
}

impl Word {
    fn starts_in<'a>(&'a self, text: &'a [u8], mut from: usize) -> impl Iterator<Item = usize> + 'a {
        let joins = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_';
        let every_start = std::iter::from_fn(move || {
            let start = from + self.finder.find(text.get(from..)?)?;
            from = start + 1;
            Some(start)
        });
        every_start.filter(move |&start| {
            let after = text.get(start + self.finder.needle().len());
            let joined =
                text[..start].last().is_some_and(joins) || after.is_some_and(|it| joins(it) || it.is_ascii_digit());
            !(self.is_name && joined)
        })
    }
}

impl Prefilter {
    pub(crate) fn new(pattern: &PatternNode, grammar: &tree_sitter::Language) -> Prefilter {
        let mut filter = Prefilter::default();
        filter.add(pattern, false, grammar);
        filter
    }

    fn add(&mut self, node: &PatternNode, keyword_is_certain: bool, grammar: &tree_sitter::Language) {
        match node {
            PatternNode::MetaVar { .. } => {}
            PatternNode::Terminal { text, is_named, kind_id } => {
                let kind = grammar.node_kind_for_id(*kind_id).unwrap_or_default();
                // Unnamed tokens match by kind, which fixes their text only for a plain keyword.
                let is_keyword = keyword_is_certain && kind == text && text.bytes().all(|it| it.is_ascii_lowercase());
                if !text.is_empty() && (*is_named || is_keyword) {
                    let is_name = *is_named && kind.ends_with("identifier");
                    self.words.push(Word { finder: Finder::new(text.as_bytes()).into_owned(), is_name });
                }
            }
            PatternNode::Internal { children, .. } => {
                for (index, child) in children.iter().enumerate() {
                    // A later keyword may follow `$$$`, or be one that the parser made up to recover from an error.
                    let opens = index == 0 && children.get(1).is_some_and(|next| !is_ellipsis(next));
                    self.add(child, opens, grammar);
                }
            }
        }
    }

    /// Whether `text` could hold a match.
    pub(crate) fn passes(&self, text: &str) -> bool {
        let after =
            |from, word: &Word| Some(word.starts_in(text.as_bytes(), from).next()? + word.finder.needle().len());
        self.words.iter().try_fold(0, after).is_some()
    }

    /// Ascending offsets of which any match covers at least one, or `None` for a pattern without words.
    pub(crate) fn anchors(&self, text: &str) -> Option<Vec<usize>> {
        self.words.iter().map(|word| word.starts_in(text.as_bytes(), 0).collect::<Vec<_>>()).min_by_key(Vec::len)
    }
}

fn is_ellipsis(node: &PatternNode) -> bool {
    matches!(node, PatternNode::MetaVar { meta_var: MetaVariable::Multiple | MetaVariable::MultiCapture(_) })
}
