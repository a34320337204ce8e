//! The card for a waiting approval.

use benchmate_testkit::{Reply, json, wait_until};

use super::Bench;

fn asking(command: &str) -> Bench {
    let mut bench = Bench::open(&[], [Reply::call("bash", json!({"command": command})), Reply::text("Over.")]);
    bench.tui.submit("go");
    bench.tui.wait_for("Run this command?");
    bench
}

/// A new card ignores clicks for a moment.
fn click_until_answered(bench: &mut Bench, button: &str) {
    let at = bench.tui.wait_for(button);
    wait_until("an answer", || {
        bench.tui.click(at);
        !bench.tui.text().contains("Run this command?")
    });
    bench.tui.wait_for("Over.");
}

#[test]
fn the_card_shows_the_command_the_part_that_asked_and_the_rule() {
    let mut bench = asking("ls && touch made");
    let screen = bench.tui.screen();
    let (column, row) = screen.find("$ ls && touch made").unwrap();
    assert!(!screen.style((column + 2, row)).underline && screen.style((column + 8, row)).underline);
    assert!(screen.contains("A rule would allow: touch") && screen.contains("? bash"), "{}", screen.text());
    click_until_answered(&mut bench, " Allow ");
    assert!(bench.sandbox.exists("made"));
}

#[test]
fn typing_answers_nothing_and_a_click_denies() {
    let mut bench = asking("touch made");
    bench.tui.submit("yes try 1");
    bench.tui.wait_for("queued yes try 1");
    click_until_answered(&mut bench, " Deny ");
    assert!(!bench.sandbox.exists("made"));
}

#[test]
fn a_command_too_long_for_the_card_says_what_is_hidden() {
    let mut bench = asking(&format!("touch a\n{}touch last-line", "true\n".repeat(24)));
    bench.tui.click_on("not shown: read all");
    bench.tui.press("end");
    bench.tui.wait_for("touch last-line");
}

#[test]
fn a_question_rings_the_bell_when_the_user_is_elsewhere() {
    let mut bench = Bench::open(&[], [Reply::call("bash", json!({"command": "touch made"}))]);
    bench.tui.send(b"\x1b[O");
    bench.tui.submit("go");
    bench.tui.wait_for_raw(b"\x07");
}
