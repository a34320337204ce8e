//! The fuzzy file finder.

use benchmate_testkit::Model;

use crate::workbench::{project, wait_status};

#[test]
fn a_few_letters_preview_a_file_and_open_it_at_a_place() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.press("ctrl+p");
    tui.type_text("SHP");
    tui.wait_for("return width + height");
    tui.submit(":2:5");
    wait_status(&tui, "Ln 2, Col 5");
}

#[test]
fn enter_waits_for_the_query_typed_before_it() {
    let model = Model::start([]);
    let sandbox = project(&model);
    (0..300).for_each(|number| _ = sandbox.write(format!("many/{number}.txt"), format!("file number {number}.\n")));
    let mut tui = sandbox.tui(&["."]);
    tui.type_text("\x10many277\r");
    wait_status(&tui, "Ln 1, Col 1");
    tui.wait_for("file number 277.");
}

#[test]
fn enter_alone_goes_back_to_the_file_before() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    for (query, place) in [("shapes:2", "Ln 2"), ("notes", "Ln 1"), ("", "Ln 2")] {
        tui.press("ctrl+p");
        tui.submit(query);
        wait_status(&tui, place);
    }
}

#[test]
fn an_ignored_file_opens_only_by_its_whole_path() {
    let model = Model::start([]);
    let sandbox = project(&model);
    sandbox.write(".gitignore", "*.log\n");
    sandbox.write("run.log", "it ran\n");
    let mut tui = sandbox.tui(&["."]);
    tui.press("ctrl+p");
    tui.type_text("run.lo");
    tui.wait_for("No file matches");
    tui.submit("g");
    wait_status(&tui, "Ln 1, Col 1");
    tui.wait_for("it ran");
}

#[test]
fn the_finder_and_the_tree_have_tracked_files_whatever_is_ignored() {
    for is_tracked in [true, false] {
        let model = Model::start([]);
        let sandbox = project(&model);
        sandbox.write("dist/cafe\u{301}.txt", "its text\n");
        if is_tracked {
            sandbox.commit_all("Start");
            sandbox.write(".gitignore", "dist/\n");
        } else {
            sandbox.write("../.gitignore", "*\n");
        }
        let mut tui = sandbox.tui(&["."]);
        tui.wait_for("dist");
        tui.press("ctrl+p");
        tui.type_text("café");
        tui.wait_for("its text");
    }
}

#[test]
fn a_mention_is_completed_straight_after_chinese() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.type_text("解释@note");
    tui.press("tab");
    tui.wait_for("@notes.txt");
}
