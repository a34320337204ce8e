//! An outside agent that follows a script. `agent.py` lists the steps that a turn can have.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Sandbox;

impl Sandbox {
    fn agent_file(&self, name: &str) -> PathBuf {
        self.root().join("agent").join(name)
    }

    /// Sets up the agent `mine`. `fields` go into its table of the settings.
    pub fn with_agent(self, fields: &str) -> Self {
        let program = self.write(self.agent_file("agent.py"), include_str!("agent.py"));
        self.with_config(&format!("[agents.mine]\ncommand = ['python3', {program:?}]\n{fields}"))
    }

    /// Its script has `turns`, each a list of steps or of lists of them. It may have `start` and `needs_sign_in`.
    pub fn script_agent(&self, mut script: Value) {
        for turn in script["turns"].as_array_mut().expect("a list of turns") {
            let steps = turn.as_array().expect("a list of steps").iter();
            *turn = steps.flat_map(|step| step.as_array().cloned().unwrap_or_else(|| vec![step.clone()])).collect();
        }
        self.write(self.agent_file("script.json"), script.to_string());
    }

    /// All that it has been sent, over all its runs.
    pub fn agent_received(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.agent_file("received.jsonl")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The parameters of each of those messages that has this method.
    pub fn agent_requests(&self, method: &str) -> Vec<Value> {
        let messages = self.agent_received().into_iter().filter(|message| message["method"] == method);
        messages.map(|mut message| message["params"].take()).collect()
    }
}

/// A step that sends an update of this kind.
pub fn update(kind: &str, mut fields: Value) -> Value {
    fields["sessionUpdate"] = kind.into();
    json!({"update": fields})
}

/// A step that says something.
pub fn say(text: &str) -> Value {
    update("agent_message_chunk", json!({"content": {"type": "text", "text": text}}))
}

/// A step that runs a command, and tells nothing of it.
pub fn shell(command: &str) -> Value {
    json!({"shell": command})
}

/// The fields of a call that edits a file.
pub fn edit_call(path: &str) -> Value {
    json!({"toolCallId": path, "title": "Edit", "kind": "edit", "locations": [{"path": path}]})
}

/// The fields of a call that runs a command.
pub fn command_call(command: &str) -> Value {
    json!({"toolCallId": command, "title": "Run", "kind": "execute", "rawInput": {"command": command}})
}

/// The steps of a call, with `work` as what it does.
pub fn reported(call: Value, work: Value) -> Value {
    let end = update("tool_call_update", json!({"toolCallId": call["toolCallId"], "status": "completed"}));
    json!([update("tool_call", call), work, end])
}

/// The same, asking first. The turn ends if the answer is no.
pub fn asked(call: Value, work: Value) -> Value {
    let option = |id, kind| json!({"optionId": id, "name": id, "kind": kind});
    let options = [option("always", "allow_always"), option("yes", "allow_once"), option("no", "reject_once")];
    let params = json!({"toolCall": {"toolCallId": call["toolCallId"]}, "options": options});
    let steps = reported(call, work);
    json!([steps[0], {"request": "session/request_permission", "params": params}, steps[1], steps[2]])
}
