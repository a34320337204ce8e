//! Permissions, the sandbox, the shell and secrets.

mod approvals;
mod git;
mod installs;
mod jobs;
mod losses;
mod network;
mod obstacles;
mod permissions;
mod sandbox;
mod secrets;
mod shell;

use std::path::Path;

use benchmate_testkit::{Model, Reply, Run, Sandbox, json, sandbox};

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

pub fn background(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "background": true}))
}

pub fn online(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "network": true}))
}

/// A model that makes these calls, one a step, and then ends the turn with "All done."
pub fn calling(calls: impl IntoIterator<Item = Reply>) -> (Model, Sandbox) {
    let model = Model::start(calls.into_iter().chain([Reply::text("All done.")]));
    let sandbox = sandbox!().with_model(&model);
    (model, sandbox)
}

pub fn run_in(sandbox: &Sandbox, mode: &str) -> Run {
    sandbox.headless(&["--mode", mode, "-p", "go"])
}

/// The text of each tool result, after `error: ` where it is one.
pub fn results(run: &Run) -> Vec<String> {
    let text = |result: &benchmate_testkit::Value| {
        let flag = if result["is_error"] == true { "error: " } else { "" };
        format!("{flag}{}", result["content"].as_str().expect("a result has text"))
    };
    run.tool_results().iter().map(text).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "expected no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_needed_approval(run: &Run) {
    assert_eq!((run.code, &run.result()["degraded_reason"]), (Some(3), &json!("approval_required")), "{run:?}");
}

/// Stores rules as `/permissions` does.
pub fn set_rules(sandbox: &Sandbox, allow: &[&str], deny: &[&str]) {
    let state = benchmate_workspace::Workspace::at(sandbox.workspace()).project_state(&sandbox.project());
    sandbox.write(state.join("permissions.json"), json!({"version": 1, "allow": allow, "deny": deny}).to_string());
}

/// Waits for a process id in the file, as written by `echo $$ > file`.
pub fn wait_for_pid(sandbox: &Sandbox, file: &str) -> String {
    benchmate_testkit::wait_until("a process id", || sandbox.exists(file) && sandbox.read(file).ends_with('\n'));
    sandbox.read(file).trim().to_owned()
}

/// A process that nobody has reaped yet is over too.
pub fn wait_for_end_of(pid: &str) {
    let stat = Path::new("/proc").join(pid).join("stat");
    let has_ended = || std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z "));
    benchmate_testkit::wait_until("the end of the process", has_ended);
}
