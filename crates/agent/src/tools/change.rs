//! Taking a prepared change through the review, in either timing, and telling the model what became of it.

use std::path::Path;

use benchmate_project::{Change, Outcome, Rope};
use tokio::sync::oneshot;

use super::blocking;
use crate::desk::Query;
use crate::intel::Verdict;
use crate::secrets::refuse_mask;
use crate::text::count;
use crate::{Answer, Call, Event, Subject, ToolResult};

const REPEATED: &str = "The user has rejected this same change before.";

pub(super) async fn submit(call: &Call, change: Change) -> ToolResult {
    let (scope, path) = (&call.scope, &change.path);
    let shown = scope.shown(path);
    call.context.tally().touched.push(path.clone());
    if change.is_empty() && !change.created {
        return Ok(format!("{shown} already has this text, so nothing changed.").into());
    }
    refuse_mask(&change.new.to_string(), &change.old.to_string())?;
    let is_tick = ticks_own_checklist(call, &change);
    let mut lines = vec![describe(&shown, &change)];
    if !is_tick && (call.permit.review_first || change.repeats_rejected) {
        let Outcome { accepted, rejected, withdrawn, report } = review(call, &change).await?;
        let report = scope.secrets.mask(&report);
        match (accepted, rejected, withdrawn) {
            (0, _, 0) => {
                return Err(format!("The user rejected the change to {shown}; the file is as it was.\n{report}"));
            }
            (0, ..) => {
                return Err(format!("Interrupted before the user accepted any of it; {shown} is as it was.\n{report}"));
            }
            (_, 0, 0) => {}
            _ => {
                call.context.tally().unsettled = true;
                let all = count(accepted + rejected + withdrawn, "hunk");
                lines = vec![format!("The user accepted {accepted} of {all} in {shown}; only that was written.")];
            }
        }
        lines.push(report.into_owned());
    } else {
        let (project, applied) = (scope.project.clone(), change.clone());
        blocking(move || if is_tick { project.apply_accepted(&applied) } else { project.apply(&applied) }).await?;
        if !is_checklist(path) {
            (call.context.emit)(Event::Touched { path: path.clone(), line: change.first_line + 1 });
        }
    }
    call.wrote();
    note_checklist(call, &change);
    lines.extend(scope.hooks(call.agent()).after_edit(&scope.project, path, &call.cancel).await);
    if !is_tick {
        lines.extend(call.context.unless_cancelled(verdict(call, &change)).await.ok());
    }
    lines.retain(|line| !line.is_empty());
    Ok(lines.join("\n").into())
}

fn describe(shown: &str, change: &Change) -> String {
    let mut text = match change.created {
        true => format!("Created {shown} ({}).", count(change.added, "line")),
        false => format!("Edited {shown}:{} (+{} -{}).", change.first_line + 1, change.added, change.removed),
    };
    if change.replacements > 1 {
        text += &format!(" Replaced {} places.", change.replacements);
    }
    if change.loose {
        text += " The match was loose: it ignored indentation and line endings, and the file's own were kept.";
    }
    if change.merged {
        text += " The file had changed since you read it, and those changes were kept.";
    }
    text
}

/// Shows the hunks, and waits until the user has decided each or has stopped the agent.
pub(super) async fn review(call: &Call, change: &Change) -> Result<Outcome, String> {
    let reason = if change.repeats_rejected { REPEATED } else { "Edits are reviewed before they are written." };
    if !call.interactive() {
        return Err(call.context.deny(reason));
    }
    let (sender, mut decided) = oneshot::channel();
    let (project, proposed) = (call.scope.project.clone(), change.clone());
    let proposal = blocking(move || project.propose(&proposed, |outcome| drop(sender.send(outcome)))).await?;
    let query = Query {
        call: Some(call.id.clone()),
        subject: Subject::Edit(change.path.clone()),
        reason: reason.into(),
        rule: None,
        yolo_answers: !change.repeats_rejected,
    };
    let gone = |_| "The proposal was dropped before the user decided.".to_owned();
    let answer = tokio::select! {
        biased;
        outcome = &mut decided => return outcome.map_err(gone),
        () = call.cancel.cancelled() => None,
        answer = call.context.desk.ask(query) => answer,
    };
    let project = call.scope.project.clone();
    blocking(move || {
        let accepted = if matches!(answer, Some(Answer::Yes | Answer::Rule)) {
            project.release_proposal(proposal)
        } else {
            Ok(())
        };
        project.withdraw(proposal);
        accepted
    })
    .await?;
    decided.await.map_err(gone)
}

/// Judges the file as it now stands, which after a partial accept or a formatter is not what the model wrote.
async fn verdict(call: &Call, change: &Change) -> String {
    let (project, path) = (call.scope.project.clone(), change.path.clone());
    let now = blocking(move || project.read_text(&path)).await.unwrap_or_else(|_| change.new.clone());
    let verdict = call.scope.intel.verdict(&change.path, &change.old, &now).await;
    call.context.tally().unsettled |= matches!(verdict, Verdict::NewErrors(_));
    verdict.to_string()
}

fn is_checklist(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().ends_with("_TODO.md"))
}

fn note_checklist(call: &Call, change: &Change) {
    if is_checklist(&change.path) {
        let mut tally = call.context.tally();
        tally.own_checklists.extend(change.created.then(|| change.path.clone()));
        tally.checklist = Some(change.path.clone());
    }
}

fn ticks_own_checklist(call: &Call, change: &Change) -> bool {
    let unticked = |text: &Rope| text.to_string().replace("[x]", "[ ]").replace("[X]", "[ ]");
    let own = call.context.tally().own_checklists.contains(&change.path);
    own && !change.created && unticked(&change.old) == unticked(&change.new)
}
