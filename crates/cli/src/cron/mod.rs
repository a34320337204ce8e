//! `benchmate cron`: prompts that run on a timetable.

mod crontab;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use benchmate_agent::{Ending, Event, Level, Outcome, SessionChoice};
use benchmate_workspace::{Claim, Inputs, LastRun, Mode, Schedule, Settings, Workspace};
use jiff::Timestamp;
use tokio::runtime::Handle;

use crate::args::Flags;
use crate::headless::{exit_code, not_started, run_turn};
use crate::output::{complain, excerpt, local_time, note, say, table};
use crate::runtime::{Interrupts, block_on, open_scope};
use crate::subcommands::CronCommand as Command;
use crate::target::Target;

pub fn run(command: Command, workspace: &Workspace, flags: &Flags) -> anyhow::Result<ExitCode> {
    match command {
        Command::Add { when, prompt, path } => add(when, prompt, &path, workspace, flags)?,
        Command::List => list(workspace)?,
        Command::Remove { id } => workspace.remove_schedule(id)?,
        Command::Run { id } => return block_on(run_due(id, workspace, flags)),
        Command::Install => crontab::install(workspace)?,
        Command::Uninstall => crontab::uninstall(workspace)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn add(when: String, prompt: String, path: &Path, workspace: &Workspace, flags: &Flags) -> anyhow::Result<()> {
    ensure!(!prompt.trim().is_empty(), "The prompt is empty.");
    let project = Some(Target::of(path)?.project).filter(|_| !flags.chat);
    let inputs = flags.inputs(project.clone())?;
    let lasts = inputs.config.is_none() && !inputs.trust && !inputs.flags.contains_key("token");
    ensure!(
        lasts && matches!(flags.session(), SessionChoice::New),
        "A schedule keeps no --config, --token, --trust or session. Use config.toml and `benchmate trust` instead."
    );
    let mut flags = inputs.flags.clone();
    Settings::load(workspace, inputs)?;
    // Nobody is there to approve anything. In this mode edits are written, and then wait in the review queue.
    flags.entry("mode").or_insert(Mode::Auto.name().into());
    let schedule = Schedule { when, prompt, project, flags, settled: Timestamp::now(), ..Schedule::default() };
    let schedule = workspace.add_schedule(schedule)?;
    say(format_args!("Added schedule {}. Its first run is at {}.", schedule.id, next_run(&schedule)))?;
    note("It runs while a workbench is open, or always after `benchmate cron install`.");
    Ok(())
}

fn next_run(schedule: &Schedule) -> String {
    schedule.next_run().map_or("never".into(), local_time)
}

fn list(workspace: &Workspace) -> anyhow::Result<()> {
    let schedules = workspace.schedules()?;
    if schedules.is_empty() {
        note("There are no schedules. `benchmate cron add` makes one.");
        return Ok(());
    }
    let mut rows = vec![["ID", "WHEN", "NEXT", "MODE", "PROJECT", "PROMPT", "LAST RUN"].map(String::from).into()];
    rows.extend(schedules.iter().map(|schedule| {
        vec![
            schedule.id.to_string(),
            schedule.when.clone(),
            next_run(schedule),
            schedule.flags.get("mode").and_then(|mode| mode.as_str()).unwrap_or_default().to_owned(),
            schedule.project.as_ref().map_or("(chat)".into(), |project| project.display().to_string()),
            excerpt(&schedule.prompt, 40),
            schedule.last.as_ref().map(|run| format!("{}, {run}", local_time(run.ended))).unwrap_or_default(),
        ]
    }));
    Ok(say(table(&rows))?)
}

/// Runs the due schedules one after another, or the one named. The exit code is that of the worst run.
async fn run_due(only: Option<u64>, workspace: &Workspace, flags: &Flags) -> anyhow::Result<ExitCode> {
    let mut interrupts = Interrupts::catch()?;
    let due = workspace.schedules()?.into_iter().filter(|schedule| schedule.is_due(Timestamp::now()));
    let ids: Vec<_> = only.map_or_else(|| due.map(|schedule| schedule.id).collect(), |id| vec![id]);
    let mut worst = 0;
    for id in ids {
        let claim = match (workspace.claim_schedule(id, Timestamp::now(), only.is_some()), only) {
            (claim, Some(_)) => claim?.with_context(|| format!("Schedule {id} is running already."))?,
            // Another process took it, or the user removed it while an earlier one ran.
            (Ok(None) | Err(benchmate_workspace::Error::Invalid(_)), None) => continue,
            (Ok(Some(claim)), None) => claim,
            (Err(error), None) => return Err(error.into()),
        };
        let outcome =
            run_claimed(&claim, workspace, flags, &mut interrupts).await.unwrap_or_else(|error| not_started(&error));
        let summary = match outcome.ending {
            Ending::Degraded(reason) => reason.explanation(),
            _ => &outcome.result,
        };
        let (code, summary) = (exit_code(&outcome), excerpt(summary, 200));
        let run = LastRun { ended: Timestamp::now(), code, session_id: outcome.session_id, summary };
        let report = format!("Schedule {id} {run}");
        claim.finish(run)?;
        say(report)?;
        worst = worst.max(code);
        if code == Interrupts::EXIT_CODE {
            break;
        }
    }
    Ok(ExitCode::from(worst))
}

async fn run_claimed(
    Claim { schedule, .. }: &Claim,
    workspace: &Workspace,
    flags: &Flags,
    interrupts: &mut Interrupts,
) -> anyhow::Result<Outcome> {
    let project = schedule.project.as_deref().map(Target::of).transpose()?.map(|target| target.project);
    let mut inputs = Inputs { trust: false, ..flags.inputs(project)? };
    inputs.flags.extend(schedule.flags.clone());
    let scope = open_scope(workspace, inputs, false, &Handle::current())?;
    let print_warnings = |event| {
        if let Event::Notice { level: Level::Warning | Level::Error, text } = event {
            complain(text);
        }
        true
    };
    Ok(run_turn(scope, SessionChoice::New, schedule.prompt.as_str().into(), interrupts, print_warnings).await)
}
