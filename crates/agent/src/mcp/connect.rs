//! Connects to one server, over its standard streams or streamable HTTP, and stays with it.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use benchmate_workspace::McpServer;
use parking_lot::Mutex;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, Tool};
use rmcp::service::{Peer, RoleClient, RunningService, ServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Progress, config};
use crate::gate::Gate;
use crate::shell::Groups;

/// A first `npx` or `uvx` run downloads the server.
const MOST_START_TIME: Duration = Duration::from_secs(60);
/// How long a failed server's last words are waited for.
const LAST_WORDS: Duration = Duration::from_millis(500);
const KEPT_OF_ERRORS: usize = 4096;
const SHOWN_ERROR_LINES: usize = 3;

type Client = RunningService<RoleClient, ClientConfig>;

pub(super) struct Connection {
    pub peer: Peer<RoleClient>,
    /// Sorted by name, so that the prompt is the same from run to run.
    pub tools: Vec<Tool>,
}

pub(super) struct Launcher {
    pub gate: Gate,
    pub groups: Arc<Groups>,
    pub config: McpServer,
}

impl Launcher {
    /// Lasts as long as the server. Dropping it ends the server.
    pub async fn run(self, report: watch::Sender<Progress>) {
        let kind = self.config.kind.as_deref().unwrap_or(if self.config.command.is_some() { "stdio" } else { "http" });
        let ended = match (kind, &self.config.command, &self.config.url) {
            ("stdio", Some(program), _) => self.over_stdio(program, &report).await,
            ("http" | "streamable-http", _, Some(url)) => self.over_http(url, &report).await,
            ("stdio" | "http" | "streamable-http", ..) => {
                Err("its entry needs a `command`, or a `url` for HTTP".into())
            }
            (other, ..) => Err(format!("the type `{other}` is not supported; use `stdio` or `http`")),
        };
        let reason = ended.err().unwrap_or_else(|| "it closed the connection".into());
        let reason = self.gate.secrets().mask_keys(&reason).into_owned();
        let has_worked = matches!(*report.borrow(), Progress::Ready(_));
        report.send_replace(if has_worked { Progress::Ended(reason) } else { Progress::Failed(reason) });
    }

    async fn over_stdio(&self, program: &str, report: &watch::Sender<Progress>) -> Result<(), String> {
        let mut command = Command::new(expand(program)?);
        for name in self.gate.secrets().hidden_variables() {
            command.env_remove(name);
        }
        for argument in &self.config.args {
            command.arg(expand(argument)?);
        }
        for (name, value) in &self.config.env {
            command.env(name, expand(value)?);
        }
        command.current_dir(self.gate.root()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) =
            self.groups.spawn(command).map_err(|error| format!("`{program}` could not be started: {error}"))?;
        group.tie_to_benchmate();
        let ((output, input), errors) =
            child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take()).ok_or("it has no pipes")?;

        let last_errors = Arc::new(Mutex::new(Vec::new()));
        let reading = tokio::spawn(keep_last(errors, last_errors.clone()));
        let ended =
            serve(async { client().serve((output, input)).await.map_err(|error| error.to_string()) }, report).await;
        // Whatever it has said by then is reported.
        let _ = timeout(LAST_WORDS, reading).await;
        let said = String::from_utf8_lossy(&last_errors.lock()).into_owned();
        let lines: Vec<&str> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        match lines[lines.len().saturating_sub(SHOWN_ERROR_LINES)..].join(" | ") {
            said if said.is_empty() => ended,
            said => Err(format!("{}. It last said: {said}", ended.err().unwrap_or_else(|| "it ended".into()))),
        }
    }

    async fn over_http(&self, url: &str, report: &watch::Sender<Progress>) -> Result<(), String> {
        let address = url::Url::parse(&expand(url)?).map_err(|error| format!("`{url}` is not a URL: {error}"))?;
        let mut headers = HashMap::new();
        for (name, value) in &self.config.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expand(value)?).ok());
            headers.extend([
                header.ok_or_else(|| format!("the header `{name}` holds characters that HTTP doesn't allow"))?
            ]);
        }
        // A redirect would carry the headers, and the token in them, to another host.
        let http = benchmate_llm::http::builder(&address).redirect(reqwest::redirect::Policy::none()).build();
        let http = http.map_err(|error| benchmate_llm::http::cause(&error))?;
        let settings = StreamableHttpClientTransportConfig::with_uri(address.as_str()).custom_headers(headers);
        let connecting = async {
            client().serve(StreamableHttpClientTransport::with_client(http, settings)).await.map_err(|error| {
                let advice = if error.is_authorization_required() { "; put a token in its `headers`" } else { "" };
                format!("{url} did not connect: {error}{advice}")
            })
        };
        serve(connecting, report).await
    }
}

fn expand(text: &str) -> Result<String, String> {
    config::expand(text, |name| std::env::var(name).ok())
}

fn client() -> ClientConfig {
    ClientConfig::new(ClientCapabilities::default(), Implementation::new("benchmate", env!("CARGO_PKG_VERSION")))
}

/// Reports the server's tools, then waits for the connection to end.
async fn serve(
    connecting: impl Future<Output = Result<Client, String>>,
    report: &watch::Sender<Progress>,
) -> Result<(), String> {
    let starting = async {
        let client = connecting.await?;
        let has_tools = client.peer_info().is_none_or(|server| server.capabilities.tools.is_some());
        let tools = if has_tools { client.list_all_tools().await } else { Ok(Vec::new()) };
        tools.map(|tools| (client, tools)).map_err(|error| format!("it didn't list its tools: {error}"))
    };
    let too_slow = |_| format!("it didn't answer within {} s", MOST_START_TIME.as_secs());
    let (client, mut tools) = timeout(MOST_START_TIME, starting).await.map_err(too_slow)??;
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    report.send_replace(Progress::Ready(Connection { peer: client.peer().clone(), tools }));
    client.waiting().await.map(drop).map_err(|error| error.to_string())
}

/// A server whose log isn't read would block on it.
async fn keep_last(mut errors: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&buffer[..length]);
        let excess = kept.len().saturating_sub(KEPT_OF_ERRORS);
        kept.drain(..excess);
    }
}
