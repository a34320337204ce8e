//! Reasoning returns unchanged to the model that wrote it, and to no other.

use benchmate_llm::{Client, Connection, Stop, Wire};
use benchmate_testkit::{Reply, Value, json};

use crate::{Talk, deltas};

/// The request that follows a reply, after checking that another model would get none of `private`.
async fn replayed(provider: &str, wire: Wire, reply: Reply, private: &[&str]) -> Value {
    let mut talk = Talk::with(provider, wire, [reply], |_| {});
    assert_eq!(talk.step().await.unwrap().message.thinking, "Pondering.");
    talk.step().await.unwrap();
    talk.server.script("GET", "/v1/models", [Reply::error(404, "no list")]);
    talk.client = Client::new(Connection { model: Some("other".into()), ..talk.client.connection().clone() }, None);
    talk.step().await.unwrap();
    let sent = talk.sent();
    for word in private.iter().chain(&["Pondering"]) {
        assert!(!sent[2].to_string().contains(word), "{}", sent[2]);
    }
    sent[1].clone()
}

fn call(extra: Value) -> Value {
    json!({ "tool_calls": [{ "id": "c", "function": { "name": "read_file", "arguments": "{}" }, "extra_content": extra }] })
}

#[tokio::test]
async fn chat_completions_returns_the_field_and_the_signature_of_a_call() {
    let extra = json!({ "google": { "thought_signature": "SIGNED" } });
    let thought = json!({ "reasoning_content": "Pondering.", "reasoning": "Pondering." });
    let reply = deltas([thought, call(Value::Null), json!({ "tool_calls": [{ "extra_content": extra }] })]);
    let sent = replayed("compatible", Wire::Chat, reply, &["SIGNED"]).await;
    assert_eq!(sent["messages"][2]["reasoning_content"], "Pondering.");
    assert_eq!(sent["messages"][2]["tool_calls"][0]["extra_content"], extra);
}

#[tokio::test]
async fn openrouters_details_are_merged_in_order() {
    let text =
        |text: &str| json!({ "reasoning": text, "reasoning_details": [{ "type": "reasoning.text", "text": text }] });
    let sealed = json!({ "type": "reasoning.encrypted", "data": "SEALED" });
    let late = json!({ "reasoning_details": [{ "type": "reasoning.text", "signature": "SIGNED" }, sealed] });
    let reply = deltas([text("Ponder"), text("ing."), late, call(Value::Null)]);
    let sent = replayed("openrouter", Wire::Chat, reply, &["SIGNED", "SEALED"]).await;
    let merged = json!({ "type": "reasoning.text", "text": "Pondering.", "signature": "SIGNED" });
    assert_eq!(sent["messages"][2]["reasoning_details"], json!([merged, sealed]));
}

#[tokio::test]
async fn ollama_gets_its_thinking_back() {
    let message = json!({ "thinking": "Pondering.", "content": "Four." });
    let sent =
        replayed("ollama", Wire::Ollama, Reply::ndjson([json!({ "message": message, "done": true })]), &[]).await;
    assert_eq!(sent["messages"][2], json!({ "role": "assistant", "content": "Four.", "thinking": "Pondering." }));
}

fn signed_message(signature: &str) -> Reply {
    let start =
        |index: u32, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: u32, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    Reply::sse([
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 5, "cache_read_input_tokens": 90 } } }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        json!({ "type": "ping" }),
        delta(0, json!({ "type": "thinking_delta", "thinking": "Pondering." })),
        delta(0, json!({ "type": "signature_delta", "signature": signature })),
        start(1, json!({ "type": "tool_use", "id": "t1", "name": "read_file", "input": {} })),
        start(2, json!({ "type": "redacted_thinking", "data": "SEALED" })),
        start(3, json!({ "type": "text", "text": "" })),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 7 } }),
        json!({ "type": "message_stop" }),
    ])
}

#[tokio::test]
async fn anthropics_blocks_return_in_place() {
    let sent = replayed("anthropic", Wire::Anthropic, signed_message("SIGNED"), &["SIGNED", "SEALED"]).await;
    let blocks = json!([
        { "type": "thinking", "thinking": "Pondering.", "signature": "SIGNED" },
        { "type": "tool_use", "id": "t1", "name": "read_file", "input": {} },
        { "type": "redacted_thinking", "data": "SEALED" },
    ]);
    assert_eq!(sent["messages"][1], json!({ "role": "assistant", "content": blocks }));
    let result = &sent["messages"][2]["content"][0];
    assert_eq!((&result["tool_use_id"], &result["is_error"]), (&json!("t1"), &json!(true)));
    assert_eq!(sent.to_string().matches("cache_control").count(), 4);
}

#[tokio::test]
async fn voided_signatures_are_dropped_and_later_ones_kept() {
    let voided = Reply::error(400, "Invalid `signature`: the block is bound to a different conversation");
    let mut talk = Talk::new(Wire::Anthropic, [signed_message("SIGNED 1"), voided, signed_message("SIGNED 2")]);
    let usage = talk.step().await.unwrap().usage;
    assert_eq!((usage.input, usage.cached, usage.output), (95, 90, 7));
    talk.step().await.unwrap();
    talk.step().await.unwrap();
    let signatures: Vec<_> = talk.sent().iter().map(|sent| sent.to_string().matches("SIGNED").count()).collect();
    assert_eq!(signatures, [0, 1, 0, 1]);
    // A compaction moves the later ones to where the voided ones stood.
    talk.messages.drain(1..3);
    talk.step().await.unwrap();
    assert_eq!(talk.sent()[4].to_string().matches("SIGNED 2").count(), 2);
}

#[tokio::test]
async fn a_server_that_takes_no_reasoning_back_refuses_it_only_once() {
    for field in ["reasoning_content", "reasoning"] {
        let thought = || deltas([json!({ field: "Pondering." }), call(Value::Null)]);
        let refusal = Reply::error(400, &format!("property 'messages.2.assistant.{field}' is unsupported"));
        let mut talk = Talk::new(Wire::Chat, [thought(), refusal, thought()]);
        for _ in 0..3 {
            talk.step().await.unwrap();
        }
        let returned: Vec<_> = talk.sent().iter().map(|sent| sent.to_string().contains("Pondering")).collect();
        assert_eq!(returned, [false, true, false, false], "{field}");
    }
}

#[tokio::test]
async fn responses_items_return_in_order() {
    let summary = json!([{ "type": "summary_text", "text": "Pondering." }]);
    let items = [
        json!({ "type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "SEALED" }),
        json!({ "type": "message", "role": "assistant", "phase": "commentary", "content": [{ "type": "output_text", "text": "Hi" }] }),
        json!({ "type": "function_call", "call_id": "c", "name": "read_file", "arguments": "{}" }),
    ];
    let done = items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
    let reply = Reply::sse(done.chain([json!({ "type": "response.completed", "response": {} })]));
    let sent = replayed("openai", Wire::Responses, reply, &["SEALED", "commentary"]).await;
    let input = sent["input"].as_array().unwrap();
    assert_eq!(input[1..4], items);
    assert_eq!(input[4], json!({ "type": "function_call_output", "call_id": "c", "output": "Error: no such file" }));
    assert_eq!((&sent["store"], &sent["prompt_cache_key"]), (&json!(false), &json!("s1")));
}

#[tokio::test]
async fn each_formats_endings_are_named() {
    let anthropic = |reason: &str| json!({ "type": "message_delta", "delta": { "stop_reason": reason } });
    let responses = |reason: &str| json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": reason } } });
    for (wire, event, stop) in [
        (Wire::Anthropic, anthropic("pause_turn"), Stop::Paused),
        (Wire::Anthropic, anthropic("refusal"), Stop::Refusal),
        (Wire::Anthropic, anthropic("model_context_window_exceeded"), Stop::WindowFull),
        (Wire::Responses, responses("max_output_tokens"), Stop::Length),
        (Wire::Responses, responses("content_filter"), Stop::Refusal),
        (Wire::Chat, json!({ "choices": [{ "delta": { "refusal": "No." }, "finish_reason": "stop" }] }), Stop::Refusal),
    ] {
        assert_eq!(Talk::new(wire, [Reply::sse([event])]).step().await.unwrap().stop, stop);
    }
}
