//! The user's MCP servers, as the agent is told of them.

use std::collections::BTreeMap;
use std::path::Path;

use benchmate_agent::mcp::expand;
use benchmate_protocol::Event;
use benchmate_workspace::{McpServer, expand_home};
use serde_json::{Value, json};

use super::Client;
use crate::schema::McpCapabilities;

impl Client {
    /// One that can't be passed on is left out, with a warning.
    pub(super) fn servers(&self) -> Vec<Value> {
        let known = self.known.lock();
        let passed = known.servers.iter().filter_map(|(name, server)| {
            let warn = |why: &String| {
                self.emit(Event::warning(format!("MCP: {name} isn't passed on to {}: {why}.", self.entry.title)));
            };
            describe(name, server, &self.host.root, &known.capabilities.mcp_capabilities).inspect_err(warn).ok()
        });
        passed.collect()
    }
}

fn describe(name: &str, server: &McpServer, root: &Path, takes: &McpCapabilities) -> Result<Value, String> {
    let path = |text: &str| expand(text).map(|text| expand_home(Path::new(&text)).to_string_lossy().into_owned());
    if let Some(program) = &server.command {
        let mut words = vec![path(program)?];
        words.extend(server.args.iter().map(|argument| expand(argument)).collect::<Result<Vec<_>, _>>()?);
        if let Some(folder) = &server.cwd {
            // The protocol has no place for the folder.
            let folder = root.join(path(folder)?).to_string_lossy().into_owned();
            words.splice(..0, ["/bin/sh".into(), "-c".into(), r#"cd "$0" && exec "$@""#.into(), folder]);
        }
        return Ok(json!({"name": name, "command": words[0], "args": words[1..], "env": pairs(&server.env)?}));
    }
    let url = expand(server.url.as_deref().ok_or("its entry needs a `command` or a `url`")?)?;
    let (kind, is_taken) =
        if server.kind.as_deref() == Some("sse") { ("sse", takes.sse) } else { ("http", takes.http) };
    if !is_taken {
        return Err(format!("it takes no server of the type `{kind}`"));
    }
    Ok(json!({"type": kind, "name": name, "url": url, "headers": pairs(&server.headers)?}))
}

fn pairs(table: &BTreeMap<String, String>) -> Result<Vec<Value>, String> {
    table.iter().map(|(name, value)| Ok(json!({"name": name, "value": expand(value)?}))).collect()
}
