//! Replies that broke other tools.

use std::time::Duration;

use benchmate_testkit::{Hold, Model, Reply, Run, Signal, json};

use super::{MARKER, assert_has, project, read_a};

fn ask(replies: impl IntoIterator<Item = Reply>) -> (Model, Run) {
    let server = Model::start(replies);
    let run = project().with_model(&server).headless(&["-p", "Read a.rs"]);
    (server, run)
}

#[test]
fn a_call_that_leaks_as_text_runs_and_shows_no_tags() {
    for (leak, shown) in [
        (
            "Checking.\n\n<function=read_file>\n<parameter=path>\na.rs\n</parameter>\n</function>\n</tool_call>",
            "Checking.Done.",
        ),
        (r#"{"name":"read_file","arguments":{"path":"a.rs"}}"#, "Done."),
        ("{'name': 'view', 'arguments': {'file_path': 'a.rs'}}", "Done."),
        ("<tools>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a.rs\"}}", "Done."),
    ] {
        let (server, run) = ask([Reply::text(leak).chunked(1), Reply::text("Done.")]);
        let run = run.success();
        assert_eq!((run.of_type("tool_use").len(), run.text().replace('\n', "")), (1, shown.to_owned()), "{leak}");
        assert_has(&server.wait_for_request(1).tool_results()[0], &[MARKER]);
    }
}

#[test]
fn a_leaked_call_goes_through_the_gate() {
    let server =
        Model::start([Reply::text(r#"{"name":"bash","arguments":{"command":"touch x"}}"#), Reply::text("No.")]);
    let sandbox = project().with_model(&server);
    assert_eq!(sandbox.headless(&["-p", "Go"]).expect_code(3).result()["degraded_reason"], "approval_required");
    assert!(!sandbox.exists("x"));
}

#[test]
fn an_example_or_an_unknown_tool_stays_text() {
    for text in [
        "Write <function=read_file><parameter=path>a.rs</parameter></function> to read a file.",
        "<function=launch>\n<parameter=path>\na.rs\n</parameter>\n</function>",
    ] {
        let run = ask([Reply::text(text).chunked(1)]).1.success();
        assert_eq!((run.text(), run.of_type("tool_use").len()), (text.to_owned(), 0));
    }
}

#[test]
fn an_unreadable_call_is_sent_back_and_is_never_a_success() {
    let broken = || Reply::text("<tool_call>{\"name\": \"read_file\", \"arguments\": {\"path\": a.rs}}</tool_call>");
    let server = Model::with(move |_| broken());
    let run = project().with_model(&server).headless(&["-p", "Read a.rs"]).expect_code(3);
    assert_eq!((&run.result()["degraded_reason"], run.text().as_str()), (&json!("tool_call_parse_failed"), ""));
    assert_has(server.wait_for_request(1).last_message(), &["could not be read", "a.rs"]);
    ask([broken(), Reply::call("read_file", read_a()), Reply::text("Done.")]).1.success();
}

#[test]
fn calls_decide_whether_a_turn_goes_on_and_the_finish_reason_does_not() {
    let delta = json!({ "content": "Done.", "tool_calls": [] });
    let no_calls = Reply::sse([json!({ "choices": [{ "delta": delta, "finish_reason": "tool_calls" }] })]);
    let (server, run) = ask([Reply::call("read_file", read_a()).finish("stop"), no_calls]);
    assert_eq!((run.success().tool_results().len(), server.requests().len()), (1, 2));
}

#[test]
fn a_call_that_was_cut_off_never_runs() {
    let native = Reply::call("write_file", json!(r#"{"path":"a.rs","content":"fn ha"#));
    let written =
        Reply::text("<function=write_file>\n<parameter=path>\na.rs\n</parameter>\n<parameter=content>\nfn ha");
    for cut in [native, written] {
        let server = Model::start([cut.finish("length"), Reply::call("read_file", read_a()), Reply::text("Done.")]);
        let sandbox = project().with_model(&server);
        sandbox.headless(&["-y", "-p", "Rewrite a.rs"]).success();
        assert_eq!(sandbox.read("a.rs"), MARKER);
        let next = server.wait_for_request(1);
        assert_has(next.last_message(), &["cut off"]);
        assert!(!next.body.contains("fn ha"));
    }
}

#[test]
fn a_retry_repeats_neither_text_nor_a_call() {
    let whole = || Reply::text("One two three.").chunked(4).and_call("bash", json!({ "command": "echo x >> log" }));
    let server = Model::start([whole().cut(2), whole().cut(12), whole(), Reply::text("Done.")]);
    let sandbox = project().with_model(&server);
    let run = sandbox.headless(&["-y", "-p", "Go"]).success();
    assert_eq!((run.text().replace('\n', ""), sandbox.read("log")), ("One two three.Done.".into(), "x\n".into()));
}

#[test]
fn a_retry_that_says_something_else_replaces_the_text() {
    let server = Model::start([Reply::text("Abandoned words").chunked(5).cut(2), Reply::text("Done.")]);
    assert_eq!(project().with_model(&server).run(&["-p", "Go"]).success().stdout, "Done.\n");
}

#[test]
fn a_connection_that_keeps_closing_gets_bounded_retries() {
    let server = Model::with(|_| Reply::text("One two three.").chunked(4).cut(2));
    let run = project().with_model(&server).with_config("max_retries = 2").headless(&["-p", "Go"]).expect_code(3);
    assert_has(&run.result()["result"], &["connection", &server.origin()]);
    assert_eq!(server.requests().len(), 3);
}

fn keep_alives() -> Reply {
    let comment = ": PROCESSING\n\n";
    Reply::body("text/event-stream", comment.repeat(10_000)).chunked(comment.len()).paced(Duration::from_millis(50))
}

#[test]
fn keep_alives_are_no_progress() {
    let server = Model::with(|_| keep_alives());
    let sandbox = project().with_model(&server).with_config("stall_timeout = 1\nmax_retries = 0");
    assert_has(&sandbox.headless(&["-p", "Go"]).expect_code(3).result()["result"], &["stalled", "stall_timeout"]);
}

#[test]
fn an_interrupt_ends_a_silent_wait() {
    let hold = Hold::new();
    let server = Model::start([keep_alives().held(1, &hold)]);
    let sandbox = project().with_model(&server);
    let running = sandbox.spawn(&["-p", "Go", "--output-format", "stream-json"]);
    hold.wait_reached();
    running.signal(Signal::INT);
    assert_eq!(running.wait().expect_code(130).result()["subtype"], "error");
}

#[test]
fn escape_ends_a_countdown() {
    let server =
        Model::start([Reply::error(429, "Slow down").header("retry-after", "100"), Reply::text("Second answer")]);
    let sandbox = project().with_model(&server);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("First");
    tui.wait_for("Slow down");
    tui.press("esc");
    tui.wait_for("Stopped");
    tui.submit("Again");
    tui.wait_for("Second answer");
}

#[test]
fn reasoning_survives_a_resume_but_not_a_switch() {
    let author = Model::start([Reply::text("One.").thinking("Private thought"), Reply::text("Two.")]);
    let other = Model::start([Reply::text("Three.")]);
    let sandbox = project().with_model(&author);
    sandbox.headless(&["-p", "First"]).success();
    sandbox.headless(&["-c", "-p", "Second"]).success();
    sandbox.headless(&["-c", "--base-url", &other.base_url(), "-p", "Third"]).success();
    assert_has(author.wait_for_request(1).body, &[r#""reasoning_content":"Private thought""#]);
    let body = other.wait_for_request(0).body;
    assert!(body.contains("One.") && !body.contains("Private thought"));
}
