//! The user's terminal: every way out, the clipboard, the mouse and foreign text.

use benchmate_testkit::{Model, Sandbox, Signal, Tui, wait_until};

use super::{palette, project, wait_status};

const KEYBOARD_ON: &[u8] = b"\x1b[>1u";
const KEYBOARD_OFF: &[u8] = b"\x1b[<u";

fn count(tui: &Tui, bytes: &[u8]) -> usize {
    tui.raw_output().windows(bytes.len()).filter(|window| *window == bytes).count()
}

#[track_caller]
fn assert_restored(tui: &Tui) {
    tui.wait_until("the restored screen", |screen| screen.is_restored());
    wait_until("line editing", || tui.is_cooked());
    assert_eq!(count(tui, KEYBOARD_ON), count(tui, KEYBOARD_OFF));
}

fn with_unsaved_text(sandbox: &Sandbox) -> Tui {
    let mut tui = sandbox.tui(&["notes.txt"]);
    wait_status(&tui, "Ln 1, Col 1");
    tui.type_text("unsaved ");
    tui.wait_for("unsaved first note");
    assert!(!tui.is_cooked() && tui.screen().bracketed_paste());
    tui
}

#[track_caller]
fn assert_text_comes_back(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("notes.txt"), "first note\nsecond note\n");
    sandbox.tui(&["."]).wait_for("unsaved first note");
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_unsaved_text() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let model = Model::start([]);
        let sandbox = project(&model);
        let mut tui = with_unsaved_text(&sandbox);
        tui.signal(signal);
        assert_eq!(tui.wait_exit(), None);
        assert_restored(&tui);
        assert_text_comes_back(&sandbox);
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_restores_the_terminal_and_keeps_unsaved_text() {
    let model = Model::start([]);
    let sandbox =
        project(&model).with_config("[keys]\n\"workbench.panic\" = \"f10\"\n").with_env("RUST_BACKTRACE", "0");
    let mut tui = with_unsaved_text(&sandbox);
    tui.press("f10");
    assert_eq!(tui.wait_exit(), Some(101));
    assert_restored(&tui);
    assert!(tui.text().contains("crashed on purpose"));
    assert_text_comes_back(&sandbox);
}

#[test]
fn quitting_asks_about_unsaved_text() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = with_unsaved_text(&sandbox);
    tui.press("ctrl+q ctrl+q");
    tui.wait_for("Save before you quit?");
    tui.press("esc");
    tui.wait_gone("Save before you quit?");
    tui.press("ctrl+q k");
    assert_eq!(tui.wait_exit(), Some(0));
    assert_restored(&tui);

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("unsaved first note");
    tui.press("ctrl+q");
    tui.click_on("Save all");
    assert_eq!(tui.wait_exit(), Some(0));
    assert_eq!(sandbox.read("notes.txt"), "unsaved first note\nsecond note\n");
}

#[test]
fn discarded_text_stays_away() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = with_unsaved_text(&sandbox);
    tui.press("ctrl+q d");
    assert_eq!(tui.wait_exit(), Some(0));
    let mut tui = sandbox.tui(&["notes.txt"]);
    tui.wait_for("first note");
    assert_eq!(tui.quit(), Some(0));
    assert_eq!(count(&tui, b"unsaved"), 0);
}

#[test]
fn a_stopped_workbench_gives_the_terminal_back_and_resumes() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = with_unsaved_text(&sandbox);
    tui.signal(Signal::TSTP);
    assert_restored(&tui);
    // A continue that overtakes the stop is lost, so it is repeated.
    wait_until("the workbench to resume", || {
        tui.signal(Signal::CONT);
        tui.screen().alternate_screen() && tui.screen().contains("unsaved first note")
    });
    tui.type_text("and more ");
    tui.wait_for("unsaved and more first note");
}

#[test]
fn a_copy_goes_out_as_osc_52_and_the_mouse_can_be_handed_back() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["notes.txt"]);
    wait_status(&tui, "Ln 1, Col 1");
    tui.press("shift+end ctrl+c");
    tui.wait_for_copy("first note");
    tui.wait_for("If nothing arrives, Alt+M");
    tui.press("alt+m");
    tui.wait_until("the mouse to go", |screen| screen.mouse_protocol_mode() == Default::default());
    palette(&mut tui, "hand the mouse");
    tui.wait_until("the mouse to return", |screen| screen.mouse_protocol_mode() != Default::default());
}

#[test]
fn an_escape_sequence_in_a_name_stays_text() {
    let model = Model::start([]);
    let sandbox = project(&model);
    sandbox.write("a\x1b]0;X\x07b", "c\x1b]0;X\x07d\n");
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("a␛]0;X␇b");
    tui.press("ctrl+t");
    tui.type_text("0;X");
    tui.wait_until("the match and its preview", |screen| screen.find_all("c␛]0;X␇d").len() == 2);
    tui.press("enter");
    wait_status(&tui, "Ln 1");
    assert_eq!(count(&tui, b"\x1b]0;X"), 0);
}

#[test]
fn a_long_burst_of_keys_arrives_whole() {
    let model = Model::start([]);
    let sandbox = project(&model);
    let mut tui = sandbox.tui(&["notes.txt"]);
    wait_status(&tui, "Ln 1, Col 1");
    tui.press(&"right left ".repeat(600));
    tui.type_text("end ");
    tui.wait_for("end first note");
}
