//! The main screens, as text. After a deliberate change, run these with `INSTA_UPDATE=always` and read the difference.

use std::time::{Duration, Instant};

use benchmate_testkit::{Model, Reply, Sandbox, Tui, json, sandbox};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/workbench/snapshots");

/// Plain text only, as what is shown of code depends on the machine's language servers.
fn recipes(model: &Model) -> Sandbox {
    let sandbox = sandbox!().with_model(model);
    sandbox
        .write("bread/rye.txt", "Rye bread\n\n500 g flour\n400 g water\n100 g salt\n\nMix.\nWait.\n\nBake at 120.\n");
    sandbox.write("soup.txt", "Soup\n\nWater, and salt.\n");
    sandbox
}

/// Compares the screen once it has settled. The status bar depends on the machine, and is tested by itself.
#[track_caller]
fn assert_screen(name: &str, tui: &Tui) {
    let text = || tui.text().rsplit_once('\n').unwrap().0.trim_end().to_owned();
    let stored = std::fs::read_to_string(format!("{FOLDER}/{name}.snap")).unwrap_or_default();
    let patience = Duration::from_secs(if std::env::var_os("INSTA_UPDATE").is_some() { 2 } else { 30 });
    let (start, mut shown) = (Instant::now(), text());
    while !stored.trim_end().ends_with(&format!("---\n{shown}")) && start.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(10));
        shown = text();
    }
    insta::with_settings!({ snapshot_path => FOLDER, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, shown);
    });
}

#[test]
fn from_the_start_to_a_review() {
    let rye = "Rye bread\n\n500 g flour\n400 g water\n10 g salt\n\nMix.\nWait.\n\nBake at 220.\n";
    let write = json!({"path": "bread/rye.txt", "content": rye});
    let read = Reply::call("read_file", json!({"path": "bread/rye.txt"}));
    let model = Model::start([read, Reply::text("Two slips, from bread/rye.txt:5 on.").and_call("write_file", write)]);
    // What an edit's approval offers depends on whether the machine has one.
    let sandbox = recipes(&model).with_config("[sandbox]\nenabled = false");
    let mut tui = sandbox.tui_sized(&["."], 120, 26);
    assert_screen("start", &tui);
    tui.submit("Why is my bread awful?");
    tui.wait_for("Bake at 220");
    tui.press("ctrl+r");
    assert_screen("review", &tui);
}

#[test]
fn a_small_screen_and_its_search() {
    let model = Model::start([]);
    let sandbox = recipes(&model);
    let mut tui = sandbox.tui_sized(&["soup.txt"], 80, 24);
    assert_screen("small", &tui);
    tui.press("ctrl+t");
    tui.type_text("salt");
    assert_screen("search", &tui);
}

#[test]
fn chat_mode() {
    let model = Model::start([Reply::text(
        "# Salt\n\n| loaf | grams |\n|---|---|\n| rye | 10 |\n\nAbout **2%** of the flour.",
    )]);
    let sandbox = recipes(&model);
    let mut tui = sandbox.tui_sized(&["--chat"], 80, 20);
    tui.submit("How much salt?");
    assert_screen("chat", &tui);
}

#[test]
fn debug_logs_the_time_of_each_frame() {
    let model = benchmate_testkit::Model::start([]);
    let sandbox = super::project(&model);
    let mut tui = sandbox.tui(&["--debug", "."]);
    tui.wait_for("Debug output goes to");
    tui.quit();
    let log = sandbox.read(&sandbox.files_under(sandbox.workspace().join("logs"))[0]);
    assert!(
        ["frame: close", "frame:layout: close", "frame:draw: close"].iter().all(|span| log.contains(span)),
        "{log}"
    );
}
