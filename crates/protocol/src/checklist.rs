//! The lines of the file that [`Event::Checklist`](crate::Event::Checklist) names.

const MOST_LINES: usize = 2000;

/// One box of a Markdown list.
#[derive(Clone, Debug, PartialEq)]
pub struct ChecklistItem {
    /// From 1.
    pub line: usize,
    /// Whether it is ticked.
    pub is_done: bool,
    /// Without its markup.
    pub text: String,
}

impl ChecklistItem {
    /// The boxes among the first lines of a file.
    pub fn all(lines: impl Iterator<Item = impl ToString>) -> Vec<Self> {
        (1..).zip(lines.take(MOST_LINES)).filter_map(|(line, text)| Self::read(line, &text.to_string())).collect()
    }

    fn read(line: usize, text: &str) -> Option<Self> {
        let text = text.trim_start().trim_start_matches(|character: char| character.is_ascii_digit());
        let (mark, text) =
            text.strip_prefix(['-', '*', '+', '.', ')'])?.trim_start().strip_prefix('[')?.split_once(']')?;
        let is_done = mark.eq_ignore_ascii_case("x");
        (is_done || mark == " ").then(|| Self { line, is_done, text: text.trim().replace("**", "").replace('`', "") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_read_in_every_kind_of_list() {
        let read = |text| ChecklistItem::read(1, text).map(|item| (item.is_done, item.text));
        assert_eq!(read("- [ ] Read **it**\r\n"), Some((false, "Read it".to_owned())));
        assert_eq!(read("  * [X] Fix `f`"), Some((true, "Fix f".to_owned())));
        assert_eq!(read("12. [x] Test"), Some((true, "Test".to_owned())));
        assert_eq!(read("- [docs](a.md)"), None);
        assert_eq!(read("[ ] no list"), None);
    }
}
