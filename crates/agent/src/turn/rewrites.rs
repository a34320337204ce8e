//! Making a small model's code blocks into edits, if the user wants a change. The model itself is asked whether they do.

use benchmate_llm::{Message, Reply, Request, StreamEvent};
use tokio_util::sync::CancellationToken;

use super::Turn;
use crate::context::prompts;
use crate::session::record::Record;
use crate::text::head_and_tail;
use crate::{Event, guide};

/// How much of the user's message the question repeats.
const QUOTED_BYTES: usize = 1_000;
/// One word is wanted, so the answer is broken off after this many bytes.
const ANSWER_BYTES: usize = 60;

impl Turn<'_> {
    /// Gives the reply the calls that its code blocks amount to, and says whether there were any.
    pub(super) async fn add_rewrites(&mut self, reply: &mut Reply) -> bool {
        if !self.takes_rewrites() {
            return false;
        }
        let calls = guide::rewrites(&self.context, self.request_text(), reply).await;
        let applies = !calls.is_empty() && self.wants_a_change().await;
        if applies {
            reply.message.calls = calls;
        }
        applies
    }

    /// Whether a guided model takes a change for made, though nothing has been written.
    pub(super) async fn only_claims_a_change(&mut self, reply: &Reply) -> bool {
        let wrote = self.context.tally().wrote;
        self.takes_rewrites() && !wrote && guide::claims_a_change(&reply.message.text) && self.wants_a_change().await
    }

    fn takes_rewrites(&self) -> bool {
        guide::takes_rewrites(&self.context, self.session.conversation.tools())
    }

    /// What the user last said.
    fn request_text(&self) -> &str {
        self.session.conversation.user_words.last().map_or("", String::as_str)
    }

    /// Asked once for each message of the user's. In doubt, they don't.
    async fn wants_a_change(&mut self) -> bool {
        if self.change_wanted.is_none() {
            let answer = self.ask_what_is_wanted().await.and_then(|answer| is_a_change(&answer));
            if let Some(why) = answer.as_ref().err().filter(|_| !self.context.cancel.is_cancelled()) {
                (self.context.emit)(Event::warning(format!(
                    "No file was changed, since it is unclear whether you want that: {why}"
                )));
            }
            self.change_wanted = Some(answer.unwrap_or(false));
        }
        self.change_wanted == Some(true)
    }

    /// The question follows the conversation as it stands, which the server has cached, and doesn't become part of it.
    async fn ask_what_is_wanted(&mut self) -> Result<String, String> {
        let question = prompts::SMALL_INTENT.text(&self.context.scope)?;
        let question = question.replace("{message}", &head_and_tail(self.request_text(), QUOTED_BYTES));
        let usual = self.session.conversation.request(&self.session.id);
        let messages = [usual.messages, &[Message::user(question)]].concat();
        let (mut said, mut runaway, enough) = (String::new(), guide::Runaway::default(), CancellationToken::new());
        let completion = self.model.client.complete(Request { messages: &messages, ..usual }, |event| {
            match &event {
                StreamEvent::Text(text) => said.push_str(text),
                StreamEvent::Discard => said.clear(),
                _ => {}
            }
            if runaway.hears(&event) || said.len() > ANSWER_BYTES {
                enough.cancel();
            }
        });
        match self.context.unless_cancelled(enough.run_until_cancelled(completion)).await.map_err(|end| end.text)? {
            Some(Ok(reply)) => {
                self.context.tally().usage += reply.usage;
                self.session.record(Record::Spent { usage: reply.usage, requests: 1 });
                Ok(reply.message.text)
            }
            Some(Err(error)) => Err(format!("the model could not be asked. {error}")),
            None => Ok(said),
        }
    }
}

/// Only the word on a line of its own counts. "Yes" could answer the user's question, and "Edit line 3…" is advice.
fn is_a_change(answer: &str) -> Result<bool, String> {
    let line = answer.trim().lines().next().unwrap_or_default();
    match line.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_uppercase().as_str() {
        "EDIT" => Ok(true),
        "TALK" => Ok(false),
        _ => Err("the model was asked, and gave no clear answer.".into()),
    }
}
