//! Every change is a hunk, and whose it is.

use benchmate_testkit::agent::{asked, command_call, edit_call, reported, say, shell, update};
use benchmate_testkit::json;

use super::{converse, hosting, open, prompt, queue, run};
use crate::safety::{assert_has, assert_lacks};

#[test]
fn writes_are_the_agents_hunks_and_a_reject_gives_back_the_exact_bytes() {
    let mut call = edit_call("a.txt");
    call["content"] = json!([{"type": "diff", "path": "a.txt", "oldText": "a lie", "newText": "another"}]);
    let edit = reported(call, shell("sed -i s/two/2/ a.txt"));
    let command = asked(command_call("make"), shell("echo new > made.txt; rm gone.txt"));
    let sandbox = hosting(json!([[edit, command, say("Done.")]]));
    sandbox.write("gone.txt", "kept\n");
    sandbox.commit_all("Start");
    let dirty = "\u{feff}one\r\ntwo\r\nuncommitted";
    sandbox.write("a.txt", dirty);
    let run = run(&sandbox, &["-y"]).success();
    assert_eq!((&run.result()["result"], &run.result()["has_written"]), (&json!("Done."), &json!(true)));
    let id = run.session_id();
    assert!(id.starts_with("mine-"), "{id}");
    assert_eq!(queue(&sandbox), ["a.txt", "gone.txt", "made.txt"].map(|file| format!("{file} {id}")));
    assert_lacks(&sandbox.run(&["review", "--patch"]).stdout, "lie");
    sandbox.run(&["review", "--reject", "."]).success();
    assert_eq!((sandbox.read("a.txt"), sandbox.read("gone.txt")), (dirty.into(), "kept\n".into()));
    assert!(!sandbox.exists("made.txt"));
}

#[test]
fn a_change_is_certain_only_within_a_calls_time_and_reach() {
    let sandbox = hosting(json!([[
        shell("echo x > before.txt"),
        {"pause": 0.7},
        reported(command_call("make"), shell("echo x > made.txt")),
        {"pause": 0.7},
        reported(edit_call("a.txt"), shell("echo x | tee -a a.txt > beside.txt")),
    ]]));
    let run = run(&sandbox, &["-y"]).success();
    assert_has(&run.stderr, "uncertain, by mine or by you: before.txt, beside.txt.");
    let id = run.session_id();
    let expected = [("a.txt", &*id), ("before.txt", "uncertain"), ("beside.txt", "uncertain"), ("made.txt", &id)];
    assert_eq!(queue(&sandbox), expected.map(|(file, author)| format!("{file} {author}")));
}

#[test]
fn what_goes_through_the_client_sees_unsaved_text_and_leaves_it_unsaved() {
    let read = |path| json!({"request": "fs/read_text_file", "params": {"path": path}});
    let write =
        json!({"request": "fs/write_text_file", "params": {"path": "a.txt", "content": "Xone\ntwo\nthree\nfour\n5\n"}});
    let sandbox = hosting(json!([[read("a.txt"), read("none.txt"), read("../outside.txt"), write, say("Done.")]]));
    sandbox.write(sandbox.root().join("outside.txt"), "private");
    let mut tui = open(&sandbox, &["a.txt", "--mode", "auto"]);
    tui.press("alt+2 X");
    tui.wait_for("Xone");
    tui.press("alt+3");
    converse(&mut tui, "go", "Done.");
    let answers: Vec<_> = sandbox.agent_received().into_iter().filter(|message| message["id"] == "q").collect();
    assert_has(answers[0]["result"]["content"].as_str().unwrap(), "Xone");
    assert_eq!(answers[1]["error"]["code"], -32002);
    assert_has(answers[2]["error"]["message"].as_str().unwrap(), "outside the project");
    assert_eq!(sandbox.read("a.txt"), "one\ntwo\nthree\nfour\n5\n");
    tui.wait_for("+ 5");
}

#[test]
fn the_user_types_meanwhile_and_a_rejection_goes_with_the_next_message() {
    let edit = reported(edit_call("a.txt"), shell("until [ -e ../typed ]; do sleep .05; done; sed -i s/five/5/ a.txt"));
    let sandbox = hosting(json!([[edit, say("Done.")], [say("Noted.")]]));
    let mut tui = open(&sandbox, &["a.txt", "-y"]);
    tui.press("alt+3");
    tui.submit("go");
    prompt(&sandbox, 0);
    tui.press("alt+2 X");
    tui.wait_for("Xone");
    sandbox.write(sandbox.root().join("typed"), "");
    tui.wait_for("Done.");
    tui.wait_for("+ 5");
    tui.click_on("✗ Reject");
    sandbox.wait_for_file("a.txt", "one\ntwo\nthree\nfour\nfive\n");
    tui.wait_for("Xone");
    tui.press("alt+3");
    tui.submit("again");
    let told = prompt(&sandbox, 1);
    assert!(told.to_lowercase().contains("rejected") && told.contains("five") && told.contains("again"), "{told}");
}

#[test]
fn a_rewind_takes_back_the_code_and_the_agents_memory() {
    let edit = reported(edit_call("a.txt"), shell("sed -i s/five/5/ a.txt"));
    let sandbox = hosting(json!([[say("Hello.")], [edit, say("Done.")], [say("Again.")]]));
    let mut tui = open(&sandbox, &["-y"]);
    converse(&mut tui, "first", "Hello.");
    converse(&mut tui, "second", "Done.");
    tui.submit("/rewind");
    tui.wait_for("Rewind");
    tui.press("enter");
    tui.wait_for("Conversation only");
    tui.press("b");
    sandbox.wait_for_file("a.txt", "one\ntwo\nthree\nfour\nfive\n");
    tui.wait_gone("Done.");
    tui.wait_for("│ second");
    tui.press("alt+3 enter");
    let told = prompt(&sandbox, 2);
    assert!(told.contains("User: first") && told.contains("You: Hello.") && !told.contains("Done."), "{told}");
    assert_eq!(sandbox.agent_requests("session/new").len(), 2);
}

#[test]
fn what_a_command_leaves_running_is_still_captured_and_afterwards_changes_are_the_users() {
    let job = "(until [ -e ../go ]; do sleep .05; done; echo x > late.txt) >/dev/null 2>&1 &";
    let sandbox = hosting(json!([[say("Idle.")], [reported(command_call("serve"), shell(job)), say("Started.")]]));
    let mut tui = open(&sandbox, &["-y"]);
    converse(&mut tui, "first", "Idle.");
    sandbox.write("mine.txt", "the user's\n");
    converse(&mut tui, "second", "Started.");
    sandbox.write(sandbox.root().join("go"), "");
    tui.wait_for("1 pending hunk");
    assert_eq!(queue(&sandbox), ["late.txt uncertain"]);
}

#[test]
fn a_hunk_comes_with_its_verdict_while_the_call_still_runs() {
    let work = shell("echo 'def broken(:' >> a.py; until [ -e ../go ]; do sleep .05; done");
    let sandbox = hosting(json!([[reported(command_call("make"), work), say("Done.")]]));
    sandbox.write("a.py", "x = 1\n");
    let mut tui = open(&sandbox, &["-y"]);
    tui.submit("go");
    tui.wait_for("pending hunk");
    tui.press("ctrl+r");
    tui.wait_for("+ def broken(:");
    tui.wait_for("new error");
    assert_lacks(&tui.text(), "Done.");
    assert!(queue(&sandbox)[0].starts_with("a.py mine-"));
}

#[test]
fn a_command_that_outlives_its_turn_has_not_failed_and_its_late_changes_are_named() {
    let mut call = command_call("serve");
    call["status"] = "in_progress".into();
    let job = shell("(until [ -e ../go ]; do sleep .05; done; echo x > late.txt) >/dev/null 2>&1 &");
    let sandbox = hosting(json!([[update("tool_call", call), job, say("Started.")]]));
    let mut tui = open(&sandbox, &["-y"]);
    converse(&mut tui, "go", "Started.");
    assert_lacks(&tui.text(), "no result");
    sandbox.write(sandbox.root().join("go"), "");
    tui.wait_for("In the review as uncertain");
}
