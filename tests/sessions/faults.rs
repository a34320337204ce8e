//! A log that is damaged or can't be written is never passed over.

use std::fs;

use benchmate_testkit::{Hold, Model, Reply, Sandbox, json, sandbox};

use super::{log_of, trajectories};

fn talked() -> (Model, Sandbox, String) {
    let model = Model::with(|_| Reply::text("Fine."));
    model.push(Reply::call("glob", json!({"pattern": "*"})));
    let sandbox = sandbox!().with_model(&model);
    for prompt in ["first", "/compact", "second"] {
        sandbox.headless(&["--session-id", "talk", "-p", prompt]).success();
    }
    let whole = sandbox.read(log_of(&sandbox, "talk"));
    (model, sandbox, whole)
}

fn with_line_damaged(log: &str, number: usize) -> String {
    log.lines().zip(1..).map(|(line, at)| format!("{}\n", if at == number { &line[..20] } else { line })).collect()
}

#[test]
fn any_damaged_line_is_reported_and_the_rest_goes_on() {
    let (model, sandbox, whole) = talked();
    for number in 1..=whole.lines().count() {
        sandbox.write(log_of(&sandbox, "talk"), with_line_damaged(&whole, number));
        let run = sandbox.headless(&["-c", "-p", "again"]).success();
        assert!(
            run.stderr
                .contains(&format!("talk.jsonl is damaged: 1 line can't be read, the first being line {number}.")),
            "{run:?}"
        );
        let request = model.requests().pop().expect("a request");
        let calls = request.messages().iter().filter(|message| message["tool_calls"].is_array()).count();
        assert_eq!(request.tool_results().len(), calls, "line {number}");
    }
    sandbox.write(log_of(&sandbox, "talk"), with_line_damaged(&whole, 4));
    sandbox.tui(&["-c", "."]).wait_for("damaged");
}

#[test]
fn a_line_torn_by_a_kill_is_no_damage_even_once_others_follow_it() {
    let (_model, sandbox, whole) = talked();
    sandbox.write(log_of(&sandbox, "talk"), &whole[..whole.len() - 9]);
    for _ in 0..2 {
        assert_eq!(sandbox.headless(&["-c", "-p", "again"]).success().stderr, "");
    }
}

#[test]
fn what_could_not_be_written_is_reported_and_written_later() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("The reply.").held(0, &hold), Reply::text("Back.")]);
    let sandbox = sandbox!().with_model(&model);
    let in_the_way = sandbox.write(sandbox.workspace().join("sessions"), "");
    let mut running = sandbox.spawn(&["-p", "the question"]);
    running.close_input();
    hold.wait_reached();
    fs::remove_file(in_the_way).unwrap();
    hold.release();
    assert!(running.wait().success().stderr.contains("This session can't be saved"));
    assert_eq!(sandbox.headless(&["-c", "-p", "and?"]).success().stderr, "");
    let body = &model.requests()[1].body;
    assert!(body.contains("the question") && body.contains("The reply."));
}

#[test]
fn what_is_lost_at_the_end_is_named() {
    let model = Model::with(|_| Reply::text("Fine."));
    let sandbox = sandbox!().with_model(&model);
    ["sessions", "trajectories"].into_iter().for_each(|name| drop(sandbox.write(sandbox.workspace().join(name), "")));
    let stderr = sandbox.headless(&["--session-id", "lost", "-p", "hi"]).stderr;
    assert!(stderr.contains("session lost is not saved") && stderr.contains("session lost is not written"), "{stderr}");

    let mut tui = sandbox.tui(&["--session-id", "lost", "."]);
    tui.submit("hi");
    tui.wait_for("Fine.");
    tui.quit();
    tui.wait_for_raw(b"That was the last try.");
}

#[test]
fn a_session_that_was_left_is_stored_once_that_is_possible() {
    let model = Model::with(|_| Reply::text("Fine."));
    let sandbox = sandbox!().with_model(&model);
    let in_the_way = ["sessions", "trajectories"].map(|name| sandbox.write(sandbox.workspace().join(name), ""));
    let mut tui = sandbox.tui(&["--session-id", "left", "."]);
    tui.submit("the question");
    tui.wait_for("Fine.");
    tui.submit("/clear");
    tui.wait_for("trajectory");
    in_the_way.iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(tui.quit(), Some(0));
    assert!(sandbox.read(log_of(&sandbox, "left")).contains("the question"));
    assert_eq!(trajectories(&sandbox).len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_record_that_was_written_in_part_is_finished_when_there_is_room() {
    use std::process::Stdio;
    let hold = Hold::new();
    let model = Model::start([Reply::text("The reply.").held(0, &hold), Reply::text("Back.")]);
    let sandbox = sandbox!().with_model(&model);
    let script = "trap '' XFSZ; ulimit -S -f 2; exec \"$0\" --session-id full -p 'the question'";
    let mut limited = sandbox.program("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_benchmate")]);
    let running = limited.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    hold.wait_reached();
    assert!(!sandbox.read(log_of(&sandbox, "full")).ends_with('\n'));
    let lifted = sandbox.program("prlimit").args([&format!("--pid={}", running.id()), "--fsize=unlimited"]).status();
    assert!(lifted.unwrap().success());
    hold.release();
    assert!(String::from_utf8_lossy(&running.wait_with_output().unwrap().stderr).contains("can't be saved"));
    assert_eq!(sandbox.headless(&["-c", "-p", "and?"]).success().stderr, "");
    super::assert_extends(&model.requests()[0], &model.requests()[1]);
}
