//! Panes: folding, resizing, hiding, zooming, and coming back.

use benchmate_testkit::{Model, Screen, Tui};

use super::{palette, project, wait_status};

/// The column of the line to the right of the tree, or of the one to the left of the chat.
fn divider(screen: &Screen, sign: &str) -> Option<u16> {
    screen.find_all(sign).into_iter().find(|(_, row)| *row == 1).map(|(column, _)| column)
}

#[track_caller]
fn wait_dividers(tui: &Tui, tree: Option<u16>, chat: Option<u16>) {
    tui.wait_until(&format!("dividers at {tree:?} and {chat:?}"), |screen| {
        (divider(screen, "▏"), divider(screen, "▕")) == (tree, chat)
    });
}

#[test]
fn panes_resize_by_drag_and_key_and_come_back_as_they_were() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    wait_dividers(&tui, Some(22), Some(79));
    tui.drag((22, 9), (30, 9));
    tui.press("alt+=");
    wait_dividers(&tui, Some(30), Some(75));
    tui.click_on("src");
    tui.click_on("shapes.py");
    tui.wait_for("return width");
    assert_eq!(tui.quit(), Some(0));

    let mut tui = sandbox.tui(&["."]);
    wait_dividers(&tui, Some(30), Some(75));
    tui.wait_for("return width");
    tui.wait_for("▾ src");
    palette(&mut tui, "reset the layout");
    wait_dividers(&tui, Some(22), Some(79));
    assert_eq!(sandbox.files_under(".").len(), 2, "nothing of ours is in the project");
}

#[test]
fn panes_hide_and_zoom() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["notes.txt"]);
    tui.press("ctrl+b");
    wait_dividers(&tui, None, Some(79));
    tui.press("alt+z");
    wait_dividers(&tui, None, None);
    tui.wait_for("first note");
    tui.press("f6");
    tui.wait_gone("first note");
    tui.press("alt+z alt+1");
    wait_dividers(&tui, Some(22), Some(79));
}

#[test]
fn a_small_screen_folds_to_the_panes_in_use() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui_sized(&["."], 80, 24);
    wait_dividers(&tui, Some(22), None);
    tui.click_on("notes.txt");
    wait_dividers(&tui, None, None);
    wait_status(&tui, "Ln 1, Col 1");
    wait_status(&tui, Model::NAME);
    tui.press("f6");
    wait_dividers(&tui, None, Some(45));
    tui.press("f6");
    wait_dividers(&tui, Some(22), None);
    tui.wait_for("first note");
}

#[test]
fn no_size_breaks_a_pane_or_a_dialog() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["notes.txt"]);
    tui.wait_for("first note");
    for open in ["alt+1", "alt+2", "alt+3", "ctrl+p", "ctrl+t n", "ctrl+k", "f1", "ctrl+y", "alt+1 f2"] {
        tui.press(open);
        for (columns, rows) in [(2, 1), (2, 2), (3, 30), (200, 3), (7, 5), (20, 9), (120, 36)] {
            let frames = |tui: &Tui| tui.raw_output().windows(4).filter(|window| window == b"\x1b[2J").count();
            let before = frames(&tui);
            tui.resize(columns, rows);
            tui.wait_until("a frame of the new size", |_| frames(&tui) > before);
        }
        tui.press("esc");
    }
    assert_eq!(tui.quit(), Some(0));
}

#[test]
fn a_layout_from_a_newer_version_is_left_alone() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.press("ctrl+b");
    assert_eq!(tui.quit(), Some(0));
    let file = sandbox.files_under(sandbox.workspace()).into_iter().find(|path| path.ends_with("layout.json")).unwrap();
    sandbox.write(&file, r#"{"version": 99}"#);

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("99");
    tui.press("ctrl+b");
    assert_eq!(tui.quit(), Some(0));
    assert_eq!(sandbox.read(&file), r#"{"version": 99}"#);
}
