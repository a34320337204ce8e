//! Writing: lines, pastes, history, the queue and completion.

use benchmate_testkit::{Hold, Reply, wait_until};

use super::{Bench, numbered_lines};

#[test]
fn a_paste_sends_nothing_and_keeps_its_lines() {
    let mut bench = Bench::open(&[], [Reply::text("Got it.")]);
    bench.tui.type_text("one");
    bench.tui.press("ctrl+j");
    bench.tui.paste("two\r!touch x\r\nthree\x07\r");
    bench.ask("four", "Got it.");
    let requests = bench.model.requests();
    assert_eq!(requests.len(), 1);
    assert!(requests[0].last_message().contains("one\ntwo\n!touch x\nthree␇\nfour"), "{}", requests[0].body);
}

#[test]
fn a_large_paste_is_a_label_and_is_sent_whole_and_never_run() {
    let mut bench = Bench::open(&[], [Reply::text("Got it.")]);
    let pasted = format!("!touch x\n{}", numbered_lines(499));
    bench.tui.paste(&pasted);
    bench.tui.wait_for("[Paste 1: 500 lines]");
    bench.ask("why?", "Got it.");
    assert!(bench.model.requests()[0].last_message().contains(&format!("{pasted}why?")));
    bench.tui.wait_for("489 more lines");
}

#[test]
fn history_comes_back_in_the_next_run_and_keeps_the_draft() {
    let mut bench = Bench::open(&[], [Reply::text("Noted.")]);
    bench.ask("an old message", "Noted.");
    wait_until("the history", || {
        bench.sandbox.files_under(bench.sandbox.workspace()).iter().any(|f| f.ends_with("history.json"))
    });
    bench.tui.quit();
    let mut tui = bench.sandbox.tui(&["."]);
    tui.type_text("a draft");
    // The history is read in the background.
    wait_until("the old message", || {
        tui.press("up");
        tui.text().contains("an old message")
    });
    tui.press("down");
    tui.wait_for("a draft");
}

#[test]
fn a_queued_message_can_be_edited_or_dropped_before_the_model_sees_it() {
    let hold = Hold::new();
    let mut bench = Bench::open(&[], [Reply::text("First.").held(0, &hold), Reply::text("Second.")]);
    bench.tui.submit("go");
    hold.wait_reached();
    bench.tui.submit("forget this");
    let (_, row) = bench.tui.wait_for("queued forget this");
    let cross = bench.tui.screen().find_all("×").into_iter().find(|at| at.1 == row).unwrap();
    bench.tui.click(cross);
    bench.tui.wait_gone("forget this");
    bench.tui.submit("use red");
    bench.tui.wait_for("queued use red");
    bench.tui.press("up ctrl+w");
    bench.tui.submit("blue");
    bench.tui.wait_for("queued use blue");
    hold.release();
    let sent = bench.model.wait_for_request(1).user_text();
    assert!(sent.contains("use blue") && !sent.contains("use red") && !sent.contains("forget"), "{sent}");
}

#[test]
fn stopping_hands_queued_messages_back() {
    let hold = Hold::new();
    let mut bench = Bench::open(&[], [Reply::text("Never.").held(0, &hold)]);
    bench.tui.submit("go");
    hold.wait_reached();
    bench.tui.submit("and then this");
    bench.tui.wait_for("queued and then this");
    bench.tui.press("esc");
    bench.tui.wait_for("│ and then this");
    bench.tui.wait_for("Stopped.");
    bench.tui.press("ctrl+c");
    bench.tui.wait_gone("and then this");
}

#[test]
fn tab_completes_paths_and_the_file_is_attached() {
    let mut bench =
        Bench::with(&[], [Reply::text("Seen.")], |sandbox| drop(sandbox.write("src/parser.py", "marker = 1\n")));
    bench.tui.type_text("explain @pars");
    bench.tui.press("tab");
    bench.tui.wait_for("explain @src/parser.py");
    bench.ask("", "Seen.");
    assert!(bench.model.requests()[0].user_text().contains("marker = 1"));
}

#[test]
fn tab_completes_built_in_and_custom_commands() {
    let mut bench = Bench::with(&[], [Reply::text("Greeted.")], |sandbox| {
        sandbox.write(sandbox.workspace().join("commands/greet.md"), "Say hello to $ARGUMENTS.");
    });
    bench.tui.type_text("/statu");
    bench.tui.press("tab enter");
    bench.tui.wait_for("Session");
    bench.tui.type_text("/gre");
    bench.tui.wait_for("/greet");
    bench.tui.press("tab");
    bench.ask("the moon", "Greeted.");
    assert!(bench.model.requests()[0].user_text().contains("Say hello to the moon."));
}

#[test]
fn tab_completes_models() {
    let mut bench = Bench::open(&[], []);
    bench.tui.type_text("/model moc");
    bench.tui.wait_for("│ mock-model");
    bench.tui.press("tab");
    bench.tui.wait_for("/model mock-model");
}

#[test]
fn a_mistyped_command_is_kept_and_not_sent_but_a_path_is_a_message() {
    let mut bench = Bench::open(&[], [Reply::text("A path.")]);
    bench.tui.submit("/nonsense here");
    bench.tui.wait_for("There is no command /nonsense.");
    bench.tui.wait_for("│ /nonsense here");
    bench.tui.press("ctrl+u");
    bench.ask("/usr/lib is what?", "A path.");
    assert_eq!(bench.model.requests().len(), 1);
}

#[test]
fn shift_tab_goes_round_the_modes() {
    let mut bench = Bench::open(&[], []);
    for mode in ["auto", "plan", "ask"] {
        bench.tui.press("shift+tab");
        bench.tui.wait_until(mode, |screen| screen.last_row().to_lowercase().contains(mode));
    }
}

#[test]
fn the_output_of_a_users_command_reaches_the_model() {
    let mut bench = Bench::open(&[], [Reply::text("I saw.")]);
    bench.ask("!echo $((6 * 7))nd", "42nd");
    bench.ask("and?", "I saw.");
    assert!(bench.model.requests()[0].body.contains("42nd"));
}

#[test]
fn the_open_file_and_selection_go_with_a_message() {
    let mut bench = Bench::with(&[], [Reply::text("Seen.")], |sandbox| drop(sandbox.write("a.py", numbered_lines(9))));
    bench.tui.click_on("a.py");
    bench.tui.click_on("value_3");
    bench.tui.press("shift+down shift+right");
    bench.tui.wait_for(" a.py:3-4 ");
    bench.tui.press("alt+3");
    bench.ask("what is this?", "Seen.");
    assert!(bench.model.requests()[0].user_text().contains("a.py:3-4"));
}
