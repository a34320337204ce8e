//! HTTP to one server: its key, the debug log, limits, and the wording of its failures.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Method, Response, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde_json::Value;

use crate::{
    Connection, Error, ErrorKind, Wire,
    error::excerpt,
    failure::{Failure, TOO_LARGE},
    http::{self, shown_url},
    retry::LONGEST_WAIT,
};

/// Receives the lines of the debug log, with keys masked.
pub type DebugSink = Arc<dyn Fn(&str) + Send + Sync>;

/// No reply or list is larger.
pub(crate) const BODY_LIMIT: usize = 64 << 20;
/// For a request that runs no model. Longer than the limit on connecting, so that the two can be told apart.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);

/// A server at an address.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub base: Url,
    pub connection: Arc<Connection>,
    http: reqwest::Client,
    debug: Option<DebugSink>,
}

impl Endpoint {
    pub fn new(connection: Arc<Connection>, debug: Option<DebugSink>) -> Result<Self, Error> {
        let base = connection.url()?;
        // A redirect could carry the key to another host.
        let http = http::builder(&base)
            .default_headers(headers(&connection)?)
            .redirect(redirect::Policy::none())
            .build()
            .map_err(|error| {
                let cause = http::cause(&error);
                Error::settings(format!("Can't set up HTTPS: {cause}. Install the system's CA certificates."))
            })?;
        Ok(Self { base, connection, http, debug })
    }

    /// The same server under another path.
    pub fn at(&self, path: &str) -> Self {
        let mut moved = self.clone();
        moved.base.set_path(path);
        moved
    }

    /// The same server without `/v1`, where local servers keep their own APIs.
    pub fn root(&self) -> Self {
        self.at(self.base.path().trim_end_matches("/v1"))
    }

    pub fn address(&self) -> String {
        shown_url(&self.base)
    }

    /// Writes a line to the debug log, if there is one.
    pub fn log(&self, line: impl FnOnce() -> String) {
        if let Some(debug) = &self.debug {
            debug(&self.mask(line()));
        }
    }

    pub fn mask(&self, text: String) -> String {
        // A placeholder such as "x" protects nothing, and masking it would garble every line.
        let secrets = self.connection.api_key.as_deref().map(str::trim).into_iter().chain(self.base.password());
        secrets.filter(|secret| secret.len() >= 6).fold(text, |text, secret| text.replace(secret, "***"))
    }

    /// Sends a request, a POST if it has a body, and returns the answer if it is a success.
    pub async fn send(&self, path: &str, body: Option<Vec<u8>>) -> Result<Response, Failure> {
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        url.set_query(self.base.query().or(query));
        let method = if body.is_some() { Method::POST } else { Method::GET };
        self.log(|| {
            let body = String::from_utf8_lossy(body.as_deref().unwrap_or_default());
            format!("> {method} {} {body}", shown_url(&url)).trim_end().to_owned()
        });
        let mut request = self.http.request(method, url);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body);
        }
        let response = request.send().await.map_err(|error| {
            let kind = if error.is_connect() { ErrorKind::Unreachable } else { ErrorKind::Transport };
            Failure::new(kind, http::cause(&error))
        })?;
        let status = response.status();
        self.log(|| format!("< HTTP {status}"));
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let body = self.mask(read(response).await.unwrap_or_default());
        self.log(|| format!("< {body}"));
        Err(Failure::http(status.as_u16(), &headers, &body))
    }

    /// One JSON exchange that is expected to be quick.
    pub async fn json(&self, path: &str, body: Option<Vec<u8>>) -> Result<Value, Failure> {
        let exchange = async { read(self.send(path, body).await?).await };
        let text =
            tokio::time::timeout(LOOKUP_TIMEOUT, exchange).await.map_err(|_| Failure::stall(LOOKUP_TIMEOUT))??;
        self.log(|| format!("< {}", excerpt(&text, 4000)));
        parse(&text)
    }

    pub async fn get(&self, path: &str) -> Result<Value, Failure> {
        self.json(path, None).await
    }

    /// Says what happened and what to do next.
    pub fn explain(&self, failure: &Failure) -> Error {
        let (address, said) = (self.address(), failure.summary());
        let message = match failure.kind {
            ErrorKind::Unreachable => {
                let start = if self.connection.wire == Wire::Ollama { " (`ollama serve`)" } else { "" };
                format!("Can't reach {address}: {said}. Check the address, and that the server is running{start}.")
            }
            ErrorKind::Auth if self.connection.api_key.is_none() => {
                format!("{address} wants a key: {said}. {}", key_advice(&self.connection))
            }
            ErrorKind::Auth => format!("{address} refused the key: {said}. {}", key_advice(&self.connection)),
            ErrorKind::Wallet => {
                format!("The account is out of credit or quota: {said}. Top it up, or switch to another model.")
            }
            ErrorKind::RateLimit => {
                let long = failure.wait.filter(|wait| *wait > LONGEST_WAIT);
                let when =
                    long.map_or("later".to_owned(), |wait| format!("in {} minutes", wait.as_secs().div_ceil(60)));
                format!("Rate limit reached: {said}. Try again {when}, or switch to another model.")
            }
            ErrorKind::Overflow => {
                format!("The context window is full: {said}.")
            }
            ErrorKind::ToolParse => {
                let next = match self.connection.native_tools {
                    Some(_) => "Unset BENCHMATE_NATIVE_TOOLS, so that the other way of calling tools is tried",
                    None => "Try again, or switch to another model",
                };
                format!("The server could not parse the model's tool call: {said}. {next}.")
            }
            ErrorKind::Refused => format!("A content filter blocked the request: {said}. Rephrase it, or use /clear."),
            ErrorKind::Rejected if failure.is_no_such_api() || matches!(failure.status, Some(300..400)) => {
                format!("{address} has no such API: {said}. Check the address (most end in /v1) and the provider.")
            }
            ErrorKind::Rejected => format!("{address} rejected the request: {said}. --debug shows what was sent."),
            ErrorKind::Server if failure.mentions(TOO_LARGE) => {
                format!("{address} can't load the model: {said}. Try a smaller --num-ctx, or a smaller model.")
            }
            ErrorKind::Server => format!("The server at {address} failed: {said}. Try again, or see its log."),
            ErrorKind::Transport if failure.stalled => {
                format!("Gave up on {address}: {said}. If the model is just slow, raise `stall_timeout`.")
            }
            ErrorKind::Transport => format!("The connection to {address} failed: {said}. Try again."),
            ErrorKind::Settings | ErrorKind::ModelNotFound => said,
        };
        Error::new(if failure.is_no_such_api() { ErrorKind::Settings } else { failure.kind }, self.mask(message))
    }
}

pub(crate) fn parse(text: &str) -> Result<Value, Failure> {
    serde_json::from_str(text).map_err(|_| Failure::transport(format!("the reply is not JSON: {}", excerpt(text, 200))))
}

pub(crate) fn too_large() -> Failure {
    Failure::transport(format!("the reply is larger than {} MB", BODY_LIMIT >> 20)).lasting()
}

async fn read(mut response: Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| Failure::transport(http::cause(&error)))? {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_LIMIT {
            return Err(too_large());
        }
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

fn key_advice(connection: &Connection) -> String {
    connection.preset.key_hint.iter().fold(connection.key_advice.clone(), |advice, hint| format!("{advice} {hint}"))
}

fn headers(connection: &Connection) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    if connection.wire == Wire::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    for (name, value) in &connection.preset.headers {
        let invalid = || Error::settings(format!("providers.toml: the header '{name}' is not valid. Correct it."));
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value.parse().map_err(|_| invalid())?);
    }
    match connection.api_key.as_deref().map(str::trim) {
        Some(key) => {
            let (name, value) = match connection.wire {
                Wire::Anthropic => (HeaderName::from_static("x-api-key"), key.to_owned()),
                _ => (AUTHORIZATION, format!("Bearer {key}")),
            };
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                Error::settings(format!("The key holds a line break or control character. {}", key_advice(connection)))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        // A provider's format at another address is usually a local server, which needs no key.
        None if connection.preset.needs_key && is_providers_own(connection) => {
            return Err(Error::settings(format!("No key for '{}'. {}", connection.name, key_advice(connection))));
        }
        None => {}
    }
    Ok(headers)
}

fn is_providers_own(connection: &Connection) -> bool {
    let preset = &connection.preset;
    preset.base_url.iter().chain(preset.regions.values()).any(|address| *address == connection.base_url)
}
