//! A guess at what a request wants, going by its first word. It chooses the advice that goes with the request, and has
//! no say in whether a file is changed.

use crate::code::words;

const QUESTION: &str = "what which where who why when how is are does explain describe show list tell summarise \
    summarize review";
const COMMAND: &str = "run execute install commit";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Question,
    Command,
    /// Anything else may be one.
    Change,
}

impl Intent {
    pub fn of(request: &str) -> Intent {
        let is_courtesy = |word: &&str| is_among(word, "please can could would you now then");
        match words(request).find(|word| !is_courtesy(word)) {
            Some(first) if is_among(first, QUESTION) => Intent::Question,
            Some(first) if is_among(first, COMMAND) => Intent::Command,
            _ => Intent::Change,
        }
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|other| word.eq_ignore_ascii_case(other))
}
