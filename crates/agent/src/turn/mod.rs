//! The loop: send the conversation, run the calls in the reply, and go on until the model has answered.

mod calls;
mod compaction;
mod context;
mod progress;
mod request;
mod rewrites;

use std::sync::Arc;

use benchmate_llm::{Reply, Stop};

pub(crate) use context::{Context, INTERRUPTED, Model};
use progress::{Next, Progress};

use crate::context::{message, rules};
use crate::inbox::Inbox;
use crate::outcome::End;
use crate::session::Session;
use crate::session::record::Record;
use crate::tools::{Toolbox, bash};
use crate::{Degraded, Ending, Event, Prompt};

pub(crate) struct Turn<'a> {
    session: &'a mut Session,
    tools: &'a Toolbox,
    context: Arc<Context>,
    model: Model,
    /// `None` for a subagent, which hears nothing from the user.
    inbox: Option<&'a Inbox>,
    /// The context's size when it was last compacted.
    compacted_to: u64,
    /// Whether the user's last message wants files changed, once a small model has been asked.
    change_wanted: Option<bool>,
}

impl<'a> Turn<'a> {
    pub fn new(
        session: &'a mut Session,
        tools: &'a Toolbox,
        context: Arc<Context>,
        model: Model,
        inbox: Option<&'a Inbox>,
    ) -> Turn<'a> {
        context.tally().own_checklists.clone_from(&session.conversation.own_checklists);
        Turn { session, tools, context, model, inbox, compacted_to: 0, change_wanted: None }
    }

    pub async fn run(mut self, prompts: Vec<Prompt>, max_steps: u32) -> End {
        let end = self.steps(prompts, max_steps).await.unwrap_or_else(|end| end);
        if end.ending == Ending::Success && self.context.tally().denied {
            return End::degraded(Degraded::ApprovalRequired, &end.text);
        }
        end
    }

    async fn steps(&mut self, mut prompts: Vec<Prompt>, max_steps: u32) -> Result<End, End> {
        let mut progress = Progress::default();
        let mut steps_left = max_steps;
        loop {
            if !prompts.is_empty() {
                (progress, steps_left, self.change_wanted) = (Progress::default(), max_steps, None);
            }
            self.hear_the_user(prompts).await?;
            self.check_budget()?;
            let (reply, rewrote) = self.request().await?;
            steps_left = steps_left.saturating_sub(1);
            let results = self.run_calls(&reply).await;
            self.note_effects();
            if self.context.cancel.is_cancelled() {
                return Err(End::interrupted());
            }

            let done = self.context.tally().done.take();
            let all_worked = results.iter().all(|result| !result.is_error);
            let unsettled = std::mem::take(&mut self.context.tally().unsettled);
            let next = match progress.judge(&reply, &results) {
                // The reply has already said what it changes. Given another step, a small model tends to spoil it.
                Next::Continue if rewrote && all_worked && !unsettled => Next::Answered,
                Next::Answered if self.only_claims_a_change(&reply).await => progress.doubt().unwrap_or_else(|| {
                    (self.context.emit)(Event::warning("The model changed no file."));
                    Next::Answered
                }),
                next => next,
            };
            let answer = match (next, done) {
                (Next::Stop(reason), _) => return Err(End::degraded(reason, said(&reply, reason))),
                // A summary written before a call beside it failed is no account of the work.
                (_, Some(summary)) if all_worked => {
                    (self.context.emit)(Event::Text(summary.clone()));
                    (self.context.emit)(Event::Replied);
                    Some(summary)
                }
                (Next::Answered, _) => Some(reply.message.text.trim().to_owned()),
                (Next::Nudge(text), _) => {
                    self.session.record(Record::note(text));
                    None
                }
                (Next::Continue, _) => None,
            };
            if reply.stop == Stop::WindowFull && answer.is_none() {
                self.compact_harder(0).await?;
            }
            let more_from_the_user = self.inbox.is_some_and(Inbox::has_messages);
            match answer {
                Some(answer) if !more_from_the_user => return Ok(End::new(Ending::Success, answer)),
                _ if steps_left == 0 && !more_from_the_user => return Err(End::degraded(Degraded::MaxSteps, "")),
                _ => prompts = self.inbox.map(Inbox::take).unwrap_or_default(),
            }
            // The queued message was taken back in the meantime.
            if let Some(answer) = answer.filter(|_| prompts.is_empty()) {
                return Ok(End::new(Ending::Success, answer));
            }
        }
    }

    /// Appends what the user did and said since the last request.
    async fn hear_the_user(&mut self, prompts: Vec<Prompt>) -> Result<(), End> {
        let scope = self.context.scope.clone();
        let mut messages = Vec::new();
        for prompt in prompts {
            let composed = match self.inbox {
                Some(_) => message::compose(&self.context, prompt, self.session.conversation.tools())
                    .await
                    .map_err(|error| End::new(Ending::Preflight, error))?,
                None => message::verbatim(&scope, prompt.text),
            };
            messages.push(composed);
        }
        self.note_effects();
        if self.inbox.is_some() {
            if let Some(feedback) =
                scope.project.feedback(self.context.seen.agent(), |path| scope.secrets.is_secret_file(path))
            {
                self.session.record(Record::note(scope.secrets.mask(&feedback)));
            }
            if !messages.is_empty()
                && let Some(note) = bash::unsaved_note(&scope.project)
            {
                self.session.record(Record::note(note));
            }
            let mode = self.context.desk.mode();
            if self.session.conversation.mode != Some(mode) {
                self.session.record(Record::Mode { mode });
            }
        }
        for message in messages {
            (self.context.emit)(message.event(&scope));
            self.session.record(Record::User(message));
        }
        Ok(())
    }

    /// Logs what the tools left in the tally: rules of folders first touched, the checklist, subagents' tokens.
    fn note_effects(&mut self) {
        let (touched, checklist, delegated) = {
            let mut tally = self.context.tally();
            let checklist = tally.checklist.take().map(|path| (tally.own_checklists.contains(&path), path));
            (std::mem::take(&mut tally.touched), checklist, std::mem::take(&mut tally.delegated))
        };
        for file in touched {
            for (path, text) in rules::nested(&self.context.scope, &file, &self.session.conversation.rules) {
                self.session.record(Record::Rules { path, text });
            }
        }
        if let Some((own, path)) = checklist {
            (self.context.emit)(Event::Checklist(Some(path.clone())));
            self.session.record(Record::Checklist { path, own });
        }
        for (usage, requests) in delegated {
            self.context.tally().usage += usage;
            self.session.record(Record::Spent { usage, requests });
        }
    }

    fn check_budget(&self) -> Result<(), End> {
        let Some(cap) = self.context.scope.settings().spending_cap else { return Ok(()) };
        let (cost, steps) = {
            let tally = self.context.tally();
            (tally.usage.cost, tally.steps)
        };
        match cost {
            Some(cost) if cost >= cap => Err(End::new(
                Ending::Degraded(Degraded::Budget),
                format!("This turn has cost ${cost:.4}, and spending_cap is ${cap}. Raise it to go on."),
            )),
            None if steps == 1 => {
                let model = &self.model.profile.model;
                (self.context.emit)(Event::warning(format!(
                    "The spending cap can't be kept: {model} has no known price. Set one under [prices]."
                )));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// The text of a reply that ended a turn badly, where that text is what the user wants to see.
fn said(reply: &Reply, reason: Degraded) -> &str {
    if matches!(reason, Degraded::Length | Degraded::Refusal) { reply.message.text.trim() } else { "" }
}
