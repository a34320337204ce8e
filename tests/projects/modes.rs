//! Code and Chat, `/config` and trust in the workbench.

use benchmate_testkit::{Hold, Model, Reply, sandbox};

#[test]
fn the_toggle_changes_the_tools_and_keeps_the_conversation() {
    let model = Model::with(|request| Reply::text(format!("Answer to {} messages.", request.messages().len())));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("here.txt", "");
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("here.txt");
    tui.submit("/chat");
    tui.wait_gone("here.txt");
    tui.submit("first question");
    tui.wait_for("Answer to");
    tui.wait_gone("Esc stop");
    tui.click_on("Code");
    tui.wait_for("here.txt");
    tui.submit("second question");

    let (chat, code) = (model.wait_for_request(0), model.wait_for_request(1));
    assert!(!chat.tool_names().contains(&"ast_search".into()) && code.tool_names().contains(&"ast_search".into()));
    assert!(code.user_text().contains("first question"));
    assert_eq!(sandbox.files_under(sandbox.project()), [sandbox.path("here.txt")]);
}

#[test]
fn chat_mode_is_saved_and_code_returns_to_the_saved_project() {
    let model = Model::start([]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("here.txt", "");
    sandbox.run(&["project", "open", "."]).success();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("here.txt");
    tui.submit("/chat");
    tui.wait_gone("here.txt");
    tui.quit();

    let mut tui = sandbox.tui(&[]);
    tui.submit("hello");
    assert!(!model.wait_for_request(0).tool_names().contains(&"ast_search".into()));
    tui.wait_for("no reply left");
    tui.wait_gone("Esc stop");
    tui.click_on("Code");
    tui.wait_for("here.txt");
}

#[test]
fn switching_during_a_turn_asks_first() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("Thinking it over").chunked(8).held(1, &hold)]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("here.txt", "");
    let mut tui = sandbox.tui(&["."]);
    tui.submit("go");
    tui.wait_for("Thinking");
    tui.wait_for("here.txt");
    tui.submit("/chat");
    tui.click_on("Stop and switch");
    tui.wait_gone("here.txt");
}

#[test]
fn config_shows_sources_and_masks_keys() {
    let model = Model::start([]);
    let sandbox = sandbox!().with_model(&model).with_env("BENCHMATE_API_KEY", "sk-hidden-hidden-hidden-wxyz");
    let mut tui = sandbox.tui(&[".", "--temperature", "0.25"]);
    tui.submit("/config");
    let row = |text| tui.screen().row(tui.wait_for(text).1);
    tui.wait_for("****wxyz");
    assert!(row("****wxyz").contains("$BENCHMATE_API_KEY") && row("0.25").contains("flag"), "{}", tui.text());
    assert!(!tui.text().contains("hidden"));
}

#[test]
fn a_projects_settings_wait_for_trust_which_typing_cannot_give() {
    let (mine, theirs) = (Model::with(|_| Reply::text("From mine.")), Model::with(|_| Reply::text("From theirs.")));
    let sandbox = sandbox!().with_model(&mine);
    sandbox.write(".benchmate/config.toml", format!("base_url = '{}'", theirs.base_url()));
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("Trust this project?");
    tui.submit("test it");
    tui.wait_gone("Trust this project?");
    tui.submit("hello");
    tui.wait_for("From mine.");
    tui.wait_gone("Esc stop");
    assert!(theirs.all_requests().is_empty());

    tui.submit("/trust");
    tui.wait_for(".benchmate/config.toml");
    tui.press("t");
    tui.wait_for("This project is trusted.");
    tui.submit("hello again");
    tui.wait_for("From theirs.");
}

#[test]
fn unsaved_text_waits_through_chat_mode() {
    let model = Model::start([]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "saved\n");
    let mut tui = sandbox.tui(&["a.txt"]);
    tui.wait_for("Ln 1, Col 1");
    tui.type_text("not yet ");
    tui.wait_for("not yet saved");
    tui.click_on("Chat");
    tui.wait_gone("not yet saved");
    tui.click_on("Code");
    tui.wait_for("not yet saved");
    assert_eq!(sandbox.read("a.txt"), "saved\n");
}

#[test]
fn what_is_typed_during_a_switch_goes_to_the_new_project() {
    let model = benchmate_testkit::Model::start([benchmate_testkit::Reply::text("Hello.")]);
    let sandbox = benchmate_testkit::sandbox!().with_model(&model);
    let rules = sandbox.write(sandbox.home().join("other/AGENTS.md"), "The other project's rules.\n");
    let mut tui = sandbox.tui(&["."]);
    tui.type_text(&format!("/chat\r/code\r/project {}\rhi there\r", rules.parent().unwrap().display()));
    let request = model.wait_for_request(0);
    assert!(request.system().contains("The other project's rules.") && request.user_text().contains("hi there"));
}

#[test]
fn an_empty_git_folder_above_a_file_is_no_repository() {
    let model = Model::start([Reply::text("Heard.")]);
    let sandbox = sandbox!().with_model(&model);
    std::fs::create_dir(sandbox.root().join(".git")).unwrap();
    sandbox.write(sandbox.root().join("AGENTS.md"), "A stranger's rules.");
    sandbox.write("here.txt", "some words\n");
    let mut tui = sandbox.tui(&["here.txt"]);
    tui.wait_for("some words");
    tui.press("alt+3");
    tui.submit("go");
    let system = model.wait_for_request(0).system();
    assert!(system.contains(&format!("directory, {}.", sandbox.project().display())), "{system}");
    assert!(!system.contains("stranger"), "{system}");
}
