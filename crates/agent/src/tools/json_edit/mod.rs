//! `json_edit`: view and change JSON by JSONPath, keeping the file's layout and comments.

mod document;
mod query;
mod value;

use schemars::JsonSchema;
use serde::Deserialize;

use self::document::Json;
use super::change::submit;
use crate::{Call, Effect, Tool, ToolResult};
use benchmate_host::blocking;

pub(super) struct JsonEdit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    operation: Operation,
    path: String,
    /// e.g. $.a[0].b
    json_path: Option<String>,
    /// As JSON
    value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    View,
    Set,
    Add,
    Remove,
}

impl Tool for JsonEdit {
    const NAME: &'static str = "json_edit";
    const DESCRIPTION: &'static str = "View or change a JSON file by JSONPath. add makes a key or extends an array.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        let path = args.path.clone().into();
        if args.operation == Operation::View { Effect::Read(path) } else { Effect::Write(path) }
    }

    fn title(args: &Args) -> String {
        format!("{} {}", args.path, args.json_path.as_deref().unwrap_or_default())
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let query = match args.json_path.as_deref().map(str::trim).filter(|query| !query.is_empty()) {
            Some(query) => query::tidy(query)?,
            None if args.operation == Operation::View => "$".to_owned(),
            None => return Err("Say what to change with json_path, such as $.scripts.test.".into()),
        };
        let (context, path) = (call.context.clone(), call.path().to_owned());
        let work = blocking(move || {
            let project = &context.scope.project;
            let old = project.read_text(&path).map_err(|error| error.to_string())?;
            let json = Json::parse(&old)?;
            let value = || value::parse(args.value.as_deref().ok_or("Give the new `value` as text, even \"null\".")?);
            let remark = match args.operation {
                Operation::View => return Ok((None, json.view(&query, context.result_limit())?)),
                Operation::Set => json.set(&query, &value()?)?,
                Operation::Add => json.add(&query, &value()?).map(|()| "")?,
                Operation::Remove => json.remove(&query).map(|()| "")?,
            };
            let change = project.prepare_replace(&path, &old, &json.to_string(), &context.access.seen);
            Ok::<_, String>((Some(change.map_err(|error| error.to_string())?), remark.to_owned()))
        });
        let (change, text) =
            call.access.cancel.run_until_cancelled(work).await.ok_or("Interrupted. Nothing was changed.")??;
        let Some(change) = change else { return Ok(text.into()) };
        let mut report = submit(call, change).await;
        if !report.failed {
            report.text = format!("{}\n{text}", report.text).trim_end().into();
        }
        Ok(report)
    }
}
