//! `/jobs`: the commands that run in the background.

use benchmate_agent::JobInfo;

use super::{elapsed, error, note};
use crate::app::App;
use crate::app::overlay::{Flow, Item, Picker, TextView};

pub(super) fn run(app: &mut App, argument: &str) {
    let words: Vec<&str> = argument.split_whitespace().collect();
    match (words.as_slice(), words.last().and_then(|word| word.parse().ok())) {
        ([], _) => list(app),
        ([_], Some(job)) => read(app, job),
        (["stop", _], Some(job)) => stop(app, job),
        _ => error(app, "Use /jobs to list the jobs, /jobs N to read one, and /jobs stop N to end it."),
    }
}

fn list(app: &mut App) {
    let jobs = app.scope.jobs();
    if jobs.is_empty() {
        return note(app, "No background jobs.");
    }
    let picker = Picker::new("Background jobs", read).items(jobs.into_iter().rev().map(item).collect());
    app.show(picker.action("ctrl+d", "stop", |app, &job| {
        stop(app, job);
        Flow::Close
    }));
}

fn item(job: JobInfo) -> Item<u32> {
    let state = match job.end {
        None => format!("running for {}", elapsed(job.started.elapsed())),
        Some(end) => end.to_string(),
    };
    Item::new(format!("{}  {}", job.id, job.command), job.id).right(state)
}

fn read(app: &mut App, job: u32) {
    let Some(output) = app.scope.job_output(job) else {
        return error(app, format!("There is no job {job}. /jobs lists them."));
    };
    let output = if output.is_empty() { "It has printed nothing." } else { &output };
    let view = TextView::plain(format!("Job {job}"), output);
    app.show(view.action('s', "stop", move |app| stop(app, job)));
}

fn stop(app: &mut App, job: u32) {
    if app.scope.stop_job(job) {
        note(app, format!("Stopped job {job}."));
    } else {
        error(app, format!("No job {job} is running. /jobs lists them."));
    }
}
