//! Taking in all that the agent sends, until it goes or has to be ended.

use std::sync::Arc;
use std::time::Duration;

use benchmate_agent::outside::End;
use benchmate_protocol::{Ending, Event};
use benchmate_sys::process::{Ended, Groups, Server};
use benchmate_sys::text::headline;
use tokio::process::ChildStdout;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::Client;
use crate::rpc::{Incoming, Reader, parse};
use crate::schema::Error;

/// What it may send from one message of ours to the next. No real turn comes near either.
const MOST_MESSAGES: usize = 1_000_000;
const MOST_BYTES: usize = 32 << 20;
/// Some print a banner or a log line where the protocol belongs.
const MOST_NONSENSE: usize = 100;
const MOST_OPEN_REQUESTS: usize = 256;
/// How long a program that has gone gets for what is still in its pipe, which its children may keep open.
const LAST_MESSAGES: Duration = Duration::from_millis(200);
const SHOWN_LOG_LINES: usize = 12;

/// What the agent has sent since our last message.
#[derive(Default)]
pub(super) struct Traffic {
    messages: usize,
    /// Only what goes on to the screen and the log.
    bytes: usize,
    nonsense: usize,
    last_heard: Option<Instant>,
    open_requests: usize,
}

impl Traffic {
    pub fn start_over(&mut self) {
        *self = Traffic { open_requests: self.open_requests, last_heard: Some(Instant::now()), ..Traffic::default() };
    }

    /// How long it has said nothing, while not waiting for us.
    pub fn silence(&self) -> Duration {
        self.last_heard.filter(|_| self.open_requests == 0).map_or(Duration::ZERO, |last| last.elapsed())
    }
}

impl Client {
    pub(super) async fn listen(self: Arc<Self>, mut reader: Reader<ChildStdout>, mut server: Server, _groups: Groups) {
        let (mut requests, mut exited) = (JoinSet::new(), None);
        loop {
            tokio::select! {
                biased;
                () = self.ending.cancelled() => break,
                Some(_) = requests.join_next() => self.note_traffic(requests.len()),
                () = server.exited(), if exited.is_none() => exited = Some(Instant::now()),
                incoming = reader.next() => match incoming {
                    Ok(Some(incoming)) => {
                        self.take(incoming, &mut requests).await;
                        self.note_traffic(requests.len());
                    }
                    Ok(None) => break,
                    Err(error) => self.give_up(format!("can't be understood: {error}")),
                },
                () = async { sleep_until(exited.unwrap_or_else(Instant::now) + LAST_MESSAGES).await }, if exited.is_some() => break,
            }
        }
        self.ending.cancel();
        drop((requests, reader));
        self.peer.close();
        let obituary = self.describe_end(&server.end().await);
        self.close_calls(false).await;
        self.end_lingering().await;
        let was_ready = matches!(*self.readiness.borrow(), Some(Ok(())));
        if was_ready && self.turn.lock().is_none() {
            self.emit(Event::error(&obituary));
        }
        if was_ready {
            self.settle(Err(End::new(Ending::Failed, &obituary)));
        }
        self.obituary.send_replace(Some(obituary));
    }

    async fn take(self: &Arc<Self>, incoming: Incoming, requests: &mut JoinSet<()>) {
        match incoming {
            Incoming::Notification { method, params } if method == "session/update" => self.update(params).await,
            Incoming::Notification { method, params } if method == "$/cancel_request" => {
                self.withdraw_question(&params["requestId"]);
            }
            Incoming::Notification { .. } => {}
            Incoming::Nonsense { line, .. } => self.note_nonsense(&line),
            Incoming::Request { method, params, responder } => {
                let client = self.clone();
                match method.as_str() {
                    "session/request_permission" => match parse(params) {
                        Ok(request) => drop(requests.spawn(client.permission(request, responder))),
                        Err(error) => responder.refuse(error),
                    },
                    "fs/read_text_file" => {
                        requests.spawn(async move { responder.respond(client.read_file(params).await) });
                    }
                    "fs/write_text_file" if self.stop_if_unprompted() => responder.refuse(Error::request_cancelled()),
                    "fs/write_text_file" => {
                        requests.spawn(async move { responder.respond(client.write_file(params).await) });
                    }
                    _ => responder.refuse(Error::method_not_found()),
                }
            }
        }
    }

    fn note_traffic(&self, open_requests: usize) {
        let mut traffic = self.traffic.lock();
        (traffic.last_heard, traffic.open_requests) = (Some(Instant::now()), open_requests);
        traffic.messages += 1;
        if traffic.messages > MOST_MESSAGES {
            self.give_up(format!("sent more than {MOST_MESSAGES} messages in one turn"));
        } else if open_requests > MOST_OPEN_REQUESTS {
            self.give_up(format!("made more than {MOST_OPEN_REQUESTS} requests at once"));
        }
    }

    /// Counts bytes that go on to the screen and the log.
    pub(super) fn note_output(&self, bytes: usize) {
        let mut traffic = self.traffic.lock();
        traffic.bytes += bytes;
        if traffic.bytes > MOST_BYTES {
            self.give_up(format!("sent more than {} MiB of text in one turn", MOST_BYTES >> 20));
        }
    }

    pub(super) fn note_nonsense(&self, line: &str) {
        let mut traffic = self.traffic.lock();
        traffic.nonsense += 1;
        let quoted = || headline(&self.host.mask_keys(line), 200);
        if traffic.nonsense == 1 {
            self.emit(Event::warning(format!("{} sent a line that isn't ACP: {}", self.entry.title, quoted())));
        } else if traffic.nonsense > MOST_NONSENSE {
            self.give_up(format!("keeps sending lines that aren't ACP, such as: {}", quoted()));
        }
    }

    fn describe_end(&self, ended: &Ended) -> String {
        let title = &self.entry.title;
        let mut text = match (self.fault.lock().take(), ended.status) {
            (Some(fault), _) => format!("{title} was ended, because it {fault}."),
            (None, Some(status)) => format!("{title} has stopped ({status})."),
            (None, None) => format!("{title} has closed its output, and was ended."),
        };
        let log = ended.last_lines(SHOWN_LOG_LINES);
        if !log.is_empty() {
            text += &format!(" The end of its standard error:\n{}", log.join("\n"));
        }
        self.host.mask_keys(&text).into()
    }
}
