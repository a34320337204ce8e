//! The handle on a running agent.

use std::sync::Arc;

use benchmate_llm::Connection;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::desk::Desk;
use crate::driver::{Driver, Link, Work};
use crate::inbox::Inbox;
use crate::protocol::Sink;
use crate::{Command, DynTool, Event, Scope};

/// How an agent starts.
#[derive(Default)]
pub struct Options {
    /// Whether someone answers approvals. If not, whatever would ask is denied.
    pub interactive: bool,
    /// The session to begin with.
    pub session: SessionChoice,
    /// Offered beside the built-in tools.
    pub extra_tools: Vec<Arc<dyn DynTool>>,
}

/// Which session to open.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum SessionChoice {
    /// A fresh one.
    #[default]
    New,
    /// This project's latest, or a fresh one if it has none.
    Last,
    /// The one with this id, which is started if it doesn't exist.
    Id(String),
}

/// A running agent. Clones share it.
#[derive(Clone)]
pub struct Agent {
    desk: Arc<Desk>,
    inbox: Arc<Inbox>,
    link: Arc<Link>,
    work: mpsc::UnboundedSender<(Work, CancellationToken)>,
    /// Covers all work sent so far; replaced when it is cancelled.
    cancel: Arc<Mutex<CancellationToken>>,
    stopped: CancellationToken,
}

impl Agent {
    /// Returns at once. `on_event` is called from any thread; it must be quick, and must not call [`Agent::send`].
    pub fn start(scope: Arc<Scope>, options: Options, on_event: impl Fn(Event) + Send + Sync + 'static) -> Agent {
        let emit: Sink = Arc::new(on_event);
        let desk = Arc::new(Desk::new(options.interactive, scope.settings().mode, emit.clone()));
        let inbox = Arc::new(Inbox::new(emit.clone()));
        let link = Arc::new(Link::new(options.interactive, emit.clone()));
        let (work, received) = mpsc::unbounded_channel();
        let stopped = CancellationToken::new();
        let runtime = scope.runtime.clone();
        let driver = Driver::new(scope, desk.clone(), inbox.clone(), link.clone(), emit, options.extra_tools);
        let on_exit = stopped.clone().drop_guard();
        runtime.spawn(async move {
            let _on_exit = on_exit;
            driver.run(options.session, received).await;
        });
        Agent { desk, inbox, link, work, cancel: Arc::default(), stopped }
    }

    /// Never waits. What concerns the running turn takes effect now; the rest is done in order, after it.
    pub fn send(&self, command: Command) {
        let work = match command {
            Command::Prompt(prompt) => {
                if let Some(prompt) = self.inbox.offer(prompt) {
                    self.hand_over(Work::Prompts(vec![prompt]));
                }
                return;
            }
            Command::Unqueue(id) => return self.inbox.remove(id),
            Command::Cancel => return self.cancel(),
            Command::Answer { id, answer } => return self.desk.answer(id, answer),
            Command::SetMode(mode) => return self.desk.set_mode(mode),
            Command::Shell(command) => Work::Shell(command),
            Command::Compact(focus) => Work::Compact(focus),
            Command::Add(paths) => Work::Add(paths),
            Command::AddDir(folder) => Work::AddDir(folder),
            Command::SwitchModel(connection) => Work::SwitchModel(connection),
            Command::Reconfigure(settings) => Work::Reconfigure(settings),
            Command::SetScope(scope) => Work::SetScope(scope),
            Command::Open(choice) => Work::Open(choice),
            Command::Rewind(message) => Work::Rewind(message),
            Command::UndoRewind => Work::UndoRewind,
            Command::Export(path) => Work::Export(path),
        };
        if matches!(work, Work::SetScope(_) | Work::Open(_) | Work::Rewind(_) | Work::UndoRewind) {
            self.cancel();
        }
        if work.is_turn() {
            self.inbox.begin_work();
        }
        self.hand_over(work);
    }

    /// The connection in use, if one is set up.
    pub fn connection(&self) -> Option<Connection> {
        self.link.connection()
    }

    /// Stops the turn, ends jobs and servers, and writes the trajectory. Call it on every way out.
    pub async fn shutdown(&self) {
        self.cancel();
        self.hand_over(Work::Stop);
        self.stopped.cancelled().await;
    }

    fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
    }

    fn hand_over(&self, work: Work) {
        // After a shutdown there is nobody left to do it.
        let _ = self.work.send((work, self.cancel.lock().clone()));
    }
}
