//! Keeping files in step with another program's editor, when the user works there.

use std::path::Path;

use benchmate_protocol::Event;

use super::{Access, blocking};
use crate::host::Followed;

impl Access {
    /// Takes in what the user has typed in a file that the gate has allowed, and gives their buffer what it lacks.
    pub(crate) async fn meet_editor(&self, path: &Path) {
        let Some(Followed { editor, mirror }) = self.host.editor.get() else { return };
        let (project, file) = (self.host.project.clone(), path.to_owned());
        // What is no text file is for the tool to complain of.
        let document = blocking(move || project.open_document(&file)).await;
        let Some(document) = document.ok().filter(|document| document.snapshot().exists) else { return };
        let take_in = async || {
            let buffer = self.unless_cancelled(editor.read(path)).await.ok()??;
            let (mirror, document) = (mirror.clone(), document.clone());
            blocking(move || document.reload().map(|()| mirror.lock().take_in(&document, &buffer))).await.ok()?
        };
        let Some(wanted) = take_in().await else { return };
        match self.unless_cancelled(editor.write(path, wanted)).await {
            // The editor may have saved it, and formatted it.
            Ok(Ok(())) => drop(take_in().await),
            Ok(Err(why)) => self.emit(Event::warning(format!(
                "{} has changed on disk, and your unsaved buffer lacks the change: {why}",
                self.host.shown(path)
            ))),
            Err(_) => {}
        }
    }
}
