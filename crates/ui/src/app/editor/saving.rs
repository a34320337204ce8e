//! Saving, reverting, and handing a file to the user's other editor.

use std::process::Command;

use benchmate_project::{Document, Snapshot};

use super::State;
use super::buffer::Buffer;
use crate::Location;
use crate::app::App;
use crate::app::overlay::{Confirm, Prompt};
use crate::editing::change::transaction;
use crate::editing::lines;
use crate::text::plural;

/// A save that a worker is carrying out.
pub(super) struct Saving {
    document: Document,
    version: u64,
}

/// Whether `tab` has text that is neither on disk nor on its way there.
pub(super) fn is_unsaved(editor: &State, buffer: &Buffer) -> bool {
    let on_its_way = |saving: &Saving| Some(&saving.document) == buffer.document() && saving.version == buffer.version;
    buffer.dirty && !editor.saving.iter().any(on_its_way)
}

/// What quitting would leave unsaved.
pub(super) fn unsaved(app: &App) -> Option<String> {
    let tabs: Vec<&Buffer> = app.editor.buffers.iter().filter(|buffer| is_unsaved(&app.editor, buffer)).collect();
    match tabs[..] {
        [] => None,
        [buffer] => Some(format!("{} has unsaved changes.", app.relative(&buffer.path))),
        _ => Some(format!("{} have unsaved changes.", plural(tabs.len(), "file"))),
    }
}

/// Saves a tab, then runs `then` if that worked.
pub(super) fn save(app: &mut App, id: u64, then: impl FnOnce(&mut App) + Send + 'static) {
    let Some(buffer) = app.editor.by_id(id) else { return };
    let Some(document) = buffer.document().cloned() else { return };
    buffer.follow();
    buffer.transient = false;
    buffer.end_run();
    // Tidying would count as typing in the hunks, which are for the user to decide first.
    if buffer.dirty && buffer.hunks.is_empty() {
        let conventions = buffer.conventions;
        let final_break = conventions.final_break_on_save.then_some(conventions.habits.line_break);
        buffer.commit(lines::tidy(&buffer.text, conventions.trim_on_save, final_break), None, None);
    }
    let version = buffer.version;
    app.editor.saving.push(Saving { document: document.clone(), version });
    let write = move || (document.save(), document);
    app.spawn(write, move |app, (result, document)| {
        app.editor.saving.retain(|saving| saving.document != document || saving.version != version);
        app.editor.buffers.iter_mut().filter(|buffer| buffer.id == id).for_each(Buffer::follow);
        match result {
            Ok(()) => then(app),
            Err(error) => {
                // The tab may have been closed in good faith meanwhile.
                super::open_behind(app, &document.path());
                app.error(error);
            }
        }
    });
}

/// Saves every tab that has unsaved text.
pub(super) fn save_all(app: &mut App) {
    let ids: Vec<u64> =
        app.editor.buffers.iter().filter(|buffer| is_unsaved(&app.editor, buffer)).map(|buffer| buffer.id).collect();
    ids.into_iter().for_each(|id| save(app, id, |_| {}));
}

/// Blocking work that sees the saves that are under way through, before the project is left, and gives their errors.
/// The text of one that fails is recovered.
pub(crate) fn unfinished_saves(editor: &mut State) -> impl FnOnce() -> Vec<benchmate_project::Error> + use<> {
    let saves = std::mem::take(&mut editor.saving);
    let finish = |Saving { document, version }| {
        let snapshot = document.snapshot();
        (snapshot.dirty && snapshot.version == version).then(|| document.save().err())?
    };
    move || saves.into_iter().filter_map(finish).collect()
}

/// Asks for a new file's path and writes the active buffer's text there: the way out when its own file can't be written.
pub(super) fn ask_for_copy(app: &mut App) {
    let Some(buffer) = app.editor.text_buffer() else { return };
    if buffer.hunks.iter().any(|hunk| hunk.proposed) {
        return app.notify("Decide the proposed hunks first: a copy would write them unreviewed.");
    }
    let (text, name) = (buffer.text.clone(), app.relative(&buffer.path));
    let submit = move |app: &mut App, typed: String| {
        let path = app.root().join(benchmate_workspace::expand_home(typed.trim().as_ref()));
        let project = app.project.clone();
        let write = move || {
            let document = project.open_document(&path)?;
            let Snapshot { exists, dirty, version, .. } = document.snapshot();
            anyhow::ensure!(!exists && !dirty, "{} exists already. Choose another name.", typed.trim());
            document.edit(version, transaction(vec![(0..0, text.to_string())]), false);
            document.save().inspect_err(|_| document.discard())?;
            Ok(document.path())
        };
        app.spawn(write, |app, result| match result {
            Ok(path) => app.open(Location::file(path)),
            Err(error) => app.error(error),
        });
    };
    app.show(Prompt::new("Save a copy as", submit).text(&name).help("A new file, in UTF-8."));
}

/// Goes back to the text on disk, after asking.
pub(super) fn revert(app: &mut App) {
    let Some((buffer, document)) = app.editor.buffer().and_then(|buffer| Some((buffer, buffer.document()?.clone())))
    else {
        return;
    };
    let body = format!("Drop the unsaved changes to {}?", app.relative(&buffer.path));
    app.show(Confirm::new("Revert", body).choice('r', "Revert", move |_| document.discard()).danger());
}

/// Saves the active file and opens it in `$VISUAL` or `$EDITOR`, at the cursor's line.
pub(super) fn open_elsewhere(app: &mut App) {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.trim().is_empty());
    let Some(words) = named.and_then(|command| shlex::split(&command)).filter(|words| !words.is_empty()) else {
        return app.warn("Set $VISUAL or $EDITOR to the editor's command, such as \"vim\" or \"code --wait\".");
    };
    let Some((buffer, document)) = app.editor.buffer().and_then(|buffer| Some((buffer, buffer.document()?.clone())))
    else {
        return;
    };
    let (id, dirty, line) = (buffer.id, buffer.dirty, buffer.text.byte_to_line(buffer.selection().head) + 1);
    let run = move |app: &mut App| {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(app.root());
        // `+LINE` would be taken for a file by editors that don't know it.
        let program = std::path::Path::new(&words[0]).file_name().and_then(|name| name.to_str());
        if matches!(program, Some("vi" | "vim" | "nvim" | "nano" | "emacs" | "emacsclient" | "micro" | "kak" | "hx")) {
            command.arg(format!("+{line}"));
        }
        command.arg(document.path());
        let (project, path) = (app.project.clone(), document.path());
        app.spawn_holding_input(
            move || project.begin_user_command("", &[path]),
            move |app, span| {
                match app.suspend(|| command.status()) {
                    Ok(status) if status.success() => {}
                    Ok(status) => app.warn(format!("{} ended with {status}.", words[0])),
                    Err(error) => app.error(format!("Can't start {}: {error}. Check $VISUAL and $EDITOR.", words[0])),
                }
                // Within the span, so that what was written counts as the user's.
                app.spawn_holding_input(move || (document.reload(), span.finish()).0, App::report);
            },
        );
    };
    if dirty { save(app, id, run) } else { run(app) }
}
