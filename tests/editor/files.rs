//! Files that are large, odd or changed from outside, and text that isn't saved.

use benchmate_testkit::{Signal, sandbox, wait_until};

use super::{editing, numbered, open};

#[test]
fn a_binary_file_and_a_pipe_get_a_notice() {
    let sandbox = sandbox!();
    sandbox.write("a.bin", b"\x00\x01\x02");
    let mut tui = sandbox.tui(&["a.bin"]);
    tui.wait_for("binary");
    tui.type_text("x");
    tui.press("ctrl+s");
    assert_eq!(tui.quit(), Some(0));
    assert_eq!(sandbox.read_bytes("a.bin"), b"\x00\x01\x02");

    assert!(sandbox.program("mkfifo").arg("queue").status().unwrap().success());
    let mut tui = sandbox.tui(&["."]);
    tui.click_on("queue");
    tui.wait_for("pipe");
}

#[test]
fn a_line_of_megabytes_is_edited_at_both_ends() {
    let middle = "0123456789".repeat(200_000);
    let (sandbox, mut tui) = editing("a.txt", &format!("<{middle}>"));
    tui.press("a end b up down ctrl+s");
    tui.wait_for("Ln 1, Col 2000005");
    wait_until("the save", || sandbox.read("a.txt") == format!("a<{middle}>b"));
}

#[test]
fn an_outside_change_keeps_the_cursor_on_its_line_and_the_unsaved_text() {
    let (sandbox, mut tui) = editing("a.txt", &numbered(9));
    tui.press("down down down down end");
    tui.type_text(" mine");
    tui.wait_for("line 5 mine");
    sandbox.write("a.txt", format!("outside\n{}", numbered(9)));
    tui.wait_for("Ln 6, Col 12");
    tui.press("! ctrl+s");
    sandbox.wait_for_file("a.txt", &format!("outside\n{}", numbered(9).replace("line 5", "line 5 mine!")));
}

#[test]
fn quitting_asks_about_unsaved_text_but_not_after_a_save() {
    let (sandbox, mut tui) = editing("a.txt", "");
    tui.press("x ctrl+q");
    tui.wait_for("a.txt has unsaved changes");
    tui.press("esc y ctrl+s ctrl+q");
    assert_eq!(tui.wait_exit(), Some(0));
    assert_eq!(sandbox.read("a.txt"), "xy");
}

#[test]
fn unsaved_text_comes_back_after_a_signal() {
    let (sandbox, mut tui) = editing("a.txt", "old\n");
    tui.type_text("precious ");
    tui.wait_for("precious old");
    tui.signal(Signal::HUP);
    tui.wait_exit();
    assert_eq!(sandbox.read("a.txt"), "old\n");

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("precious old");
    tui.wait_for("a.txt ●");
    tui.press("ctrl+s");
    sandbox.wait_for_file("a.txt", "precious old\n");
}

#[test]
fn a_failed_save_keeps_the_text_and_says_so() {
    let (sandbox, mut tui) = editing("a.txt", "old\n");
    tui.press("x");
    tui.wait_for("a.txt ●");
    std::fs::remove_file(sandbox.path("a.txt")).unwrap();
    sandbox.write("a.txt/inner", "");
    tui.press("ctrl+s");
    tui.wait_for("folder");
    tui.wait_for("xold");
    tui.wait_for("a.txt ●");
}

#[test]
fn the_users_own_editor_gets_the_saved_file_and_its_change_is_shown() {
    let sandbox = sandbox!();
    let script = sandbox.write_executable(sandbox.home().join("append"), "#!/bin/sh\necho \"$1\" >> \"$2\"\n");
    let sandbox = sandbox.with_env("EDITOR", format!("'{}' 'from elsewhere'", script.display()));
    sandbox.write("a.txt", "old\n");
    let mut tui = open(&sandbox, "a.txt");
    tui.press("x alt+e");
    tui.wait_for("from elsewhere");
    assert_eq!(sandbox.read("a.txt"), "xold\nfrom elsewhere\n");
}

#[test]
fn a_deleted_file_is_marked_and_saving_brings_it_back() {
    let (sandbox, mut tui) = editing("a.txt", "old\n");
    std::fs::remove_file(sandbox.path("a.txt")).unwrap();
    // Coming to a tab looks at its file, whether or not the watcher has started yet.
    tui.press("alt+.");
    tui.wait_for("a.txt (deleted)");
    tui.press("ctrl+s");
    sandbox.wait_for_file("a.txt", "old\n");
}

#[test]
fn a_copy_is_saved_under_a_new_name_but_never_over_a_file() {
    let (sandbox, mut tui) = editing("a.txt", "old\n");
    sandbox.write("taken.txt", "mine\n");
    tui.press("x");
    for (name, answer) in [("taken.txt", "exists already"), ("copy.txt", "copy.txt ×")] {
        tui.press("ctrl+k");
        tui.submit("save a copy");
        tui.wait_for("A new file");
        tui.press("ctrl+u");
        tui.submit(name);
        tui.wait_for(answer);
    }
    assert_eq!(
        [sandbox.read("a.txt"), sandbox.read("taken.txt"), sandbox.read("copy.txt")],
        ["old\n", "mine\n", "xold\n"]
    );
}
