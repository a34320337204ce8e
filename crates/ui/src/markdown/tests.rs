use super::*;
use crate::text;

fn rows(markdown: &mut Markdown, look: &mut Look) -> Vec<Row> {
    (0..markdown.len()).flat_map(|block| markdown.rows(block, look).to_vec()).collect()
}

fn shown(row: &Row) -> String {
    format!("{}{}", row.margin.text(), row.text()).trim_end().to_owned()
}

#[track_caller]
fn check(source: &str, width: usize, expected: &[&str]) {
    let rows = rows(&mut Markdown::whole(source), &mut Look::new(&Theme::for_tests(), width));
    assert_eq!(rows.iter().map(shown).collect::<Vec<_>>(), expected);
}

#[test]
fn prose_wraps_at_words_and_keeps_what_only_looks_like_markup() {
    check("# Title\nSome *long* words here.\n\nNext", 12, &["Title", "", "Some long", "words here.", "", "Next"]);
    check("Vec<T> in pkg/__init__.py", 40, &["Vec<T> in pkg/__init__.py"]);
    check("[docs](https://a.test/x)", 40, &["docs (https://a.test/x)"]);
    check("日本語の文章です", 7, &["日本語", "の文章", "です"]);
    check("a\x1b[2Jb", 20, &["a␛[2Jb"]);
}

#[test]
fn lists_and_quotes_hang() {
    check(
        "- one two three\n  - in\n- [x] done\n\n> said",
        11,
        &["• one two", "  three", "  ◦ in", "• [x] done", "", "▎ said"],
    );
    check(
        "1. Run:\n   ```\n   make\n     it\n   ```\n   Then look.\n2. End",
        20,
        &["1. Run:", "", "", " make", "   it", "", "   Then look.", "2. End"],
    );
}

#[test]
fn a_table_is_a_grid_that_wraps_and_a_list_where_that_cannot_fit() {
    let table = "| name | n |\n|---|--:|\n| a long cell here | 1 |\n| b | 22 |";
    check(
        table,
        30,
        &["name             │  n", "─────────────────┼───", "a long cell here │  1", "b                │ 22"],
    );
    let rule = "────────────┼───";
    check(table, 16, &["name        │  n", rule, "a long cell │  1", "here        │", rule, "b           │ 22"]);
    check(table, 12, &["name: a long", "cell here", "n: 1", "", "name: b", "n: 22"]);
}

#[test]
fn a_fence_is_copied_as_written_and_a_shorter_fence_inside_it_is_text() {
    let markdown = Markdown::whole("- x\n  ````md\n  ```\n  \ttab\n  ```\n  ````\nafter");
    assert_eq!(markdown.code(0).unwrap(), "```\n\ttab\n```\n");
    assert_eq!(markdown.code(1), None);
}

#[test]
fn output_keeps_its_colours_and_loses_every_other_escape() {
    use ratatui::style::{Color, Style};
    let theme = Theme::for_tests();
    let output = "\x1b[1;38;5;1mred\x1b[0m \x1b]52;c;eA==\x07\x1b[2Jplain\n10%\r99%\x1b[K\n\x1b]0;never ends\na\tb";
    let lines = ansi::parse(output, &theme, Style::new());
    assert_eq!(lines.iter().map(Styled::text).collect::<Vec<_>>(), ["red plain", "99%", "", "a       b"]);
    let red = Style::new().fg(theme.foreign(Color::Indexed(1))).bold();
    assert_eq!(lines[0].spans(0..9).collect::<Vec<_>>(), [("red", red), (" plain", Style::new())]);
}

const PIECES: &[&str] = &[
    "word ",
    "\n",
    "\n",
    "\n\n",
    "```",
    "```\n",
    "~~~\n",
    "- ",
    "1. ",
    "  ",
    "    ",
    "> ",
    "# ",
    "**",
    "`",
    "| a | b |\n",
    "|---|---|\n",
    "界",
    "é",
    "e\u{301}",
    "\t",
    "\r\n",
    "\x1b",
    "src/a.rs:3 ",
    "[x](a.rs)",
    "<b>",
    "---\n",
    "[",
    "](u)",
];

#[test]
fn any_split_of_any_text_ends_in_the_same_rows_and_they_fit() {
    let theme = Theme::for_tests();
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..300 {
        let mut source: String = (0..random.usize(..60)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let is_long = round % 50 == 0;
        if is_long {
            source = source.repeat(30) + &"long ".repeat(1000) + &source;
        }
        let look = &mut Look::new(&theme, random.usize(12..60));
        let mut streamed = Markdown::default();
        let mut rest = source.as_str();
        while !rest.is_empty() {
            let (delta, after) =
                rest.split_at(rest.ceil_char_boundary(random.usize(1..if is_long { 900 } else { 12 })));
            streamed.push(delta);
            rows(&mut streamed, look);
            rest = after;
        }
        streamed.finish();
        let whole = rows(&mut Markdown::whole(&source), look);
        assert_eq!(rows(&mut streamed, look), whole, "{source:?}");
        for row in whole.iter().map(shown) {
            assert!(text::width(&row) <= look.width && !row.contains(char::is_control), "{row:?} of {source:?}");
        }
    }
}

/// Counts rows instead of time: what a delta makes stale must not grow with the text before it.
#[test]
fn a_delta_redoes_a_bounded_number_of_rows_whatever_the_text() {
    let theme = Theme::for_tests();
    let look = &mut Look::new(&theme, 80);
    for (start, unit) in [
        ("", "A short paragraph of a few words.\n\n"),
        ("```\n", "let value = compute(argument) + 1;\n"),
        ("", "- an item in one very long list\n"),
        ("- top\n", "    - an item in one nested list\n"),
        ("| a | b |\n|---|---|\n", "| one cell of text | and another |\n"),
        ("", "one paragraph without a line end "),
        ("```\n", "x"),
    ] {
        let source = start.to_owned() + &unit.repeat(200_000 / unit.len());
        let mut markdown = Markdown::default();
        let mut earlier = None;
        for (index, delta) in source.as_bytes().chunks(20).enumerate() {
            markdown.push(str::from_utf8(delta).unwrap());
            if index % 997 == 996 {
                assert!(markdown.rows(markdown.len() - 1, look).len() < 200, "{unit:?}");
                let first = markdown.rows(0, look);
                assert!(Rc::ptr_eq(earlier.get_or_insert_with(|| first.clone()), &first), "{unit:?}");
            }
        }
    }
}
