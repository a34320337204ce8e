//! Models of a few billion parameters: they are shown the code, and their code blocks become edits.

use benchmate_testkit::{Hold, Model, Reply, Sandbox, json, sandbox};

use super::{assert_has, ollama, ollama_says, sent};

const STATS: &str = "def mean(xs):\r\n    return sum(xs) / 2\r\n\r\n\r\ndef top(xs):\r\n    return max(xs)\r\n";
const FIX: &str = "Divide by the length.\n\n```python\ndef mean(xs):\n    return sum(xs) / len(xs)\n```";

fn model_of(parameters: u64, replies: &[&str]) -> Model {
    let server = ollama(&[], replies.iter().map(|text| ollama_says(text)));
    let facts = json!({ "general.parameter_count": parameters });
    let show = json!({ "capabilities": ["completion", "tools"], "model_info": facts });
    server.route("POST", "/api/show", move |_| Reply::json(show.clone()));
    server
}

fn small(replies: &[&str]) -> Model {
    model_of(3_000_000_000, replies)
}

fn project() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("lib/stats.py", STATS);
    sandbox.write("report.py", "from lib.stats import top\nprint('highest score', top([1]))\n");
    sandbox.write("notes.txt", "Unrelated.\n");
    sandbox.write(".env", "MEAN_KEY=mean-highest-marker-0123456789\n");
    sandbox
}

fn run(sandbox: &Sandbox, server: &Model, mode: &str, prompt: &str) -> benchmate_testkit::Run {
    sandbox.headless(&["--brain", &server.origin(), "--mode", mode, "-p", prompt])
}

fn first_message(server: &Model) -> String {
    let messages = sent(server, "/api/chat")[0]["messages"].take();
    let mut said = messages.as_array().unwrap().iter().filter(|message| message["role"] == "user");
    said.next_back().unwrap()["content"].as_str().unwrap().to_owned()
}

#[test]
fn a_rewritten_function_becomes_an_edit_and_ends_the_turn() {
    let (sandbox, server) = (project(), small(&[FIX]));
    let result = run(&sandbox, &server, "yolo", "mean() is wrong. Fix it.").success().result();
    assert_eq!(sandbox.read("lib/stats.py"), STATS.replace("/ 2", "/ len(xs)"));
    assert_eq!((&result["turns"], &result["has_written"]), (&json!(1), &json!(true)));
    assert!(first_message(&server).starts_with("lib/stats.py\n```python\ndef mean(xs):\n"));
}

#[test]
fn it_passes_the_gate_like_any_edit() {
    let (sandbox, server) = (project(), small(&[FIX, "I could not."]));
    assert_eq!(run(&sandbox, &server, "ask", "Fix stats.py").result()["degraded_reason"], "approval_required");
    assert_eq!(sandbox.read("lib/stats.py"), STATS);
}

#[test]
fn a_question_a_plan_and_a_large_model_change_nothing_by_words() {
    for (server, mode, prompt) in [
        (small(&[FIX]), "yolo", "How would one fix mean()?"),
        (small(&[FIX]), "plan", "Fix mean()"),
        (model_of(30_000_000_000, &[FIX]), "yolo", "Fix mean() in @lib/stats.py"),
    ] {
        let sandbox = project();
        assert_eq!(run(&sandbox, &server, mode, prompt).success().result()["result"], FIX);
        assert_eq!(sandbox.read("lib/stats.py"), STATS, "{prompt}");
    }
}

#[test]
fn new_errors_go_back_to_the_model() {
    let (sandbox, server) = (project(), small(&[&FIX.replace("len(xs)", "len(xs) +"), FIX]));
    run(&sandbox, &server, "yolo", "Fix mean()").success();
    assert_has(&sent(&server, "/api/chat")[1], &["new error"]);
    assert_eq!(sandbox.read("lib/stats.py"), STATS.replace("/ 2", "/ len(xs)"));
}

#[test]
fn a_false_claim_gets_one_nudge_and_then_a_warning() {
    let (sandbox, server) = (project(), small(&["It has been fixed.", "It has been fixed, really."]));
    let run = run(&sandbox, &server, "yolo", "Fix mean()");
    assert_has(&sent(&server, "/api/chat")[1], &["changed no file"]);
    assert_has(&run.stderr, &["The model changed no file"]);
}

#[test]
fn words_and_imports_choose_the_files_but_never_a_secret() {
    let (sandbox, server) = (project(), small(&["One."]));
    run(&sandbox, &server, "ask", "What is the highest score?").success();
    let message = first_message(&server);
    assert_has(&message, &["report.py\n```python", "lib/stats.py\n```python"]);
    assert!(!message.contains("marker") && !message.contains("Unrelated"), "{message}");
}

#[test]
fn of_a_large_file_only_the_named_definition_is_shown() {
    let (sandbox, server) = (project(), small(&[FIX]));
    let filler: String = (0..500).map(|n| format!("VALUE_{n} = {n}\r\n")).collect();
    sandbox.write("lib/stats.py", format!("{filler}{STATS}"));
    sandbox.write("namesake.py", "def mean(): pass\n");
    run(&sandbox, &server, "yolo", "Fix mean() in stats.py").success();
    assert!(!first_message(&server).contains("namesake"));
    assert_has(
        first_message(&server),
        &["lib/stats.py:501-502\n```python\ndef mean(xs):\n    return sum(xs) / 2\n```"],
    );
    assert_eq!(sandbox.read("lib/stats.py"), filler + &STATS.replace("/ 2", "/ len(xs)"));
}

#[test]
fn strict_mode_shows_nothing_unasked() {
    let (sandbox, server) = (project(), small(&["I don't know."]));
    run(&sandbox, &server, "strict", "Fix mean() in stats.py").success();
    assert!(!sent(&server, "/api/chat")[0].to_string().contains("sum(xs)"));
}

#[test]
fn a_reply_that_goes_round_in_circles_is_stopped() {
    let (sandbox, server, hold) = (project(), small(&[]), Hold::new());
    let piece = json!({ "message": { "content": "The code should be as follows.\n" }, "done": false });
    let endless = Reply::ndjson(vec![piece; 200]).held(100, &hold);
    server.route("POST", "/api/chat", move |_| endless.clone());
    assert_eq!(run(&sandbox, &server, "yolo", "Fix mean()").result()["degraded_reason"], "loop");
}
