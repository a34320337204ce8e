//! Text that the model hasn't seen, or has left out, is never dropped by accident.

use std::ops::RangeInclusive;

use benchmate_testkit::{Model, Reply, Sandbox, Value, json, sandbox};

use super::call_each;

fn rows(numbers: RangeInclusive<usize>) -> String {
    numbers.map(|number| format!("r{number}\n")).collect()
}

fn read(offset: usize) -> (&'static str, Value) {
    ("read_file", json!({"path": "data.txt", "offset": offset}))
}

fn write(content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": "data.txt", "content": content}))
}

fn reply((name, arguments): (&str, Value)) -> Reply {
    Reply::call(name, arguments)
}

fn data(content: &str) -> impl FnOnce(&Sandbox) {
    move |sandbox| drop(sandbox.write("data.txt", content))
}

#[test]
fn a_write_after_one_page_is_refused_until_the_rest_is_read() {
    let first = rows(1..=2_000);
    let calls = [read(1), write(&first), write(&first), read(2_001), write(&first)];
    let (sandbox, told) = call_each(data(&rows(1..=2_600)), &calls);
    told[1].fails_with("data.txt would lose 600 lines that you have not seen");
    told[1].fails_with("(lines 2001-2600).\n2001\tr2001\n");
    told[1].fails_with("read_file, offset 2021");
    told[2].fails_with("would lose 580 lines");
    told[4].has("(+0 -600)");
    assert_eq!(sandbox.read("data.txt"), first);
}

#[test]
fn seeing_a_line_twice_is_not_seeing_its_twins() {
    let (sandbox, told) = call_each(data(&"0\n".repeat(2_600)), &[read(1), read(1), write(&"0\n".repeat(2_000))]);
    told[2].fails_with("600 lines");
    assert_eq!(sandbox.read("data.txt"), "0\n".repeat(2_600));
}

#[test]
fn a_file_never_read_can_grow_but_is_replaced_only_knowingly() {
    let calls = [write("new\n"), write("new\n")];
    let (sandbox, told) = call_each(data("mine\n\nand more\n"), &calls);
    told[0].fails_with("(lines 1-3).\n1\tmine\n3\tand more\n");
    told[1].has("Edited");
    assert_eq!(sandbox.read("data.txt"), "new\n");
    call_each(data("mine\n"), &[write("new\nmine\n")]).1[0].has("(+1 -0)");
    call_each(data("\n"), &[write("new\n")]).1[0].has("Edited");
}

#[test]
fn what_was_cut_from_a_line_or_a_result_was_not_seen() {
    let wide = format!("top\n{}\n", "x".repeat(3_000));
    let cut = format!("top\n{}\n", "x".repeat(2_000));
    let (sandbox, told) = call_each(data(&wide), &[read(1), write(&cut), write(&cut)]);
    told[1].fails_with("(line 2).\nSome are too long");
    told[2].fails_with("(line 2)");
    assert_eq!(sandbox.read("data.txt"), wide);

    let cat = ("bash", json!({"command": "cat data.txt"}));
    call_each(data(&rows(1..=30_000)), &[cat.clone(), write("new\n")]).1[1].fails_with("have not seen");
    call_each(data(&rows(1..=300)), &[cat, write("new\n")]).1[1].has("(+1 -300)");
}

#[test]
fn the_models_own_text_counts_as_seen() {
    let edit = |old, new| ("edit", json!({"path": "data.txt", "old_string": old, "new_string": new}));
    let calls =
        [write("a = 1;\nb = f(2);\n"), edit("1", "10"), edit("f(2)", "g(\n  2,\n)"), write("other\n"), write("last\n")];
    let (sandbox, told) = call_each(|_| {}, &calls);
    assert!(told.iter().all(|told| !told.failed), "{told:?}");
    assert_eq!(sandbox.read("data.txt"), "last\n");
    // An edit shows nothing of the rest.
    call_each(data(&rows(1..=50)), &[edit("r50", "end"), write("end\n")]).1[1].fails_with("49 lines");
}

#[test]
fn a_read_in_the_same_reply_comes_too_late() {
    let (name, arguments) = write("new\n");
    let model = Model::start([reply(read(1)).and_call(name, arguments), Reply::text("Oh.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("data.txt", rows(1..=50));
    sandbox.headless(&["-y", "-p", "go"]).success();
    assert_eq!(sandbox.read("data.txt"), rows(1..=50));
}

#[test]
fn attachments_count_across_a_resume_but_not_after_a_compaction_or_an_outside_change() {
    let (old, longer) = (rows(1..=1_000), rows(1..=1_001));
    for (earlier, then_on_disk, is_written) in [
        (&["see @data.txt"][..], &old, true),
        (&["/add data.txt"], &old, true),
        (&["see @data.txt:1-10"], &old, false),
        (&["see @data.txt"], &longer, false),
        (&["see @data.txt", "and on", "/compact"], &old, false),
    ] {
        let model = Model::with(|_| Reply::text("Fine."));
        let sandbox = sandbox!().with_model(&model);
        sandbox.write("data.txt", &old);
        earlier.iter().for_each(|prompt| drop(sandbox.headless(&["-c", "-p", prompt]).success()));
        sandbox.write("data.txt", then_on_disk);
        model.push(reply(write("new\n")));
        sandbox.headless(&["-c", "-y", "-p", "replace it"]).success();
        assert_eq!(sandbox.read("data.txt"), if is_written { "new\n" } else { then_on_disk }, "{earlier:?}");
    }
}

fn functions(numbers: RangeInclusive<usize>) -> String {
    numbers.map(|number| format!("function f{number}() {{\n  log();\n  return 1;\n}}\n\n")).collect()
}

#[test]
fn a_comment_never_takes_the_place_of_the_rest_but_a_rewrite_goes_through() {
    let (all, changed) = (functions(1..=40), functions(1..=1).replace("return 1", "return 2"));
    let write = |content: String| ("write_file", json!({"path": "a.js", "content": content}));
    let edit = |old: String, new: &str| ("edit", json!({"path": "a.js", "old_string": old, "new_string": new}));
    let calls = [
        ("read_file", json!({"path": "a.js"})),
        write(format!("{changed}// ... rest of the file unchanged ...\n")),
        write(format!("{changed}/* 其余不变 */\n")),
        write(format!("// Les autres fonctions restent.\n\n{}", functions(40..=40).replace("log", "warn"))),
        write(format!("{changed}{}", (2..=40).map(|n| format!("function f{n}() {{ ... }}\n")).collect::<String>())),
        edit(functions(1..=3), &format!("{changed}// f2, f3: wie zuvor\n")),
        edit(functions(2..=3), "// ...\n"),
        edit(functions(2..=3), "// f2 and f3 are in b.js now.\n"),
        write("// One function serves for all.\n\n// Any number will do.\nconst f = (n) => n;\n".into()),
    ];
    let (sandbox, told) = call_each(|sandbox| drop(sandbox.write("a.js", &all)), &calls);
    told[1].fails_with("a.js would lose 117 lines, and have `// ... rest of the file unchanged ...` in their place");
    told[2..7].iter().for_each(|told| told.fails_with("in their place"));
    told[7].has("Edited a.js:6");
    told[8].has("Edited a.js:1");
    assert!(sandbox.read("a.js").ends_with("const f = (n) => n;\n"));
}
