//! Text is a command only if the user typed its first character.

use benchmate_testkit::{Hold, Reply};

use super::Bench;

const REPORT: &str = "!= is wrong here. To reproduce:\ntouch ran";

fn answering(count: usize) -> Bench {
    Bench::open(&[], (0..count).map(|index| Reply::text(format!("Answer {index}."))))
}

/// Presses Enter, and checks that the model's `index`th request ends with `text` and that nothing ran.
#[track_caller]
fn sends(bench: &mut Bench, index: usize, text: &str) {
    bench.ask("", &format!("Answer {index}."));
    let message = bench.model.requests()[index].last_message();
    assert!(message.contains(text) && !bench.sandbox.exists("ran"), "{message}");
}

#[test]
fn a_paste_is_a_message_and_stays_one_in_the_history() {
    for text in [REPORT, "/export ran", "/quit", "/init", "\n/export ran"] {
        let mut bench = answering(2);
        bench.tui.paste(text);
        sends(&mut bench, 0, text.trim());
        bench.tui.press("up");
        sends(&mut bench, 1, text.trim());
    }
}

#[test]
fn no_edit_around_a_paste_makes_a_command_of_it() {
    // Keys before the paste, and after it.
    let edits = [
        ("space", ""),
        ("space", "home delete"),
        ("x", "home right backspace"),
        ("! backspace", ""),
        ("! shift+home", ""),
        ("", "home ! backspace"),
        ("", "home ! ctrl+z"),
        ("", "ctrl+c ctrl+z"),
        ("", "up down"),
    ];
    let mut bench = answering(2 * edits.len());
    let cases = edits.iter().flat_map(|edit| ["!touch ran", "/export ran"].map(|text| (edit, text)));
    for (index, ((before, after), text)) in cases.enumerate() {
        before.split_whitespace().for_each(|key| bench.tui.press(key));
        bench.tui.paste(text);
        bench.tui.press(after);
        sends(&mut bench, index, text);
    }
}

#[test]
fn a_typed_mark_makes_a_command_of_a_paste_and_the_history_keeps_that() {
    let mut bench = answering(0);
    bench.tui.paste("!");
    bench.tui.wait_for("a message: you didn't type the !");
    bench.tui.press("backspace");
    bench.tui.paste("echo x >> log");
    bench.tui.press("home ! enter");
    bench.sandbox.wait_for_file("log", "x\n");
    bench.tui.press("up enter");
    bench.sandbox.wait_for_file("log", "x\nx\n");
}

#[test]
fn a_paste_comes_back_from_the_queue_as_a_message() {
    for (text, key) in [("!touch ran", "up"), ("/export ran", "up"), ("!touch ran", "esc"), ("/export ran", "esc")] {
        let hold = Hold::new();
        let mut bench = Bench::open(&[], [Reply::text("First.").held(0, &hold), Reply::text("Answer 1.")]);
        bench.tui.submit("go");
        hold.wait_reached();
        bench.tui.paste(text);
        bench.tui.press("enter");
        bench.tui.wait_for(&format!("queued {text}"));
        bench.tui.press(key);
        bench.tui.wait_for(&format!("│  {text}"));
        hold.release();
        sends(&mut bench, 1, text);
    }
}

#[test]
fn a_paste_comes_back_from_a_rewind_as_a_message() {
    let mut bench = answering(2);
    bench.tui.paste(REPORT);
    sends(&mut bench, 0, REPORT);
    bench.tui.submit("/rewind");
    bench.tui.press("enter");
    bench.tui.wait_for("Conversation only");
    bench.tui.press("c");
    bench.tui.wait_for("│ touch ran");
    sends(&mut bench, 1, REPORT);
}

#[test]
fn lines_that_arrive_at_once_are_a_paste_without_brackets_too() {
    for line_break in ["\r", "\n"] {
        let mut bench = answering(1);
        bench.tui.type_text(&(REPORT.replace('\n', line_break) + line_break));
        bench.tui.wait_for("you didn't type the !");
        sends(&mut bench, 0, REPORT);
    }
}
