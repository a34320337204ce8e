//! What only looks the same is matched if it is unique, or named. Also mentions in scripts without spaces.

use benchmate_testkit::{Model, Reply, Sandbox, json, sandbox};

use super::call_each;

const DECOMPOSED: &str = "re\u{301}sume\u{301}/cafe\u{301}.txt";
const COMPOSED: &str = "résumé/café.txt";

#[test]
fn a_name_is_found_in_its_other_spelling_and_gets_no_twin() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write(DECOMPOSED, "one\n");
        sandbox.write("at 9\u{202f}AM.txt", "shot\n");
        sandbox.write("it\u{2019}s", "");
        sandbox.write("it\u{2018}s", "");
    };
    let patch = format!("*** Begin Patch\n*** Update File: {COMPOSED}\n-three\n+four\n*** End Patch");
    let (sandbox, told) = call_each(
        prepare,
        &[
            ("read_file", json!({"path": COMPOSED})),
            ("write_file", json!({"path": COMPOSED, "content": "two\n"})),
            ("edit", json!({"path": COMPOSED, "old_string": "two", "new_string": "three"})),
            ("apply_patch", json!({"input": patch})),
            ("write_file", json!({"path": "résumé/new.txt", "content": "new\n"})),
            ("glob", json!({"pattern": "**/café*"})),
            ("read_file", json!({"path": "at 9 AM.txt"})),
            ("write_file", json!({"path": "it's", "content": "x"})),
        ],
    );
    told[0].is("1\tone");
    told[5].is(DECOMPOSED);
    told[6].is("1\tshot");
    told[7].fails_with("several names look like it");
    assert_eq!(sandbox.read(DECOMPOSED), "four\n");
    assert!(sandbox.exists("re\u{301}sume\u{301}/new.txt"));
    assert_eq!(sandbox.files_under(".").len(), 5);
}

#[test]
fn text_is_found_in_its_other_spelling_and_keeps_it() {
    let edit = |old, new| ("edit", json!({"path": "a.txt", "old_string": old, "new_string": new}));
    let (sandbox, told) = call_each(
        |sandbox| drop(sandbox.write("a.txt", "\u{201c}cafe\u{301}\u{201d} = 1\na\u{a0}b\na\u{202f}b\n")),
        &[("grep", json!({"pattern": "café"})), edit("\"café\" = 1", "\"café\" = 2"), edit("a b", "c")],
    );
    told[0].has("a.txt:1: ");
    told[2].fails_with("not found");
    assert_eq!(sandbox.read("a.txt"), "\u{201c}cafe\u{301}\u{201d} = 2\na\u{a0}b\na\u{202f}b\n");
}

#[test]
fn a_mention_needs_no_spaces_around_it() {
    for (message, attached) in [
        ("解释@a.py的作用", &["a.py"][..]),
        ("比较@a.py和@文档/说明.md，谢谢。", &["a.py", "文档/说明.md"]),
        ("「@a.py:1-1」を見て", &["a.py:1-1"]),
        ("列出@文档里的文件", &["文档"]),
        ("@a.py's author, and @résumé/café.txt.", &["a.py", COMPOSED]),
        ("me@a.py, @a.py.bak, @a.pyc and @文档/没有.md", &[]),
    ] {
        let model = Model::start([Reply::text("Fine.")]);
        let sandbox = sandbox!().with_model(&model);
        ["a.py", "文档/说明.md", DECOMPOSED].iter().for_each(|name| drop(sandbox.write(name, "text\n")));
        sandbox.headless(&["-p", message]).success();
        let sent = model.requests()[0].user_text();
        let names: Vec<_> = sent.split("<file path=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(names, attached, "{message}");
    }
}
