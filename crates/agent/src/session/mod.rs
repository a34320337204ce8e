//! A session: an append-only log of records, from which the conversation, the transcript, the statistics and the
//! trajectory are all derived.

pub(crate) mod conversation;
pub(crate) mod export;
pub mod list;
mod log;
pub(crate) mod record;
mod replay;
pub(crate) mod stats;
mod trajectory;

use conversation::Conversation;
use jiff::Timestamp;
use log::Log;
use record::{Header, Record};

use crate::protocol::Sink;
use crate::{Event, Scope, SessionChoice, Stats};

const MAX_ID_LENGTH: usize = 100;

pub(crate) struct Session {
    pub id: String,
    pub conversation: Conversation,
    pub stats: Stats,
    log: Option<Log>,
    emit: Sink,
    /// Whether anyone looks at the transcript. If not, it isn't rebuilt.
    shown: bool,
    rewinds_to_undo: usize,
    warned_of_log: bool,
}

impl Session {
    /// A session without a file, as a subagent has.
    pub fn unsaved(emit: Sink) -> Session {
        Session {
            id: String::new(),
            conversation: Conversation::default(),
            stats: Stats::default(),
            log: None,
            emit,
            shown: false,
            rewinds_to_undo: 0,
            warned_of_log: false,
        }
    }

    /// Gives the session, and its transcript if it is to be `shown`.
    pub fn open(
        scope: &Scope,
        choice: &SessionChoice,
        emit: Sink,
        shown: bool,
    ) -> Result<(Session, Vec<Event>), String> {
        let id = match choice {
            SessionChoice::New => new_id(),
            SessionChoice::Last => list::latest(&scope.workspace, project_of(scope).as_deref())?.unwrap_or_else(new_id),
            SessionChoice::Id(id) => checked(id)?,
        };
        let header =
            Header { version: record::VERSION, id: id.clone(), project: project_of(scope), created: Timestamp::now() };
        let log = Log::open(log::path_of(&scope.workspace, &id), header, scope.secrets.clone())?;
        let mut session = Session { id, log: Some(log), shown, ..Session::unsaved(emit) };
        let replay = session.reload(scope)?;
        Ok((session, replay))
    }

    pub fn is_saved(&self) -> bool {
        self.log.is_some()
    }

    /// A session belongs to the place where its first message was sent.
    pub fn moved_to(&mut self, scope: &Scope) {
        if let Some(log) = &mut self.log {
            log.secrets = scope.secrets.clone();
            if let Some(header) = &mut log.header {
                header.project = project_of(scope);
            }
        }
    }

    pub fn record(&mut self, record: Record) {
        let written = self.log.as_mut().map_or(Ok(()), |log| log.append(&record));
        self.check(written);
        if matches!(record, Record::User(_)) {
            self.rewinds_to_undo = 0;
        }
        self.stats.add(&record);
        self.conversation.apply(record);
    }

    pub fn sync(&mut self) {
        let synced = self.log.as_mut().map_or(Ok(()), Log::sync);
        self.check(synced);
    }

    /// A log that can't be written doesn't stop the work, but the user hears of it, once.
    fn check(&mut self, result: std::io::Result<()>) {
        if let Err(error) = result
            && !std::mem::replace(&mut self.warned_of_log, true)
        {
            (self.emit)(Event::warning(format!("This session is not being saved, so it can't be resumed: {error}")));
        }
    }

    /// Rebuilds the conversation and the statistics from the log, and gives the transcript.
    pub fn reload(&mut self, scope: &Scope) -> Result<Vec<Event>, String> {
        let records = self.records()?;
        self.stats = Stats { window: self.stats.window, ..Stats::default() };
        records.iter().for_each(|record| self.stats.add(record));
        let (live, rewinds_to_undo) = without_rewound(records);
        let replay = if self.shown { replay::events(&live, scope) } else { Vec::new() };
        (self.conversation, self.rewinds_to_undo) = (Conversation::default(), rewinds_to_undo);
        live.into_iter().for_each(|record| self.conversation.apply(record));
        self.conversation.close_calls();
        Ok(replay)
    }

    /// The transcript, as the events that would have shown it.
    pub fn replay(&self, scope: &Scope) -> Result<Vec<Event>, String> {
        Ok(replay::events(&without_rewound(self.records()?).0, scope))
    }

    fn records(&self) -> Result<Vec<Record>, String> {
        let Some(log) = &self.log else { return Ok(Vec::new()) };
        log.entries(0)?.map(|entry| Ok(entry?.record)).collect()
    }

    pub fn can_undo_rewind(&self) -> bool {
        self.rewinds_to_undo > 0
    }

    pub fn stats_event(&self) -> Event {
        let context_used = if self.conversation.messages.is_empty() { 0 } else { self.conversation.size() };
        Event::Stats(Box::new(Stats { context_used, ..self.stats.clone() }))
    }

    /// Writes this run's trajectory, and lets go of the log.
    pub fn close(&mut self, scope: &Scope) {
        self.sync();
        if let Some(log) = self.log.take()
            && scope.settings().trajectories
            && let Err(error) = trajectory::write(scope, &self.id, &log)
        {
            (self.emit)(Event::warning(format!("The trajectory was not written. {error}")));
        }
    }
}

/// The records that rewinds have left standing, and how many of those rewinds can still be undone.
fn without_rewound(records: Vec<Record>) -> (Vec<Record>, usize) {
    let mut live: Vec<Record> = Vec::with_capacity(records.len());
    let mut cut_off: Vec<(usize, Vec<Record>)> = Vec::new();
    for record in records {
        match record {
            Record::Rewind { to } => {
                if let Some(at) = live.iter().position(|record| matches!(record, Record::User(user) if user.id == to)) {
                    cut_off.push((at, live.split_off(at)));
                }
            }
            Record::UndoRewind => {
                if let Some((at, records)) = cut_off.pop() {
                    live.splice(at..at, records);
                }
            }
            Record::User(_) => {
                cut_off.clear();
                live.push(record);
            }
            _ => live.push(record),
        }
    }
    (live, cut_off.len())
}

fn project_of(scope: &Scope) -> Option<String> {
    (!scope.chat).then(|| scope.root.to_string_lossy().into_owned())
}

/// Random, and short enough to type.
pub(crate) fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// The id becomes a file's name.
fn checked(id: &str) -> Result<String, String> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if plain && (1..=MAX_ID_LENGTH).contains(&id.len()) && !id.starts_with('.') {
        return Ok(id.to_owned());
    }
    Err(format!(
        "{id:?} can't be a session id. Use up to {MAX_ID_LENGTH} letters, digits, dots, hyphens and underscores."
    ))
}
