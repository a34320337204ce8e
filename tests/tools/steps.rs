use benchmate_testkit::{Model, Reply, json, sandbox};

use super::call_each;

fn degraded_reason(model: &Model, args: &[&str]) -> String {
    let result = sandbox!().with_model(model).headless(args).expect_code(3).result();
    result["degraded_reason"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn a_read_after_a_write_in_one_reply_sees_the_write() {
    let model = Model::start([
        Reply::call("write_file", json!({"path": "a.txt", "content": "new\n"}))
            .and_call("read_file", json!({"path": "a.txt"}))
            .and_call("read_file", json!({"path": "b.txt"})),
        Reply::text("Done."),
    ]);
    let sandbox = sandbox!().with_model(&model);
    let result = sandbox.headless(&["-y", "-p", "go"]).success().result();
    let results = model.requests()[1].tool_results();
    assert_eq!((results.len(), results[1].as_str()), (3, "1\tnew\n"));
    assert!(results[2].starts_with("Error"), "{results:?}");
    assert_eq!((&result["turns"], &result["has_written"]), (&json!(2), &json!(true)));
}

#[test]
fn the_step_limit_is_200_unless_it_is_set() {
    for (args, steps) in [(&["-p", "go"][..], 200), (&["-p", "go", "--max-steps", "3"], 3)] {
        let model = Model::with(|request| Reply::call("think", json!({"thought": request.body.len().to_string()})));
        assert_eq!(degraded_reason(&model, args), "max_steps");
        assert_eq!(model.requests().len(), steps);
    }
}

#[test]
fn a_cycle_of_two_steps_gets_one_nudge() {
    let model = Model::with(|request| {
        Reply::call("glob", json!({"pattern": format!("*.{}", request.tool_results().len() % 2)}))
    });
    assert_eq!(degraded_reason(&model, &["-p", "go"]), "loop");
    let requests = model.requests();
    assert_eq!(requests.len(), 7);
    assert!(requests[6].last_message().contains("repeating"));
}

#[test]
fn a_promise_without_a_call_is_nudged_and_is_no_success() {
    let model = Model::start([Reply::text("Let me read the file."), Reply::text("It is empty.")]);
    let result = sandbox!().with_model(&model).headless(&["-p", "go"]).success().result();
    assert_eq!(result["result"], "It is empty.");

    let model = Model::with(|_| Reply::text("Let me read the file."));
    assert_eq!(degraded_reason(&model, &["-p", "go"]), "model_stalled_no_tool_use");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn the_spending_cap_stops_the_run() {
    let model =
        Model::with(|request| Reply::call("think", json!({"thought": request.body.len().to_string()})).usage(1_000, 0));
    let sandbox = sandbox!()
        .with_model(&model)
        .with_config("spending_cap = 0.25\n[prices.mock-model]\ninput = 100.0\noutput = 0.0");
    assert_eq!(sandbox.headless(&["-p", "go"]).expect_code(3).result()["degraded_reason"], "budget");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn task_done_ends_the_turn_unless_a_call_beside_it_failed() {
    let done = json!({"summary": "All fixed."});
    let model = Model::start([
        Reply::call("read_file", json!({"path": "missing"})).and_call("task_done", done.clone()),
        Reply::call("task_done", done),
    ]);
    let result = sandbox!().with_model(&model).headless(&["-p", "go"]).success().result();
    assert_eq!((&result["result"], &result["turns"]), (&json!("All fixed."), &json!(2)));
}

#[test]
fn thoughts_are_numbered_and_can_be_revised() {
    let (_, told) = call_each(
        |_| {},
        &[
            ("think", json!({"thought": "a"})),
            ("sequentialthinking", json!({"thought": "b", "thought_number": 2, "revises_thought": 1})),
            ("think", json!({"thought": "c", "revises": 7})),
        ],
    );
    told[1].is("Thought 2 noted, in place of thought 1.");
    told[2].fails_with("no thought 7");
}

#[test]
fn first_requests_stay_within_their_budgets() {
    let model = Model::with(|_| Reply::text("Hello."));
    let sandbox = sandbox!().with_model(&model).with_env("SERPER_API_KEY", "a-search-key-for-the-test");
    // Every line about the environment is there, and the list of names is full.
    let files = (0..40).map(|number| format!("package_{number}/a.py"));
    files
        .chain([".venv/pyvenv.cfg", "uv.lock", "package.json"].map(String::from))
        .for_each(|it| _ = sandbox.write(it, ""));
    sandbox.commit_all("start");
    let sandbox = sandbox.with_config("check = \"uv run pytest -q\"");
    sandbox.headless(&["-p", "hi", "--num-ctx", "8192"]).success();
    sandbox
        .write(sandbox.workspace().join("skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidy up.\n---\nSweep.");
    sandbox.headless(&["-p", "hi"]).success();
    sandbox.headless(&["-p", "hi", "--tools", "grep,read_file"]).success();
    sandbox.headless(&["-p", "hi", "--chat"]).success();
    let firsts = Vec::from_iter(model.requests().into_iter().filter(|request| !request.body.contains("Hello.")));
    let [lean, full, listed, chat] = &firsts[..] else { panic!("four first requests") };

    assert_eq!(lean.tool_names(), ["read_file", "write_file", "edit", "bash", "grep", "glob", "lsp"]);
    assert!(lean.body.len() <= 4_500, "{}", lean.body.len());
    assert!(!lean.system().contains("ast_search"));
    assert_eq!(full.tool_names().len(), 16);
    assert!(full.body.len() <= 7_500, "{}", full.body.len());
    assert!(full.system().contains("prefer lsp and ast_search to grep"));
    assert_eq!(listed.tool_names(), ["read_file", "grep"]);
    assert!(!chat.tool_names().iter().any(|name| name == "lsp" || name == "ast_search"));
    assert!(!chat.system().contains("coding agent"));

    let unknown = sandbox.headless(&["-p", "hi", "--tools", "grap"]).expect_code(2).result();
    assert!(unknown["result"].to_string().contains("no tool 'grap'"), "{unknown}");
}
