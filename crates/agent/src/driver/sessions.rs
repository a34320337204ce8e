//! Opening, rewinding and exporting the session.

use std::path::PathBuf;

use super::Driver;
use crate::session::record::Record;
use crate::session::{AgentWish, Session, export};
use crate::{Event, MessageId, SessionChoice};

impl Driver {
    pub(super) fn open(&mut self, choice: &SessionChoice, wish: &AgentWish) {
        if matches!(choice, SessionChoice::Id(id) if *id == self.session.id) {
            return (self.emit)(Event::info("That session is already open."));
        }
        match Session::open(&self.scope, choice, wish, self.emit.clone(), self.approver.interactive) {
            Ok((session, replay)) => {
                let earlier = std::mem::replace(&mut self.session, session);
                self.forget_seen();
                self.reported.clear();
                self.show(replay);
                let earlier_agent = earlier.agent.clone();
                self.session.follow(earlier, &self.scope);
                self.change_agent(earlier_agent.as_deref());
                if *choice == SessionChoice::Last && self.session.conversation.messages.is_empty() {
                    (self.emit)(Event::warning("There is no earlier session here, so this is a new one."));
                }
            }
            Err(error) if self.approver.interactive => {
                if !self.session.is_saved() {
                    self.open(&SessionChoice::New, wish);
                }
                (self.emit)(Event::error(error));
            }
            Err(error) => self.session_error = Some(error),
        }
    }

    fn show(&self, replay: Vec<Event>) {
        (self.emit)(Event::Session { id: self.session.id.clone(), replay });
        (self.emit)(Event::Checklist(self.session.conversation.checklist.clone()));
        (self.emit)(self.session.stats_event());
    }

    pub(super) fn rewind(&mut self, to: MessageId) {
        let typed = self.session.replay(&self.scope).map(|events| {
            events.into_iter().find_map(|event| match event {
                Event::User { id, text, .. } if id == to => Some(text),
                _ => None,
            })
        });
        match typed {
            Ok(Some(typed)) => {
                self.rebuild_after(Record::Rewind { to });
                (self.emit)(Event::Returned(typed));
            }
            Ok(None) => (self.emit)(Event::error("That message is not in this conversation.")),
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    pub(super) fn undo_rewind(&mut self) {
        if self.session.can_undo_rewind() {
            self.rebuild_after(Record::UndoRewind);
        } else {
            (self.emit)(Event::warning("The conversation has no rewind to undo: a new message makes one final."));
        }
    }

    fn rebuild_after(&mut self, record: Record) {
        self.session.record(record);
        match self.session.reload(&self.scope) {
            Ok(replay) => {
                self.forget_seen();
                self.drop_agents_memory();
                self.show(replay);
            }
            Err(error) => (self.emit)(Event::error(error)),
        }
    }

    /// Gives what the user is told.
    pub(super) fn export(&self, path: Option<PathBuf>) -> Result<String, String> {
        let path = export::write(&self.scope, &self.session.id, &self.session.replay(&self.scope)?, path)?;
        // In the workbench, a line number makes the path a link.
        Ok(format!("Exported to {}{}", self.scope.shown(&path), if self.approver.interactive { ":1" } else { "" }))
    }
}
