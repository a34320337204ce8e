//! Keeping the store in step with the open project, and with what earlier runs and other projects have left.

mod backlog;
mod earlier;
mod peek;
mod prune;
mod relatives;
mod unsaved;

pub(crate) use self::backlog::Backlog;
pub(crate) use self::earlier::EarlierVersions;
pub(crate) use self::unsaved::UnsavedRecords;
