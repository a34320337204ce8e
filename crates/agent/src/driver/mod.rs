//! The agent's task: it owns the session, and does one piece of work at a time.

mod link;
mod sessions;
mod trust;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_llm::Connection;
use benchmate_project::Seen;
use benchmate_workspace::Settings;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

pub(crate) use link::Link;

use crate::desk::Desk;
use crate::inbox::Inbox;
use crate::protocol::Sink;
use crate::session::Session;
use crate::session::record::Record;
use crate::{DynTool, Event, MessageId, Prompt, Scope, SessionChoice};

/// The commands that wait for their turn.
pub(crate) enum Work {
    Prompts(Vec<Prompt>),
    Shell(String),
    Compact(Option<String>),
    Add(Vec<String>),
    AddDir(PathBuf),
    SwitchModel(Box<Connection>),
    Reconfigure(Box<Settings>),
    SetScope(Arc<Scope>),
    Open(SessionChoice),
    Rewind(MessageId),
    UndoRewind,
    Export(Option<PathBuf>),
    Stop,
}

impl Work {
    /// Whether it ends with [`Event::TurnEnded`], and messages typed meanwhile are queued.
    pub fn is_turn(&self) -> bool {
        matches!(self, Work::Prompts(_) | Work::Shell(_) | Work::Compact(_))
    }
}

pub(crate) struct Driver {
    scope: Arc<Scope>,
    /// Scopes that were left, whose background jobs go on until the end.
    earlier_scopes: Vec<Arc<Scope>>,
    desk: Arc<Desk>,
    inbox: Arc<Inbox>,
    link: Arc<Link>,
    emit: Sink,
    extra_tools: Vec<Arc<dyn DynTool>>,
    session: Session,
    /// Why the session that a script asked for could not be opened: its prompt must fail, not start afresh.
    session_error: Option<String>,
    seen: Seen,
    asked_for_trust: bool,
}

impl Driver {
    pub fn new(
        scope: Arc<Scope>,
        desk: Arc<Desk>,
        inbox: Arc<Inbox>,
        link: Arc<Link>,
        emit: Sink,
        extra_tools: Vec<Arc<dyn DynTool>>,
    ) -> Driver {
        Driver {
            session: Session::unsaved(emit.clone()),
            scope,
            earlier_scopes: Vec::new(),
            desk,
            inbox,
            link,
            emit,
            extra_tools,
            session_error: None,
            seen: Seen::default(),
            asked_for_trust: false,
        }
    }

    pub async fn run(mut self, first: SessionChoice, mut received: UnboundedReceiver<(Work, CancellationToken)>) {
        self.open(&first);
        (self.emit)(Event::Mode(self.desk.mode()));
        self.link.follow_settings(&self.scope);
        self.scope.mcp.start();
        while let Some((work, cancel)) = received.recv().await {
            match work {
                Work::Prompts(_) | Work::Shell(_) | Work::Compact(_) => self.turns(work, &cancel).await,
                Work::Add(paths) => self.add(&paths, &cancel).await,
                Work::AddDir(folder) => self.add_dir(&folder),
                Work::SwitchModel(connection) => self.link.switch(&self.scope, *connection),
                Work::Reconfigure(settings) => self.settings_changed(self.scope.set_settings(*settings)),
                Work::SetScope(scope) => self.set_scope(scope),
                Work::Open(choice) => self.open(&choice),
                Work::Rewind(message) => self.rewind(message),
                Work::UndoRewind => self.undo_rewind(),
                Work::Export(path) => self.export(path),
                Work::Stop => break,
            }
        }
        self.session.close(&self.scope);
        for scope in self.earlier_scopes.iter().chain([&self.scope]) {
            scope.shutdown().await;
        }
    }

    fn add_dir(&mut self, folder: &Path) {
        match self.scope.gate.add_dir(folder) {
            Ok(folder) => {
                let folder = folder.display();
                self.session.record(Record::note(format!("The user lets you work in {folder} too.")));
                (self.emit)(Event::info(format!("The agent may now work in {folder}.")));
            }
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    fn settings_changed(&self, result: Result<(), String>) {
        match result {
            Ok(()) => self.link.follow_settings(&self.scope),
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    fn set_scope(&mut self, scope: Arc<Scope>) {
        self.earlier_scopes.retain(|earlier| !Arc::ptr_eq(earlier, &scope));
        let left = std::mem::replace(&mut self.scope, scope);
        if !Arc::ptr_eq(&left, &self.scope) {
            self.earlier_scopes.push(left);
        }
        self.session.moved_to(&self.scope);
        self.seen = Seen::default();
        self.asked_for_trust = false;
        self.link.follow_settings(&self.scope);
    }
}
