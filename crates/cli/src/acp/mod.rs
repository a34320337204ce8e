//! `benchmate acp`: our own agent, served to an editor on standard input and output.

mod service;
mod session;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use benchmate_acp::server;
use benchmate_agent::SessionChoice;
use benchmate_agent::outside::table::OWN;
use benchmate_workspace::Workspace;
use tokio::io::{stdin, stdout};

use self::service::OwnAgent;
use crate::args::Flags;
use crate::output::{complain, note, say_json};
use crate::runtime::Interrupts;
use crate::workbench;

/// How long the sessions get to put their files in order after a signal.
const GRACE: Duration = Duration::from_secs(10);

pub async fn serve(flags: &Flags) -> anyhow::Result<ExitCode> {
    ensure!(flags.session() == SessionChoice::New, "The editor chooses the session. Leave out -c and --session-id.");
    ensure!(flags.agent.as_ref().is_none_or(|name| name == OWN), "This serves our own agent. Leave out --agent.");
    let service = OwnAgent { workspace: Workspace::locate()?, inputs: flags.inputs(None)?, chat: flags.chat };
    if workbench::has_terminal() {
        note("This speaks the Agent Client Protocol, and is for an editor to start. Ctrl+D ends it.");
    }
    let (mut first, mut second) = (Interrupts::catch()?, Interrupts::catch()?);
    let mut was_stopped = false;
    let stop = async {
        first.next().await;
        was_stopped = true;
    };
    let out_of_patience = async {
        second.next().await;
        tokio::time::sleep(GRACE).await;
    };
    let (errors, unreadable) = tokio::select! {
        served = server::serve(Box::new(service), stdin(), stdout(), stop) => served,
        () = out_of_patience => Default::default(),
    };
    errors.iter().for_each(complain);
    if let Some(unreadable) = unreadable {
        say_json(&unreadable.message())?;
        bail!(unreadable.0);
    }
    Ok(if was_stopped { ExitCode::from(Interrupts::EXIT_CODE) } else { ExitCode::SUCCESS })
}
