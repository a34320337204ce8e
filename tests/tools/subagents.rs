use std::sync::{Arc, Barrier};

use benchmate_testkit::{Model, Reply, Request, json, sandbox};

fn is_helper(request: &Request) -> bool {
    request.system().contains("for another agent")
}

#[test]
fn helpers_run_at_once_in_fresh_contexts_and_their_tokens_count() {
    // Neither helper is answered until both have asked.
    let both = Arc::new(Barrier::new(2));
    let model = Model::with(move |request| {
        let reply = match (is_helper(request), request.tool_results().is_empty()) {
            (false, true) => Reply::call("agent", json!({"task": "one"})).and_call("agent", json!({"task": "two"})),
            (false, false) => Reply::text("Both reported."),
            (true, _) => {
                both.wait();
                Reply::text(format!("Report on {}.", request.last_message()))
            }
        };
        reply.usage(100, 10)
    });
    let run = sandbox!().with_model(&model).headless(&["-p", "the main question"]).success();
    let requests = model.requests();
    let reports = requests[3].tool_results();
    assert!(reports[0].starts_with("Report on one.") && reports[1].starts_with("Report on two."), "{reports:?}");
    assert!(reports[0].contains("1 step, 110 tokens"));
    assert!(!requests[1].body.contains("the main question"));
    assert_eq!(run.result()["usage"]["input_tokens"], 400);
    assert_eq!(run.text().trim(), "Both reported.");
}

#[test]
fn a_helper_can_change_nothing_and_passes_the_same_gate() {
    let model = Model::start([
        Reply::call("agent", json!({"task": "look"})),
        Reply::call("write_file", json!({"path": "a.txt", "content": "x"}))
            .and_call("bash", json!({"command": "touch b.txt"}))
            .and_call("read_file", json!({"path": ".env"})),
        Reply::text("I could not."),
        Reply::text("It could not."),
    ]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write(".env", "TOKEN=the-marker-value-123\n");
    let result = sandbox.headless(&["--mode", "auto", "-p", "go"]).expect_code(3).result();
    assert_eq!(result["degraded_reason"], "approval_required");
    assert!(!sandbox.exists("a.txt") && !sandbox.exists("b.txt"));
    assert!(model.requests().iter().all(|request| !request.body.contains("the-marker-value")));
}

#[test]
fn helpers_can_use_another_model() {
    let other = Model::start([Reply::text("From the other one.")]);
    let model = Model::start([Reply::call("agent", json!({"task": "look"})), Reply::text("Done.")]);
    let connection = format!("[connections.small]\nbase_url = \"{}\"\nmodel = \"{}\"", other.base_url(), Model::NAME);
    let sandbox = sandbox!().with_model(&model).with_config("subagent_model = \"small\"").with_config(&connection);
    sandbox.headless(&["-p", "go"]).success();
    assert!(model.requests()[1].tool_results()[0].starts_with("From the other one."));
}

#[test]
fn a_rule_that_denies_a_host_keeps_a_helper_from_it() {
    let other = Model::start([Reply::text("From the other one.")]);
    let call = Reply::call("agent", json!({"task": "look", "model": "elsewhere"}));
    let model = Model::start([call, Reply::text("Done.")]);
    let connection =
        format!("[connections.elsewhere]\nbase_url = \"{}\"\nmodel = \"{}\"", other.base_url(), Model::NAME);
    let sandbox = sandbox!().with_model(&model).with_config(&connection);
    let mut tui = sandbox.tui(&["--mode", "yolo", "."]);
    tui.submit("/rules deny web:127.0.0.1");
    tui.wait_until("the rule in the list", |screen| {
        screen.contains("web:127.0.0.1") && !screen.contains("/rules deny")
    });
    tui.submit("go");
    let result = model.wait_for_request(1).tool_results().remove(0);
    assert!(result.contains("web:127.0.0.1") && other.all_requests().is_empty(), "{result}");
}
