//! What the tools of one turn share.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use benchmate_llm::{Client, DebugSink, Profile, Usage};
use benchmate_project::Seen;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::desk::{Desk, Query};
use crate::gate::{Permit, Question, Verdict};
use crate::outcome::End;
use crate::protocol::Sink;
use crate::tools::SeenLines;
use crate::{Answer, Effect, Mode, Scope, Subject};

/// The most that one tool result may take, however large the window.
const MAX_RESULT_BYTES: usize = 40_000;
const MIN_RESULT_BYTES: usize = 2_000;

pub(crate) const INTERRUPTED: &str = "Interrupted before it finished. It may or may not have had an effect.";

/// A model that passed preflight.
#[derive(Clone)]
pub(crate) struct Model {
    pub client: Client,
    pub profile: Profile,
    pub debug: Option<DebugSink>,
}

pub(crate) struct Context {
    pub scope: Arc<Scope>,
    pub desk: Arc<Desk>,
    pub emit: Sink,
    pub seen: Seen,
    pub cancel: CancellationToken,
    /// For a subagent: the call that the user sees, and on which its approvals are shown.
    parent_call: Option<String>,
    model: OnceLock<Model>,
    tally: Mutex<Tally>,
}

/// What has happened in the turn so far.
#[derive(Default)]
pub(crate) struct Tally {
    /// Whether the turn is in the session's log.
    pub began: bool,
    pub steps: u32,
    pub usage: Usage,
    pub wrote: bool,
    /// An edit since the last step brought new errors, or was accepted only in part.
    pub unsettled: bool,
    /// A call was denied because nobody could approve it.
    pub denied: bool,
    /// How often `think` was called.
    pub thoughts: u32,
    /// The summary given to `task_done`.
    pub done: Option<String>,
    /// Files read or changed since the last step, whose folders may have rules.
    pub touched: Vec<PathBuf>,
    /// Checklists that the agent made, which it may tick unasked.
    pub own_checklists: Vec<PathBuf>,
    /// The checklist written since the last step.
    pub checklist: Option<PathBuf>,
    /// What subagents used since the last step, and in how many requests.
    pub delegated: Vec<(Usage, u32)>,
    /// What the model has seen of the file that `write_file` is about to replace.
    pub seen_lines: SeenLines,
}

impl Context {
    pub fn new(scope: Arc<Scope>, desk: Arc<Desk>, emit: Sink, seen: Seen, cancel: CancellationToken) -> Arc<Context> {
        Arc::new(Context {
            scope,
            desk,
            emit,
            seen,
            cancel,
            parent_call: None,
            model: OnceLock::new(),
            tally: Mutex::default(),
        })
    }

    /// The context of a subagent that `call` starts.
    pub fn for_subagent(&self, call: &str, emit: Sink, model: Model) -> Arc<Context> {
        Arc::new(Context {
            scope: self.scope.clone(),
            desk: self.desk.clone(),
            emit,
            seen: Seen::by(self.seen.agent()),
            cancel: self.cancel.clone(),
            parent_call: Some(call.to_owned()),
            model: OnceLock::from(model),
            tally: Mutex::default(),
        })
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    pub fn set_model(&self, model: Model) {
        self.model.get_or_init(|| model);
    }

    pub fn model(&self) -> Option<&Model> {
        self.model.get()
    }

    /// The bytes that one result may take: about a quarter of the window, at four bytes a token.
    pub fn result_limit(&self) -> usize {
        let window = self.model().map_or(MAX_RESULT_BYTES, |model| model.profile.window as usize);
        window.clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES)
    }

    /// Starts what the first command would otherwise wait for.
    pub fn prepare_for_command(&self) {
        let mode = self.desk.mode();
        self.scope.shell.warm_up(!matches!(mode, Mode::Yolo | Mode::Strict));
        if mode != Mode::Plan {
            self.scope.project.warm_capture();
        }
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, End> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(End::interrupted()),
            value = work => Ok(value),
        }
    }

    /// Puts an effect through the gate, and asks the user where the gate says so. The error is for the model.
    pub async fn authorize(
        &self,
        call: Option<&str>,
        effect: &Effect,
        input: &Value,
        mode: Mode,
    ) -> Result<Permit, String> {
        let gate = &self.scope.gate;
        let mut verdict = gate.judge(effect, mode);
        if let Verdict::Ask(Question { subject: trust @ Subject::Trust(_), reason, .. }) = verdict {
            self.ask(call, trust, reason, None).await?;
            self.scope.grant_trust()?;
            verdict = gate.judge(effect, mode);
        }
        let question = match verdict {
            Verdict::Run(permit) => return Ok(permit),
            Verdict::Refuse(why) => return Err(why),
            Verdict::Ask(question) => question,
        };
        let subject = match question.subject.clone() {
            Subject::Tool { name, .. } => Subject::Tool { name, input: format!("{input:#}") },
            subject => subject,
        };
        let answer = self.ask(call, subject, question.reason.clone(), question.rule.clone()).await?;
        gate.approve(question, answer == Answer::Rule)
    }

    /// Gives the answer if it is a yes, and else what to tell the model.
    pub async fn ask(
        &self,
        call: Option<&str>,
        subject: Subject,
        reason: String,
        rule: Option<String>,
    ) -> Result<Answer, String> {
        let yolo_answers = !matches!(subject, Subject::Trust(_));
        let call = self.parent_call.as_deref().or(call).map(str::to_owned);
        let query = Query { call, subject, reason: reason.clone(), rule, yolo_answers };
        match self.unless_cancelled(self.desk.ask(query)).await {
            Ok(Some(Answer::No { comment: Some(comment) })) => Err(format!("The user said no: {comment}")),
            Ok(Some(Answer::No { comment: None })) => Err("The user said no. Don't try the same another way.".into()),
            Ok(Some(yes)) => Ok(yes),
            Ok(None) => Err(self.deny(&reason)),
            Err(_) => Err("Interrupted while it waited for approval. It was not run.".into()),
        }
    }

    /// Notes that an approval was wanted with nobody there, and says so for the model.
    pub fn deny(&self, reason: &str) -> String {
        self.tally().denied = true;
        format!("Denied: this needs the user's approval, and nobody is there to give it. {reason}")
    }
}
