//! Renaming a symbol, as hunks to review.

use std::path::PathBuf;

use benchmate_lsp::{Error, TextEdit};
use benchmate_project::Seen;
use ropey::Rope;

use super::{Cursor, Intel, everything};

impl Intel {
    /// Proposes the rename in every file, or in none. Gives the files; nothing reaches the disk until it is accepted.
    pub async fn rename(&self, at: &Cursor, new_name: &str) -> Result<Vec<PathBuf>, String> {
        let answer = self.ask(&at.path, &at.text, |client| async move {
            if !self.introduce_users(&client, at, &everything()).await {
                return Err(Error::Indexing(client.name().to_owned()));
            }
            let files = client.rename(&at.path, &at.text, at.position, new_name).await?;
            // A server decodes a file that it reads itself in its own way, which may shift its columns.
            self.introduce(&client, files.into_iter().map(|(path, ..)| path).filter(|it| *it != at.path).collect())
                .await;
            client.rename(&at.path, &at.text, at.position, new_name).await
        });
        let files = answer.await.map_err(|error| error.to_string())?;
        self.blocking(move |intel| intel.propose_all(files)).await
    }

    fn propose_all(&self, files: Vec<(PathBuf, Rope, Vec<TextEdit>)>) -> Result<Vec<PathBuf>, String> {
        let project = &self.0.project;
        let mut changes = Vec::new();
        for (path, old, edits) in files {
            let name = project.relative(&path).display();
            if !path.canonicalize().is_ok_and(|real| real.starts_with(project.root())) {
                return Err(format!("it would change {name}, which is not a saved file of this project"));
            }
            if project.read_text(&path).map_err(|error| error.to_string())? != old {
                return Err(format!("{name} changed meanwhile, or has proposed hunks to decide first"));
            }
            let mut new = old.to_string();
            edits.into_iter().rev().for_each(|edit| new.replace_range(edit.range, &edit.text));
            let change = project.prepare_replace(&path, &old, &new, &Seen::default()).map_err(|it| it.to_string())?;
            changes.extend(Some(change).filter(|change| !change.is_empty()));
        }
        let mut proposals = Vec::new();
        for change in &changes {
            match project.propose(change, |_| {}) {
                Ok(proposal) => proposals.push(proposal),
                Err(error) => {
                    proposals.into_iter().for_each(|proposal| project.withdraw(proposal));
                    return Err(error.to_string());
                }
            }
        }
        Ok(changes.into_iter().map(|change| change.path).collect())
    }
}
