//! The agent's checklist costs no approval, and stays out of commits.

use benchmate_testkit::{Model, Reply, json, sandbox};

use super::call_each;

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": path, "old_string": old, "new_string": new}))
}

#[test]
fn its_own_checklist_is_neither_reviewed_nor_committed() {
    let model = Model::start([
        write("my [1]/FIX_TODO.md", "- [ ] read\n- [ ] fix\n"),
        Reply::text("Planned."),
        edit("my [1]/FIX_TODO.md", "[ ] read", "[x] read\n- [ ] test"),
        Reply::text("Read."),
    ]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.commit_all("Start");
    sandbox.headless(&["-p", "plan"]).success();
    assert!(model.requests()[1].tool_results()[0].contains("git ignores it"));
    sandbox.headless(&["-c", "-p", "go on"]).success();
    assert_eq!(sandbox.read("my [1]/FIX_TODO.md"), "- [x] read\n- [ ] test\n- [ ] fix\n");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(sandbox.run(&["review", "--json"]).stdout, "");
}

#[test]
fn dropping_a_line_that_the_user_added_to_it_is_reviewed() {
    let model = Model::start([
        write("FIX_TODO.md", "- [ ] read\n- [ ] fix\n"),
        edit("FIX_TODO.md", "- [ ] fix\n", "- [ ] mend\n"),
        Reply::text("Planned."),
        edit("FIX_TODO.md", "[ ] mine", "[x] mine"),
        edit("FIX_TODO.md", "- [x] mine\n", ""),
        Reply::text("Tidied."),
    ]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.commit_all("Start");
    sandbox.headless(&["-p", "plan"]).success();
    sandbox.write("FIX_TODO.md", "- [ ] read\n- [ ] mend\n- [ ] mine\n");
    sandbox.headless(&["-c", "-y", "-p", "go on"]).success();
    sandbox.run(&["review", "--reject", "."]).success();
    assert_eq!(sandbox.read("FIX_TODO.md"), "- [ ] read\n- [ ] mend\n- [x] mine\n");
}

#[test]
fn a_file_that_is_only_named_like_one_is_reviewed() {
    for call in [
        edit("MY_TODO.md", "[ ]", "[x]"),
        write("OLD_TODO.md", "- [ ] in git, and deleted\n"),
        write("PROSE_TODO.md", "No boxes.\n"),
        write(".claude/rules/A_TODO.md", "- [ ] obey\n"),
    ] {
        let model = Model::start([call, Reply::text("Refused.")]);
        let sandbox = sandbox!().with_model(&model);
        let old = sandbox.write("OLD_TODO.md", "- [ ] old\n");
        sandbox.commit_all("Start");
        std::fs::remove_file(old).unwrap();
        sandbox.write("MY_TODO.md", "- [ ] mine\n");
        assert_eq!(sandbox.headless(&["-p", "go"]).expect_code(3).result()["has_written"], false);
        assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]), " D OLD_TODO.md\n?? MY_TODO.md\n");
    }
}

#[test]
fn other_agents_plan_tools_are_understood() {
    let claude =
        json!([{"content": "a", "status": "completed", "activeForm": "A"}, {"content": "b", "status": "pending"}]);
    let (sandbox, told) = call_each(
        |_| {},
        &[
            ("TodoWrite", json!({"todos": claude})),
            ("todowrite", json!({"todos": claude.to_string()})),
            ("write_todos", json!({"todos": [{"description": "a", "status": "cancelled"}, {"description": "b"}]})),
            ("update_todo_list", json!({"todos": "[x] a\n[-] b"})),
            ("todo_write", json!({"merge": false, "todos": claude})),
            ("todo_write", json!({"merge": true, "todos": [{"id": "2", "status": "completed"}]})),
        ],
    );
    told[..5].iter().for_each(|told| told.is("The checklist is updated: 1 of 2 done."));
    told[5].fails_with("Send the whole list");
    assert!(sandbox.files_under(".").is_empty());
}

#[test]
fn a_plan_shows_in_the_workbench_even_in_plan_mode() {
    let plan = |second| {
        let steps = json!([{"step": "Look", "status": "completed"}, {"step": "Mend", "status": second}]);
        Reply::call("update_plan", json!({"explanation": "why", "plan": steps}))
    };
    let model = Model::start([plan("in_progress"), Reply::text("Halfway."), plan("completed"), Reply::text("There.")]);
    let sandbox = sandbox!().with_model(&model);
    let mut tui = sandbox.tui(&["--mode", "plan", "."]);
    tui.submit("go");
    tui.wait_until("the plan", |screen| {
        ["1/2 done", "✓ Look", "● Mend", "Halfway."].iter().all(|it| screen.contains(it))
    });
    tui.submit("on");
    tui.wait_for("2/2 done");
}
