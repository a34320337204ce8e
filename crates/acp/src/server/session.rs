//! The task that stands between the client and one backend.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use benchmate_host::blocking;
use benchmate_protocol::{Command, Event, Mode, Prompt};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::editor::Buffers;
use super::opening::{self, Opened, Wish};
use super::options::{MODE, MODEL, Options};
use super::transcript::Transcript;
use super::{Client, Served, Server, SlashCommand, invalid, parse, permission, prompt};
use crate::rpc::Responder;
use crate::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ConfigOptionUpdate, CurrentModeUpdate, Error,
    LoadSessionResponse, NewSessionResponse, PromptRequest, PromptResponse, SessionUpdate,
    SetSessionConfigOptionRequest, SetSessionConfigOptionResponse, SetSessionModeRequest, StopReason,
    UnstructuredCommandInput,
};

/// Some clients read the models only from the answer that opens a session, so that waits a little for them.
const MODELS_PATIENCE: Duration = Duration::from_millis(1500);

pub(super) enum Message {
    Request {
        method: String,
        params: Value,
        responder: Responder,
    },
    Cancel,
    /// The client no longer wants the answer to the request with this id, which may be another session's.
    Withdraw(Value),
    Close,
}

struct Session {
    client: Client,
    backend: Arc<dyn Served>,
    transcript: Transcript,
    options: Options,
    /// The prompt whose turn runs, and whether it was cancelled.
    turn: Option<(Responder, bool)>,
    /// Each prompt needs an answer of its own, so these wait here, where the backend would add them to the turn.
    waiting: VecDeque<(Prompt, Responder)>,
    /// What the user decides of the open approval.
    decision: Fuse<BoxFuture<'static, Command>>,
}

/// Opens a session, answers `responder`, and serves it until it is closed. Gives the errors that the client wasn't told.
pub(super) async fn run(server: Arc<Server>, Wish { opening, replays }: Wish, responder: Responder) -> Vec<String> {
    let (folder, is_new) = (opening.folder.clone(), opening.stored.is_none());
    let Opened { backend, mut events, id, mode, replay, early } = match opening::open(&server, opening).await {
        Ok(opened) => opened,
        Err(error) => {
            responder.refuse(error);
            return Vec::new();
        }
    };
    let client = Client { peer: server.peer.clone(), session: id.clone().into() };
    let files = server.client.lock().as_ref().map(|capabilities| capabilities.fs.clone()).unwrap_or_default();
    if files.read_text_file {
        backend.follow_editor(Box::new(Buffers { client: client.clone(), can_write: files.write_text_file }));
    }
    let mut listing = backend.models().fuse();
    let mut session = Session {
        transcript: Transcript::new(client.clone(), folder, !is_new),
        options: Options { mode, models: timeout(MODELS_PATIENCE, &mut listing).await.unwrap_or_default(), model: 0 },
        client,
        backend,
        turn: None,
        waiting: VecDeque::new(),
        decision: Fuse::terminated(),
    };
    let (sender, mut messages) = mpsc::unbounded_channel();
    server.sessions.lock().insert(id.clone(), sender);
    replay.into_iter().filter(|_| replays).for_each(|event| session.transcript.replay(event));
    session.announce(responder, is_new);
    early.into_iter().for_each(|event| session.on_event(event));
    session.offer_commands().await;

    let closer = loop {
        let output_due = session.transcript.calls.output_due;
        tokio::select! {
            message = messages.recv() => match message {
                Some(Message::Request { method, responder, .. }) if method == "session/close" => break Some(responder),
                Some(Message::Request { method, params, responder }) => session.on_request(&method, params, responder),
                Some(Message::Cancel) => session.cancel(),
                Some(Message::Withdraw(request)) => session.withdraw(&request),
                Some(Message::Close) | None => break None,
            },
            Some(event) = events.recv() => session.on_event(event),
            command = &mut session.decision => session.backend.send(command),
            models = &mut listing => {
                session.options.models = models;
                session.send_options();
            }
            () = sleep_until(output_due.unwrap_or_else(Instant::now)), if output_due.is_some() => {
                session.transcript.calls.send_output();
            }
            () = server.ending.cancelled() => break None,
        }
    };
    session.cancel();
    let errors = session.backend.shutdown().await;
    while let Ok(event) = events.try_recv() {
        session.on_event(event);
    }
    server.sessions.lock().remove(&id);
    closer.into_iter().for_each(|responder| responder.respond(Ok(json!({}))));
    errors
}

impl Session {
    fn announce(&self, responder: Responder, is_new: bool) {
        let (modes, options) = (self.options.modes(), self.options.all());
        if is_new {
            responder
                .respond(Ok(NewSessionResponse::new(self.client.session.clone()).modes(modes).config_options(options)));
        } else {
            responder.respond(Ok(LoadSessionResponse::new().modes(modes).config_options(options)));
        }
    }

    async fn offer_commands(&mut self) {
        let backend = self.backend.clone();
        let commands = blocking(move || Ok::<_, String>(backend.commands())).await.unwrap_or_default();
        let available = |SlashCommand { name, description, hint }| {
            let input = hint.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
            AvailableCommand::new(name, description).input(input)
        };
        let update = AvailableCommandsUpdate::new(commands.into_iter().map(available).collect());
        self.client.update(SessionUpdate::AvailableCommandsUpdate(update));
    }

    fn on_request(&mut self, method: &str, params: Value, responder: Responder) {
        match method {
            "session/prompt" => match parse(params).and_then(|request: PromptRequest| prompt::read(request.prompt)) {
                Ok(prompt) => {
                    self.waiting.push_back((prompt, responder));
                    self.begin_turn();
                }
                Err(error) => responder.refuse(error),
            },
            "session/set_mode" => {
                let set = parse(params).and_then(|request: SetSessionModeRequest| self.set(MODE, &request.mode_id.0));
                responder.respond(set.map(|()| json!({})));
            }
            _ => responder.respond(parse(params).and_then(|request: SetSessionConfigOptionRequest| {
                let value = request.value.as_value_id().ok_or_else(|| invalid("No option is a switch."))?;
                self.set(&request.config_id.0, &value.0)
                    .map(|()| SetSessionConfigOptionResponse::new(self.options.all()))
            })),
        }
    }

    fn set(&mut self, option: &str, value: &str) -> Result<(), Error> {
        match option {
            MODE => {
                self.options.mode = value.parse::<Mode>().map_err(invalid)?;
                self.backend.send(Command::SetMode(self.options.mode));
            }
            MODEL => {
                let index = self.options.models.iter().position(|model| model.id == value);
                self.options.model = index.ok_or_else(|| invalid(format!("`{value}` is not among the models.")))?;
                self.backend.switch_model(value);
            }
            _ => return Err(invalid(format!("There is no option `{option}`, only `{MODE}` and `{MODEL}`."))),
        }
        Ok(())
    }

    fn send_options(&self) {
        self.client.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(self.options.all())));
    }

    fn begin_turn(&mut self) {
        if self.turn.is_none()
            && let Some((prompt, responder)) = self.waiting.pop_front()
        {
            self.turn = Some((responder, false));
            self.backend.send(Command::Prompt(prompt));
        }
    }

    fn cancel(&mut self) {
        self.waiting
            .drain(..)
            .for_each(|(_, responder)| responder.respond(Ok(PromptResponse::new(StopReason::Cancelled))));
        self.stop_turn();
    }

    fn withdraw(&mut self, request: &Value) {
        self.waiting.retain(|(_, responder)| responder.id() != request);
        if self.turn.as_ref().is_some_and(|(responder, _)| responder.id() == request) {
            self.stop_turn();
        }
    }

    fn stop_turn(&mut self) {
        if let Some((_, was_cancelled)) = &mut self.turn {
            *was_cancelled = true;
            self.backend.send(Command::Cancel);
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Mode(mode) => {
                self.options.mode = mode;
                self.client.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(mode.name())));
                self.send_options();
            }
            Event::Approval(approval) => {
                let (call, diffs) = self.transcript.calls.begin_question(&approval);
                self.decision = permission::ask(&self.client, &approval, call, diffs).boxed().fuse();
            }
            Event::ApprovalClosed(approval) => {
                self.decision = Fuse::terminated();
                self.transcript.calls.end_question(approval);
            }
            Event::TurnEnded(outcome) => {
                self.transcript.end_turn(&outcome);
                if let Some((responder, was_cancelled)) = self.turn.take() {
                    responder.respond(prompt::answer(outcome, was_cancelled));
                }
                self.begin_turn();
            }
            event => self.transcript.show(event),
        }
    }
}
