//! The text that is unsaved in the editor.

use benchmate_testkit::json;

use super::client::Client;
use super::{edit, read};
use crate::review::steps::{bash, scripted};

const SAVED: &str = "1\n2\n3\n4\n5\n6\n7\n";

#[test]
fn the_agent_reads_unsaved_text_and_its_edit_joins_what_is_typed_meanwhile() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", SAVED);
    let mut client = Client::start(&sandbox, &[]);
    client.buffers.insert("a.txt", format!("unsaved\n{SAVED}"));
    let session = client.new_session();
    [read("a.txt"), edit("a.txt", "4", "four")].into_iter().for_each(|reply| model.push(reply));
    let prompt = client.begin(&session, "go");
    let question = client.question();
    assert!(model.requests()[1].tool_results()[0].contains("unsaved"));
    client.buffers.insert("a.txt", format!("unsaved\n{SAVED}typed meanwhile\n"));
    client.choose(&question, "allow_once");
    client.stop_reason(prompt);
    let all = "unsaved\n1\n2\n3\nfour\n5\n6\n7\ntyped meanwhile\n";
    assert_eq!([&client.buffers["a.txt"], &sandbox.read("a.txt")], [all; 2]);
}

#[test]
fn only_the_agents_lines_are_a_hunk_even_where_it_changes_unsaved_ones() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", SAVED);
    let mut client = Client::start(&sandbox, &["-y"]);
    let mine = format!("mine\n{SAVED}mine too\n");
    client.buffers.insert("a.txt", mine.clone());
    let session = client.new_session();
    [read("a.txt"), edit("a.txt", "mine too", "theirs")].into_iter().for_each(|reply| model.push(reply));
    client.prompt(&session, "go");
    assert_eq!(client.buffers["a.txt"], format!("mine\n{SAVED}theirs\n"));
    sandbox.run(&["review", "--reject", "."]).success();
    assert_eq!(sandbox.read("a.txt"), mine);
}

#[test]
fn a_buffer_that_lags_or_hides_line_endings_is_not_taken_for_unsaved_work() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    sandbox.write("latin.txt", b"caf\xe9 cr\xe8me\nold\n");
    let mut client = Client::start(&sandbox, &["-y"]);
    client.buffers.insert("a.txt", "one\ntwo\nthree".into());
    let session = client.new_session();
    let steps = [bash("echo four >> a.txt"), edit("a.txt", "one", "1"), edit("latin.txt", "old", "new"), read("a.txt")];
    steps.into_iter().for_each(|reply| model.push(reply));
    client.prompt(&session, "go");
    assert!(model.requests()[4].tool_results()[3].contains("four"));
    assert_eq!(sandbox.read("a.txt"), "\u{feff}1\r\ntwo\r\nthree\r\nfour\n");
    assert_eq!(sandbox.read_bytes("latin.txt"), b"caf\xe9 cr\xe8me\nnew\n");
    assert_eq!(client.buffers["a.txt"], "one\ntwo\nthree");
}

#[test]
fn a_line_that_was_saved_and_deleted_again_between_turns_stays_deleted() {
    let (model, sandbox) = scripted();
    let mut client = Client::start(&sandbox, &[]);
    let session = client.new_session();
    for (disk, buffer) in [(SAVED.to_owned(), SAVED.to_owned()), (format!("saved\n{SAVED}"), format!("{SAVED}typed\n"))]
    {
        sandbox.write("a.txt", &disk);
        client.buffers.insert("a.txt", buffer.clone());
        model.push(read("a.txt"));
        client.prompt(&session, "look");
        assert_eq!([&sandbox.read("a.txt"), &client.buffers["a.txt"]], [&disk, &buffer]);
    }
}

#[test]
fn unsaved_text_stays_the_editors() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", SAVED);
    let mut client = Client::capable_of(&sandbox, &["-y"], json!({"fs": {"readTextFile": true}}));
    let session = client.new_session();
    for (buffer, is_unsaved) in [("draft\n", true), ("draft\n", true), ("", false), ("draft\n", true)] {
        client.buffers.insert("a.txt", format!("{buffer}{SAVED}"));
        model.push(read("a.txt"));
        client.prompt(&session, "look");
        assert_eq!(model.requests().pop().unwrap().tool_results().pop().unwrap().contains("draft"), is_unsaved);
    }
    model.push(edit("a.txt", "7", "seven"));
    client.prompt(&session, "change");
    assert!(client.said(&session).contains("your unsaved buffer lacks the change"));
    assert_eq!(sandbox.read("a.txt"), SAVED.replace('7', "seven"));
    client.hang_up();

    let mut tui = sandbox.tui(&["a.txt"]);
    tui.wait_for("1 pending hunk");
    assert!(!tui.text().contains("draft"));
    assert_eq!(tui.quit(), Some(0));
}

#[test]
fn a_file_that_the_gate_refuses_is_not_asked_of_the_editor() {
    let (model, sandbox) = scripted();
    sandbox.write(".env", "TOKEN=0123456789abcdef\n");
    let plain = sandbox.write("a.txt", SAVED);
    let mut client = Client::start(&sandbox, &[]);
    let session = client.new_session();
    [read(".env"), read("a.txt")].into_iter().for_each(|reply| model.push(reply));
    let prompt = client.begin(&session, "go");
    let question = client.question();
    client.choose(&question, "reject_once");
    client.stop_reason(prompt);
    assert_eq!(client.files_read, [plain]);
}
