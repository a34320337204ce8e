//! The subcommands of `cron` and `project`, which also take the flags of `args`.

use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum CronCommand {
    /// Schedule a prompt. The agent and model flags given here apply to each run; the mode defaults to auto
    Add {
        /// Five cron fields in local time, as in "0 9 * * 1-5", or @hourly, @daily, @weekly or @monthly
        when: String,
        /// What the agent is asked
        prompt: String,
        /// The project
        #[arg(default_value = ".", value_hint = clap::ValueHint::DirPath)]
        path: PathBuf,
    },
    /// List the schedules, with their next and last runs
    List,
    /// Delete a schedule
    Remove {
        /// Its number
        id: u64,
    },
    /// Run whatever is due
    Run {
        /// Run this schedule now instead, due or not
        id: Option<u64>,
    },
    /// Add a line to your crontab that runs whatever is due, every minute
    Install,
    /// Remove that line
    Uninstall,
}

#[derive(clap::Subcommand)]
pub enum ProjectCommand {
    /// Copy a git repository, a folder or a zip into coding_projects/, and make it the saved project
    Import {
        /// A git URL, a folder or a zip
        #[arg(value_hint = clap::ValueHint::AnyPath)]
        source: String,
        /// The project's name, if not the source's
        #[arg(long)]
        name: Option<String>,
    },
    /// Start an empty repository in coding_projects/, and make it the saved project
    New {
        /// The project's name
        name: String,
    },
    /// Make a project the saved one, and open it if there is a terminal
    Open {
        /// The name of an imported project, or any folder
        #[arg(value_hint = clap::ValueHint::DirPath)]
        project: PathBuf,
    },
    /// List recent and imported projects; * marks the saved one
    List,
}
