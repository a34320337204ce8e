//! The sessions of the workbench. All of them work, and one is on the screen.

use benchmate_agent::connect::Connection;
use benchmate_agent::{
    self as agent, Addressed, Agent, AgentInfo, Approval, Backend, ConnectionState, Event, Mode, Options, Scope,
    SessionChoice, SessionId, Stats,
};
use std::sync::Arc;

use super::area::{AREAS, Area, Focus, StatusItem};
use super::command::Command;
use super::tasks::Message;
use super::{App, Handle, chat, modes, queue};
use crate::command_id::CommandId;

/// None is closed before the workbench is.
const MOST_SESSIONS: usize = 9;

pub(crate) const AREA: Area = Area { commands: COMMANDS, status, ..Area::named("sessions") };

const COMMANDS: &[Command] = &[
    Command::new(CommandId::SessionsAnother, "Start another session beside this one", start_another)
        .slash(&["another"], ""),
    Command::new(CommandId::SessionsNext, "Go to the next session", show_next)
        .slash(&["next"], "")
        .when(|app| !app.other_sessions.is_empty()),
];

/// One agent at work, and all that the workbench knows of it.
pub(crate) struct Session {
    pub(crate) id: SessionId,
    backend: Box<dyn Backend>,
    /// The same backend, if it is our own agent, whose model, settings and project the workbench chooses.
    pub(crate) built_in: Option<Agent>,
    pub(crate) status: Status,
    pub(crate) chat: chat::State,
    /// Those that wait, oldest first.
    pub(crate) approvals: Vec<Approval>,
    pub(crate) rewind: queue::Rewinds,
}

impl Session {
    /// Starts our own agent.
    pub(super) fn start(id: SessionId, scope: &Arc<Scope>, options: Options, handle: Handle) -> Self {
        let on_event = move |message| handle.send(Message::Session(Box::new(Addressed { session: id, message })));
        let agent = Agent::start(scope.clone(), options, on_event);
        Self {
            id,
            backend: Box::new(agent.clone()),
            built_in: Some(agent),
            status: Status::new(scope.settings().mode),
            chat: Default::default(),
            approvals: Vec::new(),
            rewind: Default::default(),
        }
    }

    pub(crate) fn send(&self, command: agent::Command) {
        self.backend.send(command);
    }

    /// It shows at once, since the next key may come before the backend confirms it.
    pub(super) fn set_mode(&mut self, mode: Mode) {
        self.status.mode = mode;
        self.send(agent::Command::SetMode(mode));
    }

    pub(crate) fn connection(&self) -> Option<Connection> {
        self.built_in.as_ref()?.connection()
    }

    pub(crate) fn switch_model(&self, connection: Connection) {
        if let Some(agent) = &self.built_in {
            agent.switch_model(connection);
        }
    }

    pub(super) async fn shutdown(&self) -> Vec<String> {
        self.backend.shutdown().await
    }

    fn hear(&mut self, event: &Event) {
        self.status.hear(event);
        self.chat.hear(event);
        self.rewind.hear(event);
        match event {
            Event::Approval(approval) => self.approvals.push(approval.clone()),
            Event::ApprovalClosed(id) => self.approvals.retain(|approval| approval.id != *id),
            Event::TurnEnded(_) => self.approvals.clear(),
            _ => {}
        }
    }
}

/// What the backend last said about itself.
pub(crate) struct Status {
    pub(crate) mode: Mode,
    /// The mode to go back to from YOLO.
    pub(crate) careful_mode: Mode,
    pub(crate) connection: ConnectionState,
    /// `None` for our own.
    pub(crate) agent: Option<Box<AgentInfo>>,
    pub(crate) stats: Option<Box<Stats>>,
    /// The stored conversation that it adds to.
    pub(crate) log_id: String,
    pub(crate) busy: bool,
}

impl Status {
    fn new(mode: Mode) -> Self {
        Self {
            mode,
            careful_mode: Mode::default(),
            connection: ConnectionState::Connecting,
            agent: None,
            stats: None,
            log_id: String::new(),
            busy: false,
        }
    }

    fn hear(&mut self, event: &Event) {
        match event {
            Event::Session { id, .. } => self.log_id.clone_from(id),
            Event::Connection(connection) => self.connection = connection.clone(),
            Event::Agent(agent) => self.agent.clone_from(agent),
            Event::Mode(mode) => {
                self.mode = *mode;
                if *mode != Mode::Yolo {
                    self.careful_mode = *mode;
                }
            }
            Event::Stats(stats) => self.stats = Some(stats.clone()),
            Event::Busy(busy) => self.busy = *busy,
            _ => {}
        }
    }
}

impl App {
    /// Every session, the one on the screen first.
    pub(crate) fn sessions(&self) -> impl Iterator<Item = &Session> {
        std::iter::once(&self.session).chain(&self.other_sessions)
    }

    /// Those of them that are our own agent.
    pub(crate) fn built_in_agents(&self) -> impl Iterator<Item = &Agent> {
        self.sessions().filter_map(|session| session.built_in.as_ref())
    }

    /// The session on the screen has work.
    pub(crate) fn busy(&self) -> bool {
        self.session.status.busy
    }

    /// Names a session that has work, the one on the screen if it has, to begin a sentence.
    pub(crate) fn who_is_busy(&self) -> Option<String> {
        let busy = self.sessions().find(|session| session.status.busy)?;
        Some(if busy.id == self.session.id { "The agent".into() } else { format!("Session {}", busy.id.0) })
    }

    /// Goes on with a stored conversation: in the session that has it open, or else in this one.
    pub(crate) fn resume(&mut self, log_id: String) {
        let place = self.other_sessions.iter().position(|session| session.status.log_id == log_id);
        match place.and_then(|place| self.other_sessions.remove(place)) {
            Some(session) => self.show_session(session),
            None => self.session.send(agent::Command::Open(SessionChoice::Id(log_id))),
        }
    }

    pub(super) fn on_session(&mut self, Addressed { session: id, message: event }: &Addressed<Event>) {
        if self.session.id == *id {
            self.session.hear(event);
            AREAS.iter().for_each(|area| (area.on_agent)(self, event));
        } else if let Some(session) = self.other_sessions.iter_mut().find(|session| session.id == *id) {
            session.hear(event);
            AREAS.iter().for_each(|area| (area.on_other_agent)(self, event));
        }
    }

    /// Puts `session` on the screen, and the one that was there last in line.
    fn show_session(&mut self, session: Session) {
        let left = std::mem::replace(&mut self.session, session);
        self.other_sessions.push_back(left);
        self.set_focus(Focus::Chat);
        AREAS.iter().for_each(|area| (area.on_session_shown)(self));
    }
}

fn start_another(app: &mut App, _: &str) {
    let count = app.sessions().count();
    if count == MOST_SESSIONS {
        return app.warn(format!("A workbench holds {MOST_SESSIONS} sessions at most. /clear starts one afresh."));
    }
    let options = Options { session: SessionChoice::New, ..app.session_options.clone() };
    let mut session = Session::start(SessionId(count as u64 + 1), &app.scope, options, app.handle());
    modes::for_new_session(app).into_iter().for_each(|mode| session.set_mode(mode));
    app.show_session(session);
}

fn show_next(app: &mut App, _: &str) {
    if let Some(next) = app.other_sessions.pop_front() {
        app.show_session(next);
    }
}

fn status(app: &App, items: &mut Vec<StatusItem>) {
    if app.other_sessions.is_empty() {
        return;
    }
    let place = format!("session {}/{}", app.session.id.0, app.sessions().count());
    let item = match app.other_sessions.iter().find(|session| !session.approvals.is_empty()) {
        Some(asking) => StatusItem::new(format!("{place}, #{} needs you", asking.id.0), app.theme.warning.bold(), 251),
        None => StatusItem::new(place, app.theme.dim, 225),
    };
    items.push(item.command(CommandId::SessionsNext));
}
