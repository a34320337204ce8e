//! The one line in the user's crontab that lets schedules run while no workbench is open.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use benchmate_workspace::Workspace;

use crate::output::say;

const NO_CRON: &str = "Can't run `crontab`. Have your system's scheduler run `benchmate cron run` every minute";

/// Adds the line for this workspace directory, in place of an earlier one.
pub fn install(workspace: &Workspace) -> anyhow::Result<()> {
    // cron's own PATH is too short for most projects' tools.
    let path = quote(&std::env::var("PATH").unwrap_or_default())?;
    let program = quote(&std::env::current_exe()?.to_string_lossy())?;
    let line = format!("* * * * * PATH={path} {} {program} cron run >/dev/null 2>&1", home(workspace)?);
    write(&(other_lines(workspace)? + &line + "\n"))?;
    say(format_args!("Added to your crontab:\n{line}"))?;
    Ok(say("cron doesn't pass on your shell's API keys. Save the key with `benchmate setup`.")?)
}

/// Removes the line for this workspace directory.
pub fn uninstall(workspace: &Workspace) -> anyhow::Result<()> {
    write(&other_lines(workspace)?)?;
    Ok(say("Schedules now run only while a workbench is open.")?)
}

fn home(workspace: &Workspace) -> anyhow::Result<String> {
    Ok(format!("BENCHMATE_HOME={}", quote(&workspace.root().to_string_lossy())?))
}

fn quote(text: &str) -> anyhow::Result<String> {
    // cron ends a command at either, whatever the quoting.
    ensure!(!text.contains(['%', '\n']), "A crontab can't hold `{text}`, which has a % or a line break.");
    Ok(shlex::try_quote(text)?.into_owned())
}

fn other_lines(workspace: &Workspace) -> anyhow::Result<String> {
    let listed = Command::new("crontab").arg("-l").env("LC_ALL", "C").output().context(NO_CRON)?;
    let complaint = String::from_utf8_lossy(&listed.stderr);
    // Taking any other failure for an empty table would wipe the user's own jobs.
    ensure!(listed.status.success() || complaint.contains("no crontab"), "`crontab -l` failed: {}", complaint.trim());
    let table = String::from_utf8(listed.stdout).context("Your crontab is not UTF-8. Edit it with `crontab -e`")?;
    let home = format!(" {} ", home(workspace)?);
    let is_ours = |line: &str| line.contains(&home) && line.contains(" cron run ");
    Ok(table.lines().filter(|line| !is_ours(line)).flat_map(|line| [line, "\n"]).collect())
}

fn write(table: &str) -> anyhow::Result<()> {
    let mut crontab = Command::new("crontab").arg("-").stdin(Stdio::piped()).spawn().context(NO_CRON)?;
    let written = crontab.stdin.take().map(|mut input| input.write_all(table.as_bytes()));
    ensure!(crontab.wait()?.success() && matches!(written, Some(Ok(()))), "`crontab` refused the new table.");
    Ok(())
}
