//! Going back to a checkpoint.

use crate::fixture::{Fixture, NINE, REJECT, agent, type_over};
use benchmate_project::Rewind;

#[test]
fn only_the_agents_change_goes_and_the_index_is_untouched() {
    let fixture = Fixture::in_git(&[("f", "1\n"), ("other", "a\n")]);
    fixture.sh("echo staged > other; git add other");
    let (index, checkpoint) = (fixture.bytes(".git/index"), fixture.project.checkpoint());
    fixture.run("echo appended >> f");
    fixture.accept_all();
    fixture.put("f", "mine\nappended\n");
    fixture.put("other", "mine\n");
    let preview = fixture.project.preview_rewind(&Rewind::to(checkpoint, agent())).unwrap();
    assert_eq!((preview.files.len(), preview.files[0].new.to_string()), (1, "mine\n".into()));
    assert_eq!(fixture.disk("f"), "mine\nappended\n");
    fixture.rewind(checkpoint);
    assert_eq!((fixture.disk("f"), fixture.disk("other")), ("mine\n".into(), "mine\n".into()));
    assert!(fixture.queue().is_empty() && fixture.bytes(".git/index") == index);
}

#[test]
fn a_conflict_keeps_the_users_lines_and_is_named() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let checkpoint = fixture.project.checkpoint();
    fixture.write("f", &NINE.replace('1', "one").replace('5', "five"));
    fixture.write("made", "theirs\n");
    type_over(&fixture.document("f"), "five", "five!");
    fixture.put("made", "theirs, and mine\n");
    let files = fixture.rewind(checkpoint).files;
    assert_eq!(files.iter().flat_map(|file| &file.conflicts).collect::<Vec<_>>(), ["line 5", "line 1"]);
    assert_eq!((fixture.read("f"), fixture.disk("made")), (NINE.replace('5', "five!"), "theirs, and mine\n".into()));
}

#[test]
fn each_checkpoint_has_its_text_and_its_pending_hunks() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    let first = fixture.project.checkpoint();
    fixture.write("f", "b\n");
    fixture.accept_all();
    fixture.write("f", "c\n");
    let third = fixture.project.checkpoint();
    fixture.write("f", "d\n");
    fixture.rewind(third);
    assert_eq!((fixture.disk("f"), fixture.queue()), ("c\n".into(), vec!["f +1 -1".into()]));
    let fixture = fixture.restart();
    fixture.rewind(first);
    assert_eq!((fixture.disk("f"), fixture.queue()), ("a\n".into(), vec![]));
    fixture.project.undo_decision().unwrap();
    assert_eq!(fixture.disk("f"), "c\n");
    fixture.reject_all();
    assert_eq!(fixture.disk("f"), "b\n");
}

#[test]
fn a_rejected_hunk_neither_conflicts_nor_comes_back() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let first = fixture.project.checkpoint();
    fixture.edit("f", "1", "one");
    fixture.accept_all();
    fixture.edit("f", "2", "two");
    let second = fixture.project.checkpoint();
    fixture.edit("f", "9", "nine");
    fixture.decide("f", 0, &REJECT);
    fixture.rewind(second);
    assert_eq!(fixture.disk("f"), NINE.replace('1', "one"));
    assert!(fixture.rewind(first).files[0].conflicts.is_empty());
    assert_eq!(fixture.disk("f"), NINE);
}

#[test]
fn accepted_proposals_and_created_files_are_rewound() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let checkpoint = fixture.project.checkpoint();
    fixture.propose("f", &NINE.replace('1', "one"));
    fixture.propose("made", "a\n");
    fixture.accept_all();
    fixture.write("made", "b\n");
    fixture.rewind(checkpoint);
    assert_eq!(fixture.disk("f"), NINE);
    assert!(!fixture.exists("made") && fixture.queue().is_empty());
}

#[test]
fn a_proposal_that_the_user_rewrote_is_theirs_once_it_is_accepted() {
    for undone in [false, true] {
        let fixture = Fixture::new(&[("f", NINE)]);
        let checkpoint = fixture.project.checkpoint();
        fixture.propose("f", &NINE.replace('1', "one").replace('5', "five"));
        type_over(&fixture.document("f"), "five", "mine");
        fixture.accept_all();
        if undone {
            fixture.project.undo_decision().unwrap();
        }
        fixture.rewind(checkpoint);
        assert_eq!(fixture.disk("f"), if undone { NINE.into() } else { NINE.replace('5', "mine") });
    }
}

#[test]
fn a_later_checkpoint_can_still_be_reached_after_a_rewind() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    let checkpoints = ["b\n", "c\n"].map(|content| (fixture.project.checkpoint(), fixture.write("f", content)).0);
    fixture.rewind(checkpoints[0]);
    fixture.rewind(checkpoints[1]);
    assert_eq!(fixture.disk("f"), "b\n");
    fixture.rewind(checkpoints[0]);
    assert_eq!(fixture.disk("f"), "a\n");
}

#[test]
fn a_second_rewind_leaves_alone_what_the_first_brought_back() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let first = fixture.project.checkpoint();
    fixture.edit("f", "9", "nine");
    let second = fixture.project.checkpoint();
    fixture.edit("f", "1\n", "");
    type_over(&fixture.document("f"), "5", "mine");
    fixture.rewind(second);
    type_over(&fixture.document("f"), "1", "top\n1");
    assert!(fixture.rewind(first).files[0].conflicts.is_empty());
    assert_eq!(fixture.read("f"), format!("top\n{}", NINE.replace('5', "mine")));
}

#[test]
fn an_unreviewed_change_that_comes_back_is_pending_again() {
    let fixture = Fixture::new(&[("f", NINE)]);
    fixture.run("sed -e s/1/one/ -e /5/d -e s/9/nine/ f > g; mv g f; echo a > made");
    let checkpoint = fixture.project.checkpoint();
    fixture.run("sed -e s/one/1/ -e 's/6/5 6/' f > g; mv g f; rm made");
    fixture.accept_all();
    fixture.rewind(checkpoint);
    assert_eq!(fixture.queue(), ["f +1 -2", "made +1 -0"]);
    fixture.reject_all();
    assert_eq!((fixture.disk("f"), fixture.exists("made")), (NINE.replace('9', "nine"), false));
}

#[test]
fn the_agent_hears_of_a_rewind_only_if_its_conversation_stays() {
    let fixture = Fixture::new(&[("f", "a\n"), ("other", "a\n")]);
    fixture.write("other", "b\n");
    let checkpoint = fixture.project.checkpoint();
    fixture.write("f", "b\n");
    fixture.project.rewind(&Rewind::to(checkpoint, agent()), benchmate_project::Conversation::Rewound).unwrap();
    fixture.accept_all();
    assert_eq!(fixture.project.undo_rewind().unwrap(), [fixture.path("f")]);
    assert_eq!(fixture.feedback(), None);
    fixture.rewind(checkpoint);
    assert!(fixture.feedback().unwrap().contains("-b\n+a\n"));
}

#[test]
fn a_line_that_a_conflicting_rewind_brought_back_outlasts_the_next() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let checkpoint = fixture.project.checkpoint();
    fixture.write("f", &NINE.replace("1\n", "").replace('5', "five"));
    type_over(&fixture.document("f"), "five", "mine");
    fixture.rewind(checkpoint);
    type_over(&fixture.document("f"), "1", "top\n1");
    assert_eq!(fixture.rewind(checkpoint).files[0].conflicts, ["line 6"]);
    assert_eq!(fixture.read("f"), format!("top\n{}", NINE.replace('5', "mine")));
}

#[test]
fn a_line_that_a_rejection_brought_back_outlasts_a_rewind() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let checkpoint = fixture.project.checkpoint();
    fixture.edit("f", "3\n", "");
    type_over(&fixture.document("f"), "7", "seven");
    fixture.edit("f", "9", "nine");
    fixture.decide("f", 0, &REJECT);
    type_over(&fixture.document("f"), "2\n3\n4", "two\n3\nfour");
    fixture.rewind(checkpoint);
    assert_eq!(fixture.read("f"), "1\ntwo\n3\nfour\n5\n6\nseven\n8\n9\n");
}
