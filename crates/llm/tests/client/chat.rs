//! The ways in which servers bend Chat Completions.

use std::collections::HashSet;

use benchmate_llm::{CallFault, ErrorKind, Image, Message, Stop, Wire};
use benchmate_testkit::{Reply, Value, json};

use crate::{Talk, deltas, paths};

fn call(index: Value, id: Value, name: Value, arguments: Value) -> Value {
    json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] })
}

#[tokio::test]
async fn calls_are_assembled_with_or_without_indexes_and_ids() {
    let (a, b, name, null) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#, "read_file", Value::Null);
    let dialects = [
        (
            "interleaved",
            json!([[0, "x", name, ""], [1, "y", name, "{\"pa"], [0, null, null, a], [1, null, null, "th\":\"b\"}"]]),
        ),
        (
            "empty ids",
            json!([[0, "x", name, "{\"pa"], [0, "", "", "th\":\"a\"}"], [1, "y", name, null], [1, "", null, b]]),
        ),
        ("no index", json!([[null, "x", name, "{\"path\""], [null, null, null, ":\"a\"}"], [null, "y", name, b]])),
        ("one index", json!([[0, "x", name, a], [0, "y", name, b]])),
        ("one id", json!([[0, "x", name, a], [1, "x", name, b]])),
        ("neither", json!([[null, "", name, a], [null, "", name, b]])),
        ("repeated name", json!([[0, "x", name, "{\"path\""], [0, "x", name, ":\"a\"}"], [1, "y", name, b]])),
        ("objects", json!([[0, "x", name, { "path": "a" }], [1, "y", name, { "path": "b" }]])),
        ("loose", json!([[0, "x", name, "{'path': 'a',}"], [1, "y", name, json!(b).to_string()]])),
    ];
    for (dialect, parts) in dialects {
        let part = |part: &Value, at: usize| part.get(at).unwrap_or(&null).clone();
        let parts = parts.as_array().unwrap().iter().map(|p| call(part(p, 0), part(p, 1), part(p, 2), part(p, 3)));
        let mut talk = Talk::new(Wire::Chat, [deltas(parts)]);
        let mut ids = HashSet::new();
        for _ in 0..2 {
            let answer = talk.step().await.unwrap();
            assert_eq!((paths(&answer), answer.stop), (vec!["a", "b"], Stop::ToolUse), "{dialect}");
            ids.extend(answer.message.calls.into_iter().map(|call| call.id).filter(|id| !id.is_empty()));
        }
        assert_eq!(ids.len(), 4, "{dialect}");
    }
}

#[tokio::test]
async fn bad_arguments_are_faults_and_only_the_last_call_is_cut() {
    let reply = Reply::call("read_file", json!("{\"path\": a}"))
        .and_call("read_file", json!("{\"path\": \"a"))
        .and_call("read_file<|channel|>", json!(""))
        .and_call("read_file", json!({ "path": "closed by the server" }));
    let answer = Talk::new(Wire::Chat, [reply.finish("length")]).step().await.unwrap();
    let faults: Vec<_> = answer.message.calls.iter().map(|call| answer.fault(&call.id).cloned()).collect();
    let unreadable = CallFault::Unreadable("{\"path\": a}".into());
    assert_eq!(faults, [Some(unreadable), Some(CallFault::CutOff), None, Some(CallFault::CutOff)]);
    assert!(answer.message.calls.iter().all(|call| call.name == "read_file" && call.arguments == json!({})));
}

#[tokio::test]
async fn an_error_inside_a_successful_answer_is_an_error() {
    let error = json!({ "error": { "code": 402, "message": "Out of credit" } });
    let hi = json!({ "choices": [{ "delta": { "content": "Hi" } }] });
    let on_its_own_line =
        Reply::body("text/event-stream", format!("data: {hi}\n\nerror: {}\n\ndata: [DONE]\n\n", error["error"]));
    for reply in [Reply::sse([hi, error.clone()]), Reply::json(error), on_its_own_line] {
        let error = Talk::new(Wire::Chat, [reply]).step().await.unwrap_err();
        assert!(error.kind == ErrorKind::Wallet && error.message.contains("Out of credit"), "{error}");
    }
}

#[tokio::test]
async fn usage_is_read_or_else_estimated() {
    let usage = json!({
        "prompt_tokens": 50, "completion_tokens": 9, "cost": 0.25,
        "prompt_tokens_details": { "cached_tokens": 40 }, "completion_tokens_details": { "reasoning_tokens": 4 },
    });
    let counted =
        Reply::sse([json!({ "choices": [{ "finish_reason": "stop" }] }), json!({ "choices": [], "usage": usage })]);
    let mut talk = Talk::new(Wire::Chat, [counted, deltas([json!({ "content": "Eight ch" })])]);
    let usage = talk.step().await.unwrap().usage;
    assert_eq!(
        (usage.input, usage.cached, usage.reasoning, usage.cost, usage.estimated),
        (50, 40, 4, Some(0.25), false)
    );
    let usage = talk.step().await.unwrap().usage;
    assert!(usage.estimated && usage.input > 0 && usage.output == 2);
}

#[tokio::test]
async fn cache_marks_move_and_nothing_else_changes() {
    let replies = [Reply::call("read_file", json!({ "path": "a" }))];
    let mut talk =
        Talk::with("qwen", Wire::Chat, replies, |connection| connection.model = Some("qwen3-coder-plus".into()));
    talk.step().await.unwrap();
    talk.step().await.unwrap();
    let [first, second] = &talk.sent()[..] else { panic!("two requests") };
    let mark = json!({ "type": "ephemeral" });
    assert_eq!(second["tools"][0]["cache_control"], mark);
    assert_eq!(second["messages"][0]["content"][0]["cache_control"], mark);
    assert_eq!(
        second["messages"][3]["content"],
        json!([{ "type": "text", "text": "Error: no such file", "cache_control": mark }])
    );
    assert_eq!(first["messages"][1]["content"], json!([{ "type": "text", "text": "Go.", "cache_control": mark }]));
    assert_eq!(second["messages"][1]["content"], json!([{ "type": "text", "text": "Go." }]));
}

#[tokio::test]
async fn images_go_in_each_formats_shape_and_only_to_models_that_see() {
    let url = "data:image/png;base64,QUJD";
    for (wire, place, expected) in [
        (Wire::Chat, "/messages/1/content/1/image_url/url", url),
        (Wire::Responses, "/input/0/content/1/image_url", url),
        (Wire::Anthropic, "/messages/0/content/1/source/data", "QUJD"),
        (Wire::Ollama, "/messages/1/images/0", "QUJD"),
    ] {
        for sees in [true, false] {
            let mut talk =
                Talk::with("compatible", wire, [Reply::error(400, "no")], |connection| connection.vision = Some(sees));
            let images = vec![Image { media_type: "image/png".into(), base64: "QUJD".into() }];
            talk.messages = vec![Message::User { text: "Look.".into(), images }];
            talk.step().await.unwrap_err();
            let sent = &talk.sent()[0];
            assert_eq!(sent.pointer(place).and_then(Value::as_str), sees.then_some(expected), "{sent}");
            assert_eq!(sent.to_string().contains("can't see images"), !sees);
        }
    }
}
