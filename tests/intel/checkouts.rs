//! Worktrees, clones and submodules inside the project.

use benchmate_testkit::{Reply, Sandbox, Value, json};

use super::mock::{Mock, Peer, address};
use super::{about, diagnostics, edit, has, lacks, lsp, results, results_with, without_servers};

const USER: &str = "from util import total\n";

/// Commits `util.py` and its user, and checks them out again in an ignored worktree, in another, and in a clone.
pub fn check_out(sandbox: &Sandbox) {
    sandbox.write("util.py", "def total(): pass\n");
    sandbox.write("main.py", USER);
    sandbox.write("pyproject.toml", "");
    sandbox.write(".gitignore", ".worktrees\n");
    let commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm Start";
    shell(sandbox, &format!("{commit} && git worktree add .worktrees/b && git worktree add wt/a && git clone . copy"));
}

fn shell(sandbox: &Sandbox, script: &str) {
    let output = sandbox.program("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

pub fn in_file(operation: &str, path: &str) -> Reply {
    lsp(json!({"operation": operation, "path": path, "symbol": "total", "new_name": "sum_up"}))
}

/// A server for which every import leads to the project's own `util.py`, as after an editable install.
fn with_editable_install() -> Sandbox {
    let sandbox = without_servers();
    check_out(&sandbox);
    let top = format!("file://{}", sandbox.path("util.py").parent().unwrap().display());
    let capabilities = json!({"renameProvider": true, "definitionProvider": true, "referencesProvider": true, "diagnosticProvider": {}});
    let handle = move |peer: &mut Peer, method: &str, message: &Value| {
        let places = [("util.py", 4), ("main.py", 17), ("wt/a/main.py", 17), ("copy/main.py", 17)].map(|(file, at)| {
            let range = json!({"start": {"line": 0, "character": at}, "end": {"line": 0, "character": at + 5}});
            json!({"uri": format!("{top}/{file}"), "range": range})
        });
        let edit = |it: &Value| json!({"textDocument": {"uri": it["uri"]}, "edits": [{"range": it["range"], "newText": "sum_up"}]});
        let answer = match method {
            "textDocument/definition" => json!([places[0]]),
            "textDocument/references" => json!(places),
            "textDocument/rename" => json!({"documentChanges": places.each_ref().map(edit)}),
            _ => return peer.answers_pull(method, message),
        };
        peer.reply(message, answer);
        true
    };
    Mock::start(sandbox, "", capabilities, handle).0
}

#[test]
fn each_checkout_has_a_server_of_its_own_which_waits_for_trust_and_a_submodule_has_none() {
    let options = "needs_trust = true\nroots = ['pyproject.toml']";
    let (sandbox, mock) =
        Mock::start(without_servers(), options, json!({"diagnosticProvider": {}}), Peer::answers_pull);
    check_out(&sandbox);
    shell(&sandbox, "git -c protocol.file.allow=always submodule add \"$PWD\" part && rm copy/pyproject.toml");
    has(&results(&sandbox, [diagnostics(".worktrees/b/main.py")])[0], "mock would run code from this project");
    assert!(mock.heard("initialize").is_empty());

    let files = ["part/main.py", "main.py", ".worktrees/b/main.py", "copy/main.py"];
    results_with(&sandbox, &["--trust"], files.map(diagnostics));
    let roots = Vec::from_iter(mock.heard("initialize").iter().map(|it| it["rootUri"].as_str().unwrap().to_owned()));
    let top = roots[0].trim_end_matches('/');
    let inside = Vec::from_iter(roots.iter().map(|root| root.strip_prefix(top).unwrap().trim_matches('/')));
    assert_eq!(inside, ["", ".worktrees/b", "copy"]);
    let opened = mock.heard("textDocument/didOpen");
    has(&address(&json!({"params": opened[0]})), &format!("{top}/part/main.py"));
}

#[test]
fn syntax_answers_within_the_checkout() {
    let sandbox = without_servers();
    check_out(&sandbox);
    let [outer, inner, lost_inside, lost_outside] = results(
        &sandbox,
        [
            about("references", "total"),
            in_file("definition", ".worktrees/b/main.py"),
            edit(".worktrees/b/util.py", "total", "sum_up"),
            edit("util.py", "total", "sum_up"),
        ],
    );
    assert!(outer.starts_with(&format!("main.py:1: {USER}util.py:1: def total(): pass\nFrom syntax")), "{outer}");
    assert!(inner.starts_with(".worktrees/b/util.py:1: def total(): pass\nFrom syntax"), "{inner}");
    assert!(lost_inside.ends_with("use:\n.worktrees/b/main.py:1: from util import total"), "{lost_inside}");
    assert!(lost_outside.ends_with("use:\nmain.py:1: from util import total"), "{lost_outside}");
}

#[test]
fn what_leads_into_another_checkout_is_named_and_never_renamed() {
    let sandbox = with_editable_install();
    sandbox.write("README.md", "total\n");
    let [definition, references, refused, renamed] = results(
        &sandbox,
        [
            in_file("definition", "wt/a/main.py"),
            about("references", "total"),
            in_file("rename", "wt/a/main.py"),
            in_file("rename", "util.py"),
        ],
    );
    has(&definition, "util.py:1: def total(): pass\nThis leads into another checkout (the project's top folder)");
    has(&references, "another checkout (copy, wt/a) is left out");
    lacks(&references, "/main.py");
    has(&refused, "Nothing was renamed: it is defined in another checkout");
    has(&renamed, "The word `total` is still in: README.md.");
    assert_eq!(sandbox.read("main.py"), "from util import sum_up\n");
    assert_eq!([sandbox.read("wt/a/main.py"), sandbox.read("copy/main.py")], [USER, USER]);
}
