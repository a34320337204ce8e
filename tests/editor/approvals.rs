//! Approvals show themselves, and are answered only on purpose.

use benchmate_testkit::{Hold, Model, Reply, Sandbox, Tui, json, sandbox};

use super::{ask, numbered, open, replace};

fn run(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

/// Sends a prompt whose `reply` waits for the hold, with `a.txt` in the editor and the keyboard in the chat.
fn held(reply: Reply) -> (Model, Sandbox, Tui, Hold) {
    let hold = Hold::new();
    let model = Model::start([reply.held(0, &hold), Reply::text("All done.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "top\n\n\n\n\nbottom\n");
    sandbox.write("b.txt", "other\n");
    let mut tui = open(&sandbox, "a.txt");
    tui.press("alt+3");
    tui.submit("go");
    hold.wait_reached();
    (model, sandbox, tui, hold)
}

/// Lets the approval arrive in the middle of typing "yes try 1" and Enter.
fn type_across_the_approval(tui: &mut Tui, hold: &Hold) {
    tui.type_text("ye");
    hold.release();
    tui.wait_for("Ctrl+R review");
    tui.submit("s try 1");
    tui.wait_for("yes try 1");
}

#[test]
fn typing_in_the_chat_approves_nothing() {
    for reply in [run("touch made"), replace("a.txt", "bottom", "changed")] {
        let (model, sandbox, mut tui, hold) = held(reply);
        type_across_the_approval(&mut tui, &hold);
        tui.press("ctrl+r n");
        assert!(model.wait_for_request(1).user_text().contains("yes try 1"));
        assert!(!sandbox.exists("made"));
        assert_eq!(sandbox.read("a.txt"), "top\n\n\n\n\nbottom\n");
    }
}

#[test]
fn typing_in_the_editor_approves_nothing_and_stays_in_its_file() {
    for reply in [run("touch made"), replace("a.txt", "bottom", "changed"), replace("b.txt", "other", "changed")] {
        let (model, sandbox, mut tui, hold) = held(reply);
        tui.press("alt+2");
        type_across_the_approval(&mut tui, &hold);
        tui.press("ctrl+s");
        sandbox.wait_for_file("a.txt", "yes try 1\ntop\n\n\n\n\nbottom\n");
        assert_eq!(model.requests().len(), 1);
        assert!(!sandbox.exists("made"));
        assert_eq!(sandbox.read("b.txt"), "other\n");
    }
}

#[test]
fn a_proposal_for_another_file_is_shown_below_the_one_being_typed_in() {
    let (_model, _sandbox, mut tui, hold) = held(replace("b.txt", "other", "changed"));
    tui.press("alt+2 x");
    tui.wait_for("xtop");
    hold.release();
    tui.wait_until("both files", |screen| screen.contains("+ changed") && screen.contains("xtop"));
}

#[test]
fn the_review_keeps_the_keyboard_for_the_turn_but_a_repeated_key_misses_the_next_approval() {
    let hold = Hold::new();
    let model = Model::start([run("mkdir first"), run("mkdir second"), Reply::text("All done.").held(0, &hold)]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = ask(&sandbox, &["."], "Ctrl+R review");
    // Ctrl+R and three times `y`, in one piece.
    tui.send(b"\x12yyy");
    tui.wait_until("the second question", |screen| {
        screen.contains("mkdir second") && screen.contains("Run this command?")
    });
    assert!(sandbox.exists("first") && !sandbox.exists("second"));
    tui.press("y Y r ctrl+r");
    tui.wait_for("y yes");
    assert!(!sandbox.exists("second"));
    tui.press("y");
    hold.wait_reached();
    assert!(sandbox.exists("second"));
    tui.wait_for("waiting for the agent");
    hold.release();
    tui.wait_gone("REVIEW");
    tui.type_text("back in the chat");
    tui.wait_for("back in the chat");
}

#[test]
fn escape_leaves_the_review_and_the_approval_still_waits() {
    let model = Model::start([run("touch made"), Reply::text("All done.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = ask(&sandbox, &["."], "Ctrl+R review");
    tui.press("ctrl+r esc");
    tui.type_text("yes");
    tui.wait_until("the letters in the chat", |screen| screen.contains("yes") && !screen.contains("REVIEW"));
    assert!(!sandbox.exists("made"));
    tui.press("ctrl+r c");
    tui.submit("use mkdir");
    assert!(model.wait_for_request(1).tool_results()[0].contains("use mkdir"));
}

#[test]
fn a_rule_allows_the_same_command_again() {
    let model = Model::start([run("touch made"), run("touch made"), Reply::text("All done.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = ask(&sandbox, &["."], "Ctrl+R review");
    tui.press("ctrl+r r");
    tui.wait_for("All done.");
    assert!(sandbox.exists("made"));
}

#[test]
fn a_question_is_shown_in_the_review_when_the_chat_is_folded_away() {
    let model = Model::start([run("touch made"), Reply::text("All done.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = sandbox.tui_sized(&["."], 50, 20);
    tui.submit("go");
    tui.wait_for("Ctrl+R");
    tui.wait_for("touch made");
    tui.press("ctrl+r");
    tui.wait_until("the command in the review", |screen| screen.contains("REVIEW") && screen.contains("touch made"));
}

#[test]
fn a_proposal_far_from_the_cursor_is_shown_without_scrolling() {
    let hold = Hold::new();
    let model = Model::start([replace("a.txt", "line 190", "changed").held(0, &hold)]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", numbered(200));
    let mut tui = open(&sandbox, "a.txt");
    tui.press("alt+3");
    tui.submit("go");
    tui.press("alt+2 x");
    tui.wait_for("xline 1");
    hold.release();
    tui.wait_until("both places", |screen| screen.contains("+ changed") && screen.contains("xline 1"));
}
