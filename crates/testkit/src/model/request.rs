//! A request that the server received.

use std::io::{BufRead, Read};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde_json::Value;

/// An HTTP request, with accessors for a Chat Completions body.
#[derive(Clone, Debug)]
pub struct Request {
    /// `GET`, `POST` and so on.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: String,
    /// When its last byte arrived.
    pub received: Instant,
    answered: Arc<OnceLock<Instant>>,
}

impl Request {
    pub(super) fn read(reader: &mut impl BufRead) -> Option<Self> {
        // Whatever isn't a method, a TLS greeting for one, would otherwise wait for a line end that never comes.
        reader.fill_buf().ok()?.first().filter(|byte| byte.is_ascii_uppercase())?;
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let start = head.next()?;
        let (method, path) = start.rsplit_once(' ')?.0.split_once(' ')?;
        let header =
            |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
        let headers: Vec<(String, String)> = head.filter_map(header).collect();
        let length =
            headers.iter().find(|(name, _)| name == "content-length").and_then(|(_, value)| value.parse().ok());
        let mut body = Vec::new();
        reader.by_ref().take(length.unwrap_or(0)).read_to_end(&mut body).ok()?;
        (body.len() as u64 == length.unwrap_or(0)).then(|| Self {
            received: Instant::now(),
            method: method.to_owned(),
            path: path.to_owned(),
            headers,
            body: String::from_utf8_lossy(&body).into_owned(),
            answered: Arc::default(),
        })
    }

    fn path_alone(&self) -> &str {
        self.path.split('?').next().unwrap_or_default()
    }

    pub(super) fn is_to(&self, pattern: &str) -> bool {
        pattern.strip_suffix('*').map_or(self.path_alone() == pattern, |prefix| self.path.starts_with(prefix))
    }

    pub(super) fn is_completion(&self) -> bool {
        self.method == "POST" && self.path_alone().ends_with("/chat/completions")
    }

    pub(super) fn mark_answered(&self) {
        self.answered.get_or_init(Instant::now);
    }

    /// When the server sent the last piece of its reply, or gave up.
    pub fn answered(&self) -> Option<Instant> {
        self.answered.get().copied()
    }

    /// A header's value, by its name in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body as JSON; null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The conversation.
    pub fn messages(&self) -> Vec<Value> {
        self.list("messages")
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        self.texts_of("system").join("\n")
    }

    /// The text of the last message, whoever wrote it.
    pub fn last_message(&self) -> String {
        self.messages().last().map(text_of).unwrap_or_default()
    }

    /// The text of all the user's messages.
    pub fn user_text(&self) -> String {
        self.texts_of("user").join("\n")
    }

    /// The text of each tool result.
    pub fn tool_results(&self) -> Vec<String> {
        self.texts_of("tool")
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<String> {
        self.list("tools").iter().filter_map(|tool| Some(tool["function"]["name"].as_str()?.to_owned())).collect()
    }

    fn list(&self, field: &str) -> Vec<Value> {
        self.json()[field].as_array().cloned().unwrap_or_default()
    }

    fn texts_of(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}
