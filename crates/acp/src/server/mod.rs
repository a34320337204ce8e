//! Serving an agent to an editor: its requests become `protocol`'s commands, and events become its updates.
//!
//! This file answers what concerns the connection, and hands the rest to the task of the session that it names.

mod calls;
mod editor;
mod handshake;
mod opening;
mod options;
mod permission;
mod prompt;
mod service;
mod session;
mod transcript;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::opening::Wish;
pub use self::service::{Model, NotOpened, Opening, Served, Service, SlashCommand, Stored};
use self::session::Message;
use crate::rpc::{self, Incoming, Peer, Responder};
use crate::schema::{
    ClientCapabilities, Error, InitializeRequest, ListSessionsRequest, ListSessionsResponse, SessionId, SessionInfo,
    SessionNotification, SessionUpdate,
};

/// How many sessions one answer lists.
const PAGE: usize = 100;

/// What the sessions of one connection share.
struct Server {
    service: Box<dyn Service>,
    peer: Peer,
    /// `None` until `initialize`.
    client: Mutex<Option<ClientCapabilities>>,
    sessions: Mutex<HashMap<String, UnboundedSender<Message>>>,
    ending: CancellationToken,
}

/// The client, as one session talks to it.
#[derive(Clone)]
struct Client {
    peer: Peer,
    session: SessionId,
}

impl Client {
    fn update(&self, update: SessionUpdate) {
        self.peer.notify("session/update", SessionNotification::new(self.session.clone(), update));
    }
}

/// Why the client's input could not be read on.
#[derive(Debug)]
pub struct Unreadable(pub String);

impl Unreadable {
    /// The message that tells the client.
    pub fn message(&self) -> Value {
        json!({"jsonrpc": "2.0", "id": null, "error": explained(Error::invalid_request(), &self.0)})
    }
}

/// Serves one client until its input ends or `stop` does, and then shuts the sessions down. Gives the errors met in
/// doing so, and why the input broke off, if it did.
pub async fn serve(
    service: Box<dyn Service>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Send + Unpin + 'static,
    stop: impl Future<Output = ()>,
) -> (Vec<String>, Option<Unreadable>) {
    let (peer, mut reader) = rpc::connect(input, output);
    let (client, sessions, ending) = Default::default();
    let server = Arc::new(Server { service, peer, client, sessions, ending });
    let (mut tasks, mut stop, mut errors) = (JoinSet::new(), pin!(stop), Vec::new());
    let unreadable = loop {
        let incoming = tokio::select! {
            incoming = reader.next() => incoming,
            Some(ended) = tasks.join_next() => {
                errors.extend(ended.into_iter().flatten());
                continue;
            }
            () = &mut stop => break None,
        };
        match incoming {
            Ok(Some(Incoming::Request { method, params, responder })) => {
                server.on_request(method, params, responder, &mut tasks);
            }
            Ok(Some(Incoming::Notification { method, params })) => server.on_notification(&method, &params),
            Ok(Some(Incoming::Nonsense { error, responder, .. })) => {
                responder.refuse(explained(error, "Each line must be one JSON-RPC 2.0 message."));
            }
            Ok(None) => break None,
            Err(why) => break Some(Unreadable(format!("Can't read on: {why}."))),
        }
    };
    server.ending.cancel();
    drop(reader);
    while let Some(ended) = tasks.join_next().await {
        errors.extend(ended.into_iter().flatten());
    }
    server.peer.flush().await;
    (errors, unreadable)
}

impl Server {
    fn on_request(
        self: &Arc<Self>,
        method: String,
        params: Value,
        responder: Responder,
        tasks: &mut JoinSet<Vec<String>>,
    ) {
        match method.as_str() {
            "initialize" => {
                responder.respond(parse(params).map(|InitializeRequest { client_capabilities, .. }| {
                    handshake::answer(self.client.lock().insert(client_capabilities), self.service.as_ref())
                }))
            }
            _ if self.client.lock().is_none() => {
                responder.refuse(explained(Error::invalid_request(), "The first request must be `initialize`."));
            }
            "session/new" | "session/load" | "session/resume" => match Wish::read(&method, params) {
                Ok(wish) => drop(tasks.spawn(session::run(self.clone(), wish, responder))),
                Err(error) => responder.refuse(error),
            },
            "session/list" => {
                let server = self.clone();
                tasks.spawn_blocking(move || {
                    responder.respond(parse(params).and_then(|request| server.list(request)));
                    Vec::new()
                });
            }
            "session/prompt" | "session/set_mode" | "session/set_config_option" | "session/close" => {
                match self.session_of(&params) {
                    // If it has just ended, the responder answers that the request was cancelled.
                    Ok(session) => drop(session.send(Message::Request { method, params, responder })),
                    Err(error) => responder.refuse(error),
                }
            }
            _ => responder.refuse(explained(Error::method_not_found(), format!("There is no method `{method}`."))),
        }
    }

    fn on_notification(&self, method: &str, params: &Value) {
        match method {
            "session/cancel" => {
                self.session_of(params).into_iter().for_each(|session| drop(session.send(Message::Cancel)))
            }
            "$/cancel_request" => {
                let withdraw = || Message::Withdraw(params["requestId"].clone());
                self.sessions.lock().values().for_each(|session| drop(session.send(withdraw())));
            }
            _ => {}
        }
    }

    fn session_of(&self, params: &Value) -> Result<UnboundedSender<Message>, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid("`sessionId` is missing."))?;
        self.sessions.lock().get(id).cloned().ok_or_else(|| not_found(format!("No session `{id}` is open.")))
    }

    fn list(
        &self,
        ListSessionsRequest { cwd, cursor, .. }: ListSessionsRequest,
    ) -> Result<ListSessionsResponse, Error> {
        let first: usize =
            cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(|_| invalid("`cursor` is not one of ours."))?;
        let stored = self.service.list(cwd.as_deref()).map_err(failed)?;
        let next = first.checked_add(PAGE).filter(|next| *next < stored.len());
        let info = |it: Stored| {
            SessionInfo::new(it.id, cwd.clone().unwrap_or(it.folder)).title(it.title).updated_at(it.modified)
        };
        let page = stored.into_iter().skip(first).take(PAGE).map(info).collect();
        Ok(ListSessionsResponse::new(page).next_cursor(next.map(|next| next.to_string())))
    }
}

/// As [`rpc::parse`], with the cause where a client shows it.
fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(|error| invalid(error.to_string()))
}

/// Clients show an error's message, and few its data.
fn explained(error: Error, message: impl Into<String>) -> Error {
    Error::new(error.code.into(), message)
}

fn invalid(message: impl Into<String>) -> Error {
    explained(Error::invalid_params(), message)
}

fn not_found(message: impl Into<String>) -> Error {
    explained(Error::resource_not_found(None), message)
}

fn failed(message: impl Into<String>) -> Error {
    explained(Error::internal_error(), message)
}
