//! A tool of an MCP server, as the model calls it.

use benchmate_host::blocking;
use benchmate_llm::ToolSpec;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::end::INTERRUPTED;
use crate::mcp::{McpAnswer, McpTool};
use crate::{Call, DynTool, Effect, Fact, Report, ToolResult};

impl DynTool for McpTool {
    fn spec(&self) -> ToolSpec {
        McpTool::spec(self)
    }

    fn inspect(&self, input: &Value) -> Result<(Effect, String), String> {
        if !input.is_object() {
            return Err(format!("The arguments of {} must be a JSON object.", self.name()));
        }
        Ok((Effect::Mcp(self.name().to_owned()), input.to_string()))
    }

    fn stops_itself(&self) -> bool {
        true
    }

    fn call<'a>(&'a self, input: Value, call: &'a Call) -> BoxFuture<'a, ToolResult> {
        Box::pin(async move {
            let request =
                async { call.access.cancel.run_until_cancelled(self.request(input)).await.ok_or(INTERRUPTED)? };
            let (answer, changes) = call.access.capture(self.name(), request).await?;
            let report = report(answer, &changes.notes, call).await.unwrap_or_else(Report::failure);
            Ok(report.with(changes.wrote.then_some(Fact::Wrote)))
        })
    }
}

async fn report(answer: Result<McpAnswer, String>, changes: &[String], call: &Call) -> ToolResult {
    let McpAnswer { mut lines, images, is_error } = answer?;
    lines.extend(changes.iter().map(|note| format!("[{note}]")));
    let secrets = call.scope.secrets.clone();
    let text = blocking(move || Ok::<_, String>(secrets.mask(&lines.join("\n")).into_owned())).await?;
    if is_error { Err(text) } else { Ok(Report { images, ..text.into() }) }
}
