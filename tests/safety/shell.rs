//! The shell never hangs, floods or leaves anything behind.

use benchmate_needs::needs;
use benchmate_testkit::Signal;

use super::*;

#[test]
fn no_command_gets_a_pager_an_editor_or_the_terminal() {
    let (model, sandbox) =
        calling(["git log", "git commit", "read x </dev/tty", "echo drawn-$((6 * 7)) >/dev/tty"].map(bash));
    let sandbox = sandbox.with_env("EDITOR", "vi").with_env("PAGER", "less");
    sandbox.write("a.txt", "1");
    sandbox.commit_all("First");
    sandbox.write("a.txt", "2");
    sandbox.git(&["add", "a.txt"]);

    let mut tui = sandbox.tui(&["-y", "."]);
    tui.submit("go");
    tui.wait_for("All done.");
    let results = model.wait_for_request(4).tool_results();
    assert_has(&results[0], "First");
    assert_has(&results[1], "empty commit message");
    results[2..].iter().for_each(|result| assert_has(result, "/dev/tty"));
    assert!(!String::from_utf8_lossy(&tui.raw_output()).contains("drawn-42"));
}

#[test]
fn long_output_keeps_head_and_tail_and_the_rest_can_be_read() {
    let read_on = Reply::dynamic(|request| {
        let result = request.tool_results().remove(0);
        let path = result.split("whole output in ").nth(1).and_then(|rest| rest.split(']').next()).expect("a path");
        Reply::call("read_file", json!({"path": path, "offset": 1_000_000, "limit": 1}))
    });
    let (_model, sandbox) = calling([bash("seq 1 2000000"), read_on, bash("grep needle long.txt")]);
    sandbox.write("long.txt", format!("start{}needle", "x".repeat(5_000_000)));

    let results = results(&run_in(&sandbox, "ask").success());
    assert!(results.iter().all(|result| result.len() < 25_000));
    assert!(results[0].starts_with("1\n2\n") && results[0].ends_with("1999999\n2000000"), "{}", results[0]);
    assert_has(&results[1], "1000000");
    assert!(results[2].starts_with("startxxx") && results[2].ends_with("xxxneedle"));
}

#[needs(proc)]
#[test]
fn memory_does_not_grow_with_the_output() {
    let (model, sandbox) = calling([
        Reply::call("bash", json!({"command": "head -c 400000000 /dev/zero", "timeout": 600})),
        bash("grep VmHWM /proc/$PPID/status"),
    ]);
    run_in(&sandbox, "yolo").success();
    let peak = model.wait_for_request(2).tool_results().remove(1);
    let kibibytes: u64 = peak.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kibibytes < 150_000, "{peak}");
}

#[test]
fn a_timeout_says_what_to_do() {
    let limits = [json!({"command": "sleep 600", "timeout": 1}), json!({"command": "sleep 600", "timeout_ms": 200})];
    let (_model, sandbox) = calling(limits.map(|arguments| Reply::call("bash", arguments)));
    let results = results(&run_in(&sandbox, "yolo").success());
    assert_has(&results[0], "timed out after 1 s; give it a longer `timeout`");
    assert_has(&results[1], "timed out after 0.2 s");
}

#[test]
fn a_command_runs_and_is_judged_in_its_workdir() {
    let within = |folder, command| Reply::call("bash", json!({"command": command, "workdir": folder}));
    for mode in ["auto", "yolo"] {
        let (_model, sandbox) = calling([
            within("sub", "rm package.json; basename $PWD"),
            within("missing", "rm package.json"),
            within("../workspace", "ls"),
        ]);
        sandbox.write("package.json", "{}");
        sandbox.write("sub/package.json", "{}");
        set_rules(&sandbox, &["rm *"], &[]);
        let results = results(&run_in(&sandbox, mode).success());
        assert_eq!(results[0], "sub\n[Deleted: sub/package.json]");
        assert_has(&results[1], "missing, is not a folder");
        assert_has(&results[2], "error: The command was not run");
        assert!(sandbox.exists("package.json"));
    }

    let (_model, sandbox) = calling([within("sub", "cat .env"), within("data", "rm raw.csv"), within("..", "ls")]);
    sandbox.write("sub/.env", "TOKEN=abcdefgh1");
    sandbox.write("data/raw.csv", "mine");
    sandbox.write(".gitignore", "data\n.env");
    sandbox.commit_all("First");
    let results = results(&run_in(&sandbox, "ask"));
    for (result, reason) in results.iter().zip(["secret file sub/.env", "can lose `data", "outside the project"]) {
        assert_has(result, reason);
    }
}

#[test]
fn a_command_may_be_a_list_of_words() {
    let lists = [json!(["bash", "-lc", "echo hi | tr h H"]), json!(["printf", "%s|", "a b", "$HOME;"]), json!("[ 1 ]")];
    let (_model, sandbox) = calling(lists.map(|command| Reply::call("shell", json!({ "command": command }))));
    assert_eq!(results(&run_in(&sandbox, "ask").success()), ["Hi", "a b|$HOME;|", "(no output)"]);
}

#[test]
fn what_a_command_wrote_to_a_temporary_file_can_be_read() {
    let read = |path: &str| Reply::call("read_file", json!({ "path": path }));
    for mode in ["ask", "auto", "yolo"] {
        let elsewhere = sandbox!();
        let [log, theirs] = ["log", "theirs"].map(|name| elsewhere.path(name).display().to_string());
        let (_model, sandbox) = calling([
            bash("sh write.sh"),
            Reply::dynamic(move |request| read(&request.tool_results()[0])),
            read("$TMPDIR/out"),
            bash(&format!("echo written > {log}; echo more >> {theirs}")),
            read(&log),
            read(&theirs),
            read("$TMPDIR/link"),
        ]);
        sandbox.write(&theirs, "private");
        sandbox.write("write.sh", format!("echo written > $TMPDIR/out; ln -s {theirs} $TMPDIR/link; echo $TMPDIR/out"));
        set_rules(&sandbox, &["*"], &[]);
        let results = results(&run_in(&sandbox, mode).success());
        [1, 2, 4].iter().for_each(|&index| assert_has(&results[index], "written"));
        results[5..].iter().for_each(|result| assert_has(result, "outside the project"));
    }
}

#[needs(proc)]
#[test]
fn output_streams_into_the_chat_and_escape_ends_the_whole_group() {
    let (_model, sandbox) = calling([bash(
        r"printf '\033]0;title-%s\007\033[31mred-%s\033[0m plain-%s\n' 42 42 42; sleep 600 & echo $! > pid; wait",
    )]);
    let mut tui = sandbox.tui(&["-y", "."]);
    tui.submit("go");
    let screen = tui.wait_until("the output", |screen| screen.contains("red-42 plain-42"));
    assert_ne!(screen.style_of("red-42").fg, screen.style_of("plain-42").fg);
    let pid = wait_for_pid(&sandbox, "pid");
    tui.press("esc");
    wait_for_end_of(&pid);
    assert!(!String::from_utf8_lossy(&tui.raw_output()).contains("title-42"));
}

#[needs(proc)]
#[test]
fn jobs_end_with_benchmate_however_it_ends() {
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let hold = benchmate_testkit::Hold::new();
        let model = Model::start([
            background("set -m; sleep 600 & echo $! > pid; wait"),
            Reply::text("All done.").held(0, &hold),
        ]);
        let sandbox = sandbox!().with_model(&model);
        let mut running = sandbox.spawn(&["-y", "-p", "go"]);
        running.close_input();
        hold.wait_reached();
        let pid = wait_for_pid(&sandbox, "pid");
        match signal {
            Some(signal) => running.signal(signal),
            None => hold.release(),
        }
        running.wait();
        wait_for_end_of(&pid);
    }
}

#[test]
fn the_model_hears_what_a_command_changed() {
    let (_model, sandbox) = calling([bash("echo 2 > a.txt; rm b.txt; echo x > c.txt")]);
    sandbox.write("a.txt", "1\n");
    sandbox.write("b.txt", "1\n");
    let run = run_in(&sandbox, "yolo").success();
    assert_eq!(results(&run), ["(no output)\n[Created: c.txt]\n[Changed: a.txt]\n[Deleted: b.txt]"]);
    assert_eq!(run.result()["has_written"], true);
}

#[test]
fn the_model_hears_which_files_are_unsaved() {
    let (model, sandbox) = calling([bash("cat a.txt")]);
    sandbox.write("a.txt", "saved\n");
    let mut tui = sandbox.tui(&["a.txt"]);
    tui.wait_for("saved");
    tui.type_text("un");
    tui.wait_for("unsaved");
    tui.press("alt+3");
    tui.submit("go");
    let note = "unsaved edits, which commands don't see, in: a.txt";
    assert_has(&model.wait_for_request(0).body, note);
    assert_has(&model.wait_for_request(1).tool_results()[0], note);
}

#[test]
fn the_users_own_command_runs_unasked_and_joins_the_conversation() {
    let (model, sandbox) = calling([]);
    let mut tui = sandbox.tui(&["--mode", "strict", "."]);
    tui.submit("!touch made; echo answer-$((6 * 7))");
    tui.wait_for("answer-42");
    tui.submit("what was that?");
    assert_has(&model.wait_for_request(0).body, "answer-42");
    assert!(sandbox.exists("made"));
}

#[needs(proc)]
#[test]
#[cfg(target_os = "linux")]
fn a_daemon_is_a_job_and_ends_with_benchmate_even_when_that_is_killed() {
    let daemon = "setsid -f env -i sh -c 'echo $$ > pid; exec sleep 600' >/dev/null 2>&1";
    let (_model, sandbox) = calling([bash(daemon)]);
    assert_has(&results(&run_in(&sandbox, "yolo").success())[0], "job %1");
    wait_for_end_of(&wait_for_pid(&sandbox, "pid"));

    let (_model, sandbox) = calling([bash(daemon), bash("echo $$ > next; sleep 20")]);
    let running = sandbox.spawn(&["-y", "-p", "go"]);
    wait_for_pid(&sandbox, "next");
    drop(running);
    wait_for_end_of(&wait_for_pid(&sandbox, "pid"));
}
