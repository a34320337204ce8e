//! The agent's waiting approvals. Edits are decided as hunks; every other kind is a question to answer.

use benchmate_agent::{Approval, ApprovalId, Command, Event, Subject};

use super::decide::{self, Step};
use super::{deafen, is_active, navigate};
use crate::app::App;

/// The first waiting approval, for the chat to draw.
pub(crate) struct Card<'a> {
    /// What is asked.
    pub approval: &'a Approval,
    /// Letters would answer it.
    pub has_keyboard: bool,
}

/// A button on a card.
#[derive(Clone, Copy)]
pub(crate) enum Answer {
    /// Allow it once.
    Yes,
    /// Refuse it.
    No,
    /// Refuse it, and say why.
    Comment,
    /// Allow it, and its like from now on.
    Rule,
    /// Allow everything, after a further question.
    Always,
}

/// The first waiting approval.
pub(crate) fn card(app: &App) -> Option<Card<'_>> {
    Some(Card { approval: app.review.approvals.first()?, has_keyboard: is_active(app) })
}

/// The question, and the whole of what it is about.
pub(crate) fn describe(app: &App, subject: &Subject) -> (&'static str, String) {
    match subject {
        Subject::Edit(path) => ("Review this change", app.relative(path)),
        Subject::Command(command) => ("Run this command?", command.clone()),
        Subject::Unsandboxed(command) => ("Run it outside the sandbox?", command.clone()),
        Subject::Read(path) => ("Read this file?", app.relative(path)),
        Subject::Write(path) => ("Change this file?", app.relative(path)),
        Subject::Network(address) => ("Use the network?", address.clone()),
        Subject::Tool { name, input } => ("Call this tool?", format!("{name} {input}")),
        Subject::Trust(supplied) => ("Trust this project?", supplied.join("\n")),
    }
}

/// The first waiting approval, unless it is an edit.
pub(super) fn question(app: &App) -> Option<&Approval> {
    app.review.approvals.first().filter(|approval| !matches!(approval.subject, Subject::Edit(_)))
}

/// Answers the card by a click, which leaves the keyboard where it is. An edit is only ever decided where it can be
/// seen, so for one this enters the review.
pub(crate) fn answer(app: &mut App, answer: Answer) {
    let Some(id) = question(app).map(|approval| approval.id) else { return navigate::enter(app, None) };
    match answer {
        Answer::Yes => send(app, id, benchmate_agent::Answer::Yes),
        Answer::No => send(app, id, benchmate_agent::Answer::No { comment: None }),
        Answer::Comment => decide::ask_comment(app),
        Answer::Rule => decide::take(app, Step::Rule),
        Answer::Always => app.ask_yolo(),
    }
}

pub(super) fn send(app: &mut App, id: ApprovalId, answer: benchmate_agent::Answer) {
    app.agent.send(Command::Answer { id, answer });
    close(app, id);
}

fn close(app: &mut App, id: ApprovalId) {
    let asked = question(app).map(|approval| approval.id);
    app.review.approvals.retain(|approval| approval.id != id);
    // The keys now reach whatever lay beneath the question.
    if asked == Some(id) {
        deafen(app);
    }
    navigate::settle(app);
}

pub(super) fn on_agent(app: &mut App, event: &Event) {
    match event {
        Event::Approval(approval) => {
            app.review.approvals.push(approval.clone());
            // An edit has had its moment of deafness already, when its hunks appeared.
            if !matches!(approval.subject, Subject::Edit(_)) {
                deafen(app);
            }
        }
        Event::ApprovalClosed(id) => close(app, *id),
        Event::TurnEnded(_) => {
            app.review.approvals.clear();
            navigate::settle(app);
        }
        _ => {}
    }
}
