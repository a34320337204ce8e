//! Submitting a prepared change, and telling the model what became of it.

use std::path::Path;

use benchmate_host::intel::Verdict;
use benchmate_host::secrets::refuse_mask;
use benchmate_host::{Review, blocking};
use benchmate_project::{Change, Outcome, Rope};
use benchmate_sys::text::count;
use tracing::{Instrument, debug_span};

use crate::{Call, Event, Fact, Report, ToolResult};

pub(super) async fn submit(call: &Call, change: Change) -> Report {
    make(call, &change).await.unwrap_or_else(Report::failure).with([Fact::Touched(change.path)])
}

async fn make(call: &Call, change: &Change) -> ToolResult {
    let (scope, access, path) = (&call.scope, &call.access, &change.path);
    let shown = scope.shown(path);
    if change.is_empty() && !change.created {
        return Ok(format!("{shown} already has this text, so nothing changed.").into());
    }
    refuse_mask(&change.new.to_string(), &change.old.to_string())?;
    let review = if ticks_own_checklist(call, change) { Review::Never } else { Review::of(change, &call.permit) };
    let (mut lines, mut facts) = (vec![describe(&shown, change)], vec![Fact::Wrote]);
    if let Some(Outcome { accepted, rejected, withdrawn, report }) = access.submit(change, review).await? {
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
                facts.push(Fact::Unsettled);
                let all = count(accepted + rejected + withdrawn, "hunk");
                lines = vec![format!("The user accepted {accepted} of {all} in {shown}; only that was written.")];
            }
        }
        lines.push(report.into_owned());
    } else if !is_checklist(path) {
        access.emit(Event::Touched { path: path.clone(), line: change.first_line + 1 });
    }
    facts.extend(is_checklist(path).then(|| Fact::Checklist { path: path.clone(), created: change.created }));
    lines.extend(access.after_edit(path).await);
    if review != Review::Never
        && let Ok(verdict) = access.unless_cancelled(verdict(call, change)).instrument(debug_span!("verdict")).await
    {
        facts.extend(matches!(verdict, Verdict::NewErrors(_)).then_some(Fact::Unsettled));
        lines.push(verdict.to_string());
    }
    lines.retain(|line| !line.is_empty());
    Ok(Report::from(lines.join("\n")).with(facts))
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

/// Judges the file as it now stands, which after a partial accept or a formatter is not what the model wrote.
async fn verdict(call: &Call, change: &Change) -> Verdict {
    let (project, path) = (call.scope.project.clone(), change.path.clone());
    let now = blocking(move || project.read_text(&path)).await.unwrap_or_else(|_| change.new.clone());
    call.scope.intel.verdict(&change.path, &change.old, &now).await
}

fn is_checklist(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().ends_with("_TODO.md"))
}

fn ticks_own_checklist(call: &Call, change: &Change) -> bool {
    let unticked = |text: &Rope| text.to_string().replace("[x]", "[ ]").replace("[X]", "[ ]");
    let own = call.known.own_checklists.contains(&change.path);
    own && !change.created && unticked(&change.old) == unticked(&change.new)
}
