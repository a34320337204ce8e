//! What passes between a front end and an agent, as plain data: [`Command`]s go in, and [`Event`]s come out.

mod agent;
mod approval;
mod backend;
mod checklist;
mod command;
mod event;
mod evidence;
mod mode;
mod outcome;
mod stats;

pub use agent::{AgentInfo, AgentOption, SignIn};
pub use approval::{Answer, Approval, ApprovalId, Subject};
pub use backend::{Addressed, Backend, Editor, SessionId};
pub use checklist::ChecklistItem;
pub use command::{Command, EditorContext, MessageId, Prompt, SessionChoice, slash_command};
pub use event::{ConnectionState, Event, FileEdit, Level, ModelInfo, Queued, ToolCall, ToolKind};
pub use evidence::{Changed, CheckReport, Evidence, Failure, Finding};
pub use mode::Mode;
pub use outcome::{Degraded, Ending, Outcome};
pub use stats::{Stats, ToolStats, Usage};

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn an_approval_and_its_answer_travel_as_json() {
        let asked = json!({"session": 2, "message": {"approval": {
            "id": 1, "call": "c1", "subject": {"edit": "a.py"}, "reason": "", "rule": null, "diff": "-a\n+b\n"
        }}});
        let Addressed { session, message } = from_value(asked).unwrap();
        let Event::Approval(Approval { id, diff, .. }) = message else { panic!("{message:?}") };
        assert_eq!(diff.as_deref(), Some("-a\n+b\n"));
        assert_eq!(
            to_value(Addressed { session, message: Command::Answer { id, answer: Answer::Yes } }).unwrap(),
            json!({"session": 2, "message": {"answer": {"id": 1, "answer": "yes"}}})
        );
    }
}
