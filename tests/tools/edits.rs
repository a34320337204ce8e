//! Several edits in one call.

use benchmate_testkit::{Sandbox, json};

use super::call_each;

fn file(sandbox: &Sandbox) {
    sandbox.write("a.txt", "\u{feff}one\r\ntwo\r\nx x\r\nthree");
}

#[test]
fn edits_are_made_in_order_and_keep_the_files_bytes() {
    let more = json!([{"old_string": "1\ntwo", "new_string": "1\n2"}]);
    let foreign =
        json!([{"oldText": "three", "newText": "3"}, {"old_string": "x", "new_string": "y", "replace_all": true}]);
    let created = json!([{"old_string": "", "new_string": "a b\n"}, {"old_string": "b", "new_string": "c"}]);
    let (sandbox, told) = call_each(
        file,
        &[
            ("edit", json!({"path": "a.txt", "old_string": "one", "new_string": "1", "edits": more})),
            ("MultiEdit", json!({"file_path": "a.txt", "edits": foreign.to_string()})),
            ("MultiEdit", json!({"file_path": "new.txt", "edits": created})),
        ],
    );
    told[0].has("Edited a.txt:1 (+2 -2). Replaced 2 places.");
    assert_eq!(sandbox.read("a.txt"), "\u{feff}1\r\n2\r\ny y\r\n3");
    assert_eq!(sandbox.read("new.txt"), "a c\n");
}

#[test]
fn one_bad_edit_stops_all() {
    let with = |second| ("edit", json!({"path": "a.txt", "edits": [{"old_string": "one", "new_string": "1"}, second]}));
    let (sandbox, told) = call_each(
        file,
        &[
            with(json!({"old_string": "four", "new_string": "4"})),
            with(json!({"old_string": "two\nx x\nthree", "new_string": "// ... as before ..."})),
            with(json!({"old_string": "two", "new_string": "2", "regex": true})),
            ("edit", json!({"path": "a.txt", "old_string": "one"})),
            ("replace", json!({"path": "a.txt", "old_string": "x", "new_string": "y", "expected_replacements": 3})),
        ],
    );
    told[0].fails_with("Edit 2 of 2 failed, so none was made. old_string was not found");
    told[1].fails_with("in their place");
    told[2].fails_with("would have ignored: regex");
    told[3].fails_with("new_string");
    told[4].fails_with("Expected 3 matches, and found 2");
    assert_eq!(sandbox.read("a.txt"), "\u{feff}one\r\ntwo\r\nx x\r\nthree");
}
