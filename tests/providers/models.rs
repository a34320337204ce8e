//! `benchmate models`, `benchmate doctor`, `/models`, `/model` and `/use`.

use benchmate_testkit::{DeadAddress, Model, Reply, Sandbox, json};

use super::{assert_has, ollama, ollama_says, project, sent};

/// `mock-model` is in use; `box` is an Ollama with `second:30b` loaded.
fn two_servers() -> (Sandbox, Model, Model) {
    let chat = Model::with(|_| Reply::text("From the first server"));
    let local = ollama(&["completion", "tools"], [ollama_says("From the box")]);
    local.script("GET", "/api/ps", [Reply::json(json!({ "models": [{ "name": "second:30b" }] }))]);
    let sandbox = project().with_model(&chat).with_config(&format!("[connections.box]\nbrain = '{}'", local.origin()));
    (sandbox, chat, local)
}

#[test]
fn models_lists_every_connection_and_names_those_that_fail() {
    let ((sandbox, _chat, _local), dead) = (two_servers(), DeadAddress::reserve());
    let sandbox = sandbox.with_config(&format!("[connections.gone]\nbase_url = '{}'", dead.origin()));
    let run = sandbox.run(&["models"]).success();
    let rows: Vec<_> =
        run.stdout.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows, ["* 1 mock-model compatible", "2 first:latest box", "3 second:30b box loaded"]);
    assert_has(run.stderr, &["gone", "Can't reach"]);
    let last = &sandbox.run(&["models", "--json"]).success().lines()[2];
    assert_eq!(json!([last["model"], last["loaded"], last["default"]]), json!(["second:30b", true, false]));
    assert_has(project().run(&["models"]).expect_code(2).stderr, &["benchmate setup"]);
}

#[test]
fn doctor_reports_on_each_part() {
    let (sandbox, _chat, _local) = two_servers();
    let report = sandbox.run(&["doctor"]).success().stdout;
    assert_has(report, &["mock-model", "native tools", "git version", "language servers", "sandbox", "terminal"]);
    assert_has(project().run(&["doctor"]).expect_code(1).stdout, &["FAIL", "benchmate setup", "sandbox"]);
}

#[test]
fn the_conversation_goes_on_across_providers() {
    let (sandbox, chat, local) = two_servers();
    let mut tui = sandbox.tui(&["."]);
    tui.submit("One");
    tui.wait_for("From the first server");
    tui.submit("/use 3");
    tui.wait_until("the new model", |screen| screen.last_row().contains("second:30b"));
    tui.submit("Two");
    tui.wait_for("From the box");
    assert_has(&sent(&local, "/api/chat")[0], &["second:30b", "From the first server"]);

    tui.submit("/model nope");
    tui.wait_for("Model 'nope' not found");
    tui.submit("/model box/first");
    tui.wait_until("the new model", |screen| screen.last_row().contains("first"));
    tui.submit("/model mock");
    tui.wait_until("the first model", |screen| screen.last_row().contains("mock-model"));
    tui.submit("Three");
    assert_has(chat.wait_for_request(1).body, &["From the box"]);
}

#[test]
fn the_list_shows_what_is_loaded_and_switches() {
    let (sandbox, _chat, _local) = two_servers();
    let mut tui = sandbox.tui(&["."]);
    tui.wait_until("the connection", |screen| screen.last_row().contains("mock-model"));
    tui.submit("/models");
    let (_, row) = tui.wait_for("second:30b");
    assert_has(tui.screen().row(row), &["3", "box", "loaded"]);
    tui.wait_for("in use");
    tui.press("down enter");
    tui.wait_for("Switched to first:latest");
    tui.type_text("/model sec");
    tui.wait_for("second:30b");
}
