//! Several views of one buffer. Only a debug build has the command that adds one.
#![cfg(debug_assertions)]

use benchmate_testkit::{Sandbox, Tui, sandbox};

use super::{numbered, open};

/// `a.txt` with its start in the upper view, and its end in the lower, which has the keyboard.
fn two_views() -> (Sandbox, Tui) {
    let sandbox = sandbox!().with_config("[keys]\n\"editor.split\" = \"f10\"\n");
    sandbox.write("a.txt", numbered(200));
    sandbox.write("b.txt", "other\n");
    let mut tui = open(&sandbox, "a.txt");
    tui.press("down f10 ctrl+end");
    tui.wait_until("both ends", |screen| screen.contains("line 3 ") && screen.contains("line 200"));
    (sandbox, tui)
}

#[test]
fn each_view_has_its_own_cursor_and_place_in_the_one_text() {
    let (sandbox, mut tui) = two_views();
    tui.type_text("end");
    tui.click_on("line 3 ");
    tui.type_text("first\r");
    tui.wait_until("both edits", |screen| screen.contains("  2   first") && screen.contains("202   end"));
    tui.click_on("line 200");
    tui.type_text("ing");
    tui.press("ctrl+s");
    sandbox.wait_for_file("a.txt", &(numbered(200).replacen("line 2\n", "first\nline 2\n", 1) + "ending"));
}

#[test]
fn every_view_follows_a_change_on_disk_and_a_deletion_in_another_view() {
    let (sandbox, mut tui) = two_views();
    sandbox.write("a.txt", format!("new\n{}", numbered(200)));
    tui.wait_until("the change", |screen| screen.contains("  1   new") && screen.contains("201   line 200"));
    tui.press("ctrl+a x");
    tui.wait_until("the text twice", |screen| screen.find_all("  1   x").len() == 2);
}

#[test]
fn a_view_stays_while_another_tile_shows_another_file_and_goes_with_its_buffer() {
    let (_sandbox, mut tui) = two_views();
    tui.click_on("b.txt");
    tui.wait_until("both files", |screen| screen.contains("line 3 ") && screen.contains("other"));
    tui.click_on("line 3 ");
    tui.wait_for("Ln 2, Col 1");
    tui.press("ctrl+w");
    tui.wait_gone("line 3 ");
    tui.wait_for("other");
}
