//! Session logs, resuming and trajectories.

mod faults;

use std::path::PathBuf;

use benchmate_testkit::{Hold, Model, Reply, Request, Sandbox, Signal, Value, json, sandbox, wait_until};

fn log_of(sandbox: &Sandbox, id: &str) -> PathBuf {
    sandbox.workspace().join(format!("sessions/{id}.jsonl"))
}

#[track_caller]
fn assert_extends(earlier: &Request, later: &Request) {
    assert_eq!(earlier.json()["tools"], later.json()["tools"]);
    assert_eq!(earlier.messages(), later.messages()[..earlier.messages().len()]);
}

#[test]
fn a_run_starts_fresh_and_continue_resumes_this_projects_last_session() {
    let model = Model::with(|_| Reply::text("Fine."));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("../other/a.txt", "");
    sandbox.headless(&["-p", "first"]).success();
    let second = sandbox.headless(&["-p", "second"]).success().session_id();
    sandbox.headless(&["-p", "elsewhere", "../other"]).success();
    assert_eq!(sandbox.headless(&["-c", "-p", "third"]).success().session_id(), second);
    let said = model.requests()[3].user_text();
    assert!(said.contains("second") && !said.contains("first") && !said.contains("elsewhere"), "{said}");
}

#[test]
fn every_request_repeats_the_one_before_across_a_resume_new_rules_and_a_change_of_mode() {
    let model = Model::start([
        Reply::call("read_file", json!({"path": "sub/a.txt"})).thinking("Hm."),
        Reply::text("Read."),
        Reply::text("Planned."),
    ]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("sub/a.txt", "a\n");
    sandbox.write("sub/AGENTS.md", "Inner rule.");
    sandbox.headless(&["-p", "read"]).success();
    sandbox.write("AGENTS.md", "A rule written later.");
    sandbox.headless(&["-c", "--mode", "plan", "-p", "plan"]).success();
    let requests = model.requests();
    assert_extends(&requests[0], &requests[1]);
    assert_extends(&requests[1], &requests[2]);
    assert!(requests[2].user_text().contains("mode is now plan"));
}

#[test]
fn a_call_cut_short_by_a_kill_is_answered_as_interrupted_and_not_run_again() {
    let command = "echo ran >> count.txt; while [ ! -e stop ]; do sleep 0.05; done";
    let model = Model::start([Reply::call("bash", json!({"command": command})), Reply::text("Back.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut running = sandbox.spawn(&["-y", "--session-id", "killed", "-p", "go"]);
    running.close_input();
    sandbox.wait_for_file("count.txt", "ran\n");
    running.signal(Signal::KILL);
    sandbox.write("stop", "");
    running.wait();

    let log = log_of(&sandbox, "killed");
    let before =
        [sandbox.read(&log).as_bytes(), b"{\"time\":\"2027-01-01T00:00:00Z\",\"record\":{\"note\":{\"te\xc3"].concat();
    sandbox.write(&log, &before);
    sandbox.headless(&["-c", "-p", "again"]).success();
    assert!(model.requests()[1].tool_results()[0].contains("Interrupted"));
    assert_eq!(sandbox.read("count.txt"), "ran\n");
    assert!(sandbox.read_bytes(&log).starts_with(&before), "the log is only appended to");

    model.push(Reply::text("Still here."));
    sandbox.headless(&["-c", "-p", "once more"]).success();
    assert_extends(&model.requests()[1], &model.requests()[2]);
}

#[test]
fn a_log_cut_at_any_line_or_in_the_middle_of_one_can_be_resumed() {
    let model = Model::with(|_| Reply::text("Fine."));
    model.push(Reply::call("glob", json!({"pattern": "*"})).and_call("glob", json!({"pattern": "*.a"})));
    let sandbox = sandbox!().with_model(&model);
    sandbox.headless(&["--session-id", "whole", "-p", "go"]).success();
    let whole = sandbox.read(log_of(&sandbox, "whole"));
    for cut in whole.match_indices('\n').flat_map(|(end, _)| [end - 9, end + 1]) {
        sandbox.write(log_of(&sandbox, "cut"), &whole.as_bytes()[..cut]);
        sandbox.headless(&["--session-id", "cut", "-p", "again"]).success();
        let request = model.requests().pop().expect("a request");
        let calls: usize =
            request.messages().iter().filter_map(|message| Some(message["tool_calls"].as_array()?.len())).sum();
        assert_eq!(request.tool_results().len(), calls, "cut at {cut}");
    }
}

#[test]
fn a_session_in_use_a_newer_format_and_a_bad_id_are_refused() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("Slow.").held(0, &hold), Reply::text("Quick.")]);
    let sandbox = sandbox!().with_model(&model);
    let refusal =
        |id: &str| sandbox.headless(&["--session-id", id, "-p", "hi"]).expect_code(2).result()["result"].to_string();

    let mut first = sandbox.spawn(&["--session-id", "busy", "-p", "go"]);
    first.close_input();
    hold.wait_reached();
    assert!(refusal("busy").contains("open in another benchmate"));
    sandbox.headless(&["-p", "beside it"]).success();
    hold.release();
    first.wait().success();

    let newer = "{\"version\":2,\"anything\":true}\n";
    sandbox.write(log_of(&sandbox, "newer"), newer);
    assert!(refusal("newer").contains("newer benchmate"));
    assert_eq!(sandbox.read(log_of(&sandbox, "newer")), newer);
    assert!(refusal("../escape").contains("can't be a session id"));
}

#[test]
fn yolo_is_not_restored_by_a_resume() {
    let write = Reply::call("write_file", json!({"path": "a.txt", "content": "x"}));
    let model = Model::start([Reply::text("Hi."), write, Reply::text("Denied.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.headless(&["-y", "-p", "hi"]).success();
    sandbox.headless(&["-c", "-p", "write"]).expect_code(3);
    assert!(!sandbox.exists("a.txt"));
}

#[test]
fn an_interrupted_reply_keeps_what_was_shown() {
    let hold = Hold::new();
    let model =
        Model::start([Reply::text("First half. Second half.").chunked(12).held(1, &hold), Reply::text("Sure.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("talk");
    tui.wait_for("First half.");
    assert_eq!(tui.quit(), Some(0));
    hold.release();
    sandbox.headless(&["-c", "-p", "go on"]).success();
    let body = &model.requests()[1].body;
    assert!(body.contains("First half.") && !body.contains("Second half."));
}

fn trajectories(sandbox: &Sandbox) -> Vec<PathBuf> {
    sandbox.files_under(sandbox.workspace().join("trajectories"))
}

#[test]
fn a_trajectory_holds_every_step_and_only_new_messages() {
    let model = Model::start([
        Reply::call("read_file", json!({"path": "a.txt"})).usage(100, 10),
        Reply::text("It says a.").usage(120, 5),
    ]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "a\n");
    let id = sandbox.headless(&["-p", "What does it say?"]).success().session_id();
    let [file] = &trajectories(&sandbox)[..] else { panic!("one trajectory") };
    assert!(file.to_string_lossy().ends_with(&format!("_{id}.json")));
    let trajectory: Value = sandbox.read(file).parse().expect("JSON");
    for (pointer, expected) in [
        ("/task", json!("What does it say?")),
        ("/success", json!(true)),
        ("/final_result", json!("It says a.")),
        ("/total_tokens", json!(235)),
        ("/llm_interactions/0/input_messages/0/role", json!("system")),
        ("/llm_interactions/0/response/tool_calls/0/name", json!("read_file")),
        (
            "/llm_interactions/1/input_messages",
            json!([{"role": "tool", "content": "1\ta\n", "tool_call_id": "call_1"}]),
        ),
        ("/agent_steps/0/tool_results/0/result", json!("1\ta\n")),
        ("/agent_steps/1/state", json!("completed")),
    ] {
        assert_eq!(trajectory.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn old_trajectories_are_pruned_and_they_can_be_switched_off() {
    let model = Model::with(|_| Reply::text("Fine."));
    let sandbox = sandbox!().with_model(&model).with_config("trajectories_max_mb = 1");
    let old = |year| sandbox.workspace().join(format!("trajectories/trajectory_{year}0101_000000_x.json"));
    sandbox.write(old(2001), " ".repeat(600_000));
    sandbox.write(old(2002), " ".repeat(600_000));
    sandbox.headless(&["-p", "hi"]).success();
    wait_until("two trajectories", || trajectories(&sandbox).len() == 2);
    assert!(!old(2001).exists() && old(2002).exists());

    let sandbox = sandbox!().with_model(&model).with_config("trajectories = false");
    sandbox.headless(&["-p", "hi"]).success();
    assert!(!sandbox.workspace().join("trajectories").exists());
}

#[test]
fn a_script_can_ask_for_a_sessions_figures_and_its_markdown() {
    let model = Model::start([Reply::text("The answer.").usage(100, 7)]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.run(&["-p", "the question"]).success();
    let stats = sandbox.run(&["-c", "-p", "/stats"]).success();
    assert!(stats.stdout.contains("| Tokens out | 7 |") && stats.stderr.is_empty(), "{stats:?}");
    assert_eq!(sandbox.run(&["-c", "-p", "/export talk.md"]).success().stdout, "Exported to talk.md\n");
    assert!(sandbox.read("talk.md").ends_with("## You\n\nthe question\n\n## benchmate\n\nThe answer.\n"));
    sandbox.run(&["-c", "-p", "/export talk.md"]).expect_code(2);
}
