//! Changes to several files that are made together.

use benchmate_project::{ChangeSet, Seen};

use crate::fixture::{Fixture, agent};

const FILES: [(&str, &str); 4] = [("edited", "a\n"), ("moved", "b\n"), ("script", "\u{feff}c\r\n"), ("last", "d\n")];

fn set(fixture: &Fixture, seen: &Seen) -> ChangeSet {
    let (project, path) = (&fixture.project, |name| fixture.path(name));
    let edit = |name, old, new| project.prepare_edit(&path(name), old, new, false, seen).unwrap();
    ChangeSet {
        writes: vec![edit("edited", "a", "A"), edit("moved", "b", "B"), edit("new/made", "", "e\n")],
        moves: vec![(path("moved"), path("to/here"))],
        removals: ["script", "last"].map(|name| project.prepare_removal(&path(name), seen).unwrap()).into(),
    }
}

fn project() -> Fixture {
    let fixture = Fixture::in_git(&FILES);
    fixture.sh("chmod +x script; git add script");
    fixture
}

#[test]
fn a_failure_at_the_end_takes_back_every_kind_of_step() {
    let (fixture, seen) = (project(), Seen::by(agent()));
    let set = set(&fixture, &seen);
    fixture.put("last", "d\nmine\n");
    let error = fixture.project.apply_all(&set, &seen).unwrap_err().to_string();
    assert!(error.contains("+mine") && error.ends_with("The other files are as they were."), "{error}");
    assert_eq!(fixture.sh("git diff --name-only; ls").trim_end(), "last\nedited\nlast\nmoved\nscript");
    assert!(fixture.queue().is_empty());
}

#[test]
fn a_rewind_takes_back_all_of_a_set_after_a_restart() {
    let (fixture, seen) = (project(), Seen::by(agent()));
    let checkpoint = fixture.project.checkpoint();
    fixture.project.apply_all(&set(&fixture, &seen), &seen).unwrap();
    let fixture = fixture.restart();
    assert_eq!((fixture.queue().len(), fixture.disk("to/here")), (5, "B\n".into()));
    fixture.rewind(checkpoint);
    assert_eq!(fixture.sh("git diff --name-only; ls").trim_end(), "edited\nlast\nmoved\nscript");
}
