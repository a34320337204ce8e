//! What the panel lists, and what it shows beside the selected row. All of it is read on a worker.

use std::sync::Arc;

use benchmate_project::git::{Area, Branch, Change, Commit, Diff, Git, Result, Status};

use crate::app::editor::diff::DiffView;

const LOG_LENGTH: usize = 2000;

#[derive(Clone, PartialEq)]
pub(super) enum Page {
    Changes,
    /// This branch against another, by default the main one.
    Since(Option<String>),
    Log,
    /// The files of one commit.
    Commit(Commit),
    Branches,
}

impl Page {
    /// The pages that have a tab, with its label.
    pub(super) const TABS: [(Self, &str); 4] = [
        (Self::Changes, "Changes"),
        (Self::Since(None), "Against main"),
        (Self::Log, "Log"),
        (Self::Branches, "Branches"),
    ];

    pub(super) fn tab(&self) -> usize {
        match self {
            Self::Changes => 0,
            Self::Since(_) => 1,
            Self::Log | Self::Commit(_) => 2,
            Self::Branches => 3,
        }
    }

    /// What to say when there are no rows.
    pub(super) fn emptiness(&self) -> &'static str {
        match self {
            Self::Changes => "Nothing has changed since the last commit.",
            _ => "There are no commits yet.",
        }
    }

    pub(super) fn rows(&self, git: &Git, status: &Status) -> Result<Vec<Row>> {
        let section = |title: &str, area, changes: &[Change]| {
            let heading = Row::Heading(format!("{title} ({})", changes.len()), area);
            [heading].into_iter().chain(changes.iter().cloned().map(Row::Change)).collect::<Vec<_>>()
        };
        Ok(match self {
            Self::Changes if status.unstaged.is_empty() && status.staged.is_empty() => Vec::new(),
            Self::Changes => {
                [section("Unstaged", Area::Unstaged, &status.unstaged), section("Staged", Area::Staged, &status.staged)]
                    .concat()
            }
            Self::Since(_) if git.log(1)?.is_empty() => Vec::new(),
            Self::Since(base) => {
                let (base, changes) = git.changes_since(base.as_deref())?;
                section(&format!("Against {base}"), Area::History, &changes)
            }
            Self::Log => git.log(LOG_LENGTH)?.into_iter().map(Row::Commit).collect(),
            Self::Commit(commit) => section(commit.short_id(), Area::History, &git.changes_of(commit)?),
            Self::Branches => git.branches()?.into_iter().map(Row::Branch).collect(),
        })
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Row {
    Heading(String, Area),
    Change(Change),
    Commit(Commit),
    Branch(Branch),
}

impl Row {
    /// Whether both stand for the same thing, though it may have changed.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Heading(_, a), Self::Heading(_, b)) => a == b,
            (Self::Change(a), Self::Change(b)) => a.path == b.path && a.area == b.area,
            (Self::Branch(a), Self::Branch(b)) => a.name == b.name,
            _ => self == other,
        }
    }

    pub(super) fn detail(&self, git: &Git) -> Result<Detail> {
        let commit = match self {
            Self::Heading(..) => return Ok(Detail::default()),
            Self::Change(change) => {
                let diff = git.diff(change)?;
                let view = Box::new(DiffView::new(&change.path, &diff.old, &diff.new));
                return Ok(Detail::File(Arc::new(diff), view));
            }
            Self::Commit(commit) => commit,
            Self::Branch(branch) => &branch.tip,
        };
        let time = jiff::Timestamp::from_second(commit.time).unwrap_or_default();
        let time = time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
        let mut lines = vec![format!("{}  {}  {time}", commit.short_id(), commit.author), String::new()];
        lines.extend(commit.message.lines().chain([""]).map(str::to_owned));
        lines.extend(git.changes_of(commit)?.iter().map(|change| format!("{} {}", change.kind.letter(), name(change))));
        Ok(Detail::Text(lines))
    }
}

pub(super) enum Detail {
    Text(Vec<String>),
    File(Arc<Diff>, Box<DiffView>),
}

impl Default for Detail {
    fn default() -> Self {
        Self::Text(Vec::new())
    }
}

pub(super) fn name(change: &Change) -> String {
    change.paths().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" → ")
}
