//! The command table, as keys, palette, help and status bar.

use benchmate_testkit::{Hold, Model, Reply, wait_until};

use super::{palette, project, wait_status};

#[test]
fn yolo_asks_first_and_goes_back_to_the_mode_before() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&[".", "--mode", "plan"]);
    wait_status(&tui, "PLAN");
    tui.press("ctrl+y");
    tui.wait_for("Switch to YOLO?");
    tui.press("enter");
    tui.wait_gone("Switch to YOLO?");
    tui.submit("/mode strict");
    wait_status(&tui, "STRICT");
    assert!(!tui.raw_output().windows(6).any(|window| window == b" YOLO "), "Enter alone cancels");
    tui.press("ctrl+y y");
    wait_status(&tui, "YOLO");
    tui.press("ctrl+y");
    wait_status(&tui, "STRICT");
}

#[test]
fn escape_closes_the_topmost_thing_before_it_stops_the_agent() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("One two three.").chunked(4).held(2, &hold)]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("count");
    hold.wait_reached();
    wait_status(&tui, "Esc stop");
    tui.press("ctrl+k");
    wait_status(&tui, "Esc close");
    tui.press("esc");
    wait_status(&tui, "Esc stop");
    tui.press("esc");
    tui.wait_gone("Esc stop");
}

#[test]
fn ctrl_c_stops_then_clears_then_quits_on_the_second_press() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("One two three.").chunked(4).held(2, &hold)]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("count");
    wait_status(&tui, "Esc stop");
    tui.type_text("a draft");
    tui.press("ctrl+c");
    tui.wait_gone("Esc stop");
    tui.wait_for("a draft");
    tui.press("ctrl+c");
    tui.wait_gone("a draft");
    tui.press("ctrl+c left ctrl+c");
    tui.type_text("still here");
    tui.wait_for("still here");
    tui.press("ctrl+c ctrl+c ctrl+c");
    assert_eq!(tui.wait_exit(), Some(0));
}

#[test]
fn the_status_bar_shows_model_context_speed_and_cost() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("Greetings, in a few pieces.").chunked(9).held(3, &hold).usage(5000, 1000)]);
    let sandbox = project(&model).with_config("num_ctx = 24000\n[prices.mock-model]\ninput = 10.0\noutput = 100.0\n");
    let mut tui = sandbox.tui_sized(&["notes.txt"], 180, 30);
    tui.press("alt+3");
    tui.submit("hello");
    tui.wait_for("Greetings");
    // A reply that seems to have come in one piece has no speed.
    std::thread::sleep(std::time::Duration::from_millis(300));
    hold.release();
    for item in ["ASK", "● mock-model", "ctx 25%", "tok/s", "$0.15", "Ln 1, Col 1"] {
        wait_status(&tui, item);
    }
}

#[test]
fn rebound_keys_work_and_are_the_ones_shown() {
    let model = Model::start([]);
    let keys = "[keys]\n\"finder.open\" = \"Ctrl+B\"\n\"no.such\" = \"f5\"\n\"workbench.zoom\" = \"hyper+z\"\n";
    let sandbox = project(&model).with_config(keys);
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("no.such, which is not a command");
    tui.wait_for("workbench.zoom to \"hyper+z\"");
    assert!(tui.screen().row(0).contains("Ctrl+B files"));
    tui.press("esc ctrl+b");
    tui.submit("notes");
    tui.wait_for("second note");
    palette(&mut tui, "show notices");
    tui.wait_for("no.such, which is not a command");
}

#[test]
fn reloading_the_settings_rebinds_keys() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    let _sandbox = sandbox.with_config("[keys]\n\"workbench.help\" = \"f10\"\n");
    tui.submit("/config");
    tui.click_on("reload");
    wait_until("the new key in the header", || {
        tui.press("left");
        tui.screen().contains("F10 help")
    });
}

#[test]
fn help_lists_keys_and_slash_commands() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.press("f1");
    tui.wait_for("First steps");
    tui.press("end");
    tui.wait_for("workbench.quit");
    tui.press("esc");
    tui.submit("/?");
    tui.wait_for("/clear");
    tui.press("esc");
    tui.submit("/exit");
    assert_eq!(tui.wait_exit(), Some(0));
}

#[test]
fn the_header_and_the_hints_can_be_clicked() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["."]);
    tui.click_on(" ASK ");
    tui.click_on("Edits are written");
    wait_status(&tui, "AUTO");
    tui.click_on(" Chat ");
    tui.wait_gone("notes.txt");
    tui.click_on(" Code ");
    tui.wait_for("notes.txt");
}

#[test]
fn the_status_bar_names_the_keys_that_matter_now() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["notes.txt"]);
    wait_status(&tui, "^F find");
    assert!(!tui.screen().last_row().contains("save"));
    tui.type_text("x");
    wait_status(&tui, "^S save");
    tui.press("ctrl+f");
    wait_status(&tui, "Enter next");
}

#[test]
fn a_command_can_be_bound_to_a_sequence_of_keys() {
    let model = Model::start([]);
    let sandbox = project(&model).with_config("[keys]\n\"editor.save\" = \"ctrl+x s\"\n");
    let mut tui = sandbox.tui(&["notes.txt"]);
    tui.wait_for("first note");
    tui.press("a ctrl+x");
    super::wait_status(&tui, "Ctrl+X …");
    // A key that finishes no sequence ends it, and types nothing.
    tui.press("q s ctrl+x s");
    sandbox.wait_for_file("notes.txt", "asfirst note\nsecond note\n");
}
