//! Find and replace.

use super::{editing, numbered};

#[test]
fn find_counts_the_matches_and_goes_round() {
    let (_sandbox, mut tui) = editing("a.txt", "Cat\ncat\nconcat\n");
    tui.press("ctrl+f");
    tui.type_text("cat");
    tui.wait_for("1 of 3");
    tui.press("up");
    tui.wait_for("3 of 3");
    tui.press("alt+c alt+w");
    tui.wait_for("1 of 1");
    tui.wait_for("Ln 2, Col 4");
    tui.type_text("s");
    tui.wait_for("No results");
}

#[test]
fn replace_takes_one_match_or_all_in_one_step_of_undo() {
    let (sandbox, mut tui) = editing("a.txt", "a=1\nb=2\nc=3\n");
    tui.press("ctrl+h alt+r");
    tui.type_text(r"(\w)=(");
    tui.wait_for("unclosed group");
    tui.type_text(r"\d)");
    tui.press("tab");
    tui.type_text("$2_$1");
    tui.press("enter alt+a esc ctrl+s");
    sandbox.wait_for_file("a.txt", "1_a\n2_b\n3_c\n");
    tui.press("ctrl+z ctrl+s");
    sandbox.wait_for_file("a.txt", "1_a\nb=2\nc=3\n");
}

#[test]
fn a_large_file_is_searched_in_the_background() {
    let (_sandbox, mut tui) = editing("a.log", &numbered(60_000));
    tui.press("ctrl+f");
    tui.type_text("line 59999");
    tui.wait_for("Ln 59999,");
    tui.wait_for("1 of 1");
}

#[test]
fn a_query_that_comes_to_match_nothing_leaves_the_cursor_where_it_was() {
    let (_sandbox, mut tui) = editing("a.txt", "start\nfind me\n");
    tui.press("ctrl+f f i");
    tui.wait_for("Ln 2, Col 3");
    tui.press("x");
    tui.wait_for("No results");
    tui.wait_for("Ln 1, Col 1");
}
