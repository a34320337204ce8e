//! The `web_search` and `web_fetch` tools.

mod address;
mod fetch;
mod page;
mod search;

use std::time::Duration;

use reqwest::{ClientBuilder, RequestBuilder, Response, Url};

pub use fetch::WebFetch;
pub use search::WebSearch;

const MOST_TIME: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 5 * 1024 * 1024;

/// Follows no redirect: each hop must be judged, and a key must reach no other host.
fn builder(url: &Url) -> ClientBuilder {
    benchmate_llm::http::builder(url).redirect(reqwest::redirect::Policy::none()).timeout(MOST_TIME)
}

/// The address of a service, from the setting of that name.
fn service_url(address: &str, path: &str, setting: &str) -> Result<Url, String> {
    Url::parse(&format!("{}/{path}", address.trim_end_matches('/')))
        .map_err(|error| format!("The setting web.{setting} is not a URL ({error}). Tell the user."))
}

async fn send(
    builder: ClientBuilder,
    request: impl FnOnce(reqwest::Client) -> RequestBuilder,
    name: &str,
) -> Result<Response, String> {
    let client = builder.build().map_err(|error| failure(name, &error))?;
    request(client).send().await.map_err(|error| failure(name, &error))
}

/// The body up to the size limit, and whether there was more.
async fn read_body(mut response: Response, name: &str) -> Result<(Vec<u8>, bool), String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(name, &error))? {
        body.extend_from_slice(&chunk);
        if body.len() > MOST_BYTES {
            body.truncate(MOST_BYTES);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// The text of a service's successful answer. A failure quotes what the service said.
async fn service_answer(response: Response, name: &str, key_variable: &str) -> Result<String, String> {
    let status = response.status();
    let text = String::from_utf8_lossy(&read_body(response, name).await?.0).into_owned();
    if status.is_success() {
        return Ok(text);
    }
    let json = serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default();
    let said = json["message"].as_str().unwrap_or(&text).trim();
    let advice = if matches!(status.as_u16(), 401 | 403) {
        format!(" The user should check {key_variable}.")
    } else {
        String::new()
    };
    Err(format!("{name} answered {status}: {}{advice}", benchmate_sys::text::head(said, 300)))
}

fn failure(name: &str, error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("{name} took too long to answer; the limit is {} s.", MOST_TIME.as_secs());
    }
    format!("{name} could not be reached: {}.", benchmate_llm::http::cause(error))
}
