//! The queue in the workbench: uncertain hunks, moves, and text that has to outlive a quit or a switch.

use std::path::PathBuf;

use benchmate_testkit::{Hold, Model, Reply, Running, Sandbox, Tui, json, sandbox, wait_until};

use super::{NINE, bash, edit};

fn job() -> Reply {
    Reply::call("bash", json!({"command": "sleep 600", "background": true}))
}

fn wait_for_rest(tui: &Tui) {
    tui.wait_for("Done.");
    tui.wait_until("the agent rests", |screen| !screen.last_row().contains("stop"));
}

/// The workbench after one turn, in which the model gave these replies.
fn after_turn(files: &[(&str, &str)], replies: impl IntoIterator<Item = Reply>) -> (Model, Sandbox, Tui) {
    let model = Model::start(replies.into_iter().chain([Reply::text("Done.")]));
    let sandbox = sandbox!().with_model(&model);
    files.iter().for_each(|(name, content)| _ = sandbox.write(name, content));
    sandbox.commit_all("first");
    let mut tui = sandbox.tui_sized(&["-y", "."], 160, 40);
    tui.submit("go");
    wait_for_rest(&tui);
    (model, sandbox, tui)
}

/// The agent has edited `a.txt`. Then `b.txt` and `c.txt` were made while its job ran.
fn with_uncertain_files() -> (Model, Sandbox, Tui) {
    let (model, sandbox, tui) = after_turn(&[("a.txt", NINE)], [edit("a.txt", "2", "two"), job()]);
    ["b.txt", "c.txt"].into_iter().for_each(|name| _ = sandbox.write(name, "mine\n"));
    tui.wait_for("3 pending hunks");
    (model, sandbox, tui)
}

fn preview_rewind(tui: &mut Tui) {
    tui.submit("/rewind");
    tui.wait_for("#1");
    tui.press("enter");
    tui.wait_for("Rewind to before “go”");
}

fn authors(sandbox: &Sandbox) -> Vec<(String, bool)> {
    let lines = sandbox.run(&["review", "--json"]).success().lines();
    lines.iter().map(|line| (line["path"].as_str().unwrap().into(), line["author"] == "uncertain")).collect()
}

#[test]
fn a_bulk_reject_takes_only_the_uncertain_files_that_are_ticked() {
    let (_model, sandbox, mut tui) = with_uncertain_files();
    tui.submit("/review");
    tui.wait_for("b.txt  uncertain");
    tui.press("R");
    for words in ["Reject 1 hunk in 1 file?", "These stay", "c.txt: 1 hunk"] {
        tui.wait_for(words);
    }
    tui.press("t space enter");
    tui.wait_for("Reject 2 hunks in 2 files?");
    tui.press("r");
    tui.wait_for("Copies of the files as they were");
    assert_eq!((sandbox.read("a.txt").as_str(), sandbox.exists("b.txt"), sandbox.exists("c.txt")), (NINE, false, true));
}

#[test]
fn rejecting_a_file_asks_about_its_uncertain_hunks() {
    let (_model, sandbox, mut tui) = after_turn(&[("a.txt", NINE)], [edit("a.txt", "2", "two"), job()]);
    sandbox.write("a.txt", NINE.replace('2', "two").replace('8', "mine"));
    tui.wait_for("2 pending hunks");
    tui.press("ctrl+r");
    tui.wait_for("uncertain: may be yours");
    tui.press("N");
    tui.wait_for("a.txt has 1 uncertain hunk");
    tui.press("r");
    sandbox.wait_for_file("a.txt", &NINE.replace('8', "mine"));
}

#[test]
fn a_rewind_takes_only_the_uncertain_files_that_are_ticked() {
    let (_model, sandbox, mut tui) = with_uncertain_files();
    preview_rewind(&mut tui);
    tui.wait_for("goes: 1 file.");
    tui.wait_for("stay unless you tick them");
    tui.press("t down space enter");
    tui.wait_for("goes: 2 files.");
    tui.press("f");
    tui.wait_for("Copies of the files as they were");
    assert_eq!((sandbox.read("a.txt").as_str(), sandbox.exists("b.txt"), sandbox.exists("c.txt")), (NINE, true, false));
}

#[test]
fn a_rewind_of_a_move_is_listed_and_can_be_undone() {
    let (_model, sandbox, mut tui) = after_turn(&[("data/x", "x\n")], [bash("mv data sets")]);
    preview_rewind(&mut tui);
    tui.wait_for("R sets → data");
    tui.press("f");
    tui.wait_for("Rewound 1 move.");
    assert!(sandbox.exists("data/x") && !sandbox.exists("sets"));
    tui.submit("/rewind undo");
    tui.wait_for("The rewind is undone.");
    assert!(sandbox.exists("sets/x") && !sandbox.exists("data"));
}

#[test]
fn moves_and_modes_are_hunks_in_the_review() {
    let large = "\0".repeat(17 << 20);
    let files = [("a.sh", NINE), ("big", large.as_str()), ("data/x", "x\n"), ("old.txt", "text\n")];
    let command = "sed -i s/1/one/ a.sh; chmod 755 a.sh; mv big big.bak; mv data sets; mv old.txt text.txt";
    for key in ["y", "n"] {
        let (_model, sandbox, mut tui) = after_turn(&files, [bash(command)]);
        tui.press("ctrl+r");
        for header in
            ["▶1/2  mode", "▶1/1 +1 -1", "▶1/1  moved from big", "▶1/1  moved from data", "▶1/1  moved from old"]
        {
            tui.wait_for(header);
            tui.press(key);
        }
        tui.wait_gone("pending hunk");
        assert!(["big.bak", "sets/x", "text.txt"].iter().all(|name| sandbox.exists(name) == (key == "y")));
        assert_eq!(sandbox.git(&["status", "--porcelain"]).is_empty(), key == "n");
    }
}

#[test]
fn a_question_leaves_out_what_arrives_while_it_is_open() {
    let hold = Hold::new();
    let model =
        Model::start([edit("a.txt", "2", "two"), edit("a.txt", "8", "eight").held(0, &hold), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", NINE);
    let mut tui = sandbox.tui(&["-y", "."]);
    tui.submit("go");
    hold.wait_reached();
    tui.submit("/review");
    tui.press("A");
    tui.wait_for("Accept 1 hunk in 1 file?");
    hold.release();
    model.wait_for_request(2);
    tui.press("a");
    wait_until("one hunk is left", || sandbox.run(&["review", "--json"]).lines()[0]["hunks"] == 1);
    assert!(sandbox.run(&["review", "--patch"]).stdout.contains("+eight"));
}

#[test]
fn the_list_takes_in_a_run_in_a_subfolder_and_names_its_session() {
    let model = Model::start([edit("a.txt", "2", "two"), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("sub/a.txt", NINE);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/review");
    tui.wait_for("Nothing to review.");
    let mut running = Running::start(sandbox.command(&["-y", "--session-id", "below", "-p", "go", "sub"]));
    running.close_input();
    running.wait().success();
    tui.submit("/review");
    tui.wait_for("sub/a.txt  by below");
}

#[test]
fn a_commit_takes_both_ends_of_a_move_or_neither() {
    let (model, _sandbox, mut tui) = after_turn(&[("data/x", "x\n")], [bash("mv data sets")]);
    tui.submit("/commit");
    tui.wait_for("[ ] D data/x");
    tui.wait_for("[ ] U sets/x");
    tui.press("esc");
    tui.wait_gone("[ ] U sets/x");
    tui.submit("/review");
    tui.wait_for("R data → sets");
    tui.press("A a");
    tui.wait_gone("Review: 1 hunk");
    model.push(Reply::text("move the data"));
    tui.submit("/commit");
    tui.wait_for("[x] D data/x");
    tui.wait_for("[x] U sets/x");
}

#[test]
fn what_the_terminal_pane_writes_during_a_command_is_uncertain() {
    let model = Model::start([bash("touch begun; until test -e mine.txt; do sleep 0.05; done"), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model).with_env("SHELL", "/bin/sh");
    let mut tui = sandbox.tui(&["-y", "."]);
    tui.submit("go");
    tui.wait_for("1 pending hunk");
    tui.press("alt+4");
    // Later than Enter alone accounts for, and under a name that the agent's command doesn't hold.
    tui.submit("sh -c 'sleep 3; echo x > late.txt; mv late.txt later.txt; touch mine.txt'");
    tui.wait_for("Done.");
    let found = authors(&sandbox);
    assert!(found.contains(&("begun".into(), false)) && found.contains(&("later.txt".into(), true)), "{found:?}");
}

#[test]
fn what_the_other_editor_writes_beside_a_job_is_no_hunk() {
    let model = Model::start([job(), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model);
    let editor = sandbox.write_executable(sandbox.root().join("editor"), "#!/bin/sh\necho by hand >> \"$1\"\n");
    let sandbox = sandbox.with_env("VISUAL", editor);
    sandbox.write("a.txt", "a\n");
    let mut tui = sandbox.tui(&["-y", "a.txt"]);
    tui.wait_for("Ln 1");
    tui.press("alt+3");
    tui.submit("go");
    wait_for_rest(&tui);
    tui.press("alt+2 alt+e");
    tui.wait_for("by hand");
    tui.quit();
    assert_eq!(authors(&sandbox), []);
}

fn typing_in_two_files() -> (Sandbox, Tui) {
    let sandbox = sandbox!();
    ["a.txt", "b.txt"].into_iter().for_each(|name| _ = sandbox.write(name, format!("in {name}\n")));
    let mut tui = sandbox.tui(&["a.txt"]);
    tui.wait_for("Ln 1");
    tui.type_text("first ");
    tui.press("ctrl+p");
    tui.submit("b.txt");
    tui.wait_for("in b.txt");
    tui.type_text("second ");
    tui.wait_for("second in b.txt");
    (sandbox, tui)
}

#[test]
fn unsaved_text_outlives_switches_and_discarded_text_does_not() {
    let (sandbox, mut tui) = typing_in_two_files();
    tui.press("alt+3");
    tui.submit("/chat");
    tui.wait_gone("second in b.txt");
    tui.submit("/code");
    tui.wait_for("second in b.txt");
    tui.press("alt+2");
    tui.type_text("third ");
    tui.press("ctrl+q");
    tui.wait_for("2 files have unsaved changes.");
    tui.press("k");
    tui.wait_exit();

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("second third in b.txt");
    tui.press("ctrl+q");
    tui.wait_for("unsaved changes.");
    tui.press("d");
    tui.wait_exit();
    let holds_text = |path: &PathBuf| std::fs::read_to_string(path).is_ok_and(|text| text.contains("third"));
    assert!(!sandbox.files_under(sandbox.workspace()).iter().any(holds_text));
}

#[test]
fn text_that_cannot_be_stored_keeps_the_workbench_open() {
    let sandbox = sandbox!();
    sandbox.write("a.txt", "text\n");
    let root = sandbox.project().canonicalize().unwrap();
    let state = benchmate_workspace::Workspace::at(sandbox.workspace()).project_state(&root);
    sandbox.write(state.join("review"), "a file where the store's folder belongs");
    let mut tui = sandbox.tui(&["a.txt"]);
    tui.wait_for("Ln 1");
    tui.type_text("precious ");
    tui.press("alt+3");
    tui.submit("/chat");
    tui.wait_for("Switch anyway");
    tui.press("enter");
    tui.wait_gone("Switch anyway");
    tui.signal(benchmate_testkit::Signal::TSTP);
    tui.wait_for("Suspend anyway");
    tui.press("enter");
    tui.wait_gone("Suspend anyway");
    tui.press("ctrl+q");
    tui.wait_for("Keep for later");
    tui.press("k");
    tui.wait_for("Quit anyway");
    tui.press("q");
    assert_eq!(tui.wait_exit(), Some(0));
}
