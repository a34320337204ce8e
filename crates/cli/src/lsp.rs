//! `benchmate lsp`: listing and installing language servers.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use benchmate_ast::Language;
use benchmate_lsp::{Role, ServerSpec, Servers};
use benchmate_project::search::{self, Walk};
use benchmate_workspace::{Folder, Settings, Workspace};

use crate::output;

/// The languages that need no set-up, each with those that share its server.
const INSTALLABLE: [&[Language]; 2] =
    [&[Language::Python], &[Language::TypeScript, Language::Tsx, Language::JavaScript]];

/// What to do; listing, if nothing is said.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the language servers, and where each was found
    List,
    /// Install language servers into the workspace directory, with pip or npm
    Install {
        /// Servers (ty, pyright, tsc, ruff) or languages (python, typescript); by default, what this folder needs
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

/// Works for the project in the current folder.
pub async fn run(args: Args, workspace: &Workspace, settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let project = std::env::current_dir()?.canonicalize()?;
    let servers = benchmate_agent::intel::open_servers(workspace, &settings, &project, |_| {})?;
    let Some(Action::Install { mut names }) = args.action else { return list(&servers, &project) };
    if names.is_empty() {
        names = languages_in(&project);
    }
    let wanted = names.iter().map(|name| choices(&servers, name)).collect::<anyhow::Result<Vec<_>>>()?;
    let folder = workspace.ensure(Folder::LanguageServers)?;
    let mut code = ExitCode::SUCCESS;
    for choices in wanted {
        let installed = tokio::select! {
            installed = benchmate_lsp::install(&choices, servers.surroundings(), |line| output::note(line)) => installed,
            // The installer has a process group of its own, so only dropping it passes the interrupt on.
            _ = tokio::signal::ctrl_c() => return Ok(ExitCode::from(130)),
        };
        match installed {
            Ok(name) => output::say(format_args!("Installed {name} in {}", folder.join(&name).display()))?,
            Err(error) => {
                output::complain(error);
                code = ExitCode::from(2);
            }
        }
    }
    Ok(code)
}

fn list(servers: &Servers, project: &Path) -> anyhow::Result<ExitCode> {
    let row = |spec: &Arc<ServerSpec>| {
        let found = match servers.surroundings().programs(spec, project).first() {
            Some(program) => program.display().to_string(),
            None => format!("not found; {}", spec.how_to_install()),
        };
        vec![spec.name.clone(), Vec::from_iter(spec.files.keys().cloned()).join(" "), found]
    };
    let mut rows = vec![["SERVER", "FILES", "PROGRAM"].map(String::from).into()];
    rows.extend(servers.table().servers.iter().map(row));
    output::say(output::table(&rows))?;
    Ok(ExitCode::SUCCESS)
}

/// The installable languages that `project` has files in; all of them, if it has none.
fn languages_in(project: &Path) -> Vec<String> {
    let files = search::glob(&Walk::new(project)).map(|found| found.items).unwrap_or_default();
    let is_used = |languages: &&[Language]| {
        files.iter().any(|file| Language::from_path(file).is_some_and(|language| languages.contains(&language)))
    };
    let used: Vec<_> = INSTALLABLE.into_iter().filter(is_used).collect();
    let wanted = if used.is_empty() { &INSTALLABLE[..] } else { &used };
    wanted.iter().map(|languages| languages[0].name().to_owned()).collect()
}

/// The server of that name, or the servers for that language, best first.
fn choices(servers: &Servers, name: &str) -> anyhow::Result<Vec<Arc<ServerSpec>>> {
    let all = &servers.table().servers;
    let language = Language::from_name(name);
    let serves = |spec: &ServerSpec| {
        language.is_some()
            && spec.role == Role::General
            && spec.files.keys().any(|it| Language::from_name(it) == language)
    };
    let choices: Vec<_> =
        all.iter().filter(|spec| spec.name.eq_ignore_ascii_case(name) || serves(spec)).cloned().collect();
    if choices.is_empty() {
        let names: Vec<_> = all.iter().filter(|spec| spec.is_installable()).map(|spec| spec.name.as_str()).collect();
        bail!("there is no language server for `{name}`. These can be installed: {}", names.join(", "));
    }
    Ok(choices)
}
