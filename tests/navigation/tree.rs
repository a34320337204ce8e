//! The file tree.

use std::fs;

use benchmate_testkit::{Model, Reply, Screen, Tui, json, wait_until};

use crate::workbench::{palette, project, wait_status};

/// The tree's rows, without their guides and with single spaces.
fn rows(screen: &Screen) -> Vec<String> {
    let row = |row| screen.row(row).split('▏').next().unwrap_or_default().replace('│', "");
    let rows = (2..20).map(|index| row(index).split_whitespace().collect::<Vec<_>>().join(" "));
    rows.take_while(|row| !row.is_empty()).collect()
}

#[track_caller]
fn wait_rows(tui: &Tui, expected: &[&str]) {
    tui.wait_until(&format!("the rows {expected:?}"), |screen| rows(screen) == expected);
}

#[test]
fn folders_open_by_key_and_ignored_files_show_on_request() {
    let model = Model::start([]);
    let sandbox = project(&model);
    sandbox.write(".gitignore", "build/\n");
    sandbox.write("build/out", "");
    let mut tui = sandbox.tui(&["."]);
    wait_rows(&tui, &["▸ src", ".gitignore", "notes.txt"]);
    tui.press("alt+1 right");
    wait_rows(&tui, &["▾ src", "shapes.py", ".gitignore", "notes.txt"]);
    tui.press("down left left");
    palette(&mut tui, "ignored files");
    wait_rows(&tui, &["▸ build", "▸ src", ".gitignore", "notes.txt"]);
    tui.press("n enter");
    tui.wait_for("second note");
}

#[test]
fn the_tree_follows_the_disk_and_reveals_the_open_file() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let tui = sandbox.tui(&["."]);
    wait_rows(&tui, &["▸ src", "notes.txt"]);
    drop(tui);

    sandbox.commit_all("Start");
    let tui = sandbox.tui(&["src/shapes.py"]);
    wait_rows(&tui, &["▾ src", "shapes.py", "notes.txt"]);
    // The watcher starts after the first frame, so the change is repeated until it is seen.
    wait_until("the new folder", || {
        sandbox.write("src/deep/new.py", "");
        sandbox.write("src/shapes.py", "x = 1\n");
        rows(&tui.screen()).iter().any(|row| row.contains("deep"))
    });
    fs::remove_file(sandbox.path("notes.txt")).unwrap();
    tui.wait_until("the deleted file to go", |screen| rows(screen).len() == 3);
}

#[test]
fn files_are_created_moved_and_deleted_and_each_step_is_undone() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    wait_rows(&tui, &["▸ src", "notes.txt"]);
    tui.press("alt+1 ctrl+n");
    tui.submit("new/a.txt");
    wait_rows(&tui, &["▾ src", "▾ new", "a.txt", "shapes.py", "notes.txt"]);
    wait_status(&tui, "Ln 1, Col 1");
    tui.type_text("mine");
    tui.press("ctrl+s");
    sandbox.wait_for_file("src/new/a.txt", "mine");

    tui.press("alt+1 f2 ctrl+u");
    tui.submit("b.txt");
    wait_rows(&tui, &["▾ src", "▾ new", "shapes.py", "b.txt", "notes.txt"]);
    tui.press("delete");
    tui.wait_for("Delete b.txt?");
    tui.press("y");
    wait_rows(&tui, &["▾ src", "▾ new", "shapes.py", "notes.txt"]);
    assert!(!sandbox.exists("b.txt"));

    wait_status(&tui, "undo");
    tui.press("ctrl+z");
    tui.wait_for("Undid deleting b.txt");
    assert_eq!(sandbox.read("b.txt"), "mine");
    tui.press("ctrl+z");
    sandbox.wait_for_file("src/new/a.txt", "mine");
}

#[test]
fn a_rename_never_overwrites_or_leaves_the_project() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("notes.txt");
    tui.press("alt+1 down f2 ctrl+u");
    tui.submit("../out.txt");
    tui.wait_for("inside the project");
    tui.press("ctrl+u");
    tui.submit("src/shapes.py");
    tui.wait_for("shapes.py already exists");
    assert!(sandbox.read("src/shapes.py").starts_with("def area") && sandbox.exists("notes.txt"));
}

#[test]
fn a_pending_change_marks_its_file_and_folder() {
    let edit = json!({"path": "src/shapes.py", "old_string": "+", "new_string": "*"});
    let model = Model::start([Reply::call("edit", edit), Reply::text("Fixed.")]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.click_on("src");
    tui.press("alt+3");
    tui.submit("fix it");
    wait_rows(&tui, &["▾ src ◆", "shapes.py ◆", "notes.txt"]);
    tui.press("esc");
    wait_rows(&tui, &["▾ src", "shapes.py", "notes.txt"]);
}
