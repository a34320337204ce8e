//! Where a session meets the user: the permission mode, and the question that waits for an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use benchmate_protocol::{Answer, Approval, ApprovalId, Event, Mode, Subject};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

/// Where events go.
pub type Sink = Arc<dyn Fn(Event) + Send + Sync>;

/// Puts one session's questions to the user, one at a time, and keeps its permission mode.
pub struct Approver {
    /// Whether anyone is there to answer.
    pub interactive: bool,
    emit: Sink,
    modes: Mutex<Modes>,
    mode_changes: watch::Sender<()>,
    waiting: Mutex<Option<Waiting>>,
    one_at_a_time: tokio::sync::Mutex<()>,
    last_id: AtomicU64,
}

struct Modes {
    current: Mode,
    /// What `/build` goes back to.
    before_plan: Mode,
}

struct Waiting {
    id: ApprovalId,
    yolo_answers: bool,
    reply: oneshot::Sender<Answer>,
}

/// An [`Approval`] before it has an id.
pub(crate) struct Query {
    pub call: Option<String>,
    pub subject: Subject,
    pub reason: String,
    pub rule: Option<String>,
    pub diff: Option<String>,
    /// False for what only the user's own word may settle.
    pub yolo_answers: bool,
}

impl Approver {
    /// Its questions and changes of mode go to `emit`.
    pub fn new(interactive: bool, mode: Mode, emit: Sink) -> Approver {
        Approver {
            interactive,
            emit,
            modes: Mutex::new(Modes { current: mode, before_plan: Mode::Ask }),
            mode_changes: watch::Sender::default(),
            waiting: Mutex::default(),
            one_at_a_time: tokio::sync::Mutex::default(),
            last_id: AtomicU64::new(0),
        }
    }

    /// The permission mode at this moment.
    pub fn mode(&self) -> Mode {
        self.modes.lock().current
    }

    /// Tells of each later change of the mode.
    pub fn mode_changes(&self) -> watch::Receiver<()> {
        self.mode_changes.subscribe()
    }

    /// [`Mode::Yolo`] also answers the waiting question, if it may.
    pub fn set_mode(&self, mode: Mode) {
        {
            let mut modes = self.modes.lock();
            if modes.current != Mode::Plan {
                modes.before_plan = modes.current;
            }
            modes.current = mode;
        }
        self.mode_changes.send_replace(());
        (self.emit)(Event::Mode(mode));
        if mode == Mode::Yolo {
            self.reply_if(|waiting| waiting.yolo_answers, Answer::Yes);
        }
    }

    /// Goes back to the mode from before plan mode.
    pub fn leave_plan(&self) {
        let before = self.modes.lock().before_plan;
        if self.mode() == Mode::Plan {
            self.set_mode(before);
        }
    }

    /// An answer to a closed question is ignored.
    pub fn answer(&self, id: ApprovalId, answer: Answer) {
        self.reply_if(|waiting| waiting.id == id, answer);
    }

    fn reply_if(&self, fits: impl FnOnce(&mut Waiting) -> bool, answer: Answer) {
        if let Some(waiting) = self.waiting.lock().take_if(fits) {
            // The asker may have been cancelled meanwhile.
            let _ = waiting.reply.send(answer);
        }
    }

    /// Waits for the user's answer; `None` if nobody is there. Dropping the future withdraws the question.
    pub(crate) async fn ask(&self, query: Query) -> Option<Answer> {
        let _turn = self.one_at_a_time.lock().await;
        let Query { call, subject, reason, rule, diff, yolo_answers } = query;
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (reply, answer) = oneshot::channel();
        {
            // Held across the check, so that a switch to yolo either is seen here or finds the question.
            let mut waiting = self.waiting.lock();
            if yolo_answers && self.mode() == Mode::Yolo {
                return Some(Answer::Yes);
            }
            if !self.interactive {
                return None;
            }
            *waiting = Some(Waiting { id, yolo_answers, reply });
        }
        let _close = Close { approver: self, id };
        (self.emit)(Event::Approval(Approval { id, call, subject, reason, rule, diff }));
        answer.await.ok()
    }
}

struct Close<'a> {
    approver: &'a Approver,
    id: ApprovalId,
}

impl Drop for Close<'_> {
    fn drop(&mut self) {
        self.approver.waiting.lock().take();
        (self.approver.emit)(Event::ApprovalClosed(self.id));
    }
}
