//! Seeded random sessions. `SEEDS=0..5000` runs others.

use std::collections::BTreeSet;

use benchmate_project::{Checkpoint, Decision, Edit, Error, Event, Hunk, ProposalId, Rope, Snapshot, Target};
use fastrand::Rng;

use crate::fixture::{Fixture, REJECT, agent, text};

const NAME: &str = "f";
const STEPS: usize = 40;

/// Sessions that reach rare cases: typing in or beside a hunk that is then accepted, rewound, merged or recovered.
const RARE: [u64; 12] = [103, 326, 719, 763, 894, 1007, 1092, 1110, 1409, 1965, 2481, 3707];

fn seeds() -> Vec<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return (0..25).chain(RARE).collect() };
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

fn new_text(snapshot: &Snapshot, hunk: &Hunk) -> String {
    snapshot.text.lines().take(hunk.lines.end).skip(hunk.lines.start).map(String::from).collect()
}

/// The document with the old lines of these hunks in place of their new ones.
fn without<'a>(snapshot: &Snapshot, hunks: impl DoubleEndedIterator<Item = &'a Hunk>) -> String {
    let mut lines: Vec<_> = snapshot.text.lines().map(String::from).collect();
    hunks.rev().for_each(|hunk| _ = lines.splice(hunk.lines.clone(), [hunk.old().to_string()]));
    lines.concat()
}

fn words(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(String::from).collect()
}

/// One session. Every word is unique and says who wrote it, so its fate can be followed without a model of merging.
struct Session {
    fixture: Fixture,
    random: Rng,
    /// Whether the user ever drops unsaved text. That ends the tangles that other sessions build up.
    discards: bool,
    next_word: usize,
    /// The user's words, until the user gives them up.
    owed: BTreeSet<String>,
    /// The agent's words that nobody has accepted.
    unreviewed: BTreeSet<String>,
    checkpoints: Vec<Checkpoint>,
    proposal: Option<ProposalId>,
    log: Vec<String>,
}

impl Session {
    fn word(&mut self, author: &str) -> String {
        self.next_word += 1;
        let word = format!("{author}{}", self.next_word);
        if author == "user" {
            self.owed.insert(word.clone())
        } else {
            self.unreviewed.insert(word.clone())
        };
        word
    }

    fn snapshot(&self) -> Snapshot {
        self.fixture.document(NAME).snapshot()
    }

    /// Inserts, replaces and deletes lines.
    fn rewrite(&mut self, text: &str) -> String {
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        for _ in 0..self.random.usize(1..4) {
            let start = self.random.usize(..=lines.len());
            let end = lines.len().min(start + self.random.usize(..3));
            let new: Vec<_> = (0..self.random.usize(..3)).map(|_| self.word("agent") + "\n").collect();
            lines.splice(start..end, new);
        }
        lines.concat()
    }

    /// The user adds a line, or a word to one.
    fn addition(&mut self, text: &Rope) -> Edit {
        let line = self.random.usize(..text.len_lines());
        let ending = if line + 1 == text.len_lines() || self.random.bool() { "\n" } else { " " };
        let at = text.line_to_byte(line);
        Edit { range: at..at, text: self.word("user") + ending }
    }

    fn decide(&mut self, decision: &Decision) {
        let snapshot = self.snapshot();
        let Some(hunk) = self.random.choice(snapshot.hunks.iter()) else { return };
        let (old, new) = (words(&hunk.old().to_string()), words(&new_text(&snapshot, hunk)));
        self.fixture.project.decide(&Target::hunks(&self.fixture.path(NAME), [hunk.id]), decision).unwrap();
        if *decision == Decision::Accept {
            self.owed = &self.owed - &(&old - &new);
            self.unreviewed = &self.unreviewed - &new;
        } else if hunk.touched {
            self.owed = &self.owed - &(&new - &old);
        }
    }

    fn step(mut self) -> Self {
        let (project, snapshot) = (self.fixture.project.clone(), self.snapshot());
        let waiting = snapshot.hunks.iter().any(|hunk| hunk.proposed);
        let action = *self
            .random
            .choice(&[
                "type",
                "type",
                "type",
                "save",
                "edit outside",
                "write",
                "write",
                "propose",
                "command",
                "accept",
                "accept",
                "reject",
                "reject",
                "undo",
                "withdraw",
                "rewind",
                "restart",
            ])
            .unwrap();
        let settled = project.read_text(NAME.as_ref()).unwrap().to_string();
        self.log.push(format!("{:?} then {action}", snapshot.text.to_string()));
        match action {
            "type" => {
                let edit = self.addition(&snapshot.text);
                self.fixture.document(NAME).edit(snapshot.version, vec![edit], false);
            }
            "save" => self.fixture.document(NAME).save().unwrap(),
            "edit outside" if !snapshot.dirty => {
                let mut disk = self.fixture.disk(NAME);
                let edit = self.addition(&Rope::from_str(&disk));
                disk.insert_str(edit.range.start, &edit.text);
                self.fixture.put(NAME, disk);
            }
            "edit outside" if self.discards && !waiting => {
                self.owed = &self.owed - &(&words(&settled) - &words(&self.fixture.disk(NAME)));
                self.fixture.document(NAME).discard();
            }
            "write" | "propose" if !waiting => {
                self.checkpoints.push(project.checkpoint());
                let new = self.rewrite(&self.fixture.read(NAME));
                let change = self.fixture.try_write(NAME, &new).unwrap();
                if action == "propose" || change.repeats_rejected {
                    self.proposal = Some(self.fixture.propose(NAME, &new).0);
                } else {
                    project.apply(&change).unwrap();
                }
            }
            "command" if !waiting => {
                self.checkpoints.push(project.checkpoint());
                let (capture, new) =
                    (project.begin_capture(agent(), "make").unwrap(), self.rewrite(&self.fixture.disk(NAME)));
                self.fixture.put(NAME, new);
                capture.finish();
            }
            "accept" => self.decide(&Decision::Accept),
            "reject" => self.decide(&REJECT),
            "undo" => assert!(matches!(project.undo_decision(), Ok(_) | Err(Error::Refused(_)))),
            "withdraw" => self.proposal.take().into_iter().for_each(|proposal| project.withdraw(proposal)),
            "rewind" if !waiting => {
                if let Some(checkpoint) = self.random.choice(&self.checkpoints).copied() {
                    let files = self.fixture.rewind(checkpoint).files;
                    if files.iter().any(|file| !file.conflicts.is_empty()) {
                        assert!(self.fixture.kept().contains(&settled));
                    }
                    // What comes back beside a hunk that is still pending, the user has seen in the preview.
                    let returned = &words(&self.fixture.read(NAME)) - &words(&snapshot.text.to_string());
                    self.unreviewed = &self.unreviewed - &returned;
                    self.checkpoints.retain(|earlier| *earlier <= checkpoint);
                }
            }
            "restart" if !waiting => {
                drop(project);
                self.fixture = self.fixture.restart();
                assert_eq!(self.snapshot().text, snapshot.text);
            }
            _ => {}
        }
        if matches!(action, "write" | "command") && self.fixture.kept().contains(&settled) {
            // Typing inside a hunk that the agent then changes is in neither text, and has to be in a named copy.
            let in_touched = snapshot.hunks.iter().filter(|hunk| hunk.touched).map(|hunk| new_text(&snapshot, hunk));
            self.owed = &self.owed - &words(&in_touched.collect::<String>());
        }
        self
    }

    fn check(&self) {
        let (snapshot, settled) = (self.snapshot(), self.fixture.read(NAME));
        let hunks = &snapshot.hunks;
        assert!(hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start));
        assert_eq!(without(&snapshot, hunks.iter().filter(|hunk| hunk.proposed)), settled);
        assert_eq!(snapshot.dirty, self.fixture.disk(NAME) != settled);
        if hunks.iter().any(|hunk| hunk.proposed) {
            return;
        }
        let base = without(&snapshot, hunks.iter());
        assert!(hunks.iter().all(|hunk| hunk.old_text == base), "base + hunks = document");
        assert_eq!(&self.owed - &(&words(&settled) | &words(&base)), BTreeSet::new(), "no edit of the user's is lost");
        assert_eq!(&self.unreviewed & &words(&base), BTreeSet::new(), "no change of the agent's escapes the review");
    }
}

/// Prints how a session went if it fails.
struct Story(u64, Vec<String>);

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}:\n{}", self.0, self.1.join("\n"));
        }
    }
}

#[test]
fn base_and_hunks_make_the_document_and_no_edit_of_the_users_is_lost() {
    for (seed, discards) in seeds().into_iter().flat_map(|seed| [(seed, false), (seed, true)]) {
        let start: String = (0..8).map(|line| format!("start{line}\n")).collect();
        let mut story = Story(seed, Vec::new());
        let mut session = Session {
            fixture: Fixture::new(&[(NAME, &start)]),
            random: Rng::with_seed(seed),
            discards,
            next_word: 0,
            owed: words(&start),
            unreviewed: BTreeSet::new(),
            checkpoints: Vec::new(),
            proposal: None,
            log: Vec::new(),
        };
        for _ in 0..STEPS {
            session = session.step();
            story.1.append(&mut session.log);
            session.check();
        }
    }
}

/// Text in which lines repeat, endings mix and the last line may be open.
fn messy(random: &mut Rng, pieces: usize) -> String {
    (0..random.usize(..=pieces))
        .map(|_| *random.choice(&["a", "é", "\n", "\n", "a\n", "\r\n", "\r"]).unwrap())
        .collect()
}

#[test]
fn any_edit_of_any_text_keeps_the_feed_the_disk_and_the_undo_history_exact() {
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let start = messy(&mut random, 20);
        let fixture = Fixture::new(&[(NAME, &start)]);
        let (project, document) = (&fixture.project, fixture.document(NAME));
        let mut story = Story(seed, Vec::new());
        for _ in 0..STEPS {
            let (snapshot, settled) = (document.snapshot(), project.read_text(NAME.as_ref()).unwrap());
            let mut changed = settled.to_string();
            let at = changed.floor_char_boundary(random.usize(..=changed.len()));
            changed.replace_range(at..changed.floor_char_boundary(at + random.usize(..5)), &messy(&mut random, 4));
            let change = project.prepare_replace(NAME.as_ref(), &settled, &changed, &fixture.seen).unwrap();
            let action = random.u8(..9);
            story.1.push(format!("{:?} then {action} with {changed:?}", snapshot.text.to_string()));
            match (action, random.choice(snapshot.hunks.iter())) {
                (0, _) if !change.repeats_rejected => project.apply(&change).unwrap(),
                (1, _) => _ = project.propose(&change, drop).unwrap(),
                (2, _) => document.save().unwrap(),
                (3, _) => fixture.put(NAME, &changed),
                (4, _) => _ = project.undo_decision(),
                (5 | 6, Some(hunk)) => {
                    let decision = if action == 5 { Decision::Accept } else { REJECT };
                    project.decide(&Target::hunks(&fixture.path(NAME), [hunk.id]), &decision).unwrap();
                }
                _ => {
                    let starts = [(); 2].map(|()| random.usize(..=snapshot.text.len_bytes()));
                    let edits = starts
                        .map(|start| Edit { range: start..start + random.usize(..4), text: messy(&mut random, 2) });
                    document.edit(snapshot.version, edits.into(), random.bool());
                }
            }
            let settled = fixture.read(NAME);
            assert_eq!(document.snapshot().dirty, fixture.disk(NAME) != settled);
        }
        // The keeper's thread may be the one that delivers the last events, and holds the lock that this waits for.
        project.flush().unwrap();
        let mut replayed = start.clone();
        for event in fixture.events.lock().unwrap().iter() {
            if let Event::Text(change) = event {
                assert_eq!(change.before, replayed);
                change.edits.iter().rev().for_each(|edit| replayed.replace_range(edit.range.clone(), &edit.text));
            }
        }
        assert_eq!(replayed, text(&document));
        while document.undo().is_some() {}
        assert_eq!(text(&document), start);
    }
}
