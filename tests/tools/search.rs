//! No search denies what exists.

use benchmate_testkit::{Sandbox, Value, json};

use super::call_each;

fn grep(pattern: &str) -> (&'static str, Value) {
    ("grep", json!({"pattern": pattern}))
}

#[test]
fn case_context_files_and_folders() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("src/a.txt", "1\nhit\n3\nHIT\n5\n6\n7\nhit\n");
        sandbox.write("b.md", "hit\n");
    };
    let (_, told) = call_each(
        prepare,
        &[
            ("grep", json!({"pattern": "hit", "path": "src", "ignore_case": true, "context": 1})),
            ("grep", json!({"pattern": "hit", "files_only": true, "glob": "*.md,*.txt"})),
            ("grep", json!({"pattern": "HIT", "path": "src", "glob": "src/*.txt"})),
            ("glob", json!({"pattern": "*", "path": "src"})),
            ("glob", json!({"pattern": "*", "path": ".."})),
            ("glob", json!({"pattern": "**/src"})),
            ("grep", json!({"pattern": "hit", "glob": "src/", "files_only": true})),
        ],
    );
    let rows = ["-1- 1", ":2: hit", "-3- 3", ":4: HIT", "-5- 5\n--", "-7- 7", ":8: hit"];
    told[0].is(&rows.map(|row| format!("src/a.txt{row}")).join("\n"));
    told[1].is("b.md\nsrc/a.txt");
    told[2].is("src/a.txt:4: HIT");
    told[3].is("src/a.txt");
    told[4].fails_with("outside the project");
    told[5..].iter().for_each(|told| told.is("src/a.txt"));
}

#[test]
fn installed_packages_are_left_out_unless_asked_for() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("fixtures/node_modules/kept.js", "parse()\n");
        sandbox.commit_all("Start");
        for top in [".venv", "backend"] {
            sandbox.write(format!("{top}/pyvenv.cfg"), "home = /usr/bin\n");
            sandbox.write(format!("{top}/lib/python3/site-packages/x.py"), "parse()\nonly_here()\n");
        }
        sandbox.write("backend/app.py", "parse()\n");
        sandbox.write("node_modules/x/index.js", "parse()\n");
    };
    let (_, told) = call_each(
        prepare,
        &[
            grep("parse"),
            ("ast_search", json!({"pattern": "parse()"})),
            grep("only_here"),
            ("grep", json!({"pattern": "only_here", "path": ".venv/lib"})),
            ("grep", json!({"pattern": "only_here", "path": ".venv"})),
        ],
    );
    told[..2].iter().for_each(|told| told.is("backend/app.py:1: parse()\nfixtures/node_modules/kept.js:1: parse()"));
    told[2]
        .has("No matches.\n[Ignored files, installed packages and links were left out, such as .venv/lib, backend/lib");
    told[3..].iter().for_each(|told| told.is(".venv/lib/python3/site-packages/x.py:2: only_here()"));
}

#[test]
fn a_cut_result_gives_counts_by_file() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("a.txt", "hit\n".repeat(250));
        sandbox.write("z.txt", "hit\n".repeat(300));
    };
    call_each(prepare, &[grep("hit")]).1[0]
        .has("a.txt:200: hit\n[These are the first 200; there are more: 550 in 2 files. Narrow the search. Most are in: z.txt (300), a.txt (250)]");
}

#[test]
fn a_tracked_file_is_found_whatever_gitignore_says() {
    let prepare = |sandbox: &Sandbox| {
        ["dist/kept.py", "dist/gone.py", "a.gen.py", "quiet.py"]
            .iter()
            .for_each(|name| drop(sandbox.write(name, "hit()\n")));
        sandbox.commit_all("Start");
        std::fs::remove_file(sandbox.path("dist/gone.py")).unwrap();
        sandbox.write(".gitignore", "dist/\n*.gen.py\n");
        sandbox.write(".ignore", "quiet.py\n");
        sandbox.write("dist/built.py", "hit()\n");
    };
    let (_, told) = call_each(
        prepare,
        &[
            grep("hit"),
            ("ast_search", json!({"pattern": "hit()"})),
            ("glob", json!({"pattern": "*.py"})),
            ("grep", json!({"pattern": "hit", "glob": "!dist"})),
        ],
    );
    told[..2].iter().for_each(|told| told.is("a.gen.py:1: hit()\ndist/kept.py:1: hit()"));
    told[2].is("a.gen.py\ndist/kept.py");
    told[3].is("a.gen.py:1: hit()");
}

#[test]
fn a_rule_above_the_project_that_hides_all_of_it_does_not_count() {
    for (is_repository, rules) in [(false, "*\n"), (true, "*\n"), (true, "project/\n"), (false, "*\n!*/\n")] {
        let prepare = |sandbox: &Sandbox| {
            sandbox.write("../.gitignore", rules);
            if is_repository {
                sandbox.git(&["init", "--quiet", ".."]);
            }
            sandbox.write(".gitignore", "*.log\n/src/out\n");
            ["src/a.py", "src/a.log", "src/out/b.py"].iter().for_each(|name| drop(sandbox.write(name, "hit()\n")));
        };
        let calls = [
            grep("hit"),
            ("grep", json!({"pattern": "hit", "path": "src"})),
            ("ast_search", json!({"pattern": "hit()"})),
        ];
        call_each(prepare, &calls).1.iter().for_each(|told| told.is("src/a.py:1: hit()"));
    }
}

#[test]
fn other_encodings_are_searched_as_the_text_that_they_are() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("gbk.py", b"# \xb6\xc1\xc8\xa1\xc5\xe4\xd6\xc3\xce\xc4\xbc\xfe note\n");
        sandbox.write("short.txt", b"\xd6\xd0\xce\xc4\n");
        sandbox.write("latin.txt", b"un caf\xe9 au lait\n");
        sandbox.write("wide.txt", b"\xff\xfe\x2d\x4e\x87\x65\n\0");
    };
    let (_, told) = call_each(prepare, &[grep("配置"), grep("#.+note"), grep("中文"), grep("café")]);
    told[..2].iter().for_each(|told| told.is("gbk.py:1: # 读取配置文件 note"));
    told[2].is("short.txt:1: 中文\nwide.txt:1: 中文");
    told[3].is("latin.txt:1: un café au lait");
}

#[test]
fn what_cannot_be_searched_gets_its_reason() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("a.py", "foo.bar(\n");
        sandbox.write("blob.bin", b"\0needle");
        std::os::unix::fs::symlink("a.py", sandbox.path("link.md")).unwrap();
    };
    let (_, told) = call_each(
        prepare,
        &[
            grep(r"(?<=foo\.)bar"),
            grep("foo|bar("),
            grep(r"foo\|baz"),
            grep("needle"),
            ("glob", json!({"pattern": "*.md"})),
            grep(r"a\nb"),
        ],
    );
    told[0].fails_with("look-behind");
    told[1].fails_with("unclosed group");
    told[2].has("For alternatives, write `|`");
    told[3].has("[Not searched, being binary: blob.bin.]");
    told[4].is("link.md");
    told[5].fails_with("within one line");
}
