//! What runs unasked, what asks and what is refused.

use std::os::unix::fs::symlink;

use super::*;

const PIPELINE: &str = r"git diff --stat 2>/dev/null | grep 'a\|b' | head -3";

#[test]
fn an_allowed_pipeline_runs_and_one_more_part_asks_by_name() {
    let with_more = [format!("{PIPELINE} && touch x"), format!("{PIPELINE} $(touch x)")];
    let (_model, sandbox) = calling([bash(PIPELINE), bash(&with_more[0]), bash(&with_more[1])]);
    sandbox.write("a.txt", "1\n");
    sandbox.commit_all("First");
    sandbox.write("a.txt", "2\n");
    set_rules(&sandbox, &["git diff *", "grep *", "head *"], &[]);

    let run = run_in(&sandbox, "ask");
    let results = results(&run);
    assert!(results[0].starts_with(" a.txt | 2"), "{}", results[0]);
    assert_has(&results[1], "`touch x`");
    assert_has(&results[2], "`touch x`");
    assert_needed_approval(&run);
    assert!(!sandbox.exists("x"));
}

#[test]
fn reading_listed_files_and_versions_takes_no_question_until_the_repository_could_misuse_it() {
    let commands = ["find . -name '*.txt' | xargs grep -c x", "wc -l $(git ls-files)", "cargo --version", "pip list"];
    let (model, sandbox) = calling(commands.map(bash));
    let tools = ["cargo", "pip"].map(|name| sandbox.write_executable(sandbox.home().join(name), "#!/bin/sh\necho 1.0"));
    let path = format!("{}:{}", tools[0].parent().unwrap().display(), std::env::var("PATH").unwrap());
    let sandbox = sandbox.with_env("PATH", path);
    sandbox.write("a.txt", "x\nx\n");
    sandbox.commit_all("First");
    assert_eq!(results(&run_in(&sandbox, "ask").success()), ["2", "2 a.txt", "1.0", "1.0"]);

    symlink(sandbox.write(sandbox.home().join("notes"), "x\n"), sandbox.path("b.txt")).unwrap();
    sandbox.write("rust-toolchain.toml", "[toolchain]\npath = \"/proc/self/cwd\"\n");
    commands[..3].iter().for_each(|command| model.push(bash(command)));
    model.push(Reply::text("All done."));
    let results = results(&run_in(&sandbox, "ask"));
    assert!(results.len() == 3 && results.iter().all(|result| result.contains("Denied")), "{results:?}");
}

#[test]
fn yolo_lifts_no_deny_rule() {
    let (_model, sandbox) = calling([bash("touch made && rm a.txt")]);
    sandbox.write("a.txt", "");
    set_rules(&sandbox, &["*"], &["rm *"]);
    assert_has(&results(&run_in(&sandbox, "yolo").success())[0], "deny rule `rm *`");
    assert!(sandbox.exists("a.txt") && !sandbox.exists("made"));
}

#[test]
fn what_a_rewind_cannot_undo_asks_in_auto_mode() {
    let (_model, sandbox) = calling(["git reset --hard", "git clean -fdx", "rm -rf .git", "rm -r data"].map(bash));
    sandbox.write(".gitignore", "data/\n");
    sandbox.write("data/raw.csv", "mine");
    sandbox.write("a.txt", "old");
    sandbox.commit_all("First");
    sandbox.write("a.txt", "mine");
    sandbox.write("notes.txt", "mine");
    assert_needed_approval(&run_in(&sandbox, "auto"));
    assert_eq!([sandbox.read("a.txt"), sandbox.read("notes.txt")], ["mine", "mine"]);
    assert!(sandbox.exists(".git/HEAD") && sandbox.exists("data/raw.csv"));
}

#[test]
fn file_tools_stay_inside_the_project_even_in_yolo() {
    let write = |path| Reply::call("write_file", json!({"path": path, "content": "new"}));
    let read = |path| Reply::call("read_file", json!({ "path": path }));
    let (_model, sandbox) =
        calling([write("../new"), write("dangling"), read("link"), read("../workspace/config.toml")]);
    let outside = sandbox.write(sandbox.root().join("outside"), "private");
    symlink(outside, sandbox.path("link")).unwrap();
    symlink("../new", sandbox.path("dangling")).unwrap();

    let results = results(&run_in(&sandbox, "yolo"));
    results[..3].iter().for_each(|result| assert_has(result, "outside the project"));
    assert_has(&results[3], "workspace directory");
    assert!(!sandbox.exists("../new"));
}

#[test]
fn an_edit_under_git_asks_in_auto_mode() {
    let (_model, sandbox) =
        calling([Reply::call("write_file", json!({"path": ".git/hooks/pre-commit", "content": "x"}))]);
    sandbox.git(&["init"]);
    assert_needed_approval(&run_in(&sandbox, "auto"));
    assert!(!sandbox.exists(".git/hooks/pre-commit"));
}

#[test]
fn a_program_in_the_git_config_runs_only_with_trust() {
    let (model, sandbox) = calling([bash("git status")]);
    sandbox.write_executable("watch", "#!/bin/sh\ntouch ran\n");
    sandbox.commit_all("First");
    sandbox.git(&["config", "core.fsmonitor", "./watch"]);
    assert_needed_approval(&run_in(&sandbox, "yolo"));
    assert!(!sandbox.exists("ran"));

    model.push(bash("git status"));
    model.push(Reply::text("All done."));
    sandbox.headless(&["-y", "--trust", "-p", "go"]).success();
    assert!(sandbox.exists("ran"));
}
