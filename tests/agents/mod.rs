//! Outside agents. All but those of `real` are a script.

mod changes;
mod chat;
mod check;
mod faults;
mod permissions;
mod real;
mod setup;
mod unprompted;

use benchmate_testkit::{Run, Sandbox, Tui, Value, json, sandbox, wait_until};

const MODES: &str = "modes = { plan = 'plan', ask = 'default', auto = 'default', yolo = 'default' }";

/// A project with the agent `mine`, which has these turns.
fn hosting(turns: Value) -> Sandbox {
    hosting_with(MODES, json!({"turns": turns}))
}

fn hosting_with(fields: &str, script: Value) -> Sandbox {
    let sandbox = sandbox!().with_agent(fields);
    sandbox.script_agent(script);
    sandbox.write("a.txt", "one\ntwo\nthree\nfour\nfive\n");
    sandbox
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.headless(&[&["--agent", "mine", "-p", "go"], flags].concat())
}

/// The workbench, once the agent is ready.
fn open(sandbox: &Sandbox, flags: &[&str]) -> Tui {
    let folder = if flags.contains(&"a.txt") { &[][..] } else { &["."] };
    let tui = sandbox.tui_sized(&[folder, &["--agent", "mine"], flags].concat(), 180, 50);
    tui.wait_for("small model");
    tui
}

/// Sends a message, and waits until the turn has ended with `last_words`.
fn converse(tui: &mut Tui, message: &str, last_words: &str) {
    tui.submit(message);
    tui.wait_until(last_words, |screen| screen.contains(last_words) && screen.contains("Ask anything"));
}

/// A new card ignores clicks for a moment.
fn answer(tui: &mut Tui, question: &str, button: &str) {
    tui.wait_for(question);
    wait_until("an answer", || {
        tui.screen().find(button).into_iter().for_each(|at| tui.click(at));
        std::thread::sleep(std::time::Duration::from_millis(100));
        !tui.text().contains(question)
    });
}

/// The text of the message with this index, once the agent has it.
fn prompt(sandbox: &Sandbox, index: usize) -> String {
    wait_until("the message", || sandbox.agent_requests("session/prompt").len() > index);
    sandbox.agent_requests("session/prompt")[index]["prompt"][0]["text"].as_str().unwrap().to_owned()
}

/// Each file of the queue, with its author.
fn queue(sandbox: &Sandbox) -> Vec<String> {
    let files = sandbox.run(&["review", "--json"]).success().lines();
    files
        .iter()
        .map(|file| format!("{} {}", file["path"].as_str().unwrap(), file["author"].as_str().unwrap()))
        .collect()
}
