//! What a headless run prints, and how it ends.

use std::process::Stdio;

use benchmate_testkit::{DeadAddress, Hold, Model, Reply, Signal, json, sandbox, wait_until};

fn read_then_answer() -> [Reply; 2] {
    let read = Reply::call("read_file", json!({"path": "a.txt"})).and_text("Looking.").usage(100, 5);
    [read, Reply::text("It says\thi.").chunked(3).usage(200, 7)]
}

#[test]
fn text_prints_the_answer_alone() {
    let model = Model::start(read_then_answer());
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "hi\n");
    let run = sandbox.run(&["-p", "what is in a.txt?"]).success();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("It says\thi.\n", ""));
    assert_eq!(sandbox.files_under("."), [sandbox.path("./a.txt")], "nothing of benchmate's goes into a project");
}

#[test]
fn stream_json_tells_the_whole_run() {
    let model = Model::start(read_then_answer());
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "hi\n");
    let run = sandbox.headless(&["-p", "what is in a.txt?"]).success();
    let (lines, result) = (run.lines(), run.result());
    let types: Vec<_> = lines.iter().map(|line| &line["type"]).collect();
    assert_eq!(types, ["system", "text", "tool_use", "tool_result", "text", "result"]);

    let init = &lines[0];
    assert_eq!((&init["subtype"], &init["model"]), (&json!("init"), &json!(Model::NAME)));
    assert_eq!((&init["cwd"], &init["session_id"]), (&json!(sandbox.project()), &result["session_id"]));
    assert_eq!(init["tools"], json!(model.requests()[0].tool_names()));
    assert_eq!((&lines[2]["name"], &lines[2]["input"]), (&json!("read_file"), &json!({"path": "a.txt"})));
    assert_eq!((&lines[3]["tool_use_id"], &lines[3]["is_error"]), (&lines[2]["id"], &json!(false)));
    assert_eq!(run.text(), "Looking.It says\thi.");

    let fields = ["subtype", "is_error", "result", "turns", "has_written"].map(|name| &result[name]);
    assert_eq!(json!(fields), json!(["success", false, "It says\thi.", 2, false]));
    assert_eq!(json!([result["usage"]["input_tokens"], result["usage"]["output_tokens"]]), json!([300, 12]));
    assert!(result["duration_ms"].is_u64());
}

#[test]
fn json_prints_only_the_result() {
    let model = Model::start([Reply::call("write_file", json!({"path": "b", "content": "b"})), Reply::text("Done.")]);
    let run = sandbox!().with_model(&model).run(&["-y", "-p", "write b", "--output-format", "json"]).success();
    assert_eq!(run.lines().len(), 1);
    assert_eq!(run.result()["has_written"], true);
}

#[test]
fn a_run_that_cannot_start_has_one_result_and_exits_2() {
    let (model, dead) = (Model::start([]), DeadAddress::reserve());
    let (url, dead) = (model.base_url(), dead.origin());
    let cases: [(&[&str], &str); 10] = [
        (&["-p", "hi"], "benchmate setup"),
        (&["-p", "hi", "--base-url", &dead], &dead),
        (&["-p", "hi", "--base-url", &url, "--model", "other"], "Model 'other' not found. Available: mock-model"),
        (&["-p", "hi", "--base-url", &url, "missing"], "`missing` doesn't exist"),
        (&["-p", " ", "--base-url", &url], "The prompt is empty"),
        (&["-p", "--yes", "--base-url", &url], "The prompt comes right after -p"),
        (&["-p", "hi", "--max-steps", "0"], "--max-steps: 0 is not between"),
        (&["-p", "hi", "--add-dir", "nowhere"], "Can't add the folder nowhere"),
        (&["-p", "hi", "--config", "none.toml"], "none.toml doesn't exist"),
        (&["-p", "hi", "--modle", "x"], "--model"),
    ];
    for (args, expected) in cases {
        let run = sandbox!().headless(args).expect_code(2);
        let result = run.result();
        assert_eq!(json!([run.lines().len(), result["subtype"], result["is_error"]]), json!([1, "error", true]));
        assert!(result["result"].as_str().unwrap().contains(expected) && run.stderr.contains(expected), "{run:?}");
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_failure_during_the_run_exits_3() {
    let model = Model::start([Reply::call("glob", json!({"pattern": "*"})), Reply::error(400, "out of order")]);
    let run = sandbox!().with_model(&model).headless(&["-p", "hi"]).expect_code(3);
    assert_eq!(run.result()["subtype"], "error");
    assert!(run.stderr.contains("out of order"), "{run:?}");
}

#[test]
fn a_run_that_falls_short_says_why() {
    let write = Reply::call("write_file", json!({"path": "b", "content": "b"}));
    let cases: [(&[&str], &str); 2] = [(&[], "approval_required"), (&["-y", "--max-iterations", "1"], "max_steps")];
    for (flags, reason) in cases {
        let model = Model::start([write.clone(), Reply::text("Done.")]);
        let run = sandbox!().with_model(&model).headless(&[flags, &["-p", "write b"]].concat()).expect_code(3);
        let result = run.result();
        assert_eq!(
            json!([result["subtype"], result["degraded_reason"], result["is_error"]]),
            json!(["degraded", reason, true])
        );
        assert!(run.stderr.contains(reason), "{run:?}");
    }
}

#[test]
fn a_signal_ends_the_run_with_a_result() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let hold = Hold::new();
        let model = Model::start([Reply::text("Half and more").chunked(4).held(1, &hold)]);
        let sandbox = sandbox!().with_model(&model);
        let mut running = sandbox.spawn(&["-p", "hi", "--output-format", "stream-json"]);
        running.close_input();
        hold.wait_reached();
        running.signal(signal);
        let run = running.wait().expect_code(130);
        assert_eq!(run.result()["subtype"], "error");
        assert!(!run.session_id().is_empty());
    }
}

#[test]
fn a_reader_that_leaves_stops_the_run_quietly() {
    let model = Model::with(|request| Reply::call("glob", json!({"pattern": request.body.len().to_string()})));
    let sandbox = sandbox!().with_model(&model);
    let stderr = sandbox.root().join("stderr");
    let mut command = sandbox.command(&["-p", "-", "--output-format", "stream-json"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(std::fs::File::create(&stderr).unwrap());
    let mut child = command.spawn().unwrap();
    child.stdout = None;
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"hi").unwrap();
    wait_until("the run to end", || child.try_wait().unwrap().is_some());
    assert_eq!((child.wait().unwrap().code(), sandbox.read(&stderr)), (Some(130), String::new()));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let reply = "a\x1b]0;title\x07\u{9b}2Jb";
    let model = Model::with(move |_| Reply::text(reply));
    let sandbox = sandbox!().with_model(&model);
    let (text, stream) = (sandbox.run(&["-p", "hi"]).success(), sandbox.headless(&["-p", "hi"]).success());
    for output in [&text.stdout, &stream.stdout] {
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
    }
    assert_eq!(stream.result()["result"], reply);
}

#[test]
fn debug_goes_to_standard_error_with_the_key_masked() {
    let key = "sk-a-key-that-is-long-enough";
    let model = Model::start([Reply::text("Hello.")]);
    let run =
        sandbox!().with_model(&model).with_env("BENCHMATE_API_KEY", key).headless(&["-p", "hi", "--debug"]).success();
    assert_eq!(run.result()["result"], "Hello.");
    assert!(run.stderr.contains("read_file") && !run.stderr.contains(key), "{run:?}");
}

#[test]
fn only_debug_says_where_the_time_of_a_turn_went() {
    let stderr = |flags: &[&str]| {
        let model =
            Model::start([Reply::call("bash", benchmate_testkit::json!({"command": "true"})), Reply::text("Hi.")]);
        sandbox!().with_model(&model).headless(&[&["--mode", "yolo", "-p", "hi"], flags].concat()).success().stderr
    };
    let timed = stderr(&["--debug"]);
    for part in ["}: close", ":prepare: close", ":request: close", ":gate: close", ":command: close", ":store: close"] {
        let is_part = |line: &str| line.contains("turn{") && line.contains(part) && line.contains("time.busy=");
        assert!(timed.lines().any(is_part), "no {part} in {timed}");
    }
    assert!(!stderr(&[]).contains("time.busy"));
}
