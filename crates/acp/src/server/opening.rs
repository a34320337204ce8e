//! From `session/new`, `session/load` or `session/resume` to a running backend.

use std::sync::Arc;

use benchmate_host::blocking;
use benchmate_protocol::{Event, Level, Mode};
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::session::Message;
use super::{NotOpened, Opening, Served, Server, explained, failed, invalid, not_found, parse};
use crate::schema::{Error, NewSessionRequest};

/// One of those requests.
pub(super) struct Wish {
    pub opening: Opening,
    /// Whether the client is to be sent the conversation so far.
    pub replays: bool,
}

impl Wish {
    /// The three differ only in `sessionId`, and in whether `mcpServers` may be left out.
    pub fn read(method: &str, mut params: Value) -> Result<Self, Error> {
        let fields = params.as_object_mut().ok_or_else(|| invalid("`params` must be an object."))?;
        fields.entry("mcpServers").or_insert(Value::Array(Vec::new()));
        let id = || params["sessionId"].as_str().map(str::to_owned).ok_or_else(|| invalid("`sessionId` is missing."));
        let stored = (method != "session/new").then(id).transpose()?;
        let NewSessionRequest { cwd: folder, additional_directories: other_folders, mcp_servers, .. } = parse(params)?;
        if let Some(path) = other_folders.iter().chain([&folder]).find(|path| !path.is_absolute() || !path.is_dir()) {
            return Err(invalid(format!("`{}` is not the absolute path of a folder.", path.display())));
        }
        Ok(Self { opening: Opening { folder, other_folders, mcp_servers, stored }, replays: method == "session/load" })
    }
}

/// A backend that has its session.
pub(super) struct Opened {
    pub backend: Arc<dyn Served>,
    pub events: UnboundedReceiver<Event>,
    pub id: String,
    pub mode: Mode,
    pub replay: Vec<Event>,
    /// What it said before the client could know of the session.
    pub early: Vec<Event>,
}

pub(super) async fn open(server: &Arc<Server>, opening: Opening) -> Result<Opened, Error> {
    let wanted = opening.stored.clone();
    if let Some(id) = &wanted {
        make_way(server, id, &opening).await?;
    }
    let ((sender, mut events), server) = (mpsc::unbounded_channel(), server.clone());
    let start = move || Ok::<_, String>(server.service.open(opening, Arc::new(move |event| drop(sender.send(event)))));
    let backend: Arc<dyn Served> = match blocking(start).await.map_err(failed)? {
        Ok(backend) => backend.into(),
        Err(NotOpened::NotSetUp(advice)) => return Err(explained(Error::auth_required(), advice)),
        Err(NotOpened::Failed(why)) => return Err(failed(why)),
    };
    let (mut mode, mut early) = (Mode::default(), Vec::new());
    // A backend that can't open the session says why, perhaps after falling back to a new one.
    let why = loop {
        match events.recv().await {
            Some(Event::Mode(first)) => mode = first,
            Some(Event::Session { id, replay }) if wanted.as_ref().is_none_or(|wanted| *wanted == id) => {
                return Ok(Opened { backend, events, id, mode, replay, early });
            }
            Some(Event::Notice { level: Level::Error, text }) => break text,
            Some(event) => early.push(event),
            None => break "The agent stopped unexpectedly.".to_owned(),
        }
    };
    backend.shutdown().await;
    Err(failed(why))
}

/// Makes sure that the session is stored, and closes it if this client has it open.
async fn make_way(server: &Arc<Server>, id: &str, opening: &Opening) -> Result<(), Error> {
    let (lister, folder) = (server.clone(), opening.folder.clone());
    let stored = blocking(move || lister.service.list(Some(&folder))).await.map_err(failed)?;
    if stored.iter().all(|session| session.id != id) {
        return Err(not_found(format!("{} has no stored session `{id}`.", opening.folder.display())));
    }
    let open = server.sessions.lock().get(id).cloned();
    if let Some(open) = open.filter(|open| open.send(Message::Close).is_ok()) {
        open.closed().await;
    }
    Ok(())
}
