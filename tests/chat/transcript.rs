//! What the transcript shows, and how it scrolls, folds and copies.

use benchmate_testkit::{Hold, Model, Reply, Screen, json, sandbox};

use super::Bench;

#[test]
fn without_a_model_the_pane_says_how_to_connect_one() {
    let sandbox = sandbox!();
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("No model is connected yet.");
    tui.press("esc");
    tui.wait_for("Type /setup to connect one.");
}

#[test]
fn markdown_streams_with_tables_and_highlighted_code() {
    let hold = Hold::new();
    let answer = "## Plan\n\nUse **care**.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\ndef answer():\n    return x\n```\nThe end.";
    let mut bench = Bench::open(&[], [Reply::text(answer).chunked(5).held(6, &hold)]);
    bench.tui.submit("go");
    bench.tui.wait_for("Use care.");
    assert!(!bench.tui.text().contains("The end."));
    hold.release();
    bench.tui.wait_for("The end.");
    let screen =
        bench.tui.wait_until("colours", |screen| screen.style_of("return").fg != screen.style_of("The end").fg);
    assert!(screen.contains("1 │ 2") && screen.style_of("care").bold && !screen.contains("```"), "{}", screen.text());
    bench.tui.press("f4");
    bench.tui.wait_for_copy("def answer():\n    return x");
}

#[test]
fn thinking_and_tool_calls_are_folded_until_clicked() {
    let read = Reply::call("grep", json!({"pattern": "side$"})).thinking("A private musing.");
    let mut bench =
        Bench::with(&[], [read, Reply::text("All read.")], |sandbox| drop(sandbox.write("a.txt", "inside\n")));
    bench.ask("go", "All read.");
    let text = bench.tui.text();
    assert!(text.contains("✓ grep side$") && !text.contains("musing") && !text.contains("inside"), "{text}");
    bench.tui.click_on("Thought");
    bench.tui.wait_for("A private musing.");
    bench.tui.click_on("grep");
    bench.tui.wait_for("inside");
    bench.tui.click_on("grep");
    bench.tui.wait_gone("inside");
}

#[test]
fn a_command_shows_live_output_in_colour_and_no_other_escape() {
    let script = "printf '\\033[31mscarlet\\033[0m plain \\033]0;retitled\\007\\033[2J\\n'\nuntil [ -e go ]; do sleep 0.05; done\nexit 3\n";
    let replies = [Reply::call("bash", json!({"command": "sh run.sh"})), Reply::text("It failed \x1b]0;retitled\x07.")];
    let mut bench = Bench::with(&["-y"], replies, |sandbox| drop(sandbox.write("run.sh", script)));
    bench.tui.submit("go");
    let screen = bench.tui.wait_until("live output", |screen| screen.contains("scarlet plain"));
    assert!(screen.contains("● bash sh run.sh"), "{}", screen.text());
    assert_ne!(screen.style_of("scarlet").fg, screen.style_of("plain").fg);
    bench.sandbox.write("go", "");
    bench.tui.wait_for("It failed");
    bench.tui.wait_for("✗ bash sh run.sh");
    assert!(!String::from_utf8_lossy(&bench.tui.raw_output()).contains("\x1b]0;retitled"));
}

#[test]
fn scrolling_back_is_not_yanked_by_streaming() {
    let hold = Hold::new();
    let answer: String = (1..=200).map(|line| format!("row {line:03}.\n")).collect();
    let mut bench = Bench::open(&[], [Reply::text(answer).chunked(9).held(100, &hold)]);
    bench.tui.submit("go");
    hold.wait_reached();
    bench.tui.wait_for("row 099.");
    bench.tui.press("pageup");
    bench.tui.wait_for("Ctrl+End");
    let before = bench.tui.wait_for("row 065.");
    hold.release();
    bench.tui.wait_for("Ask anything");
    assert_eq!(bench.tui.screen().find("row 065."), Some(before));
    bench.tui.press("ctrl+end");
    bench.tui.wait_for("row 200.");
}

#[test]
fn a_selection_joins_wrapped_rows_and_stays_inside_the_pane() {
    let sentence = format!("Start {}finish", "of a sentence that wraps ".repeat(4));
    let mut bench =
        Bench::with(&[], [Reply::text(format!("- {sentence}"))], |sandbox| drop(sandbox.write("a.txt", "")));
    bench.ask("go", "finish");
    let (from, (column, row)) = (bench.tui.wait_for("Start"), bench.tui.wait_for("finish"));
    assert!(row > from.1);
    bench.tui.drag(from, (column + 5, row));
    bench.tui.press("ctrl+c");
    bench.tui.wait_for_copy(&sentence);
}

#[test]
fn a_retry_counts_down_and_esc_ends_it() {
    let mut bench = Bench::open(&[], [Reply::error(429, "slow down").header("Retry-After", "55")]);
    bench.tui.submit("go");
    let (_, row) = bench.tui.wait_for("Retry 1 in");
    let seconds = |screen: &Screen| screen.row(row).split_once("Retry 1 in ")?.1.split('s').next()?.parse::<u32>().ok();
    let first = seconds(&bench.tui.screen());
    bench.tui.wait_until("a lower count", |screen| seconds(screen).is_some_and(|left| Some(left) < first));
    bench.tui.press("esc");
    bench.tui.wait_for("Stopped.");
}

#[test]
fn a_reply_that_broke_off_is_not_shown_twice() {
    let replies = [Reply::text("first try, cut off").chunked(9).cut(2), Reply::text("second try")];
    let mut bench = Bench::open(&[], replies);
    bench.ask("go", "second try");
    assert!(!bench.tui.text().contains("first try"));
}

#[test]
fn a_turn_that_did_not_finish_says_so() {
    let replies = [Reply::call("glob", json!({"pattern": "*"})), Reply::error(400, "no-such-thing")];
    let mut bench = Bench::open(&["--max-steps", "1"], replies);
    bench.tui.submit("go");
    bench.tui.wait_for("Enter goes on");
    assert!(bench.tui.text().contains("Not finished."));
    bench.tui.submit("again");
    bench.tui.wait_for("no-such-thing");
}

#[test]
fn a_subagents_steps_show_while_it_works() {
    let hold = Hold::new();
    let replies = [
        Reply::call("agent", json!({"task": "Survey"})),
        Reply::call("glob", json!({"pattern": "*.lock"})),
        Reply::text("No locks.").held(0, &hold),
        Reply::text("Surveyed."),
    ];
    let mut bench = Bench::open(&[], replies);
    bench.tui.submit("go");
    bench.tui.wait_for("● agent Survey");
    bench.tui.wait_for("│ glob *.lock");
    hold.release();
    bench.tui.wait_for("✓ agent Survey");
    bench.tui.wait_for("220 tokens");
}

#[test]
fn a_checklist_follows_its_file() {
    let write = Reply::call("write_file", json!({"path": "FIX_TODO.md", "content": "- [ ] Look\n- [ ] Mend\n"}));
    let tick = Reply::call("edit", json!({"path": "FIX_TODO.md", "old_string": "[ ] Look", "new_string": "[x] Look"}));
    let hold = Hold::new();
    let mut bench = Bench::open(&["-y"], [write, tick.held(0, &hold), Reply::text("Halfway.")]);
    bench.tui.submit("go");
    bench.tui.wait_for("0/2 done");
    hold.release();
    bench.tui.wait_until("a tick", |screen| ["1/2 done", "✓ Look", "● Mend"].iter().all(|text| screen.contains(text)));
}

#[test]
fn no_size_panics_with_everything_on_screen() {
    let answer =
        Reply::text("| 界 | b |\n|-|-|\n| 1 | 2 |\n```sh\nls\n```").and_call("bash", json!({"command": "touch x"}));
    let mut bench = Bench::open(&[], [answer]);
    bench.tui.submit("go");
    bench.tui.wait_for("Run this command?");
    bench.tui.submit("later");
    bench.tui.type_text("/");
    for (columns, rows) in [(80, 24), (30, 8), (9, 5), (4, 30), (2, 2), (120, 3)] {
        let drawn = bench.tui.raw_output().len();
        bench.tui.resize(columns, rows);
        benchmate_testkit::wait_until("a frame", || bench.tui.raw_output().len() > drawn);
    }
    bench.tui.resize(120, 36);
    bench.tui.press("backspace");
    bench.tui.wait_for("queued later");
}

#[test]
fn the_text_after_an_emoji_of_disputed_width_is_placed_afresh() {
    let model = Model::start([Reply::text("\u{26a0}\u{fe0f}after")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("go");
    let (column, row) = tui.wait_for("after");
    tui.wait_for_raw(format!("\x1b[2X\u{26a0}\u{fe0f}\x1b[{};{}H", row + 1, column + 1).as_bytes());
}
