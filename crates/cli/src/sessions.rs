//! `benchmate sessions`.

use std::path::PathBuf;

use benchmate_agent::sessions::{self, Summary};
use benchmate_workspace::Workspace;
use serde_json::json;

use crate::output::{excerpt, local_time, note, say, say_json, table};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Only sessions whose messages contain this text
    query: Vec<String>,
    /// Only this project's sessions
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::DirPath)]
    project: Option<PathBuf>,
    /// Print a JSON object a line
    #[arg(long)]
    json: bool,
}

/// Prints the sessions, the latest first.
pub fn list(args: &Args, workspace: &Workspace) -> anyhow::Result<()> {
    let project = args.project.as_deref().map(Target::of).transpose()?.map(|target| target.project);
    let query = Some(args.query.join(" ")).filter(|query| !query.is_empty());
    let found = sessions::list(workspace, project.as_deref(), query.as_deref())?;
    if args.json {
        for Summary { id, title, project, modified, snippet, .. } in found {
            let project = project.as_ref().map(|project| project.to_string_lossy());
            say_json(&json!({"id": id, "title": title, "project": project, "modified": modified, "match": snippet}))?;
        }
    } else if found.is_empty() {
        note(if query.is_some() { "No session matches." } else { "There are no sessions yet." });
    } else {
        say(table(&found.into_iter().map(row).collect::<Vec<_>>()))?;
    }
    Ok(())
}

fn row(session: Summary) -> Vec<String> {
    let project = session.project.map_or("(chat)".into(), |project| project.display().to_string());
    let snippet = excerpt(&session.snippet.unwrap_or_default(), 80);
    vec![session.id, local_time(session.modified), project, excerpt(&session.title, 60), snippet]
}
