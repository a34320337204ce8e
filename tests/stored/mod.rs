//! End-to-end tests: whatever a release stored opens whole.

mod fixture;

use benchmate_testkit::{Model, Reply, Sandbox, Tui, json};

use crate::review::steps::{bash, finish_rewind, pending, pick_rewind, reject_all, scripted};

const PENDING: [&str; 10] = [
    "changed.bin",
    "changed.txt",
    "deleted.bin",
    "deleted.txt",
    "edited.txt",
    "made.bin",
    "made.txt",
    "moved.txt",
    "new/by-tool.txt",
    "there.txt",
];
const SESSION: &str = "648dc3dbca5d";

/// Checks the release's workspace as it left it, and again after today's binary has written to the same store.
fn in_both_states(check: impl Fn(&Model, &Sandbox)) {
    for written_since in [false, true] {
        println!("written since: {written_since}");
        let (model, sandbox) = scripted();
        fixture::unpack(include_str!("62d7c00.json"), &sandbox);
        if written_since {
            model.push(bash("echo today > today.txt"));
            sandbox.headless(&["-y", "--session-id", SESSION, "-p", "today's task"]).success();
            assert_eq!(sandbox.read("today.txt"), "today\n");
            let mut tui = sandbox.tui(&["."]);
            tui.wait_for("12 pending hunks");
            keep_for_later(&mut tui);
        }
        check(&model, &sandbox);
    }
}

fn keep_for_later(tui: &mut Tui) {
    tui.wait_for("unsaved saved line");
    tui.press("ctrl+q");
    tui.wait_for("Keep for later");
    tui.press("k");
    assert_eq!(tui.wait_exit(), Some(0));
}

#[track_caller]
fn assert_before_third_task(sandbox: &Sandbox) {
    let files = ["changed.txt", "changed.bin", "deleted.txt", "deleted.bin", "moved.txt"];
    assert_eq!(files.map(|it| sandbox.read(it)), ["one\r\ntwo\r\n", "\0old", "only here\n", "\0gone", "travels\n"]);
    assert_eq!(["made.txt", "made.bin", "there.txt", "today.txt"].map(|it| sandbox.exists(it)), [false; 4]);
}

#[track_caller]
fn assert_before_second_task(sandbox: &Sandbox) {
    assert_before_third_task(sandbox);
    assert_eq!(sandbox.read("edited.txt"), "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    assert_eq!(sandbox.read("cancelled.txt"), "wanted\n");
    assert!(!sandbox.exists("new"));
}

#[test]
fn every_kind_of_hunk_is_pending_and_can_be_rejected_around_unsaved_text() {
    in_both_states(|_, sandbox| {
        assert_eq!(Vec::from_iter(pending(sandbox).iter().filter(|name| *name != "today.txt")), PENDING);
        let mut tui = sandbox.tui(&["edited.txt"]);
        tui.wait_for("typed 5");
        reject_all(&mut tui);
        assert_before_second_task(sandbox);
        assert_eq!(sandbox.read("accepted.txt"), "new\n");
        tui.press("alt+2 ctrl+s");
        sandbox.wait_for_file("edited.txt", "1\n2\n3\n4\ntyped 5\n6\n7\n8\n9\n");
    });
}

#[test]
fn each_rewind_point_works() {
    in_both_states(|_, sandbox| {
        let mut tui = sandbox.tui(&["--session-id", SESSION, "."]);
        tui.wait_for("Third done.");
        let mut rewind_to = |message| {
            pick_rewind(&mut tui, message);
            finish_rewind(&mut tui);
        };
        rewind_to("third task");
        assert_before_third_task(sandbox);
        assert!(sandbox.read("edited.txt").contains("eight"));
        rewind_to("second task");
        assert_before_second_task(sandbox);
        assert_eq!(sandbox.read("accepted.txt"), "new\n");
        rewind_to("first task");
        assert_eq!(sandbox.read("accepted.txt"), "old\n");
    });
}

#[test]
fn unsaved_text_layout_and_input_history_are_back() {
    in_both_states(|_, sandbox| {
        let mut tui = sandbox.tui(&["."]);
        for shown in ["unsaved saved line", "edited.txt ±2 ●", "▾ docs"] {
            tui.wait_for(shown);
        }
        tui.wait_until("the wider chat", |screen| screen.find_all("▕").contains(&(75, 1)));
        assert_eq!(sandbox.read("docs/draft.txt"), "saved line\n");
        tui.press("alt+2 ctrl+s");
        sandbox.wait_for_file("docs/draft.txt", "unsaved saved line\n");
        tui.press("alt+3 up");
        tui.wait_for("/permissions deny rm *");
    });
}

#[test]
fn the_session_resumes_and_hears_of_the_rejection_once() {
    in_both_states(|model, sandbox| {
        assert!(sandbox.run(&["sessions"]).success().stdout.contains("first task"));
        assert_eq!(sandbox.headless(&["-c", "-p", "go on"]).success().session_id(), SESSION);
        let sent = model.requests().pop().unwrap().body;
        for said in ["first task", "Edited accepted.txt", "Second done.", "sed -i s/two/TWO/", "Third done."] {
            assert!(sent.contains(said), "{said} is not in {sent}");
        }
        for told in ["rejected this change to cancelled.txt", "+unwanted", "Leave this file alone."] {
            assert_eq!(sent.matches(told).count(), 1, "{told} in {sent}");
        }
    });
}

#[test]
fn rules_trust_and_notes_apply() {
    in_both_states(|model, sandbox| {
        drop(std::fs::remove_file(sandbox.path("../hook-ran")));
        model.push(bash("touch allowed"));
        sandbox.headless(&["--mode", "ask", "-p", "go"]).success();
        assert!(sandbox.exists("allowed") && sandbox.exists("../hook-ran"));
        let system = model.requests().pop().unwrap().system();
        assert!(system.contains("Likes tabs.") && system.contains("Tests run with tox."), "{system}");

        model.push(bash("rm allowed"));
        let results = sandbox.headless(&["-y", "-p", "go"]).tool_results();
        assert!(sandbox.exists("allowed") && results[0].to_string().contains("deny rule `rm *`"), "{results:?}");
    });
}

#[test]
fn the_schedule_runs_in_its_mode() {
    in_both_states(|model, sandbox| {
        let listed = sandbox.run(&["cron", "list"]).success().stdout;
        assert!(listed.contains("0 0 29 2 *") && listed.contains("tidy up"), "{listed}");
        model.push(Reply::call("write_file", json!({"path": "planned.txt", "content": "x"})));
        sandbox.run(&["cron", "run", "1"]);
        let request = model.requests().pop().unwrap();
        assert!(request.user_text().contains("tidy up") && request.tool_results().len() == 1);
        assert!(!sandbox.exists("planned.txt"));
        assert!(sandbox.run(&["cron", "add", "@daily", "next"]).success().stdout.contains("schedule 2"));
    });
}
