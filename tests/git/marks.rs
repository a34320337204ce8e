//! The branch in the status bar, and the marks in tree and gutter.

use benchmate_testkit::{Model, Screen};

use super::{NUMBERS, repository};

fn row_of(screen: &Screen, text: &str) -> String {
    screen.find(text).map(|(_, row)| screen.row(row)).unwrap_or_default()
}

#[test]
fn the_tree_and_the_branch_follow_the_disk() {
    let model = Model::start([]);
    let sandbox = repository(&model);
    let tui = sandbox.tui(&["."]);
    tui.wait_until("the branch", |screen| screen.last_row().contains("main"));
    sandbox.write("a.txt", "changed\n");
    sandbox.write("new.txt", "");
    tui.wait_until("both marks", |screen| {
        row_of(screen, "a.txt").contains(" M") && row_of(screen, "new.txt").contains(" U")
    });
    sandbox.git(&["switch", "--quiet", "--create", "topic"]);
    tui.wait_for("topic*");
    sandbox.commit_all("More");
    tui.wait_until("no marks", |screen| !screen.contains("topic*") && !row_of(screen, "a.txt").contains(" M"));
}

#[test]
fn the_gutter_marks_unsaved_edits_until_they_are_staged() {
    let model = Model::start([]);
    let sandbox = repository(&model);
    let mut tui = sandbox.tui(&["a.txt:3"]);
    let (column, _) = tui.wait_for("three");
    // What stands between the line's number and its text.
    let gutter = move |screen: &Screen, row| screen.contents_between(row, column - 2, row, column);
    let is_marked = move |screen: &Screen, text| {
        screen
            .find(text)
            .zip(screen.find("five"))
            .is_some_and(|((_, row), (_, plain))| gutter(screen, row) != gutter(screen, plain))
    };
    tui.wait_for("Ln 3, Col 1");
    tui.type_text("xx");
    tui.wait_until("a mark", |screen| is_marked(screen, "xxthree"));
    tui.press("ctrl+s");
    sandbox.wait_for_file("a.txt", &NUMBERS.replace("three", "xxthree"));
    sandbox.git(&["add", "a.txt"]);
    tui.wait_until("no mark", |screen| screen.contains("xxthree") && !is_marked(screen, "xxthree"));
}

#[test]
fn watching_takes_no_lock_and_runs_nothing_of_the_repository() {
    let model = Model::start([]);
    let sandbox = repository(&model);
    let program = sandbox.write_executable("../program", "#!/bin/sh\ntouch \"$HOME/ran\"\ncat\n");
    for name in ["core.fsmonitor", "filter.mine.clean"] {
        sandbox.git(&["config", name, program.to_str().unwrap()]);
    }
    sandbox.write(".gitattributes", "*.txt filter=mine\n");
    let mut tui = sandbox.tui(&["."]);
    tui.press("f9");
    for round in 0..40 {
        // The same bytes with a new time are what tempts a reader to refresh the index.
        sandbox.write("b.txt", "bee\n");
        sandbox.write("a.txt", round.to_string());
        sandbox.git(&["-c", "core.fsmonitor=false", "-c", "filter.mine.clean=", "add", "a.txt"]);
    }
    tui.wait_for("Staged (1)");
    assert!(!sandbox.home().join("ran").exists());
}
