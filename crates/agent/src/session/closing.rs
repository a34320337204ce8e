//! What is left to store of a session that was closed. It is kept, and tried again, until it is stored.

use super::log::Log;
use super::trajectory::{self, Shelf};
use crate::Event;
use benchmate_host::Sink;

pub(super) struct Closing {
    pub id: String,
    pub log: Log,
    /// Until the trajectory is written.
    pub shelf: Option<Shelf>,
}

impl Closing {
    /// The error says what is not stored.
    pub fn finish(&mut self, emit: &Sink) -> Result<(), String> {
        let (id, mut failures) = (&self.id, Vec::new());
        match self.log.sync() {
            Ok(()) => self.log.release(),
            Err(error) => failures.push(format!("The end of session {id} is not saved: {error}.")),
        }
        if let Some(shelf) = &self.shelf {
            match trajectory::write(shelf, id, &self.log) {
                Ok(written) => {
                    if let Some(Err(error)) = written.map(|newest| trajectory::prune(shelf, &newest)) {
                        emit(Event::error(format!("Old trajectories could not be removed: {error}.")));
                    }
                    self.shelf = None;
                }
                Err(error) => failures.push(format!("The trajectory of session {id} is not written: {error}")),
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(failures.join(" ")) }
    }
}
