//! Approving commands in the workbench.

use benchmate_needs::needs;
use benchmate_testkit::{Tui, wait_until};

use super::*;

/// An approval is deaf at first, so the key is repeated until it has had its effect.
fn answer(tui: &mut Tui, key: &str, mut has_worked: impl FnMut() -> bool) {
    tui.press("ctrl+r");
    wait_until("the answer to take effect", || {
        let is_done = has_worked();
        if !is_done {
            tui.press(key);
        }
        is_done
    });
}

#[test]
fn typing_while_an_approval_arrives_approves_nothing() {
    for (target, pane) in [(".", "alt+3"), ("a.txt", "alt+2")] {
        let hold = benchmate_testkit::Hold::new();
        let (_model, sandbox) = calling([bash("touch made").held(0, &hold)]);
        sandbox.write("a.txt", "\n");
        let mut tui = sandbox.tui(&[target]);
        tui.press("alt+3");
        tui.submit("go");
        hold.wait_reached();
        tui.press(pane);
        tui.type_text("ye");
        hold.release();
        tui.wait_for("read-only");
        tui.submit("s try 1");
        tui.type_text("yyy after");
        tui.wait_for("yyy after");
        assert!(tui.screen().contains("yes try 1") && tui.screen().contains("read-only"), "{}", tui.text());
        assert!(!sandbox.exists("made"));
    }
}

#[test]
fn a_rule_made_at_the_prompt_holds_in_the_next_run() {
    let (model, sandbox) = calling([bash("touch first")]);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("go");
    tui.wait_for("touch *");
    answer(&mut tui, "r", || sandbox.exists("first"));
    tui.wait_for("All done.");
    tui.quit();

    model.push(bash("touch second"));
    model.push(Reply::text("All done."));
    run_in(&sandbox, "ask").success();
    assert!(sandbox.exists("second"));
}

#[needs(sandbox)]
#[test]
fn a_blocked_command_can_be_run_again_outside_the_sandbox() {
    let (model, sandbox) = calling([bash("touch ~/outside")]);
    let outside = sandbox.home().join("outside");
    let mut tui = sandbox.tui(&["--mode", "auto", "."]);
    tui.submit("go");
    tui.wait_for("kept it from writing");
    assert!(!outside.exists());
    answer(&mut tui, "y", || outside.exists());
    assert_has(&model.wait_for_request(1).tool_results()[0], "again outside");
}

#[needs(sandbox)]
#[test]
fn a_second_run_that_trips_over_the_first_says_what_that_did() {
    let (model, sandbox) = calling([bash("mkdir made && echo step-$((6 * 7)) && touch ~/outside")]);
    let mut tui = sandbox.tui_sized(&["--mode", "auto", "."], 170, 36);
    tui.submit("go");
    tui.wait_for("kept it from writing");
    answer(&mut tui, "y", || model.requests().len() == 2);
    let result = &model.wait_for_request(1).tool_results()[0];
    assert_has(result, "File exists");
    assert_has(result, "what the first had done. That one printed:\nstep-42");
}

#[needs(sandbox)]
#[test]
fn the_network_takes_one_question_and_its_rule_covers_that_kind_of_command_alone() {
    let fetch = |name: &str| online(&format!("sh fetch.sh {name} 2>&1 | tail -3"));
    let server = Model::start([]);
    let (model, sandbox) = calling([fetch("first")]);
    let port = server.origin().rsplit(':').next().unwrap().to_owned();
    sandbox.write("fetch.sh", format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}' && touch $1; touch ~/outside"));
    let mut tui = sandbox.tui(&["--mode", "auto", "."]);
    tui.submit("go");
    tui.wait_for("allow: network:sh");
    answer(&mut tui, "r", || sandbox.exists("first"));
    tui.wait_for("All done.");
    tui.quit();
    assert!(!sandbox.exists(sandbox.home().join("outside")));

    std::fs::remove_file(sandbox.path("first")).unwrap();
    [fetch("first"), fetch("second"), Reply::text("All done.")].into_iter().for_each(|reply| model.push(reply));
    assert_needed_approval(&run_in(&sandbox, "auto"));
    assert!(sandbox.exists("first") && !sandbox.exists("second"));
}

#[test]
fn a_rule_for_a_command_with_a_setting_before_it_covers_other_arguments() {
    let (model, sandbox) = calling([bash("X=1 ./python -m pytest -q")]);
    sandbox.write_executable("python", "#!/bin/sh\ntouch ran-$#\n");
    let mut tui = sandbox.tui(&["."]);
    tui.submit("go");
    tui.wait_for("allow: X=1");
    answer(&mut tui, "r", || sandbox.exists("ran-3"));
    tui.wait_for("All done.");
    tui.quit();

    model.push(bash("X=1 ./python -m pytest -q tests/a.py"));
    model.push(bash("PATH=. ./python -m pytest -q a b"));
    model.push(Reply::text("All done."));
    assert_needed_approval(&run_in(&sandbox, "ask"));
    assert!(sandbox.exists("ran-4") && !sandbox.exists("ran-5"));
}

#[test]
fn the_status_bar_says_when_there_is_no_sandbox() {
    let (_model, sandbox) = calling([]);
    let sandbox = sandbox.with_config("[sandbox]\nenabled = false");
    let tui = sandbox.tui(&["--mode", "auto", "."]);
    tui.wait_until("the warning", |screen| screen.last_row().contains("no sandbox"));
}
