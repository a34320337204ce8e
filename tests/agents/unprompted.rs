//! Work that the agent starts between turns.

use benchmate_testkit::agent::{asked, command_call, reported, say, shell};
use benchmate_testkit::{Sandbox, Tui, Value, json, wait_until};

use super::{converse, hosting, open, prompt};
use crate::safety::assert_has;

/// An agent that has ended a turn, and has then been woken to take `steps`.
fn woken(steps: Value) -> (Sandbox, Tui) {
    let mut afterwards = vec![shell("until [ -e ../wake ]; do sleep .05; done")];
    afterwards.extend(steps.as_array().unwrap().iter().cloned());
    let sandbox = hosting(json!([[say("Started."), {"afterwards": afterwards}], [say("Continued.")]]));
    let mut tui = open(&sandbox, &["-y"]);
    converse(&mut tui, "go", "Started.");
    sandbox.write(sandbox.root().join("wake"), "");
    tui.wait_for("wanted to go on");
    (sandbox, tui)
}

#[test]
fn it_is_cancelled_and_denied_even_in_yolo_and_a_message_continues_it() {
    let write = json!({"request": "fs/write_text_file", "params": {"path": "made", "content": "x"}});
    for steps in [asked(command_call("touch made"), shell("touch made")), json!([write])] {
        let (sandbox, mut tui) = woken(steps);
        wait_until("the answer", || sandbox.agent_received().iter().any(|message| message["id"] == "q"));
        converse(&mut tui, "go on", "Continued.");
        assert!(!sandbox.exists("made") && !sandbox.agent_requests("session/cancel").is_empty());
        assert_has(&prompt(&sandbox, 1), "after your turn had ended was stopped");
    }
}

#[test]
fn an_agent_whose_unasked_call_goes_on_is_ended() {
    let (_sandbox, tui) = woken(reported(command_call("make"), shell("sleep 600")));
    tui.wait_for("mine was ended");
}
