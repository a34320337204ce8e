//! Opening and listing our own agent's sessions for an editor.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use benchmate_acp::schema::McpServer;
use benchmate_acp::server::{NotOpened, Opening, Served, Service, Stored};
use benchmate_agent::{Event, Scope, SessionChoice, connect, sessions};
use benchmate_workspace::{Folder, Inputs, Workspace};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;

use super::session::Session;
use crate::runtime::open_scope;
use crate::settings::withheld_warning;
use crate::subcommands::SETUP;

pub struct OwnAgent {
    pub workspace: Workspace,
    /// The flags, with no project yet.
    pub inputs: Inputs,
    pub chat: bool,
}

impl Service for OwnAgent {
    fn setup_arguments(&self) -> Vec<String> {
        vec![SETUP.to_owned()]
    }

    fn open(&self, opening: Opening, events: Arc<dyn Fn(Event) + Send + Sync>) -> Result<Box<dyn Served>, NotOpened> {
        let scope = self.scope_for(&opening).map_err(|error| NotOpened::Failed(format!("{error:#}")))?;
        let settings = scope.settings();
        let connection = connect::resolve(&self.workspace, &settings);
        let connection = connection.map_err(|error| NotOpened::Failed(error.to_string()))?;
        let connection = connection.ok_or_else(|| NotOpened::NotSetUp(connect::NOT_SET_UP.to_owned()))?;
        // Many projects have a key in `.env` for their own use.
        let withheld = settings.withheld().iter().filter(|file| !file.ends_with(".env"));
        withheld.for_each(|file| events(Event::warning(withheld_warning(file))));
        let choice = opening.stored.map_or(SessionChoice::New, SessionChoice::Id);
        Ok(Box::new(Session::start(scope, connection, choice, events)))
    }

    fn list(&self, folder: Option<&Path>) -> Result<Vec<Stored>, String> {
        let folder =
            folder.filter(|_| !self.chat).map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.into()));
        let all = sessions::list(&self.workspace, folder.as_deref(), None);
        let all = all.map_err(|error| format!("Can't list the sessions: {error}."))?;
        let stored = |it: sessions::Summary| Stored {
            id: it.id,
            folder: it.project.unwrap_or_else(|| self.workspace.path(Folder::Scratch)),
            title: it.title,
            modified: it.modified.to_string(),
        };
        Ok(all.into_iter().filter(|it| it.agent.is_none() && it.project.is_none() == self.chat).map(stored).collect())
    }
}

impl OwnAgent {
    /// Each session has a scope of its own, since it has its own MCP servers and ends its own jobs. To the review they
    /// are as separate instances.
    fn scope_for(&self, opening: &Opening) -> anyhow::Result<Arc<Scope>> {
        let mut inputs = Inputs { project: Some(opening.folder.canonicalize()?), ..self.inputs.clone() };
        // As flags they outlast a reload of the settings, and need no trust.
        if !opening.mcp_servers.is_empty() {
            inputs
                .flags
                .insert("mcp_servers".into(), Map::from_iter(opening.mcp_servers.iter().filter_map(entry)).into());
        }
        if let Value::Array(folders) = inputs.flags.entry("add_dirs").or_insert(json!([])) {
            folders.extend(opening.other_folders.iter().map(|folder| json!(folder)));
        }
        let scope = open_scope(&self.workspace, inputs, self.chat, &Handle::current())?;
        crate::timings::report(&scope, true);
        Ok(scope)
    }
}

/// A server as the settings have it. The agent says so if it can't use its type.
fn entry(server: &McpServer) -> Option<(String, Value)> {
    Some(match server {
        McpServer::Stdio(it) => {
            let env: BTreeMap<_, _> = it.env.iter().map(|it| (&it.name, &it.value)).collect();
            (it.name.clone(), json!({"command": it.command, "args": it.args, "env": env}))
        }
        McpServer::Http(it) => {
            let headers: BTreeMap<_, _> = it.headers.iter().map(|it| (&it.name, &it.value)).collect();
            (it.name.clone(), json!({"url": it.url, "headers": headers}))
        }
        McpServer::Sse(it) => (it.name.clone(), json!({"type": "sse", "url": it.url})),
        _ => return None,
    })
}
