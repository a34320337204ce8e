//! What has happened but couldn't be stored yet. The user hears of it once, it is tried again until it works, and
//! meanwhile no agent changes another file.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::project::document::File;
use crate::project::lock::Locked;
use crate::store::{Draft, Note};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Backlog {
    journal: VecDeque<Draft>,
    reviews: Vec<File>,
    pub notes: Vec<Note>,
    pub moves: bool,
    /// The user has been told, and nothing has worked since.
    pub failing: bool,
}

impl Backlog {
    pub fn has_review_of(&self, file: &File) -> bool {
        self.reviews.iter().any(|owed| Arc::ptr_eq(owed, file))
    }
}

impl Locked<'_> {
    /// Adds what has happened to the journal, behind whatever still waits for it.
    pub fn journal(&mut self, draft: Draft) {
        self.state.backlog.journal.push_back(draft);
        if self.state.backlog.journal.len() == 1
            && let Err(error) = self.write_journal()
        {
            self.fail(error);
        }
    }

    /// Makes the stored review of a file say what it has now, or as soon as that can be done.
    pub fn store_review_or_owe(&mut self, file: &File, durable: bool) {
        let texts = file.lock().texts.clone();
        if let Err(error) = self.store_review(file, &texts, durable) {
            if !self.state.backlog.has_review_of(file) {
                self.state.backlog.reviews.push(file.clone());
            }
            self.fail(error);
        }
    }

    /// Tells the user that the store can't be written, unless they know, and returns the words.
    pub fn fail(&mut self, error: Error) -> String {
        let words = format!(
            "Not every change is recorded for the review yet. {} benchmate keeps trying.",
            error.of_the_store()
        );
        if !std::mem::replace(&mut self.state.backlog.failing, true) {
            self.project.note_unrecorded();
            self.project.notice(words.clone());
            self.project.wake_keeper();
        }
        words
    }

    /// Stores all that is owed.
    pub fn clear_backlog(&mut self) -> Result<()> {
        self.write_backlog().inspect_err(|error| _ = self.fail(Error::Refused(error.of_the_store())))
    }

    fn write_backlog(&mut self) -> Result<()> {
        while let Some(file) = self.state.backlog.reviews.last().cloned() {
            self.sync_record(&file)?;
            let texts = file.lock().texts.clone();
            self.store_review(&file, &texts, true)?;
            self.state.backlog.reviews.retain(|owed| !Arc::ptr_eq(owed, &file));
        }
        if self.state.backlog.moves {
            self.store_moves()?;
            self.state.backlog.moves = false;
        }
        self.write_journal()?;
        if !self.state.backlog.notes.is_empty() {
            let notes = self.state.backlog.notes.clone();
            self.project.store.change_notes(|stored| stored.extend(notes))?;
            self.state.backlog.notes.clear();
        }
        Ok(())
    }

    fn write_journal(&mut self) -> Result<()> {
        while let Some(draft) = self.state.backlog.journal.front_mut() {
            self.project.store.append(draft)?;
            self.state.backlog.journal.pop_front();
        }
        Ok(())
    }
}
