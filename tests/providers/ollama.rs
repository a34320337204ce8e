//! Ollama's own API: the window, the choice of model, and the two ways of calling tools.

use benchmate_testkit::{Hold, Model, Reply, Run, Sandbox, Value, json};

use super::{MARKER, assert_has, ollama, ollama_reads_a, ollama_says, project, sent};

const TOOLS: &[&str] = &["completion", "tools"];
const WRITTEN_CALL: &str = r#"<tool_call>{"name": "read_file", "arguments": {"path": "a.rs"}}</tool_call>"#;

fn ask(sandbox: Sandbox, server: &Model, flags: &[&str]) -> Run {
    sandbox.headless(&[&["--brain", &server.origin(), "-p", "Read a.rs"], flags].concat())
}

fn chats(server: &Model) -> Vec<Value> {
    sent(server, "/api/chat")
}

fn native(server: &Model) -> Vec<bool> {
    chats(server).iter().map(|chat| chat["tools"].is_array()).collect()
}

fn failure(status: u16, text: &str) -> Reply {
    Reply::json(json!({ "error": text })).status(status)
}

#[test]
fn every_request_sets_the_window_and_forbids_cutting() {
    let server = ollama(TOOLS, [ollama_reads_a(), ollama_says("Done.")]);
    ask(project(), &server, &["--token", "pw_secret", "--no-think"]).success();
    for chat in chats(&server) {
        assert_eq!(chat["options"], json!({ "num_ctx": 32_768, "repeat_penalty": 1.0 }));
        assert_eq!(json!([chat["truncate"], chat["shift"], chat["think"]]), json!([false, false, false]));
    }
    let last = server.requests_to("/api/chat").pop().unwrap();
    assert_eq!(last.header("authorization"), Some("Bearer pw_secret"));
    let [.., call, result] = &last.messages()[..] else { panic!("a call and its result") };
    assert_eq!(call["tool_calls"][0]["function"]["arguments"], json!({ "path": "a.rs" }));
    assert_eq!(result["tool_name"], "read_file");
    assert_has(&result["content"], &[MARKER]);
}

#[test]
fn the_window_is_the_users_within_what_the_model_allows() {
    for (show, flags, window) in [
        (json!({}), &["--num-ctx", "65536"][..], 65_536),
        (json!({ "model_info": { "llama.context_length": 8192 } }), &[], 8192),
        (json!({ "parameters": "stop \"x\"\nnum_ctx     100000" }), &[], 100_000),
    ] {
        let server = ollama(TOOLS, [ollama_says("Done.")]);
        server.script("POST", "/api/show", [Reply::json(show)]);
        ask(project(), &server, flags).success();
        assert_eq!(chats(&server)[0]["options"]["num_ctx"], window);
    }
}

#[test]
fn a_models_own_repeat_penalty_stands() {
    let server = ollama(TOOLS, [ollama_says("Done.")]);
    server.script("POST", "/api/show", [Reply::json(json!({ "parameters": "top_k    20\nrepeat_penalty    1.05" }))]);
    ask(project(), &server, &[]).success();
    assert_eq!(chats(&server)[0]["options"], json!({ "num_ctx": 32_768 }));
}

#[test]
fn an_overflow_compacts() {
    let overflow = failure(400, "the input length exceeds the context length");
    let server = ollama(
        TOOLS,
        [ollama_reads_a(), ollama_says("Read."), overflow, ollama_says("A summary, or else the answer.")],
    );
    let sandbox = project();
    sandbox.write("a.rs", "let long_line = 1;\n".repeat(1000));
    sandbox.headless(&["--brain", &server.origin(), "-p", "Read a.rs"]).success();
    ask(sandbox, &server, &["-c"]).success();
    let sizes: Vec<_> = chats(&server).iter().map(|chat| chat.to_string().len()).collect();
    assert!(sizes[sizes.len() - 1] < sizes[2] / 2, "{sizes:?}");
}

#[test]
fn the_model_is_the_last_known_else_the_loaded_else_the_first() {
    let loaded = |name: &str| json!([{ "name": name }]);
    for (ps, chosen) in [
        (json!({ "models": loaded("first:latest"), "last_known_chat_model": "second:30b" }), "second:30b"),
        (json!({ "models": loaded("second:30b") }), "second:30b"),
        (json!({ "models": loaded("nomic-embed-text:latest"), "last_known_chat_model": "removed" }), "first:latest"),
    ] {
        let server = ollama(TOOLS, [ollama_says("Done.")]);
        server.script("GET", "/api/ps", [Reply::json(ps)]);
        ask(project(), &server, &[]).success();
        assert_eq!(chats(&server)[0]["model"], chosen);
    }
}

#[test]
fn a_missing_model_is_not_downloaded() {
    let server = ollama(TOOLS, [ollama_says("Done.")]);
    let result = ask(project(), &server, &["--model", "second"]).expect_code(2).result();
    assert_has(&result["result"], &["Model 'second' not found. Available: first:latest, second:30b", "ollama pull"]);
    assert!(server.all_requests().iter().all(|request| request.method == "GET"));
    ask(project(), &server, &["--model", "first"]).success();
}

#[test]
fn loading_evicting_and_spilling_are_told() {
    let server = ollama(TOOLS, [ollama_says("Done.")]);
    let ps = |name: &str| Reply::json(json!({ "models": [{ "name": name, "size": 100, "size_vram": 60 }] }));
    server.script("GET", "/api/ps", [ps("first:latest"), ps("first:latest"), ps("second:30b")]);
    let run = ask(project(), &server, &["--model", "second:30b"]).success();
    assert_has(run.stderr, &["Loading second:30b", "evict first:latest", "40% of second:30b", "CPU"]);
}

#[test]
fn running_on_the_cpu_is_told_before_the_first_word() {
    let hold = Hold::new();
    let server = ollama(TOOLS, [ollama_says("Done.").held(0, &hold)]);
    let sandbox = project();
    let mut tui = sandbox.tui(&["--brain", &server.origin(), "."]);
    tui.submit("Hi");
    hold.wait_reached();
    let on_cpu = json!({ "models": [{ "name": "first:latest", "size": 100, "size_vram": 0 }] });
    server.script("GET", "/api/ps", [Reply::json(on_cpu)]);
    tui.wait_for("runs on the CPU");
    hold.release();
    tui.wait_for("Done.");
}

#[test]
fn a_model_that_does_not_fit_is_not_loaded_again() {
    let server = ollama(TOOLS, [failure(500, "model requires more system memory (9 GiB) than is available (3 GiB)")]);
    assert_has(&ask(project(), &server, &[]).expect_code(3).result()["result"], &["(9 GiB)", "--num-ctx"]);
    assert_eq!(chats(&server).len(), 1);
}

#[test]
fn an_ollama_behind_v1_is_spoken_to_natively_unless_a_provider_is_named() {
    let server = ollama(TOOLS, [ollama_says("Native.")]);
    server.push(Reply::text("Compatible."));
    let flags = ["--base-url", &server.base_url(), "-p", "Hi"];
    assert_eq!(project().headless(&flags).success().text(), "Native.");
    assert_eq!(
        project().headless(&[&flags[..], &["--provider", "compatible"]].concat()).success().text(),
        "Compatible."
    );
}

#[test]
fn a_model_without_tools_gets_the_text_protocol() {
    let server = ollama(&["completion"], [ollama_says(WRITTEN_CALL), ollama_says("Done.")]);
    assert_eq!(ask(project(), &server, &[]).success().text(), "Done.");
    assert_eq!(native(&server), [false, false]);
    let last = server.requests_to("/api/chat").pop().unwrap();
    assert_has(last.system(), &["<tools>", r#""name":"read_file""#]);
    assert_has(last.user_text(), &["<tool_response>", MARKER]);
    assert!(last.messages().iter().all(|message| message["role"] != "tool" && message["tool_calls"].is_null()));
}

#[test]
fn a_parse_failure_replays_the_turn_the_other_way() {
    let error_line = Reply::ndjson([json!({ "message": { "content": "Looking" } }), json!({ "error": "EOF" })]);
    for broken in [failure(500, "XML syntax error on line 2"), error_line] {
        let server = ollama(TOOLS, [broken.clone(), ollama_says(WRITTEN_CALL), ollama_says("Done.")]);
        assert_has(ask(project(), &server, &[]).success().stderr, &["text protocol"]);
        assert_eq!(native(&server), [true, false, false]);

        let server = ollama(&["completion"], [broken, ollama_reads_a(), ollama_says("Done.")]);
        ask(project(), &server, &[]).success();
        assert_eq!(native(&server), [false, true, true]);
    }
}

#[test]
fn a_parse_failure_both_ways_or_the_forced_way_is_named() {
    for (variable, value, ways) in [
        ("UNRELATED", "", &[true, false][..]),
        ("BENCHMATE_NATIVE_TOOLS", "1", &[true]),
        ("PW_NATIVE_TOOLS", "no", &[false]),
    ] {
        let server = ollama(TOOLS, [failure(500, "EOF")]);
        let result = ask(project().with_env(variable, value), &server, &[]).expect_code(3).result();
        assert_eq!(result["degraded_reason"], "tool_call_parse_failed");
        assert_has(&result["result"], &["EOF"]);
        assert_eq!(native(&server), ways);
    }
    let server = ollama(&["completion"], [failure(400, "first does not support tools")]);
    let result = ask(project().with_env("BENCHMATE_NATIVE_TOOLS", "1"), &server, &[]).expect_code(3).result();
    assert_has(&result["result"], &["first does not support tools", "BENCHMATE_NATIVE_TOOLS"]);
}
