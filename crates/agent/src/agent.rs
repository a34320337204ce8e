//! The handle on a running agent.

use std::sync::Arc;

use benchmate_llm::Connection;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::driver::{Driver, ModelConnection, Task, Work};
use crate::inbox::Inbox;
use crate::outside::Launch;
use crate::{Command, DynTool, Event, Scope};
use benchmate_host::{Approver, Sink};
use benchmate_protocol::{Backend, SessionChoice};
use benchmate_workspace::Settings;
use futures_util::future::BoxFuture;

/// How an agent starts.
#[derive(Clone, Default)]
pub struct Options {
    /// Whether someone answers approvals. If not, whatever would ask is denied.
    pub interactive: bool,
    /// The session to begin with.
    pub session: SessionChoice,
    /// Offered beside the built-in tools.
    pub extra_tools: Vec<Arc<dyn DynTool>>,
    /// Starts an outside agent. Without it, the `agent` setting has no effect.
    pub outside: Option<Launch>,
}

/// A running agent. Clones share it.
#[derive(Clone)]
pub struct Agent {
    approver: Arc<Approver>,
    inbox: Arc<Inbox>,
    connection: Arc<ModelConnection>,
    work: mpsc::UnboundedSender<(Work, CancellationToken)>,
    /// Covers all work sent so far; replaced when it is cancelled.
    cancel: Arc<Mutex<CancellationToken>>,
    stopped: CancellationToken,
    /// The errors since the shutdown began, when a front end no longer shows events.
    last_errors: Arc<Mutex<Option<Vec<String>>>>,
}

impl Agent {
    /// Returns at once. `on_event` is called from any thread; it must be quick, and must not call [`Agent::send`].
    pub fn start(scope: Arc<Scope>, options: Options, on_event: impl Fn(Event) + Send + Sync + 'static) -> Agent {
        let last_errors = Arc::<Mutex<Option<Vec<String>>>>::default();
        let errors = last_errors.clone();
        let emit: Sink = Arc::new(move |event| {
            if let Event::Notice { level: crate::Level::Error, text } = &event {
                errors.lock().iter_mut().for_each(|errors| errors.push(text.clone()));
            }
            on_event(event);
        });
        let approver = Arc::new(Approver::new(options.interactive, scope.settings().mode, emit.clone()));
        emit(Event::Mode(approver.mode()));
        let inbox = Arc::new(Inbox::new(emit.clone()));
        let connection = Arc::new(ModelConnection::new(options.interactive, emit.clone()));
        let (work, received) = mpsc::unbounded_channel();
        let stopped = CancellationToken::new();
        let runtime = scope.runtime.clone();
        let driver = Driver::new(
            scope,
            approver.clone(),
            inbox.clone(),
            connection.clone(),
            emit,
            options.extra_tools,
            options.outside,
        );
        let on_exit = stopped.clone().drop_guard();
        runtime.spawn(async move {
            let _on_exit = on_exit;
            driver.run(options.session, received).await;
        });
        Agent { approver, inbox, connection, work, cancel: Arc::default(), stopped, last_errors }
    }

    /// Never waits. What concerns the running turn takes effect now; the rest is done in order, after it.
    pub fn send(&self, command: Command) {
        match command {
            Command::Prompt(prompt) => {
                if let Some(prompt) = self.inbox.offer(prompt) {
                    self.hand_over(Work::Task(Task::Prompts(vec![prompt])));
                }
            }
            Command::Unqueue(id) => self.inbox.remove(id),
            Command::Cancel => self.cancel(),
            Command::Answer { id, answer } => self.approver.answer(id, answer),
            Command::SetMode(mode) => self.approver.set_mode(mode),
            Command::Shell(command) => self.begin(Task::Shell(command)),
            Command::Check(command) => self.begin(Task::Check(command)),
            Command::Recheck => self.begin(Task::Recheck),
            Command::Compact(focus) => self.begin(Task::Compact(focus)),
            Command::Add(paths) => self.hand_over(Work::Add(paths)),
            Command::AddDir(folder) => self.hand_over(Work::AddDir(folder)),
            Command::Export(path) => self.hand_over(Work::Export(path)),
            Command::Open(choice) => self.stop_for(Work::Open(choice)),
            Command::SetAgent(name) => self.stop_for(Work::SetAgent(name)),
            Command::Choose { option, value } => self.hand_over(Work::Choose { option, value }),
            Command::SignIn(method) => self.hand_over(Work::SignIn(method)),
            Command::Rewind(message) => self.stop_for(Work::Rewind(message)),
            Command::UndoRewind => self.stop_for(Work::UndoRewind),
        }
    }

    /// The connection in use, if one is set up.
    pub fn connection(&self) -> Option<Connection> {
        self.connection.current()
    }

    /// Goes on with another model, from the next turn.
    pub fn switch_model(&self, connection: Connection) {
        self.hand_over(Work::SwitchModel(Box::new(connection)));
    }

    /// Replaces the scope's settings after the running turn, and reconnects if they name another model.
    pub fn reconfigure(&self, settings: Settings) {
        self.hand_over(Work::Reconfigure(Box::new(settings)));
    }

    /// Stops the turn, and carries the conversation into another project, or into Chat mode.
    pub fn move_to(&self, scope: Arc<Scope>) {
        self.stop_for(Work::SetScope(scope));
    }

    /// Stops the turn, ends jobs and servers, and writes the trajectory. Call it on every way out. It gives the errors
    /// met in doing so, such as that the session could not be stored.
    pub async fn shutdown(&self) -> Vec<String> {
        self.last_errors.lock().get_or_insert_default();
        self.stop_for(Work::Stop);
        self.stopped.cancelled().await;
        self.last_errors.lock().take().unwrap_or_default()
    }

    fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
    }

    fn begin(&self, task: Task) {
        self.inbox.begin_work();
        self.hand_over(Work::Task(task));
    }

    fn stop_for(&self, work: Work) {
        self.cancel();
        self.hand_over(work);
    }

    fn hand_over(&self, work: Work) {
        // After a shutdown there is nobody left to do it.
        let _ = self.work.send((work, self.cancel.lock().clone()));
    }
}

impl Backend for Agent {
    fn send(&self, command: Command) {
        Agent::send(self, command);
    }

    fn shutdown(&self) -> BoxFuture<'_, Vec<String>> {
        Box::pin(Agent::shutdown(self))
    }
}
