//! What the server answers, and at what pace.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Answer, Model, Request, Server};
use crate::wait_until;

/// One scripted answer. It is sent in pieces: a delta, an event or a line each.
#[derive(Clone)]
pub struct Reply {
    content: Content,
    completion: Completion,
    status: u16,
    headers: Vec<(String, String)>,
    piece_size: Option<usize>,
    pause: Duration,
    holds: Vec<(usize, Hold)>,
    cut: Option<usize>,
}

#[derive(Clone)]
enum Content {
    Completion,
    Pieces { content_type: String, pieces: Vec<Vec<u8>> },
    Raw(Vec<u8>),
    Dynamic(Answer),
}

#[derive(Clone, Default)]
struct Completion {
    thinking: String,
    text: String,
    calls: Vec<(String, String)>,
    finish: Option<String>,
    usage: Option<(u64, u64)>,
    cached: u64,
}

impl Reply {
    fn of(content: Content) -> Self {
        Self {
            content,
            completion: Completion::default(),
            status: 200,
            headers: Vec::new(),
            piece_size: None,
            pause: Duration::ZERO,
            holds: Vec::new(),
            cut: None,
        }
    }

    fn pieces(content_type: &str, pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        Self::of(Content::Pieces {
            content_type: content_type.into(),
            pieces: pieces.into_iter().map(Into::into).collect(),
        })
    }

    /// A completion in words.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Content::Completion).and_text(text)
    }

    /// A completion that calls a tool. A string is sent as the arguments' text, valid JSON or not.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::of(Content::Completion).and_call(name, arguments)
    }

    /// Adds a call. The server numbers its calls `call_1`, `call_2` and so on.
    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.completion.calls.push((name.to_owned(), plain(&arguments)));
        self
    }

    /// Adds words, which come before the calls.
    pub fn and_text(mut self, text: impl Into<String>) -> Self {
        self.completion.text += &text.into();
        self
    }

    /// Adds reasoning, which comes first.
    pub fn thinking(mut self, text: impl Into<String>) -> Self {
        self.completion.thinking += &text.into();
        self
    }

    /// Sets the finish reason.
    pub fn finish(mut self, reason: &str) -> Self {
        self.completion.finish = Some(reason.to_owned());
        self
    }

    /// Sets the token counts, which otherwise are 100 and 10.
    pub fn usage(mut self, input: u64, output: u64) -> Self {
        self.completion.usage = Some((input, output));
        self
    }

    /// Sets how many input tokens came from the cache.
    pub fn cached(mut self, tokens: u64) -> Self {
        self.completion.cached = tokens;
        self
    }

    /// Splits a completion's texts into deltas of `size` characters, or any other body into pieces of `size` bytes.
    pub fn chunked(self, size: usize) -> Self {
        Self { piece_size: Some(size), ..self }
    }

    /// A JSON body.
    pub fn json(body: Value) -> Self {
        Self::body("application/json", body.to_string())
    }

    /// An error in OpenAI's shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(json!({"error": {"message": message}})).status(status)
    }

    /// Any body.
    pub fn body(content_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::pieces(content_type, [bytes])
    }

    /// Server-sent events, each named by its `type` field if it has one. A string, such as `[DONE]`, goes unquoted.
    pub fn sse(events: impl IntoIterator<Item = Value>) -> Self {
        Self::pieces("text/event-stream", events.into_iter().map(|data| event(&data)))
    }

    /// A JSON value a line.
    pub fn ndjson(lines: impl IntoIterator<Item = Value>) -> Self {
        Self::pieces("application/x-ndjson", lines.into_iter().map(|line| format!("{line}\n")))
    }

    /// These bytes, status line and all, after which the connection closes.
    pub fn raw(http: impl Into<Vec<u8>>) -> Self {
        Self::of(Content::Raw(http.into()))
    }

    /// A reply that is computed when its turn comes.
    pub fn dynamic(answer: impl Fn(&Request) -> Self + Send + Sync + 'static) -> Self {
        Self::of(Content::Dynamic(Arc::new(answer)))
    }

    /// Sets the HTTP status.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Pauses before each piece.
    pub fn paced(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Stops after so many pieces until `hold` is released.
    pub fn held(mut self, after_pieces: usize, hold: &Hold) -> Self {
        self.holds.push((after_pieces, hold.clone()));
        self
    }

    /// Closes the connection after so many pieces.
    pub fn cut(self, after_pieces: usize) -> Self {
        Self { cut: Some(after_pieces), ..self }
    }

    /// Writes the reply, and says whether the connection can take another request.
    pub(super) fn send(&self, request: &Request, mut stream: &TcpStream, server: &Server) -> io::Result<bool> {
        let split = |pieces: &[Vec<u8>]| match self.piece_size {
            Some(size) => pieces.concat().chunks(size).map(Vec::from).collect(),
            None => pieces.to_vec(),
        };
        let (content_type, pieces) = match &self.content {
            Content::Dynamic(answer) => return answer(request).send(request, stream, server),
            Content::Raw(http) => (None, split(std::slice::from_ref(http))),
            Content::Pieces { content_type, pieces } => (Some(content_type.as_str()), split(pieces)),
            Content::Completion if request.json()["stream"] == true => {
                (Some("text/event-stream"), self.completion.streamed(self.piece_size, &server.calls_made))
            }
            Content::Completion => (Some("application/json"), vec![self.completion.whole(&server.calls_made)]),
        };
        if let Some(content_type) = content_type {
            let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let status = self.status;
            let head = format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\n{headers}");
            stream.write_all((head + "transfer-encoding: chunked\r\n\r\n").as_bytes())?;
        }
        for sent in 0..=pieces.len() {
            self.holds.iter().filter(|(after, _)| *after == sent).for_each(|(_, hold)| hold.block(&server.stopped));
            if self.cut == Some(sent) {
                return Ok(false);
            }
            let Some(piece) = pieces.get(sent).filter(|piece| !piece.is_empty()) else { continue };
            thread::sleep(self.pause);
            if sent + 1 == pieces.len() {
                // Before the write, since the client's next request may overtake this thread.
                request.mark_answered();
            }
            match content_type {
                Some(_) => stream.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())?,
                None => stream.write_all(piece)?,
            }
        }
        content_type.map_or(Ok(false), |_| stream.write_all(b"0\r\n\r\n").map(|()| true))
    }
}

impl Completion {
    fn streamed(&self, delta_size: Option<usize>, calls_made: &AtomicUsize) -> Vec<Vec<u8>> {
        let parts = |text: &str| -> Vec<String> {
            text.chars().collect::<Vec<_>>().chunks(delta_size.unwrap_or(usize::MAX)).map(String::from_iter).collect()
        };
        let mut deltas: Vec<_> = parts(&self.thinking).iter().map(|part| json!({"reasoning_content": part})).collect();
        deltas.extend(parts(&self.text).iter().map(|part| json!({"content": part})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let mut opening = call(name, "", calls_made);
            opening["index"] = index.into();
            let rest =
                parts(arguments).into_iter().map(|part| json!({"index": index, "function": {"arguments": part}}));
            deltas.extend([opening].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
        }
        let chunk = |choices: Value| json!({"id": "c", "object": "chat.completion.chunk", "model": Model::NAME, "choices": choices});
        let choice =
            |delta: Value, finish: Option<&str>| chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]));
        let mut usage = chunk(json!([]));
        usage["usage"] = self.usage();
        let end = [choice(json!({}), Some(self.finish())), usage, json!("[DONE]")];
        deltas.into_iter().map(|delta| choice(delta, None)).chain(end).map(|data| event(&data).into()).collect()
    }

    fn whole(&self, calls_made: &AtomicUsize) -> Vec<u8> {
        let calls: Vec<_> = self.calls.iter().map(|(name, arguments)| call(name, arguments, calls_made)).collect();
        let message =
            json!({"role": "assistant", "content": self.text, "reasoning_content": self.thinking, "tool_calls": calls});
        let choices = json!([{"index": 0, "message": message, "finish_reason": self.finish()}]);
        let body = json!({"id": "c", "object": "chat.completion", "model": Model::NAME, "choices": choices, "usage": self.usage()});
        body.to_string().into()
    }

    fn finish(&self) -> &str {
        self.finish.as_deref().unwrap_or(if self.calls.is_empty() { "stop" } else { "tool_calls" })
    }

    fn usage(&self) -> Value {
        let (input, output) = self.usage.unwrap_or((100, 10));
        json!({
            "prompt_tokens": input,
            "completion_tokens": output,
            "total_tokens": input + output,
            "prompt_tokens_details": {"cached_tokens": self.cached},
        })
    }
}

fn call(name: &str, arguments: &str, calls_made: &AtomicUsize) -> Value {
    let id = format!("call_{}", calls_made.fetch_add(1, Ordering::SeqCst) + 1);
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

/// A string as it is, and anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {}\n\n", plain(data))
}

/// Keeps a reply unfinished until the test has seen what it wants to.
#[derive(Clone, Default)]
pub struct Hold {
    reached: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
}

impl Hold {
    /// A hold that is not yet released.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a reply has stopped here.
    #[track_caller]
    pub fn wait_reached(&self) {
        wait_until("a reply to reach its hold", || self.reached.load(Ordering::SeqCst));
    }

    /// Lets the reply go on.
    pub fn release(&self) {
        self.released.store(true, Ordering::SeqCst);
    }

    fn block(&self, server_stopped: &AtomicBool) {
        self.reached.store(true, Ordering::SeqCst);
        while !self.released.load(Ordering::SeqCst) && !server_stopped.load(Ordering::SeqCst) {
            thread::sleep(Duration::from_millis(2));
        }
    }
}
