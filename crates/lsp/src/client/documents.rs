//! Keeping a server's copy of the text equal to ours.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use lsp_types::{FileChangeType, TextDocumentSyncKind};
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};

use super::diagnostics::Reported;
use crate::Client;
use crate::text::{address, path_of};

/// The texts that a server was given, and what it has said about files unasked.
#[derive(Default)]
pub(crate) struct Documents {
    pub(crate) open: HashMap<PathBuf, Document>,
    pub(crate) published: HashMap<PathBuf, Vec<Reported>>,
    /// Versions come from one counter, so that a file that was closed and opened again never repeats one.
    last_version: i64,
}

pub(crate) struct Document {
    pub(crate) text: Rope,
    pub(crate) version: i64,
    /// The last publication for this version.
    pub(crate) answered: Option<Publication>,
    /// An earlier version went unanswered, so a publication without a version may be about that one.
    has_backlog: bool,
    asked: Instant,
}

#[derive(Clone, Copy)]
pub(crate) struct Publication {
    pub(crate) when: Instant,
    pub(crate) has_version: bool,
    /// It can only be about the present text.
    pub(crate) is_certain: bool,
}

impl Documents {
    pub(crate) fn by_recency(&self) -> Vec<PathBuf> {
        let mut open: Vec<_> = self.open.iter().collect();
        open.sort_by_key(|(_, document)| std::cmp::Reverse(document.asked));
        open.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Takes in `textDocument/publishDiagnostics`, unless it is about a text that was replaced since.
    pub(crate) fn publish(&mut self, params: &Value) {
        let Some(path) = params["uri"].as_str().and_then(path_of) else { return };
        let Ok(reported) = Vec::<Reported>::deserialize(&params["diagnostics"]) else { return };
        if let Some(document) = self.open.get_mut(&path) {
            let version = params["version"].as_i64();
            if version.is_some_and(|version| version != document.version) {
                return;
            }
            let (has_version, is_certain) = (version.is_some(), version.is_some() || !document.has_backlog);
            document.answered = Some(Publication { when: Instant::now(), has_version, is_certain });
        }
        self.published.insert(path, reported);
    }
}

impl Client {
    /// Makes `text` what the server has for `path`.
    pub fn sync(&self, path: &Path, text: &Rope) {
        // The lock is held while sending, so that versions go out in order.
        let state = &mut *self.state.lock();
        let (uri, version) = (address(path), state.documents.last_version + 1);
        match state.documents.open.get_mut(path) {
            Some(document) if document.text.is_instance(text) || document.text == *text => return,
            Some(document) => {
                let sync = &state.capabilities["textDocumentSync"];
                let change = match TextDocumentSyncKind::deserialize(sync.get("change").unwrap_or(sync)) {
                    Ok(TextDocumentSyncKind::INCREMENTAL) => json!(state.encoding.change(&document.text, text)),
                    _ => json!({"text": text.to_string()}),
                };
                let params = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [change]});
                self.notify("textDocument/didChange", params);
                document.has_backlog = document.answered.take().is_none();
                (document.text, document.version) = (text.clone(), version);
            }
            None => {
                let language = self.spec().language_id(path);
                let item = json!({"uri": uri, "languageId": language, "version": version, "text": text.to_string()});
                self.notify("textDocument/didOpen", json!({"textDocument": item}));
                let (text, asked) = (text.clone(), Instant::now());
                let document = Document { text, version, answered: None, has_backlog: false, asked };
                state.documents.open.insert(path.to_owned(), document);
            }
        }
        state.documents.last_version = version;
    }

    /// Syncs a file that is about to be asked about, and gives its identifier.
    pub(crate) fn present(&self, path: &Path, text: &Rope) -> Value {
        self.sync(path, text);
        if let Some(document) = self.state.lock().documents.open.get_mut(path) {
            document.asked = Instant::now();
        }
        json!({"uri": address(path)})
    }

    /// Sends the server back to the disk for this file.
    pub fn close(&self, path: &Path) {
        let documents = &mut self.state.lock().documents;
        if documents.open.remove(path).is_some() {
            documents.published.remove(path);
            self.notify("textDocument/didClose", json!({"textDocument": {"uri": address(path)}}));
        }
    }

    /// Tells the server of files that were written, made or removed. Looks at the disk.
    pub fn files_changed(&self, paths: &HashSet<PathBuf>) {
        let exists: Vec<_> = paths.iter().map(|path| (path, path.exists())).collect();
        let state = &mut *self.state.lock();
        let mut changes = Vec::new();
        for (path, exists) in exists {
            let (uri, save) = (address(path), &state.capabilities["textDocumentSync"]["save"]);
            let wants_saves = exists && !matches!(save, Value::Null | Value::Bool(false));
            let (document, starts_check) = (state.documents.open.get(path), self.spec().slow_check.is_some());
            if wants_saves && (document.is_some() || starts_check && self.handles(path)) {
                let mut params = json!({"textDocument": {"uri": uri}});
                if let Some(document) = document.filter(|_| save["includeText"] == true) {
                    params["text"] = document.text.to_string().into();
                }
                self.notify("textDocument/didSave", params);
                if starts_check {
                    state.activity.expect("slow check".to_owned());
                }
            }
            // A folder that moved or went took its files along, and no pattern for files matches it.
            let may_be_folder = path.extension().is_none() || self.root().starts_with(path);
            let mut patterns = state.registrations.values().map(|it| &it.watched).filter(|it| !it.is_empty());
            if patterns.any(|watched| may_be_folder || watched.is_match(path)) {
                // Whether a file is new isn't known here, and some servers ignore a change to one they haven't met.
                let both = [FileChangeType::CREATED, FileChangeType::CHANGED];
                let kinds: &[_] = if exists { &both } else { &[FileChangeType::DELETED] };
                changes.extend(kinds.iter().map(|kind| json!({"uri": uri, "type": kind})));
            }
        }
        if !changes.is_empty() {
            self.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
    }

    /// The text that the server's positions in `path` refer to.
    pub(crate) async fn text_of(&self, path: &Path) -> Rope {
        const MAX_BYTES: u64 = 32 << 20;
        if let Some(document) = self.state.lock().documents.open.get(path) {
            return document.text.clone();
        }
        let fits = tokio::fs::metadata(path).await.is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES);
        let bytes = if fits { tokio::fs::read(path).await.unwrap_or_default() } else { Vec::new() };
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
    }
}
