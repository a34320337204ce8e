//! An approval as a request for permission, and the client's choice as its answer.

use benchmate_protocol::{Answer, Approval, Command, Subject};

use super::Client;
use super::calls::fenced;
use crate::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};

const ALLOW: &str = "allow";
const ALLOW_BY_RULE: &str = "rule";

/// What it is about in one line, and in full.
pub(super) fn subject(approval: &Approval) -> (String, Option<String>) {
    match &approval.subject {
        Subject::Edit(path) => {
            (format!("Edit {}", path.display()), approval.diff.as_ref().map(|diff| fenced("diff", diff)))
        }
        Subject::Write(path) => (format!("Change {}", path.display()), None),
        Subject::Read(path) => (format!("Read {}", path.display()), None),
        Subject::Command(line) => ("Run a command".to_owned(), Some(fenced("sh", line))),
        Subject::Unsandboxed(line) => ("Run a command outside the sandbox".to_owned(), Some(fenced("sh", line))),
        Subject::Network(target) => ("Use the network".to_owned(), Some(fenced("", target))),
        Subject::Tool { name, input } => (format!("Call {name}"), Some(fenced("json", input))),
        Subject::Trust(supplied) => ("Trust this project".to_owned(), Some(fenced("", &supplied.join("\n")))),
    }
}

/// Asks on `call`, which shows `diffs`. Gives the command that follows from the user's choice.
pub(super) fn ask(
    client: &Client,
    approval: &Approval,
    call: ToolCallId,
    diffs: Vec<ToolCallContent>,
) -> impl Future<Output = Command> + use<> {
    let (line, in_full) = subject(approval);
    let in_full = in_full.filter(|_| diffs.is_empty()).unwrap_or_default();
    let words = format!("{}\n\n{in_full}", fenced("", &format!("{line}. {}", approval.reason)));
    let content = diffs.into_iter().chain([words.trim_end().into()]).collect::<Vec<_>>();
    let call = ToolCallUpdate::new(call, ToolCallUpdateFields::new().status(ToolCallStatus::Pending).content(content));

    let mut options = vec![PermissionOption::new(ALLOW, "Allow", PermissionOptionKind::AllowOnce)];
    options.extend(approval.rule.iter().map(|rule| {
        PermissionOption::new(ALLOW_BY_RULE, format!("Always allow {rule}"), PermissionOptionKind::AllowAlways)
    }));
    options.push(PermissionOption::new("deny", "Deny", PermissionOptionKind::RejectOnce));
    let request = RequestPermissionRequest::new(client.session.clone(), call, options);
    let (chosen, id, has_rule) =
        (client.peer.request("session/request_permission", request), approval.id, approval.rule.is_some());
    async move {
        let answer = match chosen.await.map(|RequestPermissionResponse { outcome, .. }| outcome) {
            Ok(RequestPermissionOutcome::Cancelled) => return Command::Cancel,
            Ok(RequestPermissionOutcome::Selected(it)) if &*it.option_id.0 == ALLOW => Answer::Yes,
            Ok(RequestPermissionOutcome::Selected(it)) if &*it.option_id.0 == ALLOW_BY_RULE && has_rule => Answer::Rule,
            _ => Answer::No { comment: None },
        };
        Command::Answer { id, answer }
    }
}
