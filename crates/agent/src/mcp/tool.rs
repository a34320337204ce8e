//! One tool of an MCP server, as the agent sees it.

use std::collections::HashSet;
use std::time::Duration;

use benchmate_llm::{Image, ToolSpec};
use futures_util::future::BoxFuture;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool};
use rmcp::service::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::errors;
use crate::shell::ChangeCapture;
use crate::tools::blocking;
use crate::turn::INTERRUPTED;
use crate::{Call, DynTool, Effect, Output, ToolResult};

const MOST_TIME: Duration = Duration::from_secs(300);
/// Providers take names of up to 64 letters, digits, `_` and `-`.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 2000;
/// A provider that refuses an image would go on refusing the whole history.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MOST_IMAGE_BASE64: usize = 5_000_000;

pub(super) struct McpTool {
    name: String,
    server: String,
    tool: Tool,
    peer: Peer<RoleClient>,
}

impl McpTool {
    /// `taken` holds the names given out so far.
    pub fn new(server: &str, tool: Tool, peer: Peer<RoleClient>, taken: &mut HashSet<String>) -> Self {
        Self { name: unique_name(server, &tool.name, taken), server: server.to_owned(), tool, peer }
    }

    async fn request(&self, input: Value, call: &Call) -> Result<CallToolResult, String> {
        let mut parameters = CallToolRequestParams::new(self.tool.name.clone());
        parameters.arguments = Some(input.as_object().cloned().unwrap_or_default());
        // Dropping the call tells the server that it is cancelled.
        let answer = call.cancel.run_until_cancelled(timeout(MOST_TIME, self.peer.call_tool(parameters))).await;
        let cause = match answer.ok_or(INTERRUPTED)? {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) => errors::of_request(&error),
            Err(_) => format!("no answer in {} s", MOST_TIME.as_secs()),
        };
        Err(format!("The MCP server {} failed: {cause}", self.server))
    }
}

impl DynTool for McpTool {
    fn spec(&self) -> ToolSpec {
        let description = self.tool.description.as_deref().unwrap_or_default().trim();
        // Providers refuse a schema without these.
        let mut schema = (*self.tool.input_schema).clone();
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        ToolSpec {
            name: self.name.clone(),
            description: cut(description, LONGEST_DESCRIPTION),
            parameters: schema.into(),
        }
    }

    fn inspect(&self, input: &Value) -> Result<(Effect, String), String> {
        if !input.is_object() {
            return Err(format!("The arguments of {} must be a JSON object.", self.name));
        }
        Ok((Effect::Mcp(self.name.clone()), input.to_string()))
    }

    fn stops_itself(&self) -> bool {
        true
    }

    fn call<'a>(&'a self, input: Value, call: &'a Call) -> BoxFuture<'a, ToolResult> {
        Box::pin(async move {
            let capture = ChangeCapture::begin(&call.scope.project, call.agent(), &self.name).await?;
            let result = self.request(input, call).await;
            let changes = capture.finish().await;
            if changes.wrote {
                call.wrote();
            }
            let result = result?;
            let is_error = result.is_error == Some(true);
            let (mut lines, images) = contents(result);
            lines.extend(changes.notes.iter().map(|note| format!("[{note}]")));
            let secrets = call.scope.secrets.clone();
            let text = blocking(move || Ok::<_, String>(secrets.mask(&lines.join("\n")).into_owned())).await?;
            if is_error { Err(text) } else { Ok(Output { text, images }) }
        })
    }
}

fn contents(result: CallToolResult) -> (Vec<String>, Vec<Image>) {
    let (mut lines, mut images) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(text) => lines.push(text.text),
            ContentBlock::Image(image)
                if !IMAGE_TYPES.contains(&image.mime_type.as_str()) || image.data.len() > MOST_IMAGE_BASE64 =>
            {
                lines.push(format!("[an image ({}) left out for its type or size]", image.mime_type));
            }
            ContentBlock::Image(image) => images.push(Image { media_type: image.mime_type, base64: image.data }),
            ContentBlock::ResourceLink(resource) => lines.push(format!("[resource {}]", resource.uri)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => lines.push(text),
                _ => lines.push("[binary content left out]".into()),
            },
            _ => lines.push("[content other than text or an image left out]".into()),
        }
    }
    if lines.is_empty() {
        lines.push(result.structured_content.map_or_else(|| "(no text)".into(), |value| value.to_string()));
    }
    (lines, images)
}

fn cut(text: &str, length: usize) -> String {
    text[..text.floor_char_boundary(length)].to_owned()
}

fn unique_name(server: &str, tool: &str, taken: &mut HashSet<String>) -> String {
    let name = format!("mcp__{server}__{tool}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut unique = cut(&name, LONGEST_NAME);
    let mut number = 1;
    while !taken.insert(unique.clone()) {
        number += 1;
        let suffix = format!("_{number}");
        unique = cut(&name, LONGEST_NAME - suffix.len()) + &suffix;
    }
    unique
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_suit_every_provider_and_never_collide() {
        let mut taken = HashSet::new();
        assert_eq!(unique_name("my server", "get.é", &mut taken), "mcp__my_server__get__");
        assert_eq!(unique_name("my_server", "get__", &mut taken), "mcp__my_server__get___2");
        let long = [1, 2].map(|end| unique_name("s", &format!("{}{end}", "x".repeat(80)), &mut taken));
        assert_ne!(long[0], long[1]);
        assert_eq!(long.map(|name| name.len()), [LONGEST_NAME; 2]);
    }
}
