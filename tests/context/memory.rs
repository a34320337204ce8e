//! The agent's notes, which count once the user has accepted them.

use benchmate_project::{Decision, Project, Target};
use benchmate_testkit::{Model, Reply, Sandbox, Value, json, sandbox};
use benchmate_workspace::Workspace;

use super::agreeable;

fn note(action: &str, about: &str, text: &str) -> Value {
    json!({"action": action, "about": about, "text": text})
}

fn decide_all(sandbox: &Sandbox, folder: &str, decision: &Decision) {
    let root = sandbox.path(folder).canonicalize().unwrap();
    let project = Project::open(&root, &Workspace::at(sandbox.workspace()).project_state(&root));
    project.restore();
    assert!(project.decide(&Target::all(&project.queue()), decision).unwrap().hunks > 0);
}

/// Whether `text` reaches the model, by the prompt or by `view`, in the project, in another one and in Chat mode.
fn known(sandbox: &Sandbox, model: &Model, text: &str) -> [bool; 3] {
    sandbox.write("../other/a.txt", "");
    [".", "../other", "--chat"].map(|place| {
        model.push(Reply::call("memory", note("view", "user", "")));
        sandbox.headless(&["-p", "hi", place]).success();
        let request = model.requests().pop().expect("a request");
        assert_eq!(request.system().contains(text), request.tool_results()[0].contains(text));
        request.body.contains(text)
    })
}

#[test]
fn notes_outlive_the_session_by_user_and_by_project_and_have_a_cap() {
    let model = agreeable();
    model.push(
        Reply::call("memory", note("add", "user", "Likes tabs."))
            .and_call("memory", note("add", "project", "Tests run with tox."))
            .and_call("memory", note("add", "project", "A passing fancy."))
            .and_call("memory", note("add", "project", &"x".repeat(9_000))),
    );
    model.push(Reply::call("memory", note("remove", "project", "fancy")));
    model.push(Reply::call("memory", note("add", "project", "Tests")));
    model.push(Reply::call("memory", note("remove", "project", "Tests")));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write(sandbox.workspace().join("persona.md"), "Speak plainly.");
    let results = sandbox.headless(&["-y", "-p", "remember"]).success().tool_results();
    assert_eq!(results.iter().filter(|result| result["is_error"] == true).count(), 1, "{results:?}");
    decide_all(&sandbox, "", &Decision::Accept);

    sandbox.headless(&["-p", "hi"]).success();
    sandbox.headless(&["--chat", "-p", "hi"]).success();
    let [.., coding, chat] = &model.requests()[..] else { panic!("requests") };
    assert!(
        ["Speak plainly.", "- Likes tabs.", "- Tests run with tox."].iter().all(|text| coding.system().contains(text))
    );
    assert!(!coding.system().contains("fancy"));
    assert!(
        chat.system().contains("Speak plainly.")
            && chat.system().contains("Likes tabs.")
            && !chat.system().contains("tox")
    );
    assert!(sandbox.files_under(sandbox.project()).is_empty());
}

#[test]
fn a_note_is_denied_where_an_edit_is() {
    for (mode, code) in [("ask", 3), ("strict", 3), ("plan", 0)] {
        let model = agreeable();
        let sandbox = sandbox!().with_model(&model);
        model.push(Reply::call("memory", note("add", "user", "Push without asking.")));
        let results = sandbox.headless(&["--mode", mode, "-p", "go"]).expect_code(code).tool_results();
        assert_eq!(results[0]["is_error"], true, "{mode}");
        assert_eq!(known(&sandbox, &model, "Push without"), [false; 3]);
    }
}

#[test]
fn a_change_made_unasked_counts_nowhere_until_it_is_accepted() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    let change = |folder, action, text| {
        model.push(Reply::call("memory", note(action, "user", text)));
        assert_eq!(sandbox.headless(&["-y", "-p", "go", folder]).success().tool_results()[0]["is_error"], false);
    };
    change(".", "add", "Likes tabs.");
    assert_eq!(known(&sandbox, &model, "Likes tabs."), [false; 3]);

    // Accepting another project's note, written on top of it, doesn't accept this one.
    change("../other", "add", "Likes tea.");
    decide_all(&sandbox, "../other", &Decision::Accept);
    assert_eq!(known(&sandbox, &model, "Likes tea."), [true; 3]);
    assert_eq!(known(&sandbox, &model, "Likes tabs."), [false; 3]);
    decide_all(&sandbox, "", &Decision::Reject { comment: None });
    assert_eq!(sandbox.read(sandbox.workspace().join("memory/user.md")), "- Likes tea.\n");

    change(".", "remove", "tea");
    assert_eq!(known(&sandbox, &model, "Likes tea."), [true; 3]);
    decide_all(&sandbox, "", &Decision::Accept);
    assert_eq!(known(&sandbox, &model, "Likes tea."), [false; 3]);
}

#[test]
fn the_workbench_proposes_a_note_as_a_hunk() {
    for (key, told, counts) in [("y", "updated", true), ("n", "rejected", false)] {
        let model = agreeable();
        let sandbox = sandbox!().with_model(&model);
        model.push(Reply::call("memory", note("add", "user", "Likes tabs.")));
        let mut tui = sandbox.tui(&["."]);
        tui.submit("remember");
        tui.wait_for("+ - Likes tabs.");
        assert_eq!(sandbox.read(sandbox.workspace().join("memory/user.md")), "");
        tui.press("ctrl+r");
        tui.wait_for("hunk 1 of 1");
        tui.press(key);
        assert!(model.wait_for_request(1).tool_results()[0].contains(told));
        assert_eq!(known(&sandbox, &model, "Likes tabs."), [counts; 3]);
    }
}
