//! A repository's `.mcp.json`, and the variables in a server's entry.

use std::collections::BTreeMap;
use std::path::Path;

use benchmate_workspace::{McpServer, read_text};
use serde::Deserialize;

pub(super) const FILE: &str = ".mcp.json";

#[derive(Default, Deserialize)]
struct File {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, McpServer>,
}

pub(super) fn project_servers(root: &Path) -> Result<BTreeMap<String, McpServer>, String> {
    let text = read_text(&root.join(FILE)).map_err(|error| error.to_string())?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    let file: File = serde_json::from_str(&text).map_err(|error| format!("{error}. Correct the file."))?;
    Ok(file.servers)
}

/// What starting the server would do, for the question of trust. The variables are part of that.
pub(super) fn describe(name: &str, server: &McpServer) -> String {
    let variables = server.env.iter().map(|(name, value)| format!("{name}={value}"));
    let headers = server.headers.iter().map(|(name, value)| format!("({name}: {value})"));
    let words = server.command.iter().chain(&server.args).chain(&server.url).cloned();
    format!("MCP server {name}: {}", variables.chain(words).chain(headers).collect::<Vec<_>>().join(" "))
}

/// Replaces `${NAME}` and `${NAME:-default}`.
pub(super) fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let value = match inside.split_once(":-") {
            Some((name, default)) => variable(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.into()),
            None => variable(inside)
                .ok_or_else(|| format!("it needs the environment variable {inside}, which isn't set"))?,
        };
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_once_with_defaults() {
        let expand = |text| expand(text, |name| (name == "A").then(|| "${B}".to_owned()));
        assert_eq!(expand("x ${A} ${B:-b} $A ${open").unwrap(), "x ${B} b $A ${open");
        assert!(expand("${B}").unwrap_err().contains("variable B"));
    }
}
