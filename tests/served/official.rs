//! The protocol's own Python client, which checks every message against its models.

use benchmate_testkit::{Reply, Running, json};

use super::{edit, read};
use crate::review::steps::{bash, scripted};

#[test]
#[ignore = "needs the ACP SDK for Python: pip install agent-client-protocol"]
fn the_official_client_edits_unsaved_text_cancels_and_loads() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", "1\n2\n3\n");
    let plan = Reply::call("write_file", json!({"path": "A_TODO.md", "content": "- [ ] Fix\n"}));
    let replies =
        [read("a.txt").thinking("Hm."), plan, edit("a.txt", "3", "three"), Reply::text("Edited."), bash("touch never")];
    replies.into_iter().for_each(|reply| model.push(reply));
    let mut python = sandbox.program("python3");
    python.arg(sandbox.write("../editor.py", include_str!("editor.py"))).arg(env!("CARGO_BIN_EXE_benchmate"));
    let run = Running::start(python).wait().success();
    assert_eq!(run.stderr, "");
    assert_eq!(sandbox.read("a.txt"), "unsaved\n1\n2\nthree\n");
    assert!(!sandbox.exists("never"));
}
