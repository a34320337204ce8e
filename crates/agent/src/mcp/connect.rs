//! Connects to one server, over its standard streams or streamable HTTP, and stays with it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use benchmate_workspace::{McpServer, expand_home};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, Peer, RoleClient, serve_client_with_lifecycle_and_ct};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Progress, errors, expand};
use benchmate_host::gate::Gate;
use benchmate_sys::process::{Groups, Server};

/// A first `npx` or `uvx` run downloads the server.
const MOST_START_TIME: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 3;
const SHOWN_LOG_LINES: usize = 3;

pub(super) struct Connection {
    pub peer: Peer<RoleClient>,
    /// Sorted by name, so that the prompt is the same from run to run.
    pub tools: Vec<Tool>,
}

pub(super) struct Launcher {
    pub gate: Gate,
    pub groups: Arc<Groups>,
    pub config: McpServer,
    pub report: watch::Sender<Progress>,
    pub stop: CancellationToken,
}

/// How an attempt ended.
struct Ending {
    reason: String,
    /// The server answered the opening request with an error, so it may speak the other revision of the protocol.
    refused: bool,
}

impl<T: Into<String>> From<T> for Ending {
    fn from(reason: T) -> Self {
        Ending { reason: reason.into(), refused: false }
    }
}

impl Launcher {
    /// Lasts as long as the server.
    pub async fn run(self) {
        // The handshake goes first. Some servers that need it quit at any other opening, and one that is slow to start
        // can't be told from one that ignores the probe.
        let Err(mut ending) = self.attempt(ClientLifecycleMode::Initialize).await;
        if ending.refused {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            let Err(second) = self.attempt(ClientLifecycleMode::Discover { preferred_versions }).await;
            if !second.refused {
                ending = second;
            }
        }
        let reason = self.gate.secrets().mask_keys(&ending.reason).into_owned();
        let has_worked = matches!(*self.report.borrow(), Progress::Ready(_));
        self.report.send_replace(if has_worked { Progress::Ended(reason) } else { Progress::Failed(reason) });
    }

    async fn attempt(&self, opening: ClientLifecycleMode) -> Served {
        let kind = self.config.kind.as_deref().unwrap_or(if self.config.command.is_some() { "stdio" } else { "http" });
        match (&*kind.to_lowercase().replace(['-', '_'], ""), &self.config.command, &self.config.url) {
            ("stdio", Some(program), _) => self.over_stdio(program, opening).await,
            ("http" | "streamablehttp", _, Some(url)) => self.serve(self.http(url)?, opening).await,
            ("stdio" | "http" | "streamablehttp", ..) => Err("its entry needs a `command`, or a `url` for HTTP".into()),
            _ => Err(format!("the type `{kind}` is not supported; use `stdio` or `http`").into()),
        }
    }

    async fn over_stdio(&self, program: &str, opening: ClientLifecycleMode) -> Served {
        let (process, pipes) = Server::start(self.command(program)?, &self.groups, false)
            .map_err(|error| format!("`{program}` could not be started: {error}"))?;
        let Err(mut ending) = self.serve(pipes, opening).await;
        let said = process.end().await.last_lines(SHOWN_LOG_LINES).join(" | ");
        if !said.is_empty() {
            ending.reason += &format!(". It last said: {said}");
        }
        Err(ending)
    }

    fn command(&self, program: &str) -> Result<Command, String> {
        let path = |text: &str| expand(text).map(|text| expand_home(Path::new(&text)));
        let mut command = Command::new(path(program)?);
        for name in self.gate.secrets().hidden_variables() {
            command.env_remove(name);
        }
        for argument in &self.config.args {
            command.arg(expand(argument)?);
        }
        for (name, value) in &self.config.env {
            command.env(name, expand(value)?);
        }
        let folder = self.config.cwd.as_deref().map(path).transpose()?;
        let folder = folder.map_or_else(|| self.gate.root().to_owned(), |folder| self.gate.root().join(folder));
        if !folder.is_dir() {
            return Err(format!("its `cwd`, {}, is not a folder", folder.display()));
        }
        command.current_dir(folder);
        Ok(command)
    }

    fn http(&self, url: &str) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
        let address = url::Url::parse(&expand(url)?).map_err(|error| format!("`{url}` is not a URL: {error}"))?;
        let mut headers = HashMap::new();
        for (name, value) in &self.config.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expand(value)?).ok());
            let (name, value) =
                header.ok_or_else(|| format!("the header `{name}` holds characters that HTTP doesn't allow"))?;
            headers.insert(name, value);
        }
        // Many servers send `/mcp` on to `/mcp/`. Any other origin must not get the headers, and the token in them.
        let origin = address.origin();
        let redirects = Policy::custom(move |hop| {
            if hop.url().origin() == origin && hop.previous().len() <= MOST_REDIRECTS {
                hop.follow()
            } else {
                hop.stop()
            }
        });
        let http = benchmate_llm::http::builder(&address).redirect(redirects).build();
        let http = http.map_err(|error| benchmate_llm::http::cause(&error))?;
        let settings = StreamableHttpClientTransportConfig::with_uri(address.as_str()).custom_headers(headers);
        Ok(StreamableHttpClientTransport::with_client(http, settings))
    }

    /// Reports the server's tools, then waits for the connection to end.
    async fn serve<E: std::error::Error + Send + Sync + 'static, A>(
        &self,
        transport: impl IntoTransport<RoleClient, E, A>,
        opening: ClientLifecycleMode,
    ) -> Served {
        let us = Implementation::new("benchmate", env!("CARGO_PKG_VERSION"));
        let us = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let starting = async {
            let client = serve_client_with_lifecycle_and_ct(us, transport, opening, self.stop.child_token()).await;
            let client = client.map_err(|error| Ending {
                reason: errors::at_start(&error),
                refused: matches!(
                    error,
                    ClientInitializeError::JsonRpcError(_) | ClientInitializeError::UncorrelatedErrorResponse { .. }
                ),
            })?;
            let has_tools = client.peer_info().is_none_or(|server| server.capabilities.tools.is_some());
            let tools = if has_tools { client.list_all_tools().await } else { Ok(Vec::new()) };
            let tools = tools.map_err(|error| format!("it didn't list its tools: {}", errors::of_request(&error)))?;
            Ok::<_, Ending>((client, tools))
        };
        let too_slow = |_| format!("it didn't answer within {} s", MOST_START_TIME.as_secs());
        let (client, mut tools) = timeout(MOST_START_TIME, starting).await.map_err(too_slow)??;
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        self.report.send_replace(Progress::Ready(Connection { peer: client.peer().clone(), tools }));
        client.waiting().await.map_err(|error| error.to_string())?;
        Err(errors::CLOSED.into())
    }
}

/// Serving only ever ends for a reason.
type Served = Result<std::convert::Infallible, Ending>;
