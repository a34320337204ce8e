//! `jobs`, `wait` and `kill` reach the jobs of earlier commands, alone or in a longer line.

use benchmate_needs::needs;

use super::*;

const ON_CUE: &str = "until [ -e go ]; do sleep 0.02; done; echo later-$((6 * 7))";

#[test]
fn the_model_lists_reads_and_stops_a_job() {
    let (_model, sandbox) = calling([
        background(&format!("{ON_CUE}; touch said; sleep 600")),
        bash("touch go; until [ -e said ]; do sleep 0.02; done"),
        bash("jobs"),
        bash("kill %1"),
        bash("jobs %2"),
    ]);
    let results = results(&run_in(&sandbox, "yolo").success());
    assert_has(&results[0], "Running as job %1");
    assert_has(&results[2], "%1 (running");
    assert!(results[3].starts_with("%1 (stopped)") && results[3].ends_with("later-42"), "{}", results[3]);
    assert_has(&results[4], "error: There is no job %2");
}

#[test]
fn a_resumed_session_hears_once_that_its_jobs_are_gone() {
    let (model, sandbox) = calling([background("echo up; sleep 600")]);
    run_in(&sandbox, "yolo").success();
    for _ in 0..2 {
        model.push(Reply::text("Heard."));
        sandbox.headless(&["-c", "-p", "is it up?"]).success();
    }
    let times = model.requests().into_iter().map(|request| request.body.matches("is running any more").count());
    assert_eq!(times.collect::<Vec<_>>(), [0, 0, 1, 1]);
}

#[test]
fn the_model_waits_for_a_job_and_gets_its_exit_code() {
    let (_model, sandbox) = calling([
        background(&format!("{ON_CUE}; exit 3")),
        Reply::call("bash", json!({"command": "wait %1", "timeout": 1})),
        bash("touch go; wait %1 | tail -1; wait %1 >/dev/null; echo code $?"),
        bash("wait %1"),
    ]);
    let results = results(&run_in(&sandbox, "yolo").success());
    assert!(results[1].starts_with("%1 (running") && results[1].contains("Still running"), "{}", results[1]);
    assert!(results[2].starts_with("later-42\ncode 3"), "{}", results[2]);
    assert!(results[3].starts_with("error: %1 (exit code 3)"), "{}", results[3]);
}

#[needs(sandbox)]
#[test]
fn job_control_works_inside_a_longer_line_in_the_sandbox() {
    let mut users = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let (_model, sandbox) = calling([
        background("echo $$ > first; exec sleep 600"),
        bash("sleep 600 & echo $! > second"),
        bash("set -eu; sleep 0.1; jobs %1 | cut -c1-11; kill -0 $(cat second); echo there"),
        bash("sleep 600 & kill %1; wait; echo own"),
        bash("kill -0 %1 && kill %1 && echo started again"),
        bash("kill $(cat second) && wait %2 >/dev/null; jobs | grep -c running"),
        bash(&format!("kill {}", users.id())),
    ]);
    let results = results(&run_in(&sandbox, "auto").success());
    let is_unharmed = users.try_wait().unwrap().is_none();
    users.kill().and_then(|()| users.wait()).unwrap();
    assert!(results[2].starts_with("%1 (running\n") && results[2].ends_with("there"), "{}", results[2]);
    assert!(results[3].ends_with("own"), "{}", results[3]);
    assert!(results[4].starts_with("%1 (stopped)") && results[4].ends_with("started again"), "{}", results[4]);
    assert!(results[5].starts_with("error: 0\n"), "{}", results[5]);
    // Before Linux 6.12 the sandbox doesn't hold signals.
    assert_eq!(results[6].contains("none of your jobs"), is_unharmed, "{}", results[6]);
}

#[test]
fn job_control_takes_no_question() {
    let (_model, sandbox) = calling([background("sleep 600"), bash("sleep 0.1; jobs %1"), bash("kill %1; echo next")]);
    let results = results(&run_in(&sandbox, "ask").success());
    assert_has(&results[1], "%1 (running");
    assert!(results[2].starts_with("%1 (stopped)") && results[2].ends_with("next"), "{}", results[2]);
}

#[test]
#[ignore = "takes two minutes"]
fn a_command_without_a_timeout_goes_on_as_a_job() {
    let (_model, sandbox) = calling([bash(ON_CUE), bash("touch go"), bash("wait %1")]);
    let output = sandbox.command(&["--output-format", "stream-json", "-y", "-p", "go"]).output().unwrap();
    let events = String::from_utf8(output.stdout).unwrap();
    ["Running as job %1", "had not ended after 120 s", "later-42"].iter().for_each(|part| assert_has(&events, part));
}

#[test]
fn what_a_job_changed_in_the_background_is_listed_once_at_its_end() {
    let job = "until [ -e ~/go ]; do sleep 0.02; done; sleep 1; echo 2 > late; rm old";
    let (_model, sandbox) = calling([background(job), bash("touch ~/go"), bash("wait %1"), bash("jobs %1")]);
    sandbox.write("old", "text\n");
    let results = results(&run_in(&sandbox, "yolo").success());
    assert_has(&results[2], "[Created: late]");
    assert_has(&results[2], "[Deleted: old]");
    assert_lacks(&results[3], "Deleted");
}
