//! Asks whether a project's own files may take effect.

use std::path::PathBuf;

use benchmate_workspace::{Trust, TrustStatus};

use super::settings;
use crate::app::App;
use crate::overlay::Confirm;

fn of_project(app: &App) -> Trust {
    Trust::new(&app.scope.workspace, app.root(), app.scope.settings().inputs().trust)
}

fn withholds(app: &App, name: &str) -> bool {
    app.scope.settings().withheld().iter().any(|file| file.ends_with(name))
}

/// A project's settings matter from the start, so they are asked about as it opens.
pub(super) fn ask_for_settings(app: &mut App) {
    if withholds(app, "config.toml") {
        inspect(app, |app, status, files| app.show(question(&status, &files).unasked()));
    }
}

/// A key in `.env` matters only once the model can't be reached without it.
pub(super) fn mention_keys(app: &mut App) {
    if withholds(app, ".env") {
        app.notify("This project's .env has an API key. /trust lets benchmate use it.");
    }
}

/// `/trust`: offers to grant the trust, or to take it back.
pub(super) fn review(app: &mut App) {
    if app.scope.settings().inputs().trust {
        return app.notify("--trust trusts this project for this run.");
    }
    inspect(app, |app, status, files| match status {
        TrustStatus::Trusted => {
            let question = Confirm::new("This project is trusted", "Its settings, servers and hooks take effect.");
            app.show(
                question.choice('r', "Revoke", |app| change(app, Trust::revoke, "This project is no longer trusted.")),
            );
        }
        _ => app.show(question(&status, &files)),
    });
}

fn inspect(app: &mut App, then: impl FnOnce(&mut App, TrustStatus, Vec<PathBuf>) + Send + 'static) {
    let trust = of_project(app);
    app.spawn(move || (trust.status(), trust.files()), |app, (status, files)| then(app, status, files));
}

fn question(status: &TrustStatus, files: &[PathBuf]) -> Confirm {
    let list = |files: &[PathBuf]| files.iter().map(|file| format!("\n  {}", file.display())).collect::<String>();
    let mut body =
        "A trusted project can change settings, choose the model's address and run its own programs.".to_owned();
    match status {
        TrustStatus::Changed(changed) => body += &format!("\n\nThese changed since you trusted it:{}", list(changed)),
        _ if files.is_empty() => {}
        _ => body += &format!("\n\nIt supplies:{}", list(files)),
    }
    Confirm::new("Trust this project?", body)
        .choice('t', "Trust", |app| change(app, Trust::grant, "This project is trusted."))
}

fn change(app: &mut App, change: fn(&Trust) -> benchmate_workspace::Result<()>, done: &'static str) {
    let trust = of_project(app);
    app.spawn(
        move || change(&trust),
        move |app, changed| match changed {
            Ok(()) => settings::reload(app, move |app| app.notify(done)),
            Err(error) => app.error(error),
        },
    );
}
