//! `benchmate config` and `benchmate trust`.

use std::path::Path;

use benchmate_workspace::{Settings, Trust, Workspace};

use crate::output::{complain, say, table};

/// Prints every setting with its source.
pub fn show(settings: &Settings) -> anyhow::Result<()> {
    let row = |entry: benchmate_workspace::Entry| vec![entry.name, entry.source.to_string(), entry.value];
    let header = ["SETTING", "FROM", "VALUE"].map(String::from).into();
    say(table(&[header].into_iter().chain(settings.entries().into_iter().map(row)).collect::<Vec<_>>()))?;
    warn_of_withheld(settings.withheld());
    Ok(())
}

/// Says which of the project's files were passed over.
pub fn warn_of_withheld(files: &[std::path::PathBuf]) {
    files.iter().for_each(|file| complain(withheld_warning(file)));
}

/// Why one of a project's settings files has no effect.
pub fn withheld_warning(file: &Path) -> String {
    format!("{} is not used, as the project isn't trusted. Add --trust, or run `benchmate trust`.", file.display())
}

/// Trusts a project as it is now, or takes that back.
pub fn trust(workspace: &Workspace, project: &Path, revoke: bool) -> anyhow::Result<()> {
    let trust = Trust::new(workspace, project, false);
    if revoke {
        trust.revoke()?;
        return Ok(say(format_args!("{} is no longer trusted.", project.display()))?);
    }
    trust.grant()?;
    say(format_args!("{} is trusted until its settings, servers, keys or git programs change.", project.display()))?;
    Ok(trust.files().iter().try_for_each(|file| say(format_args!("  {}", file.display())))?)
}
