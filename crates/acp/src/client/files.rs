//! The reads and writes that the agent leaves to us, which see the user's unsaved text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use benchmate_host::secrets::refuse_mask;
use benchmate_host::{Access, Effect, Permit, Review, blocking};
use benchmate_project::{Change, Rope};
use benchmate_protocol::Mode;
use serde_json::{Value, json};

use super::Client;
use crate::rpc::parse;
use crate::schema::{Error, ErrorCode, ReadTextFileRequest, WriteTextFileRequest};

#[derive(Default)]
pub(super) struct Files {
    /// It knows any other file only as the disk has it.
    read: HashSet<PathBuf>,
    /// In this turn: those whose next write it has been allowed, and those that we wrote for it.
    approved: HashSet<PathBuf>,
    written: HashSet<PathBuf>,
}

impl Files {
    pub fn approve(&mut self, paths: &[PathBuf]) {
        self.approved.extend(paths.iter().cloned());
    }

    pub fn has_written(&self, path: &Path) -> bool {
        self.written.contains(path)
    }

    pub fn start_over(&mut self) {
        (self.approved, self.written) = Default::default();
    }
}

fn refused(reason: impl ToString) -> Error {
    Error::new(ErrorCode::InternalError.into(), reason.to_string())
}

impl Client {
    pub(super) async fn read_file(&self, params: Value) -> Result<Value, Error> {
        let ReadTextFileRequest { path, line, limit, .. } = parse(params)?;
        let access = self.access();
        let permit = access.authorize(&Effect::Read(path), &Value::Null, access.mode()).await.map_err(refused)?;
        let path = permit.path.unwrap_or_default();
        let file = path.clone();
        let text = match blocking(move || Ok::<_, String>(access.read(&file))).await.map_err(refused)? {
            Err(benchmate_project::Error::NotFound(_)) => {
                return Err(Error::resource_not_found(Some(path.to_string_lossy().into_owned())));
            }
            text => text.map_err(refused)?.to_string(),
        };
        self.files.lock().read.insert(path);
        let lines = text.split_inclusive('\n').skip(line.unwrap_or(1).saturating_sub(1) as usize);
        let text: String = lines.take(limit.map_or(usize::MAX, |limit| limit as usize)).collect();
        Ok(json!({"content": self.host.mask_keys(&text)}))
    }

    pub(super) async fn write_file(&self, params: Value) -> Result<Value, Error> {
        let WriteTextFileRequest { path, content, .. } = parse(params)?;
        let access = self.access();
        let is_approved = self.files.lock().approved.remove(&self.host.gate.resolve(&path));
        let (effect, mode) = (Effect::Write(path), if is_approved { Mode::Yolo } else { access.mode() });
        let permit = access.authorize(&effect, &Value::Null, mode).await.map_err(refused)?;
        if !is_approved {
            self.check_before(&access, vec![effect]).await.map_err(|_| Error::request_cancelled())?;
        }
        let change = self.prepare(&access, &permit, content).await.map_err(refused)?;
        if change.is_empty() {
            return Ok(json!({}));
        }
        self.files.lock().written.insert(change.path.clone());
        let outcome = access.submit(&change, Review::of(&change, &permit)).await.map_err(refused)?;
        if outcome.as_ref().is_none_or(|outcome| outcome.accepted > 0) {
            self.reporter.wrote();
        }
        match outcome.filter(|outcome| outcome.rejected + outcome.withdrawn > 0) {
            Some(outcome) => Err(refused(outcome.report)),
            None => Ok(json!({})),
        }
    }

    async fn prepare(&self, access: &Access, permit: &Permit, content: String) -> Result<Change, String> {
        let (project, seen, path) =
            (self.host.project.clone(), access.seen.clone(), permit.path.clone().unwrap_or_default());
        let has_read = self.files.lock().read.contains(&path);
        blocking(move || {
            if !has_read && let Ok(on_disk) = std::fs::read_to_string(&path) {
                seen.note(&path, &Rope::from_str(on_disk.trim_start_matches('\u{feff}')));
            }
            let change = project.prepare_write(&path, &content, &seen).map_err(|error| error.to_string())?;
            refuse_mask(&content, &change.old.to_string()).map(|()| change)
        })
        .await
    }
}
