//! A refused request is changed once, and the change is remembered.

use benchmate_llm::{ErrorKind, Image, Message, Wire};
use benchmate_testkit::{Reply, Value, json};

use crate::Talk;

#[tokio::test]
async fn each_refusal_changes_what_it_names() {
    let signature = json!("skip_thought_signature_validator");
    for (refusal, place, now) in [
        ("Unsupported value: 'temperature' does not support 0.5", "/temperature", Value::Null),
        ("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "/max_completion_tokens", json!(9000)),
        ("Range of max_tokens should be [1, 8192]", "/max_tokens", json!(8192)),
        ("Unknown field stream_options", "/stream_options", Value::Null),
        ("Function tools with reasoning_effort are not supported", "/reasoning_effort", json!("none")),
        ("Unrecognized argument: reasoning_effort", "/reasoning_effort", Value::Null),
        ("Extra inputs are not permitted: chat_template_kwargs", "/chat_template_kwargs", Value::Null),
        ("The reasoning_content must be passed back", "/messages/2/reasoning_content", json!("")),
        (
            "Function call is missing a thought_signature",
            "/messages/2/tool_calls/0/extra_content/google/thought_signature",
            signature,
        ),
        ("unknown variant `image_url`, expected `text`", "/messages/5/content/1", Value::Null),
        ("Conversation roles must alternate", "/messages/5", Value::Null),
        ("\"auto\" tool choice requires --enable-auto-tool-choice", "/tools", Value::Null),
    ] {
        let replies = [Reply::call("read_file", json!({})), Reply::error(400, refusal), Reply::text("")];
        let mut talk = Talk::with("compatible", Wire::Chat, replies, |connection| {
            (connection.temperature, connection.max_tokens) = (Some(0.5), Some(9000));
            (connection.effort, connection.think) = (Some("high".into()), Some(false));
        });
        talk.step().await.unwrap();
        let images = vec![Image { media_type: "image/png".into(), base64: "QUJD".into() }];
        talk.messages.extend([Message::user("And."), Message::User { text: "Look.".into(), images }]);
        talk.step().await.unwrap();
        talk.step().await.unwrap();
        let values: Vec<_> = talk.sent().iter().map(|sent| sent.pointer(place).cloned().unwrap_or_default()).collect();
        assert_ne!(values[1], now, "{refusal}");
        assert_eq!(values[2..], [now.clone(), now], "{refusal}");
    }
}

#[tokio::test]
async fn a_refusal_that_nothing_cures_ends() {
    let all = "temperature max_tokens stream_options cache_control signature thinking adaptive reasoning.summary";
    let contradictory = [Reply::error(400, "Function tools with reasoning_effort are not supported")];
    assert_eq!(Talk::new(Wire::Chat, contradictory).step().await.unwrap_err().kind, ErrorKind::Rejected);
    for wire in [Wire::Chat, Wire::Responses, Wire::Anthropic, Wire::Ollama] {
        let error = Talk::new(wire, [Reply::error(400, all)]).step().await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Rejected);
    }
}
