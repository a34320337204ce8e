//! `web_fetch`: a page as Markdown, made here or by Jina Reader.

use std::collections::HashSet;
use std::net::SocketAddr;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Response, Url};
use schemars::JsonSchema;
use serde::Deserialize;

use super::address::{is_private, is_private_host};
use super::{MOST_BYTES, MOST_TIME, builder, page, read_body, send, service_answer, service_url};
use crate::{Call, Effect, Subject, Tool, ToolResult};
use benchmate_host::gate::Verdict;

const MOST_REDIRECTS: usize = 10;
const MOST_TEXT: usize = 24_000;

/// Reads a web page.
pub struct WebFetch;

/// The arguments of [`WebFetch`].
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    url: String,
    offset: Option<usize>,
}

impl Args {
    /// Models often leave out the scheme. A development server has no certificate.
    fn address(&self) -> String {
        let url = self.url.trim();
        if url.contains("://") {
            return url.to_owned();
        }
        let is_local = Url::parse(&format!("http://{url}")).is_ok_and(|url| is_private_host(&url));
        format!("{}://{url}", if is_local { "http" } else { "https" })
    }
}

impl Tool for WebFetch {
    const NAME: &'static str = "web_fetch";
    const DESCRIPTION: &'static str = "Read a web page as Markdown.";
    type Args = Args;

    /// An address that will be refused needs no approval first.
    fn effect(args: &Args) -> Effect {
        web_url(&args.address()).map_or(Effect::None, |url| Effect::Network(url.into()))
    }

    fn title(args: &Args) -> String {
        args.url.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let url = web_url(&args.address())?;
        let settings = call.scope.settings();
        let text = match settings.jina_key().filter(|_| !is_private_host(&url)) {
            Some(key) => through_jina(&url, &settings.web.jina_url, key.secret.expose()).await?,
            None => directly(url, call).await?,
        };
        Ok(page::excerpt(&text, args.offset.unwrap_or(0), (call.limit() * 9 / 10).min(MOST_TEXT))?.into())
    }
}

fn web_url(address: &str) -> Result<Url, String> {
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err(format!("{address} can't be fetched: only http and https addresses can.")),
        Err(error) => Err(format!("{address} is not a URL: {error}.")),
    }
}

async fn through_jina(page: &Url, address: &str, key: &str) -> Result<String, String> {
    const SERVICE: &str = "Jina Reader";
    let url = service_url(address, page.as_str(), "jina_url")?;
    let response = send(builder(&url), |client| client.get(url.clone()).bearer_auth(key), SERVICE).await?;
    service_answer(response, SERVICE, "JINA_API_KEY").await
}

async fn directly(mut url: Url, call: &Call) -> Result<String, String> {
    let mut approved_origins = HashSet::new();
    for _ in 0..=MOST_REDIRECTS {
        let response = get(&url, &mut approved_origins, call).await?;
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            return read_page(response, url).await;
        };
        let next = web_url(url.join(&location).as_ref().map_or(&location, Url::as_str))?;
        if next.host() != url.host() {
            judge_redirect(&url, &next, call).await?;
        }
        url = next;
    }
    Err(format!("{url} redirects more than {MOST_REDIRECTS} times."))
}

/// An approval or a rule for one host says nothing about the host that it redirects to.
async fn judge_redirect(from: &Url, to: &Url, call: &Call) -> Result<(), String> {
    match call.scope.gate.judge(&Effect::Network(to.to_string()), call.access.mode()) {
        Verdict::Refuse(refusal) => Err(refusal),
        Verdict::Ask(question) if !is_private_host(to) => {
            call.ask(question.subject, format!("{from} redirects there.")).await
        }
        _ => Ok(()),
    }
}

async fn get(url: &Url, approved_origins: &mut HashSet<url::Origin>, call: &Call) -> Result<Response, String> {
    let addresses = look_up(url).await;
    if (is_private_host(url) || addresses.iter().any(|address| is_private(address.ip())))
        && approved_origins.insert(url.origin())
    {
        let reason =
            "This address is on your machine or your private network, and what it answers would go to the model.";
        call.ask(Subject::Network(url.to_string()), reason.into()).await?;
    }
    // Only the addresses that were judged are used: a second lookup could give others.
    let builder = builder(url).resolve_to_addrs(url.domain().unwrap_or_default(), &addresses);
    let request =
        |client: reqwest::Client| client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5");
    let sent = send(builder, request, url.as_str()).await;
    match url.domain() {
        Some(name) if addresses.is_empty() => {
            sent.map_err(|_| format!("{name} could not be found. Check the address."))
        }
        _ => sent,
    }
}

/// Empty for a literal address, and for a name that only a proxy can resolve.
async fn look_up(url: &Url) -> Vec<SocketAddr> {
    let Some(host) = url.domain().zip(url.port_or_known_default()) else { return Vec::new() };
    tokio::time::timeout(MOST_TIME, tokio::net::lookup_host(host)).await.into_iter().flatten().flatten().collect()
}

async fn read_page(response: Response, url: Url) -> Result<String, String> {
    if !response.status().is_success() {
        return Err(format!("{url} answered {}.", response.status()));
    }
    let content_type =
        response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase();
    let (body, is_cut) = read_body(response, url.as_str()).await?;
    let converting = tokio::task::spawn_blocking(move || page::text(&body, &content_type));
    let text = tokio::time::timeout(MOST_TIME, converting).await.ok().and_then(Result::ok);
    let text = text
        .ok_or_else(|| format!("{url} is too intricate to convert."))?
        .map_err(|problem| format!("{url} {problem}"))?;
    Ok(if is_cut { format!("[Only the first {} MiB were fetched.]\n{text}", MOST_BYTES >> 20) } else { text })
}
