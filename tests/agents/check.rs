//! The project's check, and the facts at the end of a turn.

use benchmate_testkit::agent::{asked, edit_call, reported, say, shell};
use benchmate_testkit::{Value, json};

use super::{converse, hosting, open, prompt, run};
use crate::safety::{assert_has, assert_lacks};

const CHECK: [&str; 3] = ["-y", "--check", "grep -v broken a.txt"];

fn write(text: &str) -> Value {
    asked(edit_call("a.txt"), shell(&format!("echo {text} > a.txt")))
}

#[test]
fn a_failing_check_goes_back_to_the_agent_and_decides_the_exit_code() {
    let mended = hosting(json!([[write("broken"), say("Done.")], [write("fine"), say("Mended.")]]));
    let result = run(&mended, &CHECK).success().result();
    assert_eq!((&result["result"], &result["check"]["passed"]), (&json!("Mended."), &json!(true)));
    assert_has(&prompt(&mended, 1), "ran the check");
    assert_lacks(&prompt(&mended, 1), "go\n");

    let left = hosting(json!([[write("broken"), say("Done.")], [say("All is well.")]]));
    assert_eq!(run(&left, &CHECK).expect_code(3).result()["degraded_reason"], "check_failed");
}

#[test]
fn what_failed_before_is_known_only_if_the_agent_asked_before_its_first_change() {
    let breaks = || shell("echo broken > a.txt");
    let unasked = reported(edit_call("a.txt"), breaks());
    for (first, failed_before) in [(write("broken"), json!(false)), (unasked, Value::Null), (breaks(), Value::Null)] {
        let other = asked(edit_call("b.txt"), shell("echo x > b.txt"));
        let result = run(&hosting(json!([[first, other], []])), &CHECK).expect_code(3).result();
        assert_eq!(result["check"]["failed_before"], failed_before, "{result}");
    }
}

#[test]
fn the_workbench_ends_the_turn_with_the_facts() {
    let sandbox = hosting(json!([[write("fine"), say("Done.")], [say("Heard.")]]));
    let mut tui = open(&sandbox, &CHECK);
    converse(&mut tui, "go", "1 file +1 -5");
    tui.wait_for("Check passed");
    converse(&mut tui, "/check echo surely; false", "Check failed");
    converse(&mut tui, "and?", "Heard.");
    assert_has(&prompt(&sandbox, 1), "surely");
    tui.quit();
    sandbox.tui_sized(&[".", "-c"], 180, 50).wait_for("check first");
}
