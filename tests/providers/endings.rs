//! Preflight, failures, their exit codes, and the debug log.

use std::time::Duration;

use benchmate_testkit::{DeadAddress, Model, Reply, Run, json};

use super::{assert_has, project, read_a};

#[track_caller]
fn assert_error(run: Run, code: i32, parts: &[&str]) {
    let result = run.expect_code(code).result();
    assert_eq!((&result["subtype"], &result["is_error"]), (&json!("error"), &json!(true)));
    assert_has(&result["result"], parts);
}

#[test]
fn bad_settings_are_named() {
    let dead = DeadAddress::reserve();
    for (flags, parts) in [
        (["--base-url", &dead.origin()], ["Can't reach", &dead.origin()]),
        (["--brain", &dead.origin()], ["Can't reach", "ollama serve"]),
        (["--base-url", "ftp://127.0.0.1"], ["ftp://127.0.0.1", "http"]),
        (["--provider", "olama"], ["olama", "ollama"]),
        (["--provider", "compatible"], ["needs an address", "--base-url"]),
        (["--provider", "anthropic"], ["No key", "ANTHROPIC_API_KEY"]),
    ] {
        assert_error(project().headless(&[flags[0], flags[1], "-p", "Hi"]), 2, &parts);
    }
    let sandbox = project().with_config("provider = 'qwen'\nregion = 'mars'");
    assert_error(sandbox.headless(&["-p", "Hi"]), 2, &["mars", "intl"]);
}

#[test]
fn a_missing_model_is_found_out_before_any_request() {
    let server = Model::start([]);
    let run = project().with_model(&server).headless(&["--model", "nope", "-p", "Hi"]);
    assert_error(run, 2, &["Model 'nope' not found. Available: mock-model"]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_server_without_a_list_passes_preflight() {
    for list in [
        Reply::error(404, "no"),
        Reply::error(403, "no"),
        Reply::error(500, "no"),
        Reply::body("text/html", "<p>"),
        Reply::raw(""),
    ] {
        let server = Model::with(|_| Reply::text("Done."));
        server.script("GET", "/v1/models", [list]);
        project().with_model(&server).headless(&["--model", "any", "-p", "Hi"]).success();
        project().headless(&["--base-url", &server.base_url(), "-p", "Hi"]).success();
    }
}

#[test]
fn an_address_with_no_api_is_a_settings_error() {
    let server = Model::start([Reply::error(404, "Nothing here")]);
    assert_error(project().with_model(&server).headless(&["-p", "Hi"]), 2, &["no such API", "Nothing here"]);
}

#[test]
fn a_models_name_is_sent_as_the_server_spells_it() {
    let server = Model::start([Reply::text("Done.")]);
    project().with_model(&server).headless(&["--model", "Mock-Model", "-p", "Hi"]).success();
    assert_eq!(server.wait_for_request(0).json()["model"], Model::NAME);
}

#[test]
fn a_refused_key_is_a_settings_error_and_is_not_repeated() {
    let refusal = || Reply::error(401, "Incorrect key sk-wrong-key");
    let (at_preflight, at_request) = (Model::start([]), Model::start([refusal()]));
    at_preflight.script("GET", "/v1/models", [refusal()]);
    for server in [at_preflight, at_request] {
        let run = project().with_model(&server).with_env("BENCHMATE_API_KEY", "sk-wrong-key").headless(&["-p", "Hi"]);
        assert!(!format!("{}{}", run.stdout, run.stderr).contains("sk-wrong-key"));
        assert_error(run, 2, &["refused the key", "BENCHMATE_API_KEY"]);
    }
}

#[test]
fn a_key_does_not_follow_a_redirect() {
    let elsewhere = Model::start([]);
    let target = format!("{}/chat/completions", elsewhere.base_url());
    let server = Model::start([Reply::error(307, "").header("location", &target)]);
    assert_error(project().with_model(&server).headless(&["-p", "Hi"]), 3, &["redirects to", &target]);
    assert!(elsewhere.all_requests().is_empty());
}

#[test]
fn a_rate_limit_is_waited_out_as_long_as_the_server_says() {
    let server = Model::start([Reply::error(429, "Slow down").header("retry-after-ms", "300"), Reply::text("Done.")]);
    assert_has(project().with_model(&server).headless(&["-p", "Hi"]).success().stderr, &["Slow down", "0.3"]);
    assert!(server.wait_for_request(1).received - server.wait_for_request(0).received >= Duration::from_millis(300));
}

#[test]
fn an_empty_wallet_is_not_retried() {
    let empty = Reply::json(json!({ "error": { "message": "Check your billing", "type": "insufficient_quota" } }));
    let server = Model::start([Reply::call("read_file", read_a()), empty.status(429)]);
    assert_error(project().with_model(&server).headless(&["-p", "Hi"]), 3, &["out of credit", "Check your billing"]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_failing_server_ends_the_run_in_its_own_words() {
    let server = Model::with(|_| Reply::error(500, "CUDA error").header("retry-after", "0"));
    assert_error(project().with_model(&server).headless(&["-p", "Hi"]), 3, &["CUDA error", "HTTP 500"]);
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn a_reply_that_falls_short_is_never_a_success() {
    for (reply, reason) in [
        (Reply::text(""), "model_stalled_no_tool_use"),
        (Reply::text("<think>Hm.</think>"), "model_stalled_no_tool_use"),
        (Reply::text("And so").finish("length"), "length"),
        (Reply::text("").finish("content_filter"), "refusal"),
        (Reply::error(400, "DataInspectionFailed"), "refusal"),
        (Reply::call("read_file", read_a()), "loop"),
    ] {
        let server = Model::with(move |_| reply.clone());
        let result = project().with_model(&server).headless(&["-p", "Hi"]).expect_code(3).result();
        assert_eq!((&result["subtype"], &result["degraded_reason"]), (&json!("degraded"), &json!(reason)));
    }
}

#[test]
fn the_debug_log_has_everything_but_the_key() {
    let server = Model::start([Reply::text("Raw words")]);
    let sandbox = project().with_model(&server).with_env("BENCHMATE_API_KEY", "sk-debug-key");
    let run = sandbox.headless(&["--debug", "-p", "My key is sk-debug-key"]).success();
    let wanted =
        ["model=mock-model", "native_tools=true", "num_ctx=", r#""name":"read_file""#, r#""content":"Raw words""#];
    assert_has(&run.stderr, &wanted);
    assert!(!run.stderr.contains("sk-debug-key"));
    assert_eq!(run.result()["result"], "Raw words");
}

#[test]
fn a_loopback_server_needs_neither_proxy_nor_certificates() {
    let (server, proxy) = (Model::start([Reply::text("Done.")]), DeadAddress::reserve());
    let sandbox =
        project().with_model(&server).with_env("ALL_PROXY", proxy.origin()).with_env("http_proxy", proxy.origin());
    let nowhere = sandbox.path("no-certificates");
    sandbox.with_env("SSL_CERT_FILE", &nowhere).with_env("SSL_CERT_DIR", &nowhere).headless(&["-p", "Hi"]).success();
}
