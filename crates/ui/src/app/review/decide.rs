//! Carrying out decisions, in the order of their keys, after the questions that some of them need.

use std::collections::HashSet;
use std::path::PathBuf;

use benchmate_project::{Decision, HunkId, Project, Target};

use super::approvals::{attended, comment_prompt};
use super::navigate::{self, current_hunk};
use super::{is_active, is_deaf};
use crate::app::App;
use crate::app::editor;
use crate::app::editor::hunks::{self, Sight};
use crate::app::overlay::Confirm;
use crate::command_id::CommandId;
use crate::text::plural;

/// How many files a question names.
const LISTED_FILES: usize = 8;

/// What a key asks for.
#[derive(Clone)]
pub(super) enum Step {
    /// Decide the current hunk.
    Hunk {
        accept: bool,
    },
    /// Decide all of the file's hunks.
    File {
        accept: bool,
    },
    /// Note what the comment that is now being typed is about.
    BeginComment,
    Comment(Option<String>),
    Undo,
    Move {
        forwards: bool,
        by_file: bool,
    },
}

impl Step {
    /// Whether it means the same whatever has arrived since it was asked for.
    pub(super) fn names_its_subject(&self) -> bool {
        matches!(self, Self::Comment(_))
    }
}

/// What a decision is about.
#[derive(Clone)]
pub(super) struct Subject {
    path: PathBuf,
    /// One hunk of the file, or all.
    only: Option<HunkId>,
}

/// Whether a letter may decide something now.
pub(super) fn is_listening(app: &mut App) -> bool {
    navigate::announce(app);
    !is_deaf(app)
}

/// A deciding key.
pub(super) fn press(app: &mut App, step: Step) {
    if is_listening(app) {
        take(app, step);
    }
}

/// Takes `step` as soon as those before it are done.
pub(super) fn take(app: &mut App, step: Step) {
    app.review.steps.push_back(step);
    pump(app);
}

fn pump(app: &mut App) {
    while app.review.working == 0 && !app.review.steps.is_empty() {
        if attended(app).is_none() && editor::current_path(&app.editor).is_some() && hunks::shown(&app.editor).is_none()
        {
            return editor::when_loaded(app, pump);
        }
        navigate::announce(app);
        if let Some(step) = app.review.steps.pop_front() {
            perform(app, step);
        }
    }
}

/// What the keys are on. A hunk that the user has scrolled away from is brought back instead.
fn subject(app: &mut App, whole_file: bool) -> Option<Subject> {
    let shown = hunks::shown(&app.editor)?;
    let (path, id) = (shown.path.to_owned(), shown.hunks[current_hunk(app)?].id);
    if !whole_file && hunks::sight(&app.editor, id) == Sight::Hidden && !hunks::is_coming(&app.editor, id) {
        navigate::go_to(app, &path, id);
        app.review.steps.clear();
        app.notify("That hunk was off screen. Look at it, then press the key again.");
        return None;
    }
    Some(Subject { path, only: (!whole_file).then_some(id) })
}

fn decision(accept: bool) -> Decision {
    if accept { Decision::Accept } else { Decision::Reject { comment: None } }
}

fn perform(app: &mut App, step: Step) {
    match step {
        Step::Hunk { accept } | Step::File { accept } => {
            if let Some(subject) = subject(app, matches!(step, Step::File { .. })) {
                decide(app, subject, decision(accept));
            }
        }
        Step::BeginComment => app.review.commenting = subject(app, false),
        Step::Comment(comment) => match app.review.commenting.take() {
            Some(subject) => decide(app, subject, Decision::Reject { comment }),
            None => app.warn("Nothing was rejected: what you commented on is gone."),
        },
        Step::Undo => undo(app),
        Step::Move { forwards, by_file } => navigate::step(app, forwards, by_file),
    }
}

/// Asks for the comment of a rejection. The prompt opens at once, so that no letter of it is taken for a command.
pub(super) fn ask_comment(app: &mut App) {
    app.review.commenting = None;
    take(app, Step::BeginComment);
    if app.review.commenting.is_some() || !app.review.steps.is_empty() {
        app.show(comment_prompt(|app, comment| take(app, Step::Comment(comment))));
    }
}

/// A click on a hunk's button.
pub(super) fn click(app: &mut App, path: PathBuf, id: HunkId, accept: bool) {
    decide(app, Subject { path, only: Some(id) }, decision(accept));
}

fn decide(app: &mut App, Subject { path, only }: Subject, decision: Decision) {
    let all = app.project.hunks(&path);
    let Some(index) = all.iter().position(|hunk| only.is_none_or(|id| id == hunk.id)) else {
        return app.notify("That hunk has changed meanwhile. Look at it again.");
    };
    let chosen = if only.is_some() { &all[index..=index] } else { &all[..] };
    let unseen = chosen.iter().filter(|hunk| hunks::sight(&app.editor, hunk.id) != Sight::Whole).count();
    let touched = chosen.iter().filter(|hunk| hunk.touched).count();
    let must_ask = touched > 0 && !matches!(decision, Decision::Accept);
    let body = match only {
        Some(_) => "You typed in this hunk. Rejecting it drops your typing too.".to_owned(),
        None => {
            format!("You typed in {} of this file. Rejecting drops your typing there too.", plural(touched, "hunk"))
        }
    };
    let target = Target::hunks(&path, chosen.iter().map(|hunk| hunk.id));
    let go = move |app: &mut App| carry_out(app, target, decision, unseen, (path, index));
    if must_ask {
        app.review.steps.clear();
        app.show(Confirm::new("Reject your own typing?", body).choice('r', "Reject", go).danger());
    } else {
        go(app);
    }
}

/// Runs `work` on a worker; later keys wait until it and `then` are done.
fn in_turn<T: Send + 'static>(
    app: &mut App,
    work: impl FnOnce(&Project) -> benchmate_project::Result<T> + Send + 'static,
    then: impl FnOnce(&mut App, T) + Send + 'static,
) {
    app.review.working += 1;
    let project = app.project.clone();
    app.spawn(
        move || work(&project),
        move |app, result| {
            app.review.working = app.review.working.saturating_sub(1);
            app.review.files = app.project.queue();
            match result {
                Ok(value) => then(app, value),
                Err(error) => {
                    app.review.steps.clear();
                    app.error(error);
                }
            }
            pump(app);
            navigate::settle(app);
        },
    );
}

/// Decides `target`, of whose hunks `unseen` weren't wholly on screen, and moves on from that file and index.
fn carry_out(app: &mut App, target: Target, decision: Decision, unseen: usize, from: (PathBuf, usize)) {
    let verb = if matches!(decision, Decision::Accept) { "Accepted" } else { "Rejected" };
    let work = move |project: &Project| project.decide(&target, &decision).map(|decided| decided.hunks);
    in_turn(app, work, move |app, count| {
        let undo = app.key_label(CommandId::ReviewUndoAnywhere);
        match (count, unseen) {
            (0, _) => app.notify("That hunk has changed meanwhile. Look at it again."),
            (1, 0) => {}
            (_, 0) => app.notify(format!("{verb} {}. {undo} undoes it.", plural(count, "hunk"))),
            _ => app.notify(format!("{verb} {}, {unseen} off screen. {undo} undoes it.", plural(count, "hunk"))),
        }
        editor::refresh(app, &from.0);
        if is_active(app) {
            navigate::advance(app, &from.0, from.1);
        }
    });
}

fn undo(app: &mut App) {
    let before = app.review.files.iter().flat_map(|file| app.project.hunks(&file.path).to_vec()).map(|hunk| hunk.id);
    let before: HashSet<HunkId> = before.collect();
    in_turn(app, Project::undo_decision, move |app, paths| {
        let Some(path) = paths.first() else { return app.notify("No decision to undo.") };
        let what = if paths.len() == 1 { app.relative(path) } else { plural(paths.len(), "file") };
        app.notify(format!("Undid the last decision on {what}."));
        let back = app.project.hunks(path).iter().map(|hunk| hunk.id).find(|id| !before.contains(id));
        if let Some(id) = back.filter(|_| is_active(app)) {
            navigate::go_to(app, path, id);
        }
    });
}

/// Accepts or rejects every hunk of `paths`, after saying how many there are, and which may hold the user's own work.
pub(crate) fn decide_files(app: &mut App, paths: Vec<PathBuf>, accept: bool) {
    let (mut files, paths) = (app.project.queue(), HashSet::<_>::from_iter(paths));
    files.retain(|file| paths.contains(&file.path));
    files.sort_by_key(|file| (!file.during_command, !file.touched));
    let Some(first) = files.first().map(|file| file.path.clone()) else { return app.notify("Nothing to review.") };
    let mut lines: Vec<String> = (files.iter().take(LISTED_FILES))
        .map(|file| {
            let during = if file.during_command { ", changed during a command" } else { "" };
            let touched = if file.touched { ", you typed in it" } else { "" };
            format!("{}: {}{during}{touched}", app.relative(&file.path), plural(file.hunks, "hunk"))
        })
        .collect();
    if let Some(rest) = files.get(LISTED_FILES..).filter(|rest| !rest.is_empty()) {
        let own = rest.iter().filter(|file| file.during_command || file.touched).count();
        let warning = if own > 0 { format!(", of which {own} may hold work of yours") } else { String::new() };
        lines.push(format!("and {} more{warning}", rest.len()));
    }
    let verb = if accept { "Accept" } else { "Reject" };
    let title = format!(
        "{verb} {} in {}?",
        plural(files.iter().map(|file| file.hunks).sum(), "hunk"),
        plural(files.len(), "file")
    );
    let target = if accept { Target::all(&files) } else { Target::certain(&files, |_| false) };
    let go = move |app: &mut App| carry_out(app, target, decision(accept), 0, (first, 0));
    let question = Confirm::new(title, lines.join("\n")).choice(if accept { 'a' } else { 'r' }, verb, go);
    app.show(if accept { question } else { question.danger() });
}
