//! Calls in the manner of other agents.

use benchmate_testkit::{Sandbox, json};

use super::call_each;

fn notes(sandbox: &Sandbox) {
    sandbox.write("notes.txt", "one\ntwo\nthree\nfour");
    sandbox.write("a.py", "TWO = 2\n");
}

#[test]
fn names_and_ranges_are_understood() {
    let editor = "str_replace_based_edit_tool";
    let (sandbox, told) = call_each(
        notes,
        &[
            ("view", json!({"file_path": "notes.txt", "offset": "4"})),
            ("read_file", json!({"path": "notes.txt", "start_line": 2, "end_line": 3})),
            (editor, json!({"command": "view", "path": "notes.txt", "view_range": [3, -1]})),
            ("read_file", json!({"path": "notes.txt", "start_line": 3, "end_line": 2})),
            (editor, json!({"command": "str_replace", "path": "notes.txt", "old_str": "two", "new_str": "2"})),
            ("Write", json!({"filePath": "a.json", "content": {"a": 1}})),
        ],
    );
    told[0].is("4\tfour");
    told[1].is("2\ttwo\n3\tthree\n[Lines 2-3 of 4. Read on with offset 4.]");
    told[2].is("3\tthree\n4\tfour");
    told[3].fails_with("lies before");
    told[4].has("Edited notes.txt:2 (+1 -1).");
    assert_eq!(sandbox.read("notes.txt"), "one\n2\nthree\nfour");
    assert_eq!(sandbox.read("a.json").trim_end(), "{\n  \"a\": 1\n}");
}

#[test]
fn greps_flags_are_understood() {
    let (_, told) = call_each(
        notes,
        &[
            ("Grep", json!({"pattern": "two", "-i": true, "-n": true, "output_mode": "content"})),
            ("grep", json!({"query": "two", "case_sensitive": false, "type": "py"})),
            ("Grep", json!({"pattern": "two", "-A": 2, "-B": 1})),
            ("Grep", json!({"pattern": "o", "output_mode": "files_with_matches"})),
            ("Grep", json!({"pattern": "o", "output_mode": "count"})),
            ("Grep", json!({"pattern": "o", "head_limit": 1})),
        ],
    );
    told[0].is("a.py:1: TWO = 2\nnotes.txt:2: two");
    told[1].is("a.py:1: TWO = 2");
    told[2].is("notes.txt-1- one\nnotes.txt:2: two\nnotes.txt-3- three\nnotes.txt-4- four");
    told[3].is("notes.txt");
    told[4].is("notes.txt: 3");
    told[5].has("notes.txt:1: one\n[These are the first 1; there are more: 3 in 1 file.");
}

#[test]
fn only_a_call_that_reads_runs_with_an_argument_ignored() {
    let (sandbox, told) = call_each(
        notes,
        &[
            ("grep", json!({"pattern": "one", "multiline": true})),
            ("write_file", json!({"path": "b.txt", "content": "x", "append": true})),
            ("write_file", json!({"path": "b.txt", "file_path": "c.txt", "content": "x"})),
            ("bash", json!({"command": "touch b.txt", "host": "elsewhere"})),
            (
                "write_file",
                json!({"path": "d.txt", "file_path": "d.txt", "content": "x", "append": false, "explanation": "y"}),
            ),
        ],
    );
    told[0].has("notes.txt:1: one\n(Ignored, since this tool has no such argument: multiline.)");
    told[1].fails_with(
        "Not run, since it would have ignored: append. Call it as write_file(path: string, content: string)",
    );
    told[2].fails_with("ignored: file_path");
    told[3].fails_with("ignored: host");
    told[4].has("Created d.txt");
    assert!(!sandbox.exists("b.txt") && !sandbox.exists("c.txt"));
}
