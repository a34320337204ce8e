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
    tui.wait_for("blocked");
    assert!(!outside.exists());
    answer(&mut tui, "y", || outside.exists());
    assert_has(&model.wait_for_request(1).tool_results()[0], "again outside");
}

#[test]
fn the_status_bar_says_when_there_is_no_sandbox() {
    let (_model, sandbox) = calling([]);
    let sandbox = sandbox.with_config("[sandbox]\nenabled = false");
    let tui = sandbox.tui(&["--mode", "auto", "."]);
    tui.wait_until("the warning", |screen| screen.last_row().contains("no sandbox"));
}
