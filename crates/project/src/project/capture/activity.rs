//! What is running in an instance. It is published in the instance's folder, so that every other instance, and the next
//! after a kill, blames a change on the same author.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git_news::GitState;
use crate::AgentId;
use crate::names::AnyPath;

/// Only so many words of a command are taken for names of files.
const MOST_NAMED: usize = 200;
/// The subcommands of git that change neither `HEAD`, the stash nor a file.
const GIT_READS: &str = "status diff log show grep blame ls-files ls-tree rev-parse describe shortlog add";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Actor {
    /// An agent waits for it.
    Command(AgentId),
    /// It has outlived its call.
    Job(AgentId),
    /// A program that the user runs through benchmate.
    UserCommand,
    /// benchmate itself, briefly, changing the named paths for the user.
    UserChange,
}

/// Something that may write files for a while.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Span {
    /// The tick at which it began.
    pub id: u64,
    pub actor: Actor,
    /// By the wall clock. One that has ended stays until its changes are stored.
    pub began: u64,
    pub ended: Option<u64>,
    pub drives_git: bool,
    /// The paths that its words may stand for, and those of them that it sends output to.
    named: Vec<AnyPath>,
    outputs: Vec<AnyPath>,
}

impl Span {
    pub fn new(id: u64, actor: Actor, root: &Path, command: &str) -> Self {
        let spaced = command.replace('>', " > ");
        let is_gap = |c: char| c.is_whitespace() || ";|&()<`".contains(c);
        let words = spaced.split(is_gap).map(|word| word.trim_matches(['"', '\''])).filter(|word| !word.is_empty());
        let words: Vec<_> = words.collect();
        let path = |word: &str| AnyPath(root.join(word).components().collect());
        let drives_git = words.iter().enumerate().any(|(index, word)| match word.rsplit('/').next() {
            Some("git") => !words.get(index + 1).is_some_and(|verb| GIT_READS.split(' ').any(|read| read == *verb)),
            name => matches!(name, Some("gh" | "jj")),
        });
        let outputs = words.windows(2).filter(|pair| matches!(pair[0], ">" | "tee")).map(|pair| path(pair[1]));
        Self {
            id,
            actor,
            began: crate::clock::now(),
            ended: None,
            drives_git,
            named: words.iter().take(MOST_NAMED).map(|word| path(word)).collect(),
            outputs: outputs.take(MOST_NAMED).collect(),
        }
    }

    pub fn naming(self, paths: &[PathBuf]) -> Self {
        Self { named: paths.iter().cloned().map(AnyPath).collect(), ..self }
    }

    pub fn agent(&self) -> Option<AgentId> {
        match self.actor {
            Actor::Command(agent) | Actor::Job(agent) => Some(agent),
            Actor::UserCommand | Actor::UserChange => None,
        }
    }

    pub fn named(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(|AnyPath(path)| path.as_path())
    }

    pub fn names(&self, path: &Path) -> bool {
        self.named().any(|named| named == path || (self.actor == Actor::UserChange && path.starts_with(named)))
    }

    pub fn writes_to(&self, path: &Path) -> bool {
        self.outputs.iter().any(|AnyPath(output)| output == path)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Activity {
    pub spans: Vec<Span>,
    /// When, by the wall clock, the user may have written files in runs_by_file that have no span.
    pub user_times: Vec<Range<u64>>,
    /// As of the last sweep.
    pub git: GitState,
}

impl Activity {
    /// When the earliest of an agent's spans began.
    pub fn since(&self) -> Option<u64> {
        self.spans.iter().filter(|span| span.agent().is_some()).map(|span| span.id).min()
    }

    pub fn has(&self, wanted: impl Fn(Actor) -> bool) -> bool {
        self.spans.iter().any(|span| span.ended.is_none() && wanted(span.actor))
    }
}
