//! The `lsp` tool's rename.

use benchmate_testkit::{Reply, Sandbox, json};

use super::mock::{Mock, address};
use super::{has, lsp, results, without_servers};

const MAIN: &str = "\u{feff}from util import total\r\n";

/// A server that renames `total` in `util.py` and in `other`.
fn served(other: &'static str) -> Sandbox {
    let capabilities = json!({"renameProvider": true, "diagnosticProvider": {}});
    let (sandbox, _) = Mock::start(without_servers(), "", capabilities, move |peer, method, message| {
        if method != "textDocument/rename" {
            return peer.answers_pull(method, message);
        }
        let at = |start: u64| {
            let range = json!({"start": {"line": 0, "character": start}, "end": {"line": 0, "character": start + 5}});
            json!([{"range": range, "newText": message["params"]["newName"]}])
        };
        peer.reply(
            message,
            json!({"changes": {address(message): at(4), address(message).replace("util.py", other): at(17)}}),
        );
        true
    });
    sandbox.write("util.py", "def total(): pass\n");
    sandbox.write(other, MAIN);
    sandbox
}

fn rename(new_name: &str) -> Reply {
    lsp(json!({"operation": "rename", "symbol": "total", "new_name": new_name}))
}

#[test]
fn a_rename_joins_the_queue_and_names_what_it_left() {
    let sandbox = served("main.py");
    sandbox.write("README.md", "Call `total`.\n");
    let [nameless, renamed] = results(&sandbox, [rename("Cart.sum"), rename("sum_up")]);
    has(&nameless, "new_name");
    has(&renamed, "Edited main.py:1");
    has(&renamed, "The word `total` is still in: README.md.");
    assert_eq!(sandbox.read("main.py"), MAIN.replace("total", "sum_up"));
    assert_eq!(sandbox.run(&["review", "--json"]).stdout.lines().count(), 2);
}

#[test]
fn a_rename_needs_one_symbol_a_server_and_the_right_to_edit() {
    let sandbox = served("main.py");
    sandbox.write("other.py", "def total(): pass\n");
    has(&results(&sandbox, [rename("x")])[0], "Give path and line of one.\nother.py:1: def total(): pass\nutil.py:1:");

    let sandbox = served("main.py").with_config("[[hooks.before_tool]]\nmatch = 'edit'\ncommand = '! grep -q main.py'");
    has(&results(&sandbox, [rename("x")])[0], "hook blocked");
    let helper = super::calling([rename("x")]);
    let connection =
        format!("subagent_model = 'b'\n[connections.b]\nbase_url = '{}'\nmodel = 'mock-model'", helper.base_url());
    let sandbox = sandbox.with_config(&connection);
    results(&sandbox, [Reply::call("agent", json!({"task": "look"}))]);
    has(&helper.requests()[1].tool_results()[0], "you have no tools for that");
    assert_eq!(sandbox.read("util.py"), "def total(): pass\n");

    let sandbox = without_servers();
    sandbox.write("util.py", "def total(): pass\n");
    has(&results(&sandbox, [rename("x")])[0], "Nothing was renamed: no language server");
}
