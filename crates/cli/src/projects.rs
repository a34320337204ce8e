//! `benchmate project`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use benchmate_workspace::{Error, ImportJob, ProjectSource, Settings, Workspace};

use crate::args::Flags;
use crate::output::{excerpt, note, safe, say};
use crate::runtime::{Interrupts, with_runtime};
use crate::subcommands::ProjectCommand as Command;
use crate::target::Target;
use crate::workbench;

const CLEAR_LINE: &str = "\r\x1b[K";

pub fn run(command: Command, workspace: &Workspace, flags: &Flags) -> anyhow::Result<ExitCode> {
    match command {
        Command::Import { source, name } => {
            let source = ProjectSource::parse(&source)?;
            import(&source, &name.unwrap_or_else(|| source.default_name()), workspace, flags)
        }
        Command::New { name } => import(&ProjectSource::Blank, &name, workspace, flags),
        Command::Open { project } => open(&project, workspace, flags),
        Command::List => {
            let saved = workspace.saved()?;
            let known = workspace.known_projects(&saved);
            if known.is_empty() {
                note("There are no projects yet. `benchmate project import` and `benchmate project new` make one.");
            }
            for project in known {
                let mark = if saved.project.as_ref() == Some(&project) { '*' } else { ' ' };
                say(format_args!("{mark} {}", project.display()))?;
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn open(project: &Path, workspace: &Workspace, flags: &Flags) -> anyhow::Result<ExitCode> {
    let path = workspace.project_named(project);
    anyhow::ensure!(
        path.exists(),
        "There is no project or folder `{}`. See `benchmate project list`.",
        project.display()
    );
    let project = Target::of(&path)?.project;
    workspace.save_project(&project)?;
    if workbench::has_terminal() {
        return workbench::open(Some(&project), flags, None);
    }
    say(project.display())?;
    Ok(ExitCode::SUCCESS)
}

fn import(source: &ProjectSource, name: &str, workspace: &Workspace, flags: &Flags) -> anyhow::Result<ExitCode> {
    let hidden_variables = Settings::load(workspace, flags.inputs(None)?)?.secret_variables();
    let watched = io::stderr().is_terminal();
    let show = |line: &str| {
        if watched {
            drop(write!(io::stderr(), "{CLEAR_LINE}{}", safe(&excerpt(line, 76))));
        }
    };
    let outcome = with_runtime(|runtime| {
        let cancel = Arc::new(AtomicBool::new(false));
        let (mut interrupts, on_interrupt) = (runtime.block_on(async { Interrupts::catch() })?, Arc::clone(&cancel));
        runtime.spawn(async move {
            interrupts.next().await;
            on_interrupt.store(true, Ordering::Relaxed);
        });
        let job =
            ImportJob { cancel: &cancel, progress: &show, hidden_variables: &hidden_variables, may_prompt: watched };
        Ok(workspace.import_project(source, name, &job))
    })?;
    show("");
    let imported = match outcome {
        Err(Error::Cancelled) => {
            note("Cancelled. Nothing was imported.");
            return Ok(ExitCode::from(Interrupts::EXIT_CODE));
        }
        other => other?,
    };
    workspace.save_project(&imported.path)?;
    say(imported.path.display())?;
    imported.omissions().inspect(|omissions| note(omissions));
    note("It is now the saved project: `benchmate` opens it.");
    Ok(ExitCode::SUCCESS)
}
