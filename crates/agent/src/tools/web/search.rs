//! `web_search`, through Serper.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{builder, send, service_answer, service_url};
use crate::{Call, Effect, Tool, ToolResult};

const SERVICE: &str = "Serper";
const RESULTS: usize = 8;

/// Searches the web. Offered only with a Serper key.
pub struct WebSearch;

/// The arguments of [`WebSearch`].
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    query: String,
}

impl Tool for WebSearch {
    const NAME: &'static str = "web_search";
    const DESCRIPTION: &'static str = "Search the web.";
    type Args = Args;

    /// The words before the query keep one that looks like a URL from passing under a rule for that host.
    fn effect(args: &Args) -> Effect {
        Effect::Network(format!("search for {}", args.query))
    }

    fn title(args: &Args) -> String {
        args.query.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        if args.query.trim().is_empty() {
            return Err("The query is empty. Give the words to search for.".into());
        }
        let settings = call.scope.settings();
        let key = settings.serper_key().ok_or("Searching needs a Serper key. The user can set SERPER_API_KEY.")?;
        let url = service_url(&settings.web.serper_url, "search", "serper_url")?;
        let body = json!({"q": args.query, "num": RESULTS});
        let request =
            |client: reqwest::Client| client.post(url.clone()).header("X-API-KEY", key.secret.expose()).json(&body);
        let answer = service_answer(send(builder(&url), request, SERVICE).await?, SERVICE, "SERPER_API_KEY").await?;
        let answer =
            serde_json::from_str(&answer).map_err(|error| format!("{SERVICE} did not answer in JSON: {error}."))?;
        Ok(results(&answer).into())
    }
}

/// Serper promises none of its fields.
fn results(answer: &Value) -> String {
    let entry = |item: &Value| {
        let fields = ["title", "link", "date", "answer", "description", "snippet"].map(|field| item[field].as_str());
        fields.into_iter().flatten().collect::<Vec<_>>().join("\n")
    };
    let pages = answer["organic"].as_array().into_iter().flatten().take(RESULTS);
    let items = [&answer["answerBox"], &answer["knowledgeGraph"]].into_iter().chain(pages);
    let entries: Vec<String> = items.map(entry).filter(|entry| !entry.is_empty()).collect();
    if entries.is_empty() { "No results. Try other words.".into() } else { entries.join("\n\n") }
}
