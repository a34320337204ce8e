//! Several files at once.

use benchmate_testkit::{Sandbox, Tui, sandbox};

use super::{editing, numbered, open};

fn with_files(names: &[&str]) -> (Sandbox, Tui) {
    let sandbox = sandbox!();
    for name in names {
        sandbox.write(name, format!("inside {name}\n{}", numbered(200)));
    }
    let mut tui = open(&sandbox, names[0]);
    for name in &names[1..] {
        tui.press("ctrl+p");
        tui.submit(name);
        tui.wait_for(&format!("{name} ×"));
    }
    (sandbox, tui)
}

#[test]
fn tabs_switch_close_and_reopen() {
    let (_sandbox, mut tui) = with_files(&["a.txt", "b.txt"]);
    tui.press("ctrl+pageup");
    tui.wait_for("inside a.txt");
    tui.click_on("b.txt ×");
    tui.wait_for("inside b.txt");
    tui.press("down down ctrl+w");
    tui.wait_gone("b.txt ×");
    tui.press("alt+t");
    tui.wait_until("b.txt as it was", |screen| screen.contains("inside b.txt") && screen.contains("Ln 3, Col 1"));
}

#[test]
fn closing_an_unsaved_tab_asks() {
    let (sandbox, mut tui) = editing("a.txt", "old\n");
    tui.press("x ctrl+w");
    tui.wait_for("a.txt has unsaved changes");
    tui.press("d");
    tui.wait_for("Open a file");
    tui.press("alt+t home y ctrl+w");
    tui.wait_for("a.txt has unsaved changes");
    tui.press("s");
    sandbox.wait_for_file("a.txt", "yold\n");
}

#[test]
fn save_all_saves_every_tab() {
    let (sandbox, mut tui) = with_files(&["a.txt", "b.txt"]);
    tui.press("ctrl+a b alt+. ctrl+a a");
    tui.wait_for("b.txt ●");
    tui.press("alt+s");
    sandbox.wait_for_file("a.txt", "a");
    sandbox.wait_for_file("b.txt", "b");
}

#[test]
fn the_active_tab_stays_visible_when_they_overflow() {
    let names =
        ["first_of_the_files.txt", "second_of_the_files.txt", "third_of_the_files.txt", "last_of_the_files.txt"];
    let (_sandbox, mut tui) = with_files(&names);
    tui.wait_for("‹");
    tui.press("alt+.");
    tui.wait_until("the first tab", |screen| screen.contains("first_of_the_files.txt ×") && screen.contains("›"));
}

#[test]
fn tabs_and_cursors_come_back_in_the_next_run() {
    let (sandbox, mut tui) = with_files(&["a.txt", "b.txt", "c.txt"]);
    tui.press("alt+, ctrl+g");
    tui.submit("150:4");
    tui.wait_for("Ln 150, Col 4");
    assert_eq!(tui.quit(), Some(0));

    let tui = sandbox.tui(&["."]);
    for text in ["a.txt ×", "b.txt ×", "c.txt ×", "Ln 150, Col 4", "line 149"] {
        tui.wait_for(text);
    }
}
