//! Splits a reply into its JSON events.
//!
//! Server-sent events, a value a line, and one whole body are all read alike, because servers label them wrongly. A
//! library for server-sent events would also pass over the `error:` line on which older llama.cpp reports a failure.

use std::io;

use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use super::surrogates::Surrogates;
use crate::{
    endpoint::{self, BODY_LIMIT, Endpoint},
    failure::Failure,
    http,
};

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    Json(Value),
    /// `[DONE]`.
    Done,
}

pub(super) fn of(response: reqwest::Response, endpoint: &Endpoint) -> impl Stream<Item = Result<Event, Failure>> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(http::cause(&error)))?;
        received += chunk.len();
        if received > BODY_LIMIT { Err(io::Error::from(io::ErrorKind::FileTooLarge)) } else { Ok(chunk) }
    });
    // A blank line ends an event that the server left open.
    let lines = FramedRead::new(StreamReader::new(bytes), LinesCodec::new()).chain(stream::iter([Ok(String::new())]));
    let mut splitter = Splitter::default();
    lines.flat_map(move |line| {
        stream::iter(match line {
            Ok(line) => {
                if !line.is_empty() {
                    endpoint.log(|| format!("< {line}"));
                }
                splitter.line(&line)
            }
            Err(tokio_util::codec::LinesCodecError::Io(error)) if error.kind() == io::ErrorKind::FileTooLarge => {
                Some(Err(endpoint::too_large()))
            }
            Err(error) => Some(Err(Failure::transport(format!("the stream broke off ({error})")))),
        })
    })
}

#[derive(Default)]
struct Splitter {
    /// The lines so far of a value that has several.
    open: String,
    surrogates: Surrogates,
}

impl Splitter {
    fn line(&mut self, line: &str) -> Option<Result<Event, Failure>> {
        let line = self.surrogates.join(line);
        let line = line.trim_start_matches('\u{feff}').trim();
        let text = match line.split_once(':') {
            _ if line.is_empty() => {
                let text = std::mem::take(&mut self.open);
                return (!text.trim().is_empty()).then(|| endpoint::parse(&text).map(Event::Json));
            }
            Some(("data", data)) if data.trim() == "[DONE]" && self.open.is_empty() => return Some(Ok(Event::Done)),
            Some(("data", data)) => data,
            Some(("error", error)) => {
                let error = serde_json::from_str(error).unwrap_or_else(|_| json!(error.trim()));
                return Some(Ok(Event::Json(json!({ "error": error }))));
            }
            Some(("" | "event" | "id" | "retry", _)) => return None,
            _ if line.starts_with(['{', '[']) || !self.open.is_empty() => line,
            _ => return None,
        };
        if self.open.is_empty()
            && let Ok(value) = serde_json::from_str(text)
        {
            return Some(Ok(Event::Json(value)));
        }
        self.open.extend([text, "\n"]);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(body: &str) -> Result<Vec<Event>, Failure> {
        let mut splitter = Splitter::default();
        body.lines().chain([""]).filter_map(|line| splitter.line(line)).collect()
    }

    #[test]
    fn every_framing_gives_the_same_events() {
        for body in [
            "data: {\"a\":1}\n\n",
            "\u{feff}data:{\"a\":1}",
            ": alive\r\n\r\nevent: a\r\nid: 1\r\nother: x\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\ndata:\r\n\r\n",
            "{\"a\":1}\n",
            "{\n  \"a\": 1\n}",
        ] {
            assert_eq!(split(body).unwrap(), [Event::Json(json!({ "a": 1 }))], "{body}");
        }
    }

    #[test]
    fn a_character_may_be_cut_between_two_events() {
        let events = split("data: [\"a\\ud83d\"]\n\ndata: [\"\\ude00b\"]\n\n").unwrap();
        assert_eq!(events, [Event::Json(json!(["a"])), Event::Json(json!(["😀b"]))]);
    }

    #[test]
    fn nothing_that_is_broken_is_passed_over() {
        let failed = Event::Json(json!({ "error": { "code": 500 } }));
        assert_eq!(split("error: {\"code\":500}\n\ndata: [DONE]\n\n").unwrap(), [failed, Event::Done]);
        for body in ["data: {\"a\":\n\ndata: [DONE]\n\n", "data: {\"a\":\ndata: [DONE]", "{\"a\":\n{\"done\":true}"] {
            assert!(split(body).is_err(), "{body}");
        }
    }
}
