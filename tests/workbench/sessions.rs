//! Several sessions in one workbench.

use benchmate_testkit::{Hold, Model, Reply, json, wait_until};

use super::{project, wait_status};

#[test]
fn two_sessions_work_at_once_each_with_its_own_chat_question_and_stop() {
    let (first, second) = (Hold::new(), Hold::new());
    let touch = |file: &str| Reply::call("bash", json!({"command": format!("touch {file}")}));
    let model = Model::start([
        touch("apple").held(0, &first),
        touch("pear").held(0, &second),
        Reply::text("The apple is there."),
    ]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("the first task");
    first.wait_reached();
    tui.submit("/another");
    wait_status(&tui, "session 2/2");
    tui.wait_gone("the first task");
    tui.submit("the second task");
    second.wait_reached();

    // Both now wait for an answer, and both questions are their session's first.
    first.release();
    wait_status(&tui, "#1 needs you");
    assert!(!tui.screen().contains("touch apple"), "{}", tui.text());
    second.release();
    tui.wait_for("$ touch pear");

    tui.submit("/next");
    wait_status(&tui, "session 1/2, #2 needs you");
    tui.wait_for("$ touch apple");
    assert!(!tui.screen().contains("pear"), "{}", tui.text());
    tui.press("alt+q");
    tui.press("y");
    tui.wait_for("The apple is there.");
    wait_until("the file", || sandbox.exists("apple"));
    assert!(tui.screen().last_row().contains("#2 needs you"), "{}", tui.text());

    tui.press("alt+3");
    tui.submit("/next");
    tui.wait_for("$ touch pear");
    tui.press("esc");
    tui.wait_for("Stopped.");
    tui.submit("/next");
    tui.wait_for("The apple is there.");
    assert!(!tui.screen().contains("Stopped."), "{}", tui.text());
    tui.quit();

    assert!(!sandbox.exists("pear"));
    let told = |index: usize, words| model.requests()[index].body.contains(words);
    assert_eq!(
        [told(1, "the first task"), told(2, "the first task"), told(2, "the second task")],
        [false, true, false]
    );
    let stored = sandbox.run(&["sessions"]).success().stdout;
    assert!(stored.contains("the first task") && stored.contains("the second task"), "{stored}");
}

#[test]
fn each_session_is_the_author_of_its_own_edits() {
    let write = |path| Reply::call("write_file", json!({"path": path, "content": "text\n"}));
    let model =
        Model::start([write("one.txt"), Reply::text("Wrote one."), write("two.txt"), Reply::text("Wrote two.")]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["--mode", "auto", "."]);
    tui.submit("the first task");
    tui.wait_for("Wrote one.");
    tui.submit("/another");
    tui.submit("the second task");
    tui.wait_for("Wrote two.");
    tui.submit("/next");
    tui.wait_for("Wrote one.");
    tui.submit("/rewind");
    tui.wait_for("#1");
    tui.press("enter");
    tui.wait_for("Rewind to before “the first task”");
    tui.press("b");
    wait_until("the rewind", || !sandbox.exists("one.txt"));
    assert!(sandbox.exists("two.txt"));
}

#[test]
fn a_session_that_works_out_of_sight_is_named_before_it_is_stopped() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("Never said.").held(0, &hold), Reply::text("At once.")]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("the first task");
    hold.wait_reached();
    tui.submit("/another");
    tui.submit("the second task");
    tui.wait_for("At once.");
    tui.wait_for("Ask anything");
    tui.submit("/rewind");
    tui.wait_for("Session 1 is still working");
    tui.press("ctrl+q");
    tui.wait_for("Quitting stops it.");
    tui.press("esc");
    tui.wait_gone("Quitting stops it.");
    tui.submit("/resume");
    tui.wait_for("the first task");
    tui.press("enter");
    wait_status(&tui, "session 1/2");
}

#[test]
fn the_summary_of_a_finished_task_is_shown_once() {
    let model =
        Model::start([Reply::call("task_done", json!({"summary": "Nothing was left to do."})), Reply::text("Bye.")]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("go");
    tui.wait_for("Nothing was left to do.");
    tui.submit("thanks");
    tui.wait_for("Bye.");
    assert_eq!(tui.text().matches("Nothing was left to do.").count(), 1, "{}", tui.text());
}
