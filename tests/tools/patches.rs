//! `apply_patch`.

use std::os::unix::fs::PermissionsExt;

use benchmate_project::{ChangeSet, Project, Seen};
use benchmate_testkit::{Model, Reply, Sandbox, Value, json, sandbox, wait_until};

use super::call_each;

const APP: &str = "class A:\n    def run(self):\n        return 1\n\nclass B:\n    def run(self):\n        return 1\n";
const ALL_KINDS: &str = "*** Add File: docs/new.txt\n+new\n\
    *** Update File: run.sh\n*** Move to: bin/go.sh\n@@\n-echo old\n+echo new\n\
    *** Delete File: gone.txt\n\
    *** Update File: app.py\n@@ class B\n@@     def run(self):\n-        return 1\n+        return 2\n";

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({"input": envelope(body)}))
}

fn project(sandbox: &Sandbox) {
    sandbox.write("app.py", APP);
    sandbox.write("gone.txt", "bye\n");
    sandbox.write_executable("run.sh", "echo old\n");
    sandbox.commit_all("Start");
}

#[track_caller]
fn is_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(sandbox.run(&["review", "--json"]).stdout, "");
}

#[track_caller]
fn has_all_kinds(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("app.py"), format!("{}2\n", &APP[..APP.len() - 2]));
    assert_eq!((sandbox.read("docs/new.txt"), sandbox.read("bin/go.sh")), ("new\n".into(), "echo new\n".into()));
    assert_ne!(sandbox.path("bin/go.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(!sandbox.exists("gone.txt") && !sandbox.exists("run.sh"));
}

fn with_patch(body: &str) -> (Model, Sandbox) {
    let (name, arguments) = patch(body);
    let model = Model::start([Reply::call(name, arguments), Reply::text("Over.")]);
    let sandbox = sandbox!().with_model(&model);
    project(&sandbox);
    (model, sandbox)
}

#[test]
fn every_kind_of_section_is_applied_and_can_be_rejected() {
    let (sandbox, told) = call_each(project, &[patch(ALL_KINDS)]);
    for line in ["Moved run.sh to bin/go.sh.", "Created docs/new.txt", "Edited app.py:7 (+1 -1).", "Deleted gone.txt"] {
        told[0].has(line);
    }
    has_all_kinds(&sandbox);
    sandbox.run(&["review", "--reject", "."]).success();
    is_untouched(&sandbox);
    assert!(!sandbox.exists("bin") && !sandbox.exists("docs"));
}

#[test]
fn a_binary_file_is_deleted_and_a_reject_brings_it_back() {
    const BYTES: &[u8] = b"\x89PNG\0\0\x01\xff";
    let prepare = |sandbox: &Sandbox| {
        project(sandbox);
        sandbox.write("logo.png", BYTES);
    };
    let (sandbox, told) = call_each(prepare, &[patch("*** Delete File: logo.png\n")]);
    told[0].has("Deleted logo.png (binary).");
    assert!(!sandbox.exists("logo.png"));
    sandbox.run(&["review", "--reject", "."]).success();
    assert_eq!(sandbox.read_bytes("logo.png"), BYTES);
}

#[test]
fn a_deleted_binary_file_comes_back_if_the_next_has_changed_meanwhile() {
    let sandbox = sandbox!();
    let (first, second) = (sandbox.write("a.bin", b"\0a"), sandbox.write("b.bin", b"\0b"));
    let state = sandbox!();
    let (project, seen) = (Project::open(&sandbox.path("."), &state.path("state")), Seen::default());
    let removals = [&first, &second].map(|path| project.prepare_removal(path, &seen).unwrap()).into();
    sandbox.write("b.bin", b"\0new");
    let error = project.apply_all(&ChangeSet { removals, ..ChangeSet::default() }, &seen).unwrap_err();
    assert!(error.to_string().contains("The other files are as they were"), "{error}");
    assert_eq!([sandbox.read_bytes("a.bin"), sandbox.read_bytes("b.bin")], [&b"\0a"[..], b"\0new"]);
}

#[test]
fn a_fault_in_the_last_file_leaves_all_as_they_were() {
    let faults = [
        ("*** Update File: app.py\n-nowhere\n+x\n", "In app.py: The lines of hunk 1 were not found"),
        ("*** Update File: missing.py\n-a\n+b\n", "missing.py does not exist"),
        ("*** Delete File: missing.py\n", "missing.py does not exist"),
        ("*** Add File: ../outside.txt\n+x\n", "outside the project"),
        ("*** Add File: app.py/inside.txt\n+x\n", "The other files are as they were"),
        ("*** Add File: bin/go.sh\n+x\n", "shares a path"),
        ("*** Add File: a.txt\nno plus\n", "line 16 of the patch, `no plus`, must start with +"),
    ];
    let mut calls: Vec<_> = faults.iter().map(|(fault, _)| patch(&format!("{ALL_KINDS}{fault}"))).collect();
    calls.push(("apply_patch", json!({"input": format!("*** Begin Patch\n{ALL_KINDS}")})));
    calls.push(patch("*** Update File: run.sh\n*** Move to: app.py\n"));
    calls.push(patch("*** Delete File: gone.txt\n*** Update File: app.py\n-        return 1\n+        return 2\n"));
    let (sandbox, told) = call_each(project, &calls);
    told.iter().zip(faults).for_each(|(told, (_, error))| told.fails_with(error));
    told[7].fails_with("may be cut off");
    told[8].fails_with("a move replaces nothing");
    told[9].fails_with("fits in several places (lines 3, 7)");
    is_untouched(&sandbox);
    assert!(!sandbox.exists("docs"));
}

#[test]
fn hunks_are_placed_as_they_were_meant_and_bytes_are_kept() {
    let cases: [(&[u8], &str, &[u8]); 14] = [
        (b"\xef\xbb\xbfa\r\nb\r\nc", " a\n-b\n+x\n+y\n c\n", b"\xef\xbb\xbfa\r\nx\r\ny\r\nc"),
        (b"a\nb\r\nc\n", "-c\n+d\n", b"a\nb\r\nd\n"),
        (b"a\nb", " b\n+c\n*** End of File\n", b"a\nb\nc"),
        (b"un caf\xe9 au lait\nb\n", " un café au lait\n-b\n+é\n", b"un caf\xe9 au lait\n\xe9\n"),
        (b"\xff\xfea\0\n\0", "-a\n+b\n", b"\xff\xfeb\0\n\0"),
        (b"a  \nb\n", " a\n-b\n+c\n", b"a  \nc\n"),
        ("it\u{2019}s\nb\n".as_bytes(), " it's\n-b\n+c\n", "it\u{2019}s\nc\n".as_bytes()),
        (b"if a:\n\tb\n\tc\n", "     b\n-    c\n+    d\n", b"if a:\n\tb\n\td\n"),
        (b"x\ny\nx\n", "-x\n+z\n*** End of File\n", b"x\ny\nz\n"),
        (b"x\ny\nx\n", "@@\n-x\n+1\n\n@@\n-x\n+2\n\n", b"1\ny\n2\n"),
        (b"a\nb\n", "@@\n-b\n+2\n@@ -1,1 +1,1 @@\n-a\n+1\n", b"1\n2\n"),
        (b"a\nb\n", "@@ a\n+between\n@@\n+last\n", b"a\nbetween\nb\nlast\n"),
        (b"a\n\nb\n", " a\n\n-b\n+c\n \n", b"a\n\nc\n"),
        (b"", "+first\n", b"first\n"),
    ];
    let body: String =
        (0..).zip(cases).map(|(n, (_, hunks, _))| format!("*** Update File: {n}.txt\n{hunks}")).collect();
    let prepare =
        |sandbox: &Sandbox| (0..).zip(cases).for_each(|(n, (old, ..))| drop(sandbox.write(format!("{n}.txt"), old)));
    let (sandbox, told) = call_each(prepare, &[patch(&body)]);
    told[0].has("Edited 0.txt");
    for (n, (_, hunks, new)) in (0..).zip(cases) {
        assert_eq!(
            sandbox.read_bytes(format!("{n}.txt")).escape_ascii().to_string(),
            new.escape_ascii().to_string(),
            "{hunks}"
        );
    }
}

#[test]
fn unseen_text_is_not_dropped_and_a_link_is_not_its_target() {
    let prepare = |sandbox: &Sandbox| {
        std::os::unix::fs::symlink("app.py", sandbox.path("link.py")).unwrap();
        project(sandbox);
    };
    let (sandbox, told) = call_each(
        prepare,
        &[
            patch("*** Add File: gone.txt\n+new\n"),
            patch("*** Delete File: app.py\n*** Add File: app.py\n+new\n"),
            patch(
                "*** Update File: app.py\n class B:\n-    def run(self):\n-        return 1\n+    # ... as before ...\n",
            ),
            patch("*** Delete File: link.py\n"),
            patch("*** Add File: gone.txt\n+new\n"),
        ],
    );
    told[..2].iter().for_each(|told| told.fails_with("that you have not seen"));
    told[2].fails_with("in their place");
    told[3].fails_with("is a link");
    told[4].has("Edited gone.txt");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M gone.txt\n");
}

#[test]
fn a_patch_in_a_command_is_a_patch() {
    let add = |name: &str| envelope(&format!("*** Add File: {name}\n+$HOME's\n"));
    let here = |name| format!("apply_patch <<'EOF'\n{}EOF\n", add(name));
    let (sandbox, told) = call_each(
        |_| {},
        &[
            ("bash", json!({"command": here("a")})),
            (
                "shell",
                json!({"command": ["bash", "-lc", format!("cd 'in ner' && {}", here("b"))], "workdir": "sub", "timeout_ms": 9}),
            ),
            ("shell", json!({"command": ["apply_patch", add("c")]})),
            ("bash", json!({"command": format!("apply_patch '{}'", add("d").replace('\'', r"'\''"))})),
            ("bash", json!({"command": format!("{}touch ran", here("e"))})),
            ("bash", json!({"command": format!("cat > guide <<'TEXT'\n{}TEXT", here("f"))})),
        ],
    );
    for name in ["a", "sub/in ner/b", "c", "d"] {
        assert_eq!(sandbox.read(name), "$HOME's\n");
    }
    told[4].fails_with("Send the patch by itself");
    assert_eq!(sandbox.read("guide"), here("f"));
    assert!(!["e", "ran", "f"].iter().any(|name| sandbox.exists(name)));
}

#[test]
fn every_file_passes_the_gate_and_the_hooks() {
    let hook = "[[hooks.before_tool]]\nmatch = 'Edit|Write'\ncommand = '! grep -q gone.txt'";
    for (flags, config, extra, refusal) in [
        (&["--mode", "ask"][..], "", "", "nobody is there"),
        (&["--mode", "plan"], "", "", "Plan mode"),
        (&["--mode", "auto"], "", "*** Add File: .git/hooks/pre-commit\n+x\n", "nobody is there"),
        (&["-y"], hook, "", "hook blocked"),
        (&["-y", "--tools", "read_file,grep"], "", "", "no tool 'apply_patch'"),
    ] {
        let (model, sandbox) = with_patch(&format!("{ALL_KINDS}{extra}"));
        let sandbox = sandbox.with_config(config);
        sandbox.headless(&[flags, &["-p", "go"]].concat());
        let result = model.requests()[1].tool_results().remove(0);
        assert!(result.contains(refusal), "{result}");
        is_untouched(&sandbox);
    }
}

#[test]
fn in_ask_mode_nothing_is_written_until_it_is_accepted() {
    for (key, confirm, is_accepted) in [("A", "a", true), ("R", "r", false)] {
        let (model, sandbox) = with_patch(ALL_KINDS);
        let mut tui = sandbox.tui_sized(&["."], 170, 40);
        tui.submit("go");
        tui.wait_for("This deletes gone.txt (1 line)");
        tui.press("ctrl+r");
        tui.press("y");
        tui.wait_for("Review this change");
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
        tui.press(key);
        tui.wait_for("3 hunks in 3 files?");
        tui.press(confirm);
        let result = model.wait_for_request(1).tool_results().remove(0);
        if is_accepted {
            has_all_kinds(&sandbox);
        } else {
            assert!(result.contains("rejected the change to app.py"), "{result}");
            is_untouched(&sandbox);
        }
    }
}

#[test]
fn a_file_is_not_deleted_if_part_of_its_patch_is_rejected() {
    let (model, sandbox) =
        with_patch("*** Add File: a.txt\n+a\n*** Add File: b.txt\n+bye\n*** Delete File: gone.txt\n");
    let mut tui = sandbox.tui_sized(&["."], 170, 40);
    tui.submit("go");
    tui.wait_for("This deletes gone.txt");
    tui.press("ctrl+r");
    tui.press("y");
    tui.wait_for("Review this change");
    // A hunk that has just arrived ignores keys for a moment. Spare ones only become the comment.
    wait_until("the prompt", || {
        tui.press("c");
        tui.text().contains("Tell the agent what is wrong")
    });
    tui.press("enter");
    wait_until("the other file", || {
        tui.press("y");
        sandbox.exists("b.txt")
    });
    let result = model.wait_for_request(1).tool_results().remove(0);
    assert!(
        result.contains("no file was moved or deleted") && result.contains("rejected the change to a.txt"),
        "{result}"
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? b.txt\n");
}

#[test]
fn it_is_offered_to_the_models_that_know_it() {
    let model = Model::with(|_| Reply::text("Hello."));
    let names = [("gpt-5.1-codex", true), ("openai/gpt-oss-120b", true), ("gpt-4o", false), ("claude-sonnet-5", false)];
    let listed: Vec<_> = names.iter().map(|(id, _)| json!({"id": id})).collect();
    model.route("GET", "/v1/models", move |_| Reply::json(json!({"data": listed})));
    let sandbox = sandbox!().with_model(&model);
    for (index, (name, is_offered)) in names.into_iter().enumerate() {
        sandbox.headless(&["--model", name, "-p", "hi"]).success();
        let request = &model.requests()[index];
        let offers = |tool: &str| request.tool_names().iter().any(|name| name == tool);
        assert_eq!(
            (offers("apply_patch"), request.system().contains("apply_patch"), offers("edit")),
            (is_offered, is_offered, !is_offered)
        );
    }
}
