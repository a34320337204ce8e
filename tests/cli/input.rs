//! Where a headless run gets its prompt, its project and its session.

use benchmate_testkit::{Model, Reply, json, sandbox};

fn agreeable() -> Model {
    Model::with(|_| Reply::text("Yes."))
}

#[test]
fn piped_input_is_attached_or_is_the_prompt() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    sandbox.run_with_input(&["-p", "review this"], "+added line\n").success();
    let sent = model.requests()[0].user_text();
    assert!(sent.contains("review this") && sent.contains("+added line"), "{sent}");

    let from_powershell: Vec<u8> = "\u{feff}größe?".encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.run_with_input(&["-p", "-"], from_powershell).success();
    assert!(model.requests()[1].user_text().contains("größe?"));

    sandbox.run(&["-p", "- a list of one"]).success();
    assert!(model.requests()[2].user_text().contains("- a list of one"));
}

#[test]
fn a_silent_pipe_is_passed_over_but_a_slow_one_is_heard_out() {
    let (model, slow_model) = (agreeable(), agreeable());
    let (sandbox, slow_sandbox) = (sandbox!().with_model(&model), sandbox!().with_model(&slow_model));
    let (silent, mut slow) = (sandbox.spawn(&["-p", "hi"]), slow_sandbox.spawn(&["-p", "hi"]));
    slow.write_input("first half, ");
    slow.wait_for_output("Waiting for standard input to end");
    slow.write_input("second half");
    slow.close_input();
    slow.wait().success();
    assert!(slow_model.requests()[0].user_text().contains("first half, second half"));

    let run = silent.wait().success();
    assert!(run.stdout == "Yes.\n" && run.stderr.contains("Nothing came on standard input"), "{run:?}");
}

#[test]
fn input_that_is_binary_or_huge_is_refused() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    for (input, expected) in [(b"PK\0\0".to_vec(), "not text"), (vec![b'x'; (10 << 20) + 1], "limit of 10 MB")] {
        let run = sandbox.run_with_input(&["-p", "hi"], input).expect_code(2);
        assert!(run.stderr.contains(expected), "{run:?}");
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_path_names_the_project() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("src/a.py", "");
    sandbox.write("models/odd:1", "");
    let project_for = |path: &str| sandbox.headless(&["-p", "hi", path]).success().lines()[0]["cwd"].clone();
    assert_eq!(project_for("src/a.py:3:1:"), json!(sandbox.path("src")));
    assert_eq!(project_for("./models"), json!(sandbox.path("models")));
    assert_eq!(project_for("models/odd:1:7"), json!(sandbox.path("models")));
    sandbox.commit_all("Start");
    assert_eq!(project_for("src/a.py"), json!(sandbox.project()));
    assert_eq!(project_for("src"), json!(sandbox.path("src")));

    let chat = sandbox.headless(&["--chat", "-p", "hi"]).success();
    assert_eq!(chat.lines()[0]["cwd"], json!(sandbox.workspace().join("scratch")));
}

#[test]
fn sessions_are_resumed_listed_and_searched() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    let first = sandbox.headless(&["-p", "about apples"]).success().session_id();
    assert_eq!(sandbox.headless(&["-c", "-p", "and pears"]).success().session_id(), first);
    assert!(model.requests()[1].user_text().contains("about apples"));
    assert_eq!(sandbox.headless(&["--session-id", "mine", "-p", "about plums"]).success().session_id(), "mine");

    let listed = sandbox.run(&["sessions"]).success().stdout;
    assert!(listed.lines().count() == 2 && listed.contains(&first) && listed.contains("about plums"), "{listed}");
    let found = sandbox.run(&["sessions", "PEARS", "--json"]).success().lines();
    assert_eq!(json!([found.len(), found[0]["id"], found[0]["project"]]), json!([1, first, sandbox.project()]));
    assert_eq!(sandbox.run(&["sessions", "--project", "../home"]).success().stdout, "");
}
