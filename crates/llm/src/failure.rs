//! One failed attempt: what the server said, and what that means.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{ErrorKind, error::excerpt};

const DETAIL_LIMIT: usize = 1000;

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "exceeds the context window",
    "exceeds the available context",
    "context size has been exceeded",
    "range of input length",
    "input token count",
    "trying to keep the first",
    "prompt is too long",
    "prompt too long",
    "exceed context limit",
    "request_too_large",
];
const EMPTY_WALLET: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit_exceeded",
    "billing_not_active",
    "billing_error",
    "arrearage",
    "freetieronly",
    "perday",
];
/// DashScope and Gemini word their per-minute limits as OpenAI words an empty wallet.
const WAIT_AFTER_ALL: &[&str] = &["throttling.", "allocated quota exceeded", "#token-limit"];
const FILTERED: &[&str] =
    &["datainspectionfailed", "data_inspection_failed", "content_filter", "moderation", "flagged"];
const BAD_KEY: &[&str] = &["authentication_error", "invalid_api_key", "api key not valid", "valid api key"];
/// Ollama's words for a model that this machine can't load.
pub(crate) const TOO_LARGE: &[&str] = &["requires more system memory"];
const UNPARSED_CALL: &[&str] = &[
    "xml syntax error",
    "tool call parsing",
    "parsing tool call",
    "parse tool call",
    "failed to parse input at pos",
    "unexpected end of json",
];

/// Why an attempt failed.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    /// The server's own words.
    pub detail: String,
    pub status: Option<u16>,
    /// Whether the same request might succeed later.
    pub transient: bool,
    /// How long the server asks us to wait.
    pub wait: Option<Duration>,
    /// The reply made no progress for too long.
    pub stalled: bool,
    /// The whole error in lower case, codes and parameter names included.
    haystack: String,
}

impl Failure {
    /// A failure that no server described.
    pub fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        let transient = matches!(kind, ErrorKind::Transport | ErrorKind::Unreachable | ErrorKind::Server);
        Self {
            kind,
            detail: detail.into(),
            status: None,
            transient,
            wait: None,
            stalled: false,
            haystack: String::new(),
        }
    }

    pub fn transport(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transport, detail)
    }

    pub fn stall(limit: Duration) -> Self {
        Self { stalled: true, ..Self::transport(format!("the reply stalled: nothing came for {} s", limit.as_secs())) }
    }

    /// The same failure, not to be retried.
    pub fn lasting(self) -> Self {
        Self { transient: false, ..self }
    }

    /// An answer with a status other than success.
    pub fn http(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let detail = match (serde_json::from_str::<Value>(body), header("location")) {
            (_, Some(target)) => format!("it redirects to {target}"),
            (Ok(json), _) => words(&json).unwrap_or_else(|| body.to_owned()),
            (Err(_), _) if body.trim_start().starts_with('<') => "it sent a web page".to_owned(),
            (Err(_), _) => body.to_owned(),
        };
        let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
        let wait = header("retry-after-ms").and_then(|text| seconds(text, 1e-3)).or_else(|| {
            let text = header("retry-after")?;
            let until = || httpdate::parse_http_date(text).ok();
            seconds(text, 1.0).or_else(|| Some(until()?.duration_since(SystemTime::now()).unwrap_or_default()))
        });
        let mut failure = Self::classify(Some(status), &detail, body, wait);
        if let Some(advice) = header("x-should-retry").and_then(|text| text.parse().ok()) {
            failure.transient = advice;
        }
        failure
    }

    /// An error that arrived inside a reply, after the status was sent.
    pub fn reported(json: &Value) -> Self {
        let code = &json["error"]["code"];
        let status = code.as_u64().and_then(|code| u16::try_from(code).ok()).or_else(|| code.as_str()?.parse().ok());
        let whole = json.to_string();
        Self::classify(
            status.filter(|status| (400..600).contains(status)),
            &words(json).unwrap_or_default(),
            &whole,
            None,
        )
    }

    fn classify(status: Option<u16>, detail: &str, whole: &str, wait: Option<Duration>) -> Self {
        let mut failure = Self {
            status,
            haystack: whole.to_lowercase(),
            ..Self::new(ErrorKind::Rejected, excerpt(detail, DETAIL_LIMIT))
        };
        failure.wait = wait.or_else(|| failure.wait_in_words());
        failure.kind = failure.kind();
        failure.transient =
            matches!(failure.kind, ErrorKind::RateLimit | ErrorKind::Server) && !failure.mentions(TOO_LARGE);
        failure
    }

    fn kind(&self) -> ErrorKind {
        let in_reply_or_5xx = matches!(self.status, None | Some(500..));
        match self.status {
            _ if self.mentions(EMPTY_WALLET) && !self.mentions(WAIT_AFTER_ALL) => ErrorKind::Wallet,
            Some(402) if self.wait.is_none() => ErrorKind::Wallet,
            Some(402 | 429) => ErrorKind::RateLimit,
            Some(401) => ErrorKind::Auth,
            Some(413) => ErrorKind::Overflow,
            _ if self.mentions(OVERFLOW) => ErrorKind::Overflow,
            _ if self.mentions(FILTERED) => ErrorKind::Refused,
            _ if self.mentions(BAD_KEY) => ErrorKind::Auth,
            Some(403) => ErrorKind::Auth,
            _ if self.names_missing_model() => ErrorKind::ModelNotFound,
            _ if self.mentions(&["tool_use_failed"]) => ErrorKind::ToolParse,
            _ if in_reply_or_5xx && (self.is_bare_parser_error() || self.mentions(UNPARSED_CALL)) => {
                ErrorKind::ToolParse
            }
            None if self.mentions(&["rate_limit", "rate limit"]) => ErrorKind::RateLimit,
            None if self.mentions(&["invalid_request"]) => ErrorKind::Rejected,
            None | Some(408 | 409 | 500..) => ErrorKind::Server,
            Some(_) => ErrorKind::Rejected,
        }
    }

    /// Ollama passes on its tool parser's error with no word of what was being parsed.
    fn is_bare_parser_error(&self) -> bool {
        matches!(self.detail.as_str(), "EOF" | "unexpected EOF")
            || ["unexpected end", "invalid character"].iter().any(|start| self.detail.starts_with(start))
    }

    fn names_missing_model(&self) -> bool {
        let detail = self.detail.to_lowercase();
        let missing = ["not found", "does not exist", "not exist", "not a valid model", "unknown model"];
        self.mentions(&["model_not_found"])
            || detail.starts_with("model:") && self.status == Some(404)
            // A server's own failure may read alike: "error loading model: unknown model architecture".
            || !matches!(self.status, Some(500..)) && detail.contains("model") && missing.iter().any(|words| detail.contains(words))
    }

    /// Gemini's "retry in 30.6s".
    fn wait_in_words(&self) -> Option<Duration> {
        let (_, after) = self.haystack.split_once("retry in ")?;
        Duration::try_from_secs_f64(after.split_once('s')?.0.parse().ok()?).ok()
    }

    /// Whether any of these lower-case fragments occurs in the error.
    pub fn mentions(&self, fragments: &[&str]) -> bool {
        fragments.iter().any(|fragment| self.haystack.contains(fragment))
    }

    /// The server has nothing at that path.
    pub fn is_no_such_api(&self) -> bool {
        self.kind == ErrorKind::Rejected && matches!(self.status, Some(404 | 405))
    }

    /// llama.cpp answers so to everything until its model is in memory.
    pub fn is_loading(&self) -> bool {
        self.status == Some(503) && self.mentions(&["loading model"])
    }

    /// The status and the server's words.
    pub fn summary(&self) -> String {
        match self.status {
            Some(status) if self.detail.is_empty() => format!("HTTP {status}"),
            Some(status) => format!("{} (HTTP {status})", self.detail),
            None => self.detail.clone(),
        }
    }
}

/// The message in any of the shapes that errors take.
fn words(json: &Value) -> Option<String> {
    match json {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => words(items.first()?),
        Value::Object(fields) => {
            let own = ["error", "message", "detail", "msg"].iter().find_map(|key| words(fields.get(*key)?))?;
            // OpenRouter's own message is generic; the provider's is in the metadata.
            Some(match json["metadata"]["raw"].as_str() {
                Some(raw) => {
                    let inner = serde_json::from_str(raw).ok().and_then(|json| words(&json));
                    format!("{own}: {}", inner.as_deref().unwrap_or(raw))
                }
                None => own,
            })
        }
        _ => None,
    }
}

const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "tool choice requires",
    "requires --jinja",
    "support tool use",
    "tools is not supported",
];

pub(crate) fn lacks_tools(failure: &Failure) -> bool {
    failure.mentions(NO_TOOLS)
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;

    use super::*;

    fn with_header(status: u16, name: &'static str, value: &str) -> Failure {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        Failure::http(status, &headers, "")
    }

    #[test]
    fn errors_are_told_apart() {
        for (status, body, kind) in [
            (429, r#"{"error":{"message":"Slow down","code":"rate_limit_exceeded"}}"#, RateLimit),
            (429, r#"{"error":{"message":"You exceeded your current quota","type":"insufficient_quota"}}"#, Wallet),
            (429, r#"{"error":{"message":"Allocated quota exceeded","code":"insufficient_quota"}}"#, RateLimit),
            (429, r#"[{"error":{"message":"Check your billing details. Please retry in 30.6s."}}]"#, RateLimit),
            (429, r#"[{"error":{"message":"Quota","details":[{"quotaId":"RequestsPerDay"}]}}]"#, Wallet),
            (400, r#"{"error":{"message":"Access denied","code":"Arrearage"}}"#, Wallet),
            (402, r#"{"error":{"message":"Insufficient credits","code":402}}"#, Wallet),
            (400, r#"{"error":{"message":"Range of input length should be [1, 30720]"}}"#, Overflow),
            (400, r#"{"error":{"message":"Provider error","metadata":{"raw":"prompt is too long"}}}"#, Overflow),
            (400, r#"{"object":"error","message":"This model's maximum context length is 4096"}"#, Overflow),
            (400, r#"{"error":{"message":"Inappropriate","code":"DataInspectionFailed"}}"#, Refused),
            (401, "", Auth),
            (404, r#"{"type":"error","error":{"type":"not_found_error","message":"model: x"}}"#, ModelNotFound),
            (404, "404 page not found", Rejected),
            (500, r#"{"error":"EOF"}"#, ToolParse),
            (500, r#"{"error":"XML syntax error on line 3"}"#, ToolParse),
            (500, r#"{"error":"an error was encountered while running the model: unexpected EOF"}"#, Server),
            (500, r#"{"error":"error loading model: unknown model architecture: 'x'"}"#, Server),
            (529, r#"{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#, Server),
        ] {
            assert_eq!(Failure::http(status, &HeaderMap::new(), body).kind, kind, "{body}");
        }
    }

    #[test]
    fn the_servers_advice_on_retrying_is_read() {
        assert_eq!(with_header(429, "retry-after", "7").wait, Some(Duration::from_secs(7)));
        assert_eq!(with_header(429, "retry-after-ms", "250").wait, Some(Duration::from_millis(250)));
        assert_eq!(with_header(429, "retry-after", "Sun, 06 Nov 1994 08:49:37 GMT").wait, Some(Duration::ZERO));
        assert_eq!(with_header(429, "retry-after", "-1").wait, None);
        assert_eq!(with_header(402, "retry-after", "1").kind, RateLimit);
        assert!(!with_header(500, "x-should-retry", "false").transient);
        let gemini = Failure::http(429, &HeaderMap::new(), r#"{"error":{"message":"Please retry in 1.5s."}}"#);
        assert_eq!(gemini.wait, Some(Duration::from_millis(1500)));
    }
}
