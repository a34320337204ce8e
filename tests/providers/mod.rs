//! Model servers: every wire format, broken streams, endings, and choosing a model.

mod endings;
mod formats;
mod models;
mod ollama;
mod repair;
mod small;
mod streams;
mod wizard;

use benchmate_testkit::{Model, Reply, Sandbox, Value, json, sandbox};

/// The content of `a.rs`.
const MARKER: &str = "fn marker() {}";

fn project() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("a.rs", MARKER);
    sandbox
}

fn read_a() -> Value {
    json!({ "path": "a.rs" })
}

/// An Ollama that has an embedding model, `first` and `second`, none of them loaded.
fn ollama(capabilities: &[&str], replies: impl IntoIterator<Item = Reply>) -> Model {
    let server = Model::start([]);
    let models = ["nomic-embed-text:latest", "first:latest", "second:30b"].map(|name| json!({ "name": name }));
    let show = json!({ "capabilities": capabilities, "model_info": { "qwen3.context_length": 262_144 } });
    server.script("GET", "/api/version", [Reply::json(json!({ "version": "0.24.0" }))]);
    server.script("GET", "/api/tags", [Reply::json(json!({ "models": models }))]);
    server.script("GET", "/api/ps", [Reply::json(json!({ "models": [] }))]);
    server.script("POST", "/api/show", [Reply::json(show)]);
    server.script("POST", "/api/chat", replies);
    server
}

fn ollama_reply(message: Value) -> Reply {
    Reply::ndjson([json!({ "message": message, "done": false }), json!({ "done": true, "done_reason": "stop" })])
}

fn ollama_says(text: &str) -> Reply {
    ollama_reply(json!({ "content": text }))
}

fn ollama_reads_a() -> Reply {
    ollama_reply(json!({ "tool_calls": [{ "function": { "name": "read_file", "arguments": read_a() } }] }))
}

/// The bodies of the requests to `path`.
fn sent(server: &Model, path: &str) -> Vec<Value> {
    server.requests_to(path).iter().map(|request| request.json()).collect()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}
