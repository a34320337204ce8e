//! An editor that is driven step by step.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use benchmate_testkit::{Sandbox, Value, json, wait_until};

pub struct Client {
    child: Child,
    lines: Receiver<String>,
    pub folder: PathBuf,
    last_id: u64,
    /// Every message so far, apart from the requests for files.
    pub received: Vec<Value>,
    /// How many of those have been searched for a request for permission.
    asked_up_to: usize,
    /// The open files, by their path in the project. A write saves one, as in Zed.
    pub buffers: HashMap<&'static str, String>,
    /// The files whose text was asked for.
    pub files_read: Vec<PathBuf>,
}

impl Client {
    /// Starts the server outside the project, as an editor may.
    pub fn spawn(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["acp"], flags].concat());
        let mut child =
            command.current_dir(sandbox.home()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), output) = (mpsc::channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let (received, buffers, files_read) = Default::default();
        Self { child, lines, folder: sandbox.project(), last_id: 0, received, asked_up_to: 0, buffers, files_read }
    }

    pub fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::capable_of(sandbox, flags, json!({"fs": {"readTextFile": true, "writeTextFile": true}}))
    }

    pub fn capable_of(sandbox: &Sandbox, flags: &[&str], capabilities: Value) -> Self {
        let mut client = Self::spawn(sandbox, flags);
        client.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        client
    }

    /// As far as the server reads.
    pub fn write(&mut self, line: &str) {
        drop(writeln!(self.child.stdin.as_ref().unwrap(), "{line}"));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string());
        self.last_id
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
    }

    /// The next message that isn't about files.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(30));
            let Ok(line) = line else { panic!("no more messages after {:#}", json!(self.received)) };
            let message: Value = serde_json::from_str(&line).expect("nothing but JSON on standard output");
            assert_eq!(message["jsonrpc"], "2.0");
            if !message["method"].as_str().is_some_and(|method| method.starts_with("fs/")) {
                self.received.push(message.clone());
                return message;
            }
            self.serve_file(&message);
        }
    }

    fn serve_file(&mut self, request: &Value) {
        let path = PathBuf::from(request["params"]["path"].as_str().unwrap());
        let buffer = self.buffers.get_mut(path.strip_prefix(&self.folder).unwrap_or(&path).to_str().unwrap());
        let result = match request["params"]["content"].as_str() {
            Some(text) => {
                *buffer.expect("only an open file is written") = text.to_owned();
                json!(std::fs::write(&path, text).unwrap())
            }
            None => {
                self.files_read.push(path.clone());
                let on_disk = || String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
                json!({"content": buffer.cloned().unwrap_or_else(on_disk)})
            }
        };
        self.respond(request, result);
    }

    /// The first message that fits, old or new.
    #[track_caller]
    pub fn wait_for(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.received.iter().find(|message| fits(message)) {
                return message.clone();
            }
            self.next();
        }
    }

    #[track_caller]
    pub fn answer(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let answer = self.answer(id);
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].clone()
    }

    /// The error's code and message.
    #[track_caller]
    pub fn refused(&mut self, method: &str, params: Value) -> String {
        let id = self.send(method, params);
        let answer = self.answer(id);
        format!("{} {}", answer["error"]["code"], answer["error"]["message"].as_str().expect("an error"))
    }

    /// The parameters that open a session: a new one if `id` is null.
    pub fn opening(&self, id: &Value) -> Value {
        json!({"cwd": self.folder, "mcpServers": [], "sessionId": id})
    }

    #[track_caller]
    pub fn new_session(&mut self) -> Value {
        self.call("session/new", self.opening(&Value::Null))["sessionId"].clone()
    }

    pub fn begin(&mut self, session: &Value, text: &str) -> u64 {
        self.send("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
    }

    #[track_caller]
    pub fn stop_reason(&mut self, prompt: u64) -> String {
        let answer = self.answer(prompt);
        answer["result"]["stopReason"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
    }

    /// A turn that ends well.
    #[track_caller]
    pub fn prompt(&mut self, session: &Value, text: &str) {
        let prompt = self.begin(session, text);
        assert_eq!(self.stop_reason(prompt), "end_turn");
    }

    /// The next request for permission.
    #[track_caller]
    pub fn question(&mut self) -> Value {
        loop {
            let message = self.received.get(self.asked_up_to).cloned().unwrap_or_else(|| self.next());
            self.asked_up_to += 1;
            if message["method"] == "session/request_permission" {
                return message;
            }
        }
    }

    pub fn choose(&mut self, question: &Value, kind: &str) {
        let options = question["params"]["options"].as_array().unwrap();
        let option = options.iter().find(|option| option["kind"] == kind).expect("such an option");
        self.respond(question, json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}));
    }

    pub fn updates(&self, session: &Value, kind: &str) -> Vec<Value> {
        let own = self.received.iter().map(|message| &message["params"]).filter(|it| it["sessionId"] == *session);
        own.map(|params| params["update"].clone()).filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text(&self, session: &Value, kind: &str) -> String {
        self.updates(session, kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    pub fn said(&self, session: &Value) -> String {
        self.text(session, "agent_message_chunk")
    }

    /// Closes its input, and gives its exit code.
    pub fn hang_up(mut self) -> Option<i32> {
        self.child.stdin = None;
        wait_until("the server's end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
