//! The agent's task: it owns the session, and does one piece of work at a time.

mod check;
mod connection;
mod outside;
mod prepare;
mod sessions;
mod trust;
mod turns;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_llm::Connection;
use benchmate_project::{AgentId, Seen};
use benchmate_workspace::Settings;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub(crate) use connection::ModelConnection;

use self::outside::Outside;
use crate::inbox::Inbox;
use crate::outside::Launch;
use crate::session::Session;
use crate::session::record::Record;
use crate::{DynTool, Event, MessageId, Prompt, Scope, SessionChoice};
use benchmate_host::Approver;
use benchmate_host::Sink;
use benchmate_host::check::Checker;

/// The commands that wait for their turn.
pub(crate) enum Work {
    Task(Task),
    Add(Vec<String>),
    AddDir(PathBuf),
    SwitchModel(Box<Connection>),
    Reconfigure(Box<Settings>),
    SetScope(Arc<Scope>),
    Open(SessionChoice),
    SetAgent(String),
    Choose { option: String, value: String },
    SignIn(String),
    Rewind(MessageId),
    UndoRewind,
    Export(Option<PathBuf>),
    Stop,
}

/// Work that ends with [`Event::TurnEnded`]. Messages typed meanwhile are queued.
pub(crate) enum Task {
    Prompts(Vec<Prompt>),
    Shell(String),
    Check(Option<String>),
    Recheck,
    Compact(Option<String>),
}

pub(crate) struct Driver {
    scope: Arc<Scope>,
    /// For each scope that was left: itself, whose background jobs go on, and the stopping of its servers.
    left: Vec<(Arc<Scope>, JoinHandle<()>)>,
    approver: Arc<Approver>,
    inbox: Arc<Inbox>,
    connection: Arc<ModelConnection>,
    emit: Sink,
    extra_tools: Vec<Arc<dyn DynTool>>,
    outside: Outside,
    session: Session,
    /// Why the session that a script asked for could not be opened: its prompt must fail, not start afresh.
    session_error: Option<String>,
    seen: Seen,
    checker: Checker,
    asked_for_trust: bool,
    /// What the user was told of MCP servers in this session, so that it is said once.
    reported: HashSet<String>,
}

impl Driver {
    pub fn new(
        scope: Arc<Scope>,
        approver: Arc<Approver>,
        inbox: Arc<Inbox>,
        connection: Arc<ModelConnection>,
        emit: Sink,
        extra_tools: Vec<Arc<dyn DynTool>>,
        launch: Option<Launch>,
    ) -> Driver {
        Driver {
            session: Session::unsaved(emit.clone()),
            scope,
            left: Vec::new(),
            approver,
            inbox,
            connection,
            emit,
            extra_tools,
            outside: Outside::new(launch),
            session_error: None,
            seen: Seen::default(),
            checker: Checker::default(),
            asked_for_trust: false,
            reported: HashSet::new(),
        }
    }

    pub async fn run(mut self, first: SessionChoice, mut received: UnboundedReceiver<(Work, CancellationToken)>) {
        let wish = self.first_wish();
        self.open(&first, &wish);
        while let Some((work, cancel)) = received.recv().await {
            match work {
                Work::Task(task) => self.turns(task, &cancel).await,
                Work::Add(paths) => self.add(&paths, &cancel).await,
                Work::AddDir(folder) => self.add_dir(&folder),
                Work::SwitchModel(connection) => self.switch_model(*connection),
                Work::Reconfigure(settings) => self.settings_changed(self.scope.set_settings(*settings)),
                Work::SetScope(scope) => self.set_scope(scope),
                Work::Open(choice) => self.open(&choice, &self.same_agent()),
                Work::SetAgent(name) => self.set_agent(name),
                Work::Choose { option, value } => self.choose(option, value),
                Work::SignIn(method) => self.sign_in(&method),
                Work::Rewind(message) => self.rewind(message),
                Work::UndoRewind => self.undo_rewind(),
                Work::Export(path) => (self.emit)(self.export(path).map_or_else(Event::error, Event::info)),
                Work::Stop => break,
            }
        }
        self.session.close(&self.scope);
        self.leave_scope();
        self.outside.shutdown().await;
        for (scope, stopping) in self.left {
            scope.shell.shutdown();
            // Only now is it known what the jobs wrote.
            scope.project.finish_captures();
            // A panic in there leaves nothing more to wait for.
            let _ = stopping.await;
        }
    }

    /// The session is the author of what is changed from here on.
    fn forget_seen(&mut self) {
        self.seen = Seen::by(AgentId::new(&self.session.id));
        self.checker.start_over();
    }

    fn add_dir(&mut self, folder: &Path) {
        match self.scope.gate.add_dir(folder) {
            Ok(folder) => {
                let folder = folder.display();
                // An outside agent hears of its folders when it starts.
                self.outside.stop();
                self.session.record(Record::note(format!("The user lets you work in {folder} too.")));
                (self.emit)(Event::info(format!("The agent may now work in {folder}.")));
            }
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    fn switch_model(&mut self, connection: Connection) {
        if self.session.agent.is_some() {
            self.set_agent(crate::outside::table::OWN.into());
        }
        self.connection.switch(&self.scope, connection);
    }

    fn settings_changed(&mut self, result: Result<(), String>) {
        match result {
            Ok(()) => self.follow_settings(),
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    fn set_scope(&mut self, scope: Arc<Scope>) {
        if Arc::ptr_eq(&scope, &self.scope) {
            return;
        }
        self.leave_scope();
        self.scope = scope;
        self.checker = Checker::default();
        self.session.moved_to(&self.scope);
        self.forget_seen();
        self.asked_for_trust = false;
        self.drop_agents_memory();
        self.follow_settings();
        if self.session.agent.is_none() {
            self.scope.mcp.start();
        }
    }

    fn leave_scope(&mut self) {
        let scope = self.scope.clone();
        self.left.push((scope.clone(), tokio::spawn(async move { scope.stop_servers().await })));
    }
}
