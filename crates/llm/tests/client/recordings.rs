//! Response bodies recorded from Ollama 0.24 and llama.cpp's server, running SmolLM3-3B and SmolLM2-135M.

use benchmate_llm::{CallFault, Client, ErrorKind, Stop, StreamEvent, Wire};
use benchmate_testkit::{Model, Reply};

use crate::{Talk, connection, paths};

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/client/recordings/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn as_kind(name: &str, body: Vec<u8>) -> Reply {
    let kind = match name.rsplit('.').next() {
        Some("sse") => "text/event-stream",
        Some("ndjson") => "application/x-ndjson",
        _ => "application/json",
    };
    Reply::body(kind, body)
}

fn recorded(name: &str) -> Reply {
    as_kind(name, bytes(name))
}

/// The recording; then its text, its thinking, the paths that it reads, why it stopped, and its tokens in and out.
type Case = (Wire, &'static str, &'static str, &'static str, &'static [&'static str], Stop, (u64, u64));

#[rustfmt::skip]
const CASES: &[Case] = &[
    (Wire::Ollama, "ollama-api-chat-several-tool-calls.ndjson", "", "", &["a.txt", "b.txt"], Stop::ToolUse, (168, 42)),
    (Wire::Ollama, "ollama-api-chat-think-omitted-length.ndjson", "", "Okay, the user", &[], Stop::Length, (48, 6)),
    (Wire::Ollama, "ollama-api-chat-length-inside-tool-call.ndjson", "", "", &[], Stop::Length, (165, 12)),
    (Wire::Ollama, "ollama-python-dict.ndjson", "", "", &["calc.py"], Stop::ToolUse, (613, 51)),
    (Wire::Chat, "ollama-v1-chat-several-tool-calls-usage.sse", "", "", &["a.txt", "b.txt"], Stop::ToolUse, (168, 42)),
    (Wire::Chat, "llamacpp-chat-usage.sse", "The capital of France is Paris.", "", &[], Stop::End, (37, 8)),
    (Wire::Chat, "llamacpp-chat-nostream-text.json", "The capital of France is Paris.", "", &[], Stop::End, (37, 8)),
    (Wire::Chat, "llamacpp-chat-length-inside-tool-call.sse", "", "", &["?"], Stop::Length, (178, 17)),
    (Wire::Chat, "llamacpp-drift-stock-template-tool-call.sse", "", "", &["a.txt"], Stop::ToolUse, (208, 21)),
    (Wire::Anthropic, "ollama-v1-messages-several-tool-calls.sse", "", "", &["a.txt", "b.txt"], Stop::ToolUse, (168, 42)),
    (Wire::Anthropic, "ollama-v1-messages-think-tags-in-content-length.sse", "", "Okay, the user is asking for the capital of", &[], Stop::Length, (54, 12)),
    (Wire::Anthropic, "llamacpp-messages-tool-call.sse", "", "", &["a.txt"], Stop::ToolUse, (178, 21)),
    (Wire::Anthropic, "llamacpp-messages-thinking-budget-6-then-length.sse", "assistant\n\n2 +", "Okay, the user asked", &[], Stop::Length, (48, 18)),
    (Wire::Responses, "ollama-v1-responses-tool-call.sse", "", "", &["a.txt"], Stop::ToolUse, (165, 21)),
    (Wire::Responses, "llamacpp-responses-tool-call.sse", "", "", &["a.txt"], Stop::ToolUse, (190, 21)),
];

#[tokio::test]
async fn recordings_read_the_same_however_they_are_split() {
    const SIZES: [usize; 6] = [1, 2, 7, 61, 500, 1 << 20];
    for &(wire, name, text, thinking, calls, stop, tokens) in CASES {
        let mut talk = Talk::new(wire, SIZES.map(|size| recorded(name).chunked(size)));
        for _ in SIZES {
            talk.events.clear();
            let answer = talk.step().await.unwrap();
            let message = &answer.message;
            assert_eq!((&*message.text, &*message.thinking, &*paths(&answer)), (text, thinking, calls), "{name}");
            assert_eq!((answer.stop, talk.shown()), (stop, text.to_owned()), "{name}");
            assert_eq!((answer.usage.input, answer.usage.output), tokens, "{name}");
        }
    }
}

#[tokio::test]
async fn a_call_that_the_limit_cut_is_marked_and_replayed_as_valid_json() {
    let mut talk = Talk::new(Wire::Chat, [recorded("llamacpp-chat-length-inside-tool-call.sse")]);
    let answer = talk.step().await.unwrap();
    assert_eq!(answer.fault(&answer.message.calls[0].id), Some(&CallFault::CutOff));
    talk.step().await.unwrap();
    assert_eq!(talk.sent()[1]["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn a_reply_called_complete_at_the_limit_was_cut() {
    let replies = [recorded("llamacpp-responses-length.sse")];
    let mut talk = Talk::with("compatible", Wire::Responses, replies, |connection| connection.max_tokens = Some(5));
    assert_eq!(talk.step().await.unwrap().stop, Stop::Length);
}

#[tokio::test]
async fn both_servers_overflows_are_recognised() {
    for (wire, name) in [
        (Wire::Ollama, "ollama-api-chat-context-overflow-truncate-false.json"),
        (Wire::Chat, "llamacpp-chat-context-overflow.json"),
    ] {
        assert_eq!(Talk::new(wire, [recorded(name).status(400)]).step().await.unwrap_err().kind, ErrorKind::Overflow);
    }
}

#[tokio::test]
async fn ollamas_loaded_model_is_chosen() {
    let server = Model::start([]);
    server.script("GET", "/api/tags", [recorded("ollama-api-tags.json")]);
    server.script("GET", "/api/ps", [recorded("ollama-api-ps.json")]);
    let mut connection = connection(&server, "ollama", Wire::Ollama);
    connection.model = None;
    let client = Client::new(connection, None);
    assert_eq!(client.preflight().await.unwrap().model, "smollm3:latest");
    assert_eq!(client.models().await.unwrap()[1].description(), "loaded, 3.1B, Q4_0, on the CPU, 4k context");
}

#[tokio::test]
async fn llama_cpp_is_waited_for_and_then_asked_what_it_can_do() {
    let loading = || recorded("llamacpp-error-loading-model.json").status(503);
    let replies = [loading(), recorded("llamacpp-chat-usage.sse")];
    let mut talk = Talk::with("llamacpp", Wire::Chat, replies, |connection| connection.model = None);
    talk.server.script("GET", "/v1/models", [loading(), recorded("llamacpp-v1-models.json")]);
    talk.server.script("GET", "/props", [recorded("llamacpp-props-135m.json")]);
    talk.step().await.unwrap();
    assert!(matches!(&talk.events[0], StreamEvent::Notice(notice) if notice.contains("loading")));
    let profile = talk.client.preflight().await.unwrap();
    assert_eq!((&*profile.model, profile.window, profile.native_tools), ("smollm2-135m", 512, false));
    assert_eq!(profile.parameters, Some(134_515_008));
    assert!(talk.sent()[1]["tools"].is_null());
}

#[tokio::test]
async fn damaged_recordings_never_panic_or_yield_a_bad_call() {
    const ROUNDS: usize = 25;
    let junk: [&[u8]; 8] = [b"null", b"[]", b"{}", b"7", b"\"\"", b"18446744073709551615", b"\xff", b"\n\n"];
    let mut random = fastrand::Rng::with_seed(3);
    for &(wire, name, ..) in CASES {
        let damaged = (0..ROUNDS).map(|_| {
            let mut body = bytes(name);
            for _ in 0..random.usize(1..4) {
                // Replacing a whole value mostly leaves valid JSON of an unexpected shape.
                let from = random.usize(..body.len());
                let start = body[from..].iter().position(|byte| *byte == b':').map_or(from, |at| from + at + 1);
                let end = body[start..].iter().position(|byte| b",}".contains(byte)).map_or(start, |at| start + at);
                body.splice(start..end, junk[random.usize(..junk.len())].iter().copied());
            }
            as_kind(name, body)
        });
        let mut talk = Talk::new(wire, damaged.collect::<Vec<_>>());
        for _ in 0..ROUNDS {
            for call in talk.step().await.map(|answer| answer.message.calls).unwrap_or_default() {
                assert!(!call.id.is_empty() && !call.name.is_empty() && call.arguments.is_object(), "{name}: {call:?}");
            }
        }
    }
}
