//! A front end that knows only the protocol.

use std::time::Duration;

use benchmate_agent::{Agent, Answer, Backend, Command, Event, Options, Place, Scope, ToolKind};
use benchmate_testkit::{Reply, json};
use benchmate_workspace::{Settings, Workspace};

use crate::safety::calling;

#[test]
fn an_edit_is_seen_and_settled_through_commands_and_events_alone() {
    let write = |content| Reply::call("write_file", json!({"path": "a.txt", "content": content}));
    let (model, sandbox) = calling([write("draft\n"), write("final\n")]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let workspace = Workspace::at(sandbox.workspace());
    let settings = Settings::load(&workspace, Default::default()).unwrap();
    let scope = Scope::open(workspace, settings, Place::Project(sandbox.project()), runtime.handle().clone()).unwrap();
    let (sender, events) = std::sync::mpsc::channel();
    let as_json = move |event| drop(sender.send(serde_json::to_string(&event).unwrap()));
    let backend: &dyn Backend = &Agent::start(scope, Options { interactive: true, ..Options::default() }, as_json);

    backend.send(Command::Prompt("go".into()));
    let (mut diffs, mut kinds, mut busy) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        match serde_json::from_str(&events.recv_timeout(Duration::from_secs(30)).unwrap()).unwrap() {
            Event::Busy(is_busy) => busy.push(is_busy),
            Event::ToolStarted(call) => kinds.push(call.kind),
            Event::Approval(approval) => {
                assert!(!sandbox.exists("a.txt"));
                let answer =
                    if diffs.is_empty() { Answer::No { comment: Some("too rough".into()) } } else { Answer::Yes };
                diffs.push(approval.diff.unwrap());
                backend.send(Command::Answer { id: approval.id, answer });
            }
            Event::TurnEnded(_) => break,
            _ => {}
        }
    }
    assert_eq!(runtime.block_on(backend.shutdown()), [""; 0]);

    assert!(diffs[0].contains("+draft") && diffs[1].contains("+final"), "{diffs:?}");
    assert_eq!((kinds, busy), (vec![ToolKind::Edit; 2], vec![true, false]));
    assert_eq!(model.requests()[1].tool_results(), ["Error: The user said no: too rough"]);
    assert_eq!(sandbox.read("a.txt"), "final\n");
}
