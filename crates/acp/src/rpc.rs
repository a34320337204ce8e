//! JSON-RPC 2.0 with one message a line, on which both sides send requests.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use crate::schema::Error;

/// Room for a large file, or a few images in Base64.
const LONGEST_LINE: usize = 64 << 20;

/// The requests that wait for an answer; `None` once no answer can come.
type Waiting = Mutex<Option<HashMap<u64, oneshot::Sender<Result<Value, Error>>>>>;

/// Starts the task that writes to `output`. That closes when the last [`Peer`] and [`Responder`] are gone.
pub fn connect<R: AsyncRead + Unpin>(input: R, output: impl AsyncWrite + Send + Unpin + 'static) -> (Peer, Reader<R>) {
    let (outgoing, queued) = mpsc::unbounded_channel();
    tokio::spawn(write(output, queued));
    let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
    let lines = FramedRead::new(input, AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), LONGEST_LINE));
    let reader = Reader { lines, outgoing: outgoing.downgrade(), waiting: waiting.clone() };
    (Peer { outgoing, waiting, last_id: Arc::default() }, reader)
}

enum Outgoing {
    Message(Value),
    Flush(oneshot::Sender<()>),
    Close,
}

async fn write(mut output: impl AsyncWrite + Unpin, mut queued: mpsc::UnboundedReceiver<Outgoing>) {
    while let Some(next) = queued.recv().await {
        match next {
            Outgoing::Message(message) => {
                if output.write_all(format!("{message}\n").as_bytes()).await.is_err() || output.flush().await.is_err() {
                    return;
                }
            }
            Outgoing::Flush(done) => drop(done),
            Outgoing::Close => return,
        }
    }
}

/// Why a request has no result.
#[derive(Debug)]
pub enum Failure {
    /// The other side answered with this error.
    Refused(Error),
    /// Its answer has not the shape that the protocol gives it.
    Malformed(serde_json::Error),
    /// The connection ended first.
    Closed,
}

/// The sending end. Clones share it. Messages go out in the order of the calls, and no call waits for the other side
/// to read.
#[derive(Clone)]
pub struct Peer {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    waiting: Arc<Waiting>,
    last_id: Arc<AtomicU64>,
}

impl Peer {
    /// Sends at once. The answer arrives only while somebody calls [`Reader::next`], and after all that was sent before it.
    pub fn request<T: DeserializeOwned, P: Serialize>(
        &self,
        method: &str,
        params: P,
    ) -> impl Future<Output = Result<T, Failure>> + use<T, P> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (reply, answer) = oneshot::channel();
        self.waiting.lock().as_mut().map(|waiting| waiting.insert(id, reply));
        send(&self.outgoing, json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        async {
            let result = answer.await.map_err(|_| Failure::Closed)?.map_err(Failure::Refused)?;
            // Some give `null` for an answer without fields.
            serde_json::from_value(if result.is_null() { json!({}) } else { result }).map_err(Failure::Malformed)
        }
    }

    /// Sends a message that has no answer.
    pub fn notify(&self, method: &str, params: impl Serialize) {
        send(&self.outgoing, json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Closes the output after all that was sent so far.
    pub fn close(&self) {
        let _ = self.outgoing.send(Outgoing::Close);
    }

    /// Returns when all that was sent so far is written, or can't be.
    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.outgoing.send(Outgoing::Flush(done));
        let _ = written.await;
    }
}

fn send(outgoing: &mpsc::UnboundedSender<Outgoing>, message: Value) {
    // If the other side has gone, the reader finds out.
    let _ = outgoing.send(Outgoing::Message(message));
}

/// A message from the other side.
pub enum Incoming {
    /// It waits for an answer.
    Request {
        /// What it asks for.
        method: String,
        /// See [`parse`].
        params: Value,
        /// Takes the answer.
        responder: Responder,
    },
    /// It wants no answer.
    Notification {
        /// What it tells.
        method: String,
        /// See [`parse`].
        params: Value,
    },
    /// A line that is no message. A server answers it with the error; a client may only count it.
    Nonsense {
        /// The line.
        line: String,
        /// What is wrong with it.
        error: Error,
        /// Answers with the id `null`. Dropping it sends nothing.
        responder: Responder,
    },
}

/// The parameters of a message as their type, or the error to answer with.
pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(|error| Error::invalid_params().data(error.to_string()))
}

/// Answers one request. If it is dropped instead, the answer is that the request was cancelled.
pub struct Responder {
    id: Value,
    outgoing: Option<mpsc::UnboundedSender<Outgoing>>,
}

impl Responder {
    /// The request's id, by which the other side may withdraw it.
    pub fn id(&self) -> &Value {
        &self.id
    }

    /// Sends the answer.
    pub fn respond(mut self, answer: Result<impl Serialize, Error>) {
        self.send(answer.map(|result| json!(result)));
    }

    /// Answers with an error.
    pub fn refuse(mut self, error: Error) {
        self.send(Err(error));
    }

    fn send(&mut self, answer: Result<Value, Error>) {
        let Some(outgoing) = self.outgoing.take() else { return };
        let message = match answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": self.id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": self.id, "error": error}),
        };
        send(&outgoing, message);
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if !self.id.is_null() {
            self.send(Err(Error::request_cancelled()));
        }
    }
}

/// The receiving end. Dropping it fails the open requests with [`Failure::Closed`].
pub struct Reader<R> {
    lines: FramedRead<R, AnyDelimiterCodec>,
    outgoing: mpsc::WeakUnboundedSender<Outgoing>,
    waiting: Arc<Waiting>,
}

impl<R: AsyncRead + Unpin> Reader<R> {
    /// The next request or notification, handing out the answers that come before it. `Ok(None)` at the end of the
    /// input. It may be dropped in a `select!`. Nothing is read ahead, so a flood waits in its sender.
    pub async fn next(&mut self) -> Result<Option<Incoming>, String> {
        loop {
            let line = match self.lines.next().await {
                None => return Ok(None),
                Some(Ok(line)) => line,
                Some(Err(AnyDelimiterCodecError::Io(error))) => return Err(error.to_string()),
                Some(Err(_)) => return Err(format!("a message is longer than {} MiB", LONGEST_LINE >> 20)),
            };
            if let Some(incoming) = self.sort(line.trim_ascii()) {
                return Ok(Some(incoming));
            }
        }
    }

    fn sort(&self, line: &[u8]) -> Option<Incoming> {
        let responder = |id| Responder { id, outgoing: self.outgoing.upgrade() };
        let nonsense = |error| {
            let line = String::from_utf8_lossy(line).into_owned();
            Some(Incoming::Nonsense { line, error, responder: responder(Value::Null) })
        };
        let mut message = match serde_json::from_slice(line) {
            Ok(Value::Object(message)) => message,
            Ok(_) => return nonsense(Error::invalid_request()),
            Err(_) if line.is_empty() => return None,
            Err(_) => return nonsense(Error::parse_error()),
        };
        let params = message.remove("params").unwrap_or_else(|| json!({}));
        let answer = match (message.remove("error").filter(|error| !error.is_null()), message.remove("result")) {
            (Some(error), _) => Some(Err(parse(error.clone()).unwrap_or_else(|_| Error::internal_error().data(error)))),
            (None, result) => result.map(Ok),
        };
        match (message.remove("method"), message.remove("id"), answer) {
            (Some(Value::String(method)), None, _) => Some(Incoming::Notification { method, params }),
            (Some(Value::String(method)), Some(id), _) => {
                Some(Incoming::Request { method, params, responder: responder(id) })
            }
            (None, Some(id), Some(answer)) => {
                // The asker may have given up.
                let _ = self.waiting.lock().as_mut()?.remove(&id.as_u64()?)?.send(answer);
                None
            }
            _ => nonsense(Error::invalid_request()),
        }
    }
}

impl<R> Drop for Reader<R> {
    fn drop(&mut self) {
        self.waiting.lock().take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_is_answered_and_one_that_is_left_open_fails_with_the_connection() {
        let ((ours, to_us), (theirs, to_them)) = (tokio::io::duplex(64), tokio::io::duplex(64));
        let ((peer, mut our_reader), (other, mut reader)) = (connect(ours, to_them), connect(theirs, to_us));
        let (echoed, dropped) = (peer.request::<Value, _>("echo", [1]), peer.request::<Value, _>("drop", ()));
        for _ in 0..2 {
            let Ok(Some(Incoming::Request { method, params, responder })) = reader.next().await else { panic!() };
            if method == "echo" {
                responder.respond(Ok(params));
            }
        }
        let open = peer.request::<Value, _>("open", ());
        drop(other);
        assert!(matches!(our_reader.next().await, Ok(None)));
        drop(our_reader);
        assert_eq!(echoed.await.unwrap(), json!([1]));
        assert!(matches!(dropped.await, Err(Failure::Refused(error)) if i32::from(error.code) == -32800));
        assert!(matches!(open.await, Err(Failure::Closed)));
    }
}
