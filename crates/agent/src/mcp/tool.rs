//! One tool of an MCP server.

use std::collections::HashSet;
use std::time::Duration;

use benchmate_llm::{Image, ToolSpec};
use benchmate_sys::text::head;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool};
use rmcp::service::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::errors;

const MOST_TIME: Duration = Duration::from_secs(300);
/// Providers take names of up to 64 letters, digits, `_` and `-`.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 2000;
/// A provider that refuses an image would go on refusing the whole history.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MOST_IMAGE_BASE64: usize = 5_000_000;

pub(crate) struct McpAnswer {
    pub lines: Vec<String>,
    pub images: Vec<Image>,
    pub is_error: bool,
}

pub(crate) struct McpTool {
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

    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the server answers. Dropping the future tells it that the call is cancelled.
    pub async fn request(&self, input: Value) -> Result<McpAnswer, String> {
        let mut parameters = CallToolRequestParams::new(self.tool.name.clone());
        parameters.arguments = Some(input.as_object().cloned().unwrap_or_default());
        let cause = match timeout(MOST_TIME, self.peer.call_tool(parameters)).await {
            Ok(Ok(result)) => return Ok(contents(result)),
            Ok(Err(error)) => errors::of_request(&error),
            Err(_) => format!("no answer in {} s", MOST_TIME.as_secs()),
        };
        Err(format!("The MCP server {} failed: {cause}", self.server))
    }

    pub fn spec(&self) -> ToolSpec {
        let description = self.tool.description.as_deref().unwrap_or_default().trim();
        // Providers refuse a schema without these.
        let mut schema = (*self.tool.input_schema).clone();
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        ToolSpec {
            name: self.name.clone(),
            description: head(description, LONGEST_DESCRIPTION).to_owned(),
            parameters: schema.into(),
        }
    }
}

fn contents(result: CallToolResult) -> McpAnswer {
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
    McpAnswer { lines, images, is_error: result.is_error == Some(true) }
}

fn unique_name(server: &str, tool: &str, taken: &mut HashSet<String>) -> String {
    let name = format!("mcp__{server}__{tool}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut unique = head(&name, LONGEST_NAME).to_owned();
    let mut number = 1;
    while !taken.insert(unique.clone()) {
        number += 1;
        let suffix = format!("_{number}");
        unique = head(&name, LONGEST_NAME - suffix.len()).to_owned() + &suffix;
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
