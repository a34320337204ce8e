//! What servers do that has misled other clients, on a mock.

use std::sync::atomic::{AtomicBool, Ordering};

use benchmate_testkit::{Reply, Value, json};

use super::mock::{Mock, Peer, address, is_new_text};
use super::{about, diagnostics, edit, has, lacks, lsp, results, without_servers};

fn locations(peer: &Peer, message: &Value, word: &str) -> Value {
    peer.ranges(message, word).into_iter().map(|range| json!({"uri": address(message), "range": range})).collect()
}

#[test]
fn a_verdict_names_only_the_errors_that_are_new() {
    let pushing = |peer: &mut Peer, method: &str, message: &Value| {
        if is_new_text(method) {
            peer.publish(message, message["params"]["textDocument"]["version"].clone(), peer.errors(message));
        }
        false
    };
    let pushes = Mock::start(without_servers(), "", json!({}), pushing);
    let pulls = Mock::start(without_servers(), "", json!({"diagnosticProvider": {}}), Peer::answers_pull);
    for (sandbox, mock) in [pushes, pulls] {
        sandbox.write("a.py", "a = 1\r\nb = bad\r\n");
        let [moved, added, mended] = results(
            &sandbox,
            [
                edit("a.py", "a = 1", "a = 1\nc = 2"),
                edit("a.py", "c = 2", "c = '😀', bad"),
                edit("a.py", "b = bad", ""),
            ],
        );
        has(&moved, "Check: clean (mock).");
        has(&added, "Check: 1 new error:\nline 2:10: this is wrong");
        has(&mended, "Check: clean (mock).");
        assert_eq!(mock.heard("textDocument/didOpen").len(), 1);
    }
}

#[test]
fn errors_for_an_older_version_are_dropped_and_silence_is_not_clean() {
    let late = |peer: &mut Peer, method: &str, message: &Value| {
        if is_new_text(method) {
            let earlier = message["params"]["textDocument"]["version"].as_i64().unwrap() - 1;
            peer.publish(message, earlier.into(), peer.errors(message));
        }
        false
    };
    let late = Mock::start(without_servers(), "verdict_seconds = 0.3", json!({}), late);
    let silent = Mock::start(without_servers(), "verdict_seconds = 0.3", json!({}), |_, _, _| false);
    for (sandbox, _) in [late, silent] {
        sandbox.write("a.py", "a = 1\n");
        let [first, second, broken] =
            results(&sandbox, [edit("a.py", "1", "bad"), edit("a.py", "bad", "2"), edit("a.py", "2", "= 2")]);
        for result in [first, second] {
            has(&result, "Check: not checked");
            lacks(&result, "clean");
            lacks(&result, "this is wrong");
        }
        has(&broken, "1 new error:\nline 1:");
    }
}

#[test]
fn a_server_that_names_no_version_is_heard_out() {
    let (sandbox, _) = Mock::start(without_servers(), "", json!({}), |peer, method, message| {
        if is_new_text(method) {
            peer.publish(message, Value::Null, peer.errors(message));
        }
        false
    });
    sandbox.write("a.py", "a = 1\n");
    let [broken, mended] = results(&sandbox, [edit("a.py", "1", "bad"), edit("a.py", "bad", "2")]);
    has(&broken, "1 new error");
    has(&mended, "Check: clean (mock).");
}

#[test]
fn the_servers_own_requests_are_answered_and_indexing_is_not_nothing_found() {
    let options = "request_seconds = 2\nsettings.mock.depth = 3";
    let (sandbox, _) =
        Mock::start(without_servers(), options, json!({"referencesProvider": true}), |peer, method, message| {
            if method != "textDocument/references" {
                return false;
            }
            let registration = json!({"registrations": [{"id": "1", "method": "workspace/didChangeConfiguration"}]});
            assert_eq!(peer.ask("client/registerCapability", registration).0.get("result"), Some(&Value::Null));
            let sections = json!({"items": [{"section": "mock.depth"}, {"section": "other"}]});
            assert_eq!(peer.ask("workspace/configuration", sections).0["result"], json!([3, null]));
            assert_eq!(peer.ask("mock/unknown", json!({})).0["error"]["code"], -32601);
            assert_eq!(peer.ask("workspace/applyEdit", json!({"edit": {}})).0["result"]["applied"], false);
            assert_eq!(
                peer.ask("window/workDoneProgress/create", json!({"token": 7})).0.get("result"),
                Some(&Value::Null)
            );
            peer.notify("$/progress", json!({"token": 7, "value": {"kind": "begin", "title": "Indexing"}}));
            peer.reply(message, json!([]));
            true
        });
    sandbox.write("a.py", "def f(): pass\n");
    let [answer] = results(&sandbox, [about("references", "f")]);
    has(&answer, "mock is still indexing");
    lacks(&answer, "No references");
}

#[test]
fn early_answers_are_asked_for_again() {
    let (modified, indexed) = (AtomicBool::new(false), AtomicBool::new(false));
    let (sandbox, _) =
        Mock::start(without_servers(), "", json!({"referencesProvider": true}), move |peer, method, message| {
            if method != "textDocument/references" {
                return false;
            }
            if !modified.swap(true, Ordering::SeqCst) {
                peer.send(json!({"id": message["id"], "error": {"code": -32801, "message": "content modified"}}));
            } else if !indexed.swap(true, Ordering::SeqCst) {
                peer.notify("$/progress", json!({"token": "t", "value": {"kind": "begin", "title": "Indexing"}}));
                peer.reply(message, json!([]));
                peer.notify("$/progress", json!({"token": "t", "value": {"kind": "end"}}));
            } else {
                peer.reply(message, locations(peer, message, "total"));
            }
            true
        });
    sandbox.write("a.py", "def total(): pass\n\ntotal()\n");
    assert_eq!(results(&sandbox, [about("references", "total")]), ["a.py:1: def total(): pass\na.py:3: total()"]);
}

#[test]
fn columns_count_characters_whatever_the_server_counts() {
    for (encoding, column) in [("utf-8", 10), ("utf-16", 7), ("utf-32", 6)] {
        let capabilities = json!({"positionEncoding": encoding, "hoverProvider": true});
        let (sandbox, mock) = Mock::start(without_servers(), "", capabilities, |_, _, _| false);
        sandbox.write("a.py", "\u{feff}'é😀', name\n");
        results(&sandbox, [lsp(json!({"operation": "hover", "path": "a.py", "line": 1, "column": 7}))]);
        assert_eq!(mock.heard("textDocument/hover")[0]["position"], json!({"line": 0, "character": column}));
    }
}

#[test]
fn a_crashed_server_is_restarted_but_not_for_ever() {
    let crashing = |crashes: usize| {
        Mock::start(without_servers(), "", json!({"definitionProvider": true}), move |peer, method, message| {
            match method {
                "textDocument/definition" if peer.run < crashes => peer.end(),
                "textDocument/definition" => peer.reply(message, locations(peer, message, "served")),
                _ => return false,
            }
            true
        })
    };
    let text = "def f(): pass\nserved = 1\n";
    let (sandbox, _) = crashing(1);
    sandbox.write("a.py", text);
    assert_eq!(results(&sandbox, [about("definition", "f")]), ["a.py:2: served = 1"]);

    let (sandbox, mock) = crashing(usize::MAX);
    sandbox.write("a.py", text);
    let [.., last] =
        results(&sandbox, [about("definition", "f"), about("definition", "served"), about("definition", "f")]);
    has(&last, "a.py:1: def f(): pass\nFrom syntax tags, by name only: mock ended");
    assert_eq!(mock.heard("initialize").len(), 3);
}

#[test]
fn a_request_that_takes_too_long_is_cancelled() {
    let capabilities = json!({"hoverProvider": true, "diagnosticProvider": {}});
    let (sandbox, mock) = Mock::start(without_servers(), "request_seconds = 0.2", capabilities, |_, method, _| {
        method == "textDocument/hover"
    });
    sandbox.write("a.py", "a = 1\n");
    let [answer, _] = results(&sandbox, [about("hover", "a"), diagnostics("a.py")]);
    has(&answer, "mock did not answer within 200ms");
    benchmate_testkit::wait_until("the cancellation", || !mock.heard("$/cancelRequest").is_empty());
}

#[test]
fn the_server_hears_of_files_that_a_command_changed() {
    let (sandbox, mock) =
        Mock::start(without_servers(), "", json!({"diagnosticProvider": {}}), |peer, method, message| {
            if method == "initialized" {
                let options = json!({"watchers": [{"globPattern": "**/*.py"}]});
                let watch = json!({"id": "w", "method": "workspace/didChangeWatchedFiles", "registerOptions": options});
                for request in peer.ask("client/registerCapability", json!({"registrations": [watch]})).1 {
                    peer.answers_pull("textDocument/diagnostic", &request);
                }
            }
            peer.answers_pull(method, message)
        });
    sandbox.write("a.py", "a = 1\n");
    sandbox.write("gone.py", "");
    let command = Reply::call("bash", json!({"command": "echo bad >> a.py; rm gone.py; echo > notes.txt"}));
    let [before, _, after] = results(&sandbox, [diagnostics("a.py"), command, diagnostics("a.py")]);
    assert_eq!([before, after], ["No problems in a.py.", "a.py:2:1: error: this is wrong"]);
    let changes = Value::from(mock.heard("workspace/didChangeWatchedFiles")).to_string();
    has(&changes, r#"gone.py","type":3"#);
    lacks(&changes, "notes.txt");
}

#[test]
fn each_root_has_one_server_and_none_starts_unasked() {
    let capabilities = json!({"diagnosticProvider": {}});
    let (sandbox, mock) = Mock::start(without_servers(), "roots = ['setup.py']", capabilities, Peer::answers_pull);
    for file in ["one/setup.py", "one/deep/setup.py", "two/setup.py"] {
        sandbox.write(file, "a = 1\n");
    }
    results(&sandbox, []);
    assert!(mock.heard("initialize").is_empty());
    results(&sandbox, ["one/deep/setup.py", "two/setup.py", "one/setup.py"].map(diagnostics));
    let roots: Vec<_> = mock.heard("initialize").iter().map(|it| it["workspaceFolders"][0]["name"].clone()).collect();
    assert_eq!(roots, ["one", "two"]);
}

#[test]
fn a_check_that_runs_after_saving_is_waited_for_and_a_verdict_says_that_it_was_not() {
    let capabilities = json!({"diagnosticProvider": {}});
    let (sandbox, _) = Mock::start(without_servers(), "slow_check = 'make'", capabilities, |peer, method, message| {
        if method == "textDocument/didSave" {
            let place = json!({"line": 0, "character": 0});
            peer.publish(
                message,
                Value::Null,
                vec![json!({"range": {"start": place, "end": place}, "message": "late"})],
            );
        }
        peer.answers_pull(method, message)
    });
    sandbox.write("a.py", "a = 1\n");
    let [_, verdict, after] = results(&sandbox, [diagnostics("a.py"), edit("a.py", "1", "2"), diagnostics("a.py")]);
    has(&verdict, "Check: clean (mock, without make).");
    assert_eq!(after, "a.py:1:1: error: late");
}

#[test]
fn a_file_that_the_server_skips_is_not_clean() {
    let options = "skipped_messages = ['Not in']";
    let (sandbox, _) = Mock::start(without_servers(), options, json!({}), |peer, method, message| {
        if is_new_text(method) {
            let hint = json!({"range": peer.ranges(message, "a")[0], "severity": 4, "message": "Not in any module."});
            peer.publish(message, message["params"]["textDocument"]["version"].clone(), vec![hint]);
        }
        false
    });
    sandbox.write("a.py", "a = 1\n");
    let [verdict, listed] = results(&sandbox, [edit("a.py", "1", "2"), diagnostics("a.py")]);
    has(&verdict, "Check: not checked (the syntax is fine, but mock skips this file: Not in any module).");
    has(&listed, "Only the syntax was checked: mock skips this file");
}

#[test]
fn a_compiler_outranks_a_grammar_that_cannot_read_macros() {
    let (sandbox, _) =
        Mock::start(without_servers(), "files.c = 'c'", json!({"diagnosticProvider": {}}), Peer::answers_pull);
    let alone = without_servers();
    let [served, unserved] = [sandbox, alone].map(|sandbox| {
        sandbox.write("a.c", "void f(void) { g(); }\n");
        let [verdict] = results(&sandbox, [edit("a.c", "void f", "API int f")]);
        verdict
    });
    has(&served, "Check: clean (mock).");
    has(&unserved, "unless a macro");
}

#[test]
fn a_method_outside_its_type_is_told_from_its_namesake() {
    let (sandbox, mock) =
        Mock::start(without_servers(), "files.go = 'go'", json!({"hoverProvider": true}), |_, _, _| false);
    sandbox.write("a.go", "package a\nfunc (s Shop) Total() {}\nfunc (c *Cart) Total() {}\n");
    results(&sandbox, [about("hover", "Cart.Total")]);
    let asked: Vec<_> = mock.heard("textDocument/hover").iter().map(|it| it["position"]["line"].clone()).collect();
    assert_eq!(asked, [2]);
}

#[test]
fn the_file_that_a_definition_lies_in_can_be_read_and_no_other() {
    let sandbox = without_servers();
    let [library, beside] =
        ["lib/dep.py", "lib/notes.py"].map(|file| sandbox.write(sandbox.home().join(file), "def f(): 42\n"));
    let start = json!({"line": 0, "character": 4});
    let place = json!([{"uri": format!("file://{}", library.display()), "range": {"start": start, "end": start}}]);
    let (sandbox, _) = Mock::start(sandbox, "", json!({"definitionProvider": true}), move |peer, method, message| {
        let is_asked = method == "textDocument/definition";
        if is_asked {
            peer.reply(message, place.clone());
        }
        is_asked
    });
    sandbox.write("a.py", "f()\n");
    let read = |path: &std::path::Path| Reply::call("read_file", json!({ "path": path }));
    let ask = lsp(json!({"operation": "definition", "path": "a.py", "line": 1, "column": 1}));
    let change = edit(library.to_str().unwrap(), "42", "43");
    let [before, _, after, other, changed] =
        results(&sandbox, [read(&library), ask, read(&library), read(&beside), change]);
    has(&after, "def f(): 42");
    [before, other].iter().for_each(|result| has(result, "outside the project"));
    has(&changed, "only for reading");
}
