//! The rules of `edit` and `write_file`.

use crate::fixture::{Fixture, NINE, text, type_over};

fn edited(file: &str, old: &str, new: &str) -> (String, bool) {
    let fixture = Fixture::new(&[("f", file)]);
    let loose = fixture.edit("f", old, new).loose;
    (fixture.disk("f"), loose)
}

fn refusal(file: &str, old: &str, new: &str) -> String {
    Fixture::new(&[("f", file)]).try_edit("f", old, new).unwrap_err()
}

#[test]
fn line_endings_stay_as_they_are_and_never_matter_to_a_match() {
    for (file, old, new, expected) in [
        ("a\r\nb\nc\rd\r\ne\r\n", "a", "x\ny", "x\r\ny\r\nb\nc\rd\r\ne\r\n"),
        ("a\r\nb\nc\rd\r\ne\r\n", "d\ne", "D\nE", "a\r\nb\nc\rD\r\nE\r\n"),
        ("a\r\nb\nc\r\n", "b", "b\nb2", "a\r\nb\nb2\nc\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\nb", "x\nb\n"),
        ("a\rb\rc\r", "a\nb", "x\ny\nb", "x\ry\rb\rc\r"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    ] {
        assert_eq!(edited(file, old, new), (expected.into(), false), "{file:?}");
    }
}

#[test]
fn a_loose_match_takes_the_files_indentation() {
    for (file, old, new, expected) in [
        ("if ok {\n\trun()\n}\n", "if ok {\n    run()\n}", "if ok {\n    walk()\n}", "if ok {\n\twalk()\n}\n"),
        (
            "if ok {\n\trun()\n}\n",
            "    run()",
            "    if x {\n        run()\n    }",
            "if ok {\n\tif x {\n\t\trun()\n\t}\n}\n",
        ),
        (
            "class A:\n  class B:\n    def f():\n      a\n",
            "def f():\n    a\n",
            "def f():\n    if b:\n        a\n",
            "class A:\n  class B:\n    def f():\n      if b:\n        a\n",
        ),
        ("def f():\n    a\n    b\n", "\ta\n\tb", "\ta\n\nc", "def f():\n    a\n\nc\n"),
        ("x:\r\n    a\r\n    b", "a\nb\n", "a\nc\n", "x:\r\n    a\r\n    c"),
    ] {
        assert_eq!(edited(file, old, new), (expected.into(), true), "{file:?}");
    }
}

#[test]
fn a_miss_shows_the_nearest_lines() {
    let file = format!("{NINE}fn a() {{\n  keep();\n  more();\n}}\n{NINE}");
    let error = refusal(&file, "fn a() {\n  invented();\n}", "x");
    assert!(error.contains("10\tfn a() {\n11\t  keep();\n12\t  more();\n13\t}\n"), "{error}");
    let error = refusal(&format!("{NINE}total = price * count\n"), "total = price*count", "x");
    assert!(error.contains("10\ttotal = price * count"), "{error}");
}

#[test]
fn several_matches_need_replace_all() {
    assert!(refusal("x\ny\nx\n", "x", "z").contains("2 places (lines 1, 3)"));
    assert!(refusal("x\nx\nx\n", "x\nx", "z").contains("2 places"));
    let fixture = Fixture::new(&[("f", "x\ny\nx\n")]);
    let change = fixture.project.prepare_edit("f".as_ref(), "x", "z", true, &fixture.seen).unwrap();
    assert_eq!((change.new.to_string().as_str(), change.replacements), ("z\ny\nz\n", 2));
    assert_eq!(change.diff(), "@@ -1,3 +1,3 @@\n-x\n+z\n y\n-x\n+z\n");
}

#[test]
fn edits_that_make_no_sense_are_refused() {
    assert!(refusal("a\n", "a", "a").contains("the same"));
    assert!(refusal("a\n", "", "b").contains("old_string is empty"));
    assert!(refusal("", "a", "b").contains("the file is empty"));
    assert!(refusal("a\n", "a", "\0").contains("NUL"));
    assert!(refusal("a\0b", "a", "b").contains("binary"));
    assert!(Fixture::new(&[]).try_edit("f", "a", "b").unwrap_err().contains("does not exist"));
}

#[test]
fn a_write_from_an_old_read_keeps_the_users_change() {
    for saved in [true, false] {
        let fixture = Fixture::new(&[("f", "a=1\nb=1\nc=1\n")]);
        fixture.read("f");
        let document = fixture.document("f");
        if saved {
            fixture.put("f", "a=9\nb=1\nc=1\n")
        } else {
            type_over(&document, "a=1", "a=9")
        }
        assert!(fixture.write("f", "a=1\nb=2\nc=1\n").merged);
        // Neither its own write nor its own edit has shown the agent the user's change.
        fixture.edit("f", "c=1", "c=2");
        fixture.write("f", "a=1\nb=3\nc=2\n");
        assert_eq!(text(&document), "a=9\nb=3\nc=2\n");
        assert_eq!(fixture.disk("f"), if saved { "a=9\nb=3\nc=2\n" } else { "a=1\nb=3\nc=2\n" });
    }
}

#[test]
fn a_write_over_the_users_change_is_refused_once_with_the_difference() {
    let fixture = Fixture::new(&[("f", "a=1\n")]);
    fixture.read("f");
    fixture.put("f", "a=9\n");
    assert!(fixture.try_write("f", "a=2\n").unwrap_err().contains("-a=1\n+a=9\n"));
    assert_eq!(fixture.disk("f"), "a=9\n");
    fixture.write("f", "a=10\n");
    assert_eq!(fixture.disk("f"), "a=10\n");
}

#[test]
fn unsaved_text_is_not_replaced_unread() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    type_over(&fixture.document("f"), "a", "mine");
    assert!(fixture.try_write("f", "b\n").unwrap_err().contains("unsaved"));
    assert_eq!(fixture.read("f"), "mine\n");
    fixture.write("f", "mine, fixed\n");
    fixture.reject_all();
    assert_eq!(fixture.disk("f"), "mine\n");
}

#[test]
fn only_a_real_overlap_stops_a_prepared_change() {
    let fixture = Fixture::new(&[("f", NINE)]);
    let document = fixture.document("f");
    let (near, same) = (fixture.try_edit("f", "2", "two").unwrap(), fixture.try_edit("f", "3", "three").unwrap());
    type_over(&document, "3", "3!");
    fixture.project.apply(&near).unwrap();
    assert!(fixture.project.apply(&same).unwrap_err().to_string().contains("+3!"));
    assert!(text(&document).starts_with("1\ntwo\n3!\n"));
    assert!(fixture.disk("f").starts_with("1\ntwo\n3\n"));
    assert_eq!(fixture.project.unsaved_files(), [fixture.path("f")]);
}
