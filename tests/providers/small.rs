//! Models of a few billion parameters: they are shown the code, and their code blocks become edits.

use std::sync::Mutex;

use benchmate_testkit::{Hold, Model, Reply, Sandbox, json, sandbox};

use super::{assert_has, ollama, ollama_says, sent};

pub const SMALL: u64 = 3_000_000_000;
const STATS: &str = "def mean(xs):\r\n    return sum(xs) / 2\r\n\r\n\r\ndef top(xs):\r\n    return max(xs)\r\n";
const FIX: &str = "Divide by the length.\n\n```python\ndef mean(xs):\n    return sum(xs) / len(xs)\n```";

/// Gives `replies` in turn, and `intent` whenever it is asked what the user wants.
pub fn model_of(parameters: u64, replies: &[&str], intent: Reply) -> Model {
    let server = ollama(&[], []);
    let replies = Mutex::new(replies.iter().rev().map(|text| ollama_says(text)).collect::<Vec<_>>());
    server.route("POST", "/api/chat", move |request| match request.body.contains("reply TALK") {
        true => intent.clone(),
        false => replies.lock().unwrap().pop().unwrap_or_else(|| Reply::error(400, "no reply is left")),
    });
    let facts = json!({ "general.parameter_count": parameters });
    let show = json!({ "capabilities": ["completion", "tools"], "model_info": facts });
    server.route("POST", "/api/show", move |_| Reply::json(show.clone()));
    server
}

fn small(replies: &[&str]) -> Model {
    model_of(SMALL, replies, ollama_says("EDIT"))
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
    let talking = || model_of(SMALL, &[FIX], ollama_says("TALK"));
    for (server, mode, prompt) in [
        (talking(), "yolo", "Should stats.py divide by the length?"),
        (talking(), "yolo", "Don't change anything. Just show me a better mean()."),
        (talking(), "yolo", "不要改文件，只说说 mean() 哪里错了"),
        (small(&[FIX]), "plan", "Fix mean()"),
        (model_of(30_000_000_000, &[FIX], ollama_says("EDIT")), "yolo", "Fix mean() in @lib/stats.py"),
    ] {
        let sandbox = project();
        assert_eq!(run(&sandbox, &server, mode, prompt).success().result()["result"], FIX);
        assert_eq!(sandbox.read("lib/stats.py"), STATS, "{prompt}");
    }
}

#[test]
fn the_model_is_asked_behind_the_cached_prefix_and_the_first_word_has_no_say() {
    let (sandbox, server) = (project(), model_of(SMALL, &[FIX, "Fine."], ollama_says("**Edit.**\nIt wants a fix.")));
    run(&sandbox, &server, "yolo", "When the list is long mean() is wrong, so mend it").success();
    assert_eq!(sandbox.read("lib/stats.py"), STATS.replace("/ 2", "/ len(xs)"));
    sandbox.headless(&["--brain", &server.origin(), "-c", "-p", "Thanks"]).success();
    let [first, question, later] = &sent(&server, "/api/chat")[..] else { panic!("three requests") };
    let (asked, before) = question["messages"].as_array().unwrap().split_last().unwrap();
    assert_eq!((&json!(before), &question["tools"]), (&first["messages"], &first["tools"]));
    assert_has(asked, &["so mend it"]);
    assert!(!later.to_string().contains("TALK"));
}

#[test]
fn without_a_clear_answer_nothing_changes_and_the_user_is_told() {
    let answers = [FIX, "", "Yes, it should.", "Edit the second line.", "EDIT or TALK"].map(ollama_says);
    for answer in answers.into_iter().chain([Reply::error(400, "no"), super::ollama_reads_a()]) {
        let (sandbox, server) = (project(), model_of(SMALL, &[FIX], answer));
        let run = run(&sandbox, &server, "yolo", "Fix mean()").success();
        assert_has(&run.stderr, &["No file was changed"]);
        assert_eq!((sandbox.read("lib/stats.py").as_str(), &run.result()["result"]), (STATS, &json!(FIX)));
    }
}

#[test]
fn a_block_with_a_comment_in_place_of_lines_is_not_applied() {
    let steps = |numbers: std::ops::Range<usize>| numbers.map(|n| format!("    step_{n}(order)\n")).collect::<String>();
    let old = format!("def pay(order):\n{}    return 1\n", steps(0..12));
    let block =
        |middle: &str| format!("```python\ndef pay(order):\n{}{middle}{}    return 2\n```", steps(0..4), steps(7..12));
    let kept_and_explained = format!("    # These three are slow.\n{}", steps(4..7));
    for (middle, is_applied) in [
        ("    # validation as before\n", false),
        ("    # 此处省略\n", false),
        ("    # resto igual\n    log(order)\n", false),
        ("    pass  # wie bisher\n", false),
        ("    …\n", false),
        (&kept_and_explained, true),
    ] {
        let (sandbox, server) = (project(), small(&[&block(middle), &block(middle)]));
        sandbox.write("pay.py", &old);
        let run = run(&sandbox, &server, "yolo", "Make pay() in pay.py return 2");
        assert_eq!(sandbox.read("pay.py") != old, is_applied, "{middle}");
        assert_eq!(run.stderr.contains("The model changed no file"), !is_applied, "{middle}");
    }
}

#[test]
fn new_errors_go_back_to_the_model() {
    let (sandbox, server) = (project(), small(&[&FIX.replace("len(xs)", "len(xs) +"), FIX]));
    run(&sandbox, &server, "yolo", "Fix mean()").success();
    assert_has(&sent(&server, "/api/chat")[2], &["new error"]);
    assert_eq!(sandbox.read("lib/stats.py"), STATS.replace("/ 2", "/ len(xs)"));
}

#[test]
fn a_false_claim_gets_one_nudge_and_then_a_warning() {
    let (sandbox, server) = (project(), small(&["It has been fixed.", "It has been fixed, really."]));
    let run = run(&sandbox, &server, "yolo", "Fix mean()");
    assert_has(&sent(&server, "/api/chat")[2], &["changed no file"]);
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

#[test]
fn a_small_model_hears_of_the_failure_and_cannot_end_well_while_the_named_check_fails() {
    let wrong = FIX.replace("len(xs)", "4");
    for (replies, code) in [([wrong.as_str(), FIX], 0), ([&wrong, "It is right now."], 3), (["It looks right."; 2], 3)]
    {
        let (sandbox, server) = (project().with_config("repair.tries = 0"), small(&replies));
        sandbox.write("test_mean.py", "from lib.stats import mean\nassert mean([1, 2, 3]) == 2, 'bad mean'\n");
        let run = run(&sandbox, &server, "yolo", "`python3 test_mean.py` fails. Fix it.").expect_code(code);
        assert_eq!(run.result()["check"]["passed"], code == 0);
        assert!(sent(&server, "/api/chat").pop().unwrap().to_string().contains("AssertionError: bad mean"));
    }
}

#[test]
fn without_a_search_it_is_shown_the_failure_first_with_the_function_that_failed_or_that_the_test_calls() {
    let padding: String = (0..60).map(|number| format!("\n\ndef other_{number}():\n    return {number}\n")).collect();
    for (body, failure) in [("sum(xs) / 2", "AssertionError"), ("sum(xs) / 0", "ZeroDivisionError")] {
        let (sandbox, server) = (project().with_config("repair.tries = 0"), small(&[FIX]));
        sandbox.write("lib/stats.py", format!("def mean(xs):\n    return {body}\n{padding}"));
        sandbox.write("test_it.py", "from lib import stats\nassert stats.mean([1, 2, 3]) == 2\n");
        let result = run(&sandbox, &server, "yolo", "Make `python3 -B test_it.py` pass").success().result();
        let shown = first_message(&server);
        assert!(
            shown.contains(&format!("lib/stats.py:1-2\n```python\ndef mean(xs):\n    return {body}\n```")),
            "{shown}"
        );
        assert!(shown.contains(failure) && !shown.contains("other_7"), "{shown}");
        assert_eq!((&result["turns"], &result["check"]["failed_before"]), (&json!(1), &json!(true)));
    }
}
