//! A language server that runs in the test, behind a shell script that joins it to benchmate by named pipes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};

use benchmate_testkit::{Sandbox, Value, json};

const SCRIPT: &str = r#"#!/bin/sh
cd "${0%/*}" || exit
env > environment
mkfifo $$.in $$.out
echo $$ > arrivals
exec 3<&0
cat <&3 > $$.in &
exec cat $$.out
"#;

/// Serves `.py` files. Stands in for the protocol only where the test's handler says nothing.
pub struct Mock {
    heard: Arc<Mutex<Vec<Value>>>,
}

/// One run of the server.
pub struct Peer {
    input: BufReader<File>,
    output: Option<File>,
    heard: Arc<Mutex<Vec<Value>>>,
    /// The texts as the server has them, by address.
    pub texts: HashMap<String, String>,
    /// How many runs came before this one.
    pub run: usize,
}

impl Mock {
    /// `options` are further lines of the server's settings. `handle` returns false for the default behaviour.
    pub fn start(
        sandbox: Sandbox,
        options: &str,
        capabilities: Value,
        handle: impl Fn(&mut Peer, &str, &Value) -> bool + Send + Sync + 'static,
    ) -> (Sandbox, Mock) {
        let folder = sandbox.root().join("mock");
        sandbox.write(folder.join("server"), SCRIPT);
        assert!(sandbox.program("mkfifo").arg(folder.join("arrivals")).status().unwrap().success());
        let arrivals = File::options().read(true).write(true).open(folder.join("arrivals")).unwrap();
        let patience = ["request_seconds", "verdict_seconds"].into_iter().filter(|limit| !options.contains(limit));
        let patience: String = patience.map(|limit| format!("{limit} = 60\n")).collect();
        let command = json!(["/bin/sh", folder.join("server")]);
        let config =
            format!("[language_servers.mock]\ncommand = {command}\nfiles.py = 'python'\n{patience}{options}\n");
        let (heard, handle) = (Arc::<Mutex<Vec<Value>>>::default(), Arc::new(handle));
        let mock = Mock { heard: heard.clone() };
        std::thread::spawn(move || {
            for (run, id) in BufReader::new(arrivals).lines().map_while(Result::ok).enumerate() {
                let input = BufReader::new(File::open(folder.join(format!("{id}.in"))).unwrap());
                let output = File::create(folder.join(format!("{id}.out"))).ok();
                let mut peer = Peer { input, output, heard: heard.clone(), texts: HashMap::new(), run };
                let (handle, mut capabilities) = (handle.clone(), capabilities.clone());
                capabilities["textDocumentSync"] = json!({"change": 2, "save": true});
                std::thread::spawn(move || {
                    while let Some(message) = peer.read() {
                        let method = message["method"].as_str().unwrap_or_default();
                        match method {
                            _ if handle(&mut peer, method, &message) => {}
                            "initialize" => peer.reply(&message, json!({"capabilities": capabilities})),
                            "exit" => peer.end(),
                            _ if !method.is_empty() && !message["id"].is_null() => peer.reply(&message, Value::Null),
                            _ => {}
                        }
                    }
                });
            }
        });
        (sandbox.with_config(&config), mock)
    }

    /// The parameters of each message of this method that the server has had.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        let heard = self.heard.lock().unwrap();
        heard.iter().filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
    }
}

impl Peer {
    fn read(&mut self) -> Option<Value> {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            self.input.read_line(&mut header).ok().filter(|read| *read > 0)?;
        }
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ")?.parse().ok()?];
        self.input.read_exact(&mut body).ok()?;
        let message: Value = serde_json::from_slice(&body).unwrap();
        if let Some(text) = message["params"]["textDocument"]["text"].as_str() {
            self.texts.insert(address(&message), text.to_owned());
        }
        for change in message["params"]["contentChanges"].as_array().into_iter().flatten() {
            let text = self.texts.get_mut(&address(&message)).unwrap();
            let [start, end] = ["start", "end"].map(|side| offset(text, &change["range"][side]));
            text.replace_range(start..end, change["text"].as_str().unwrap());
        }
        self.heard.lock().unwrap().push(message.clone());
        Some(message)
    }

    pub fn send(&mut self, message: Value) {
        let body = message.to_string();
        // benchmate may have gone already.
        let _ = self.output.as_ref().map(|mut pipe| write!(pipe, "Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn reply(&mut self, request: &Value, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Asks benchmate, and does nothing else until it answers. Gives the answer, and the requests that came meanwhile.
    pub fn ask(&mut self, method: &str, params: Value) -> (Value, Vec<Value>) {
        self.send(json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
        let mut meanwhile = Vec::new();
        while let Some(message) = self.read() {
            if message["id"] == method {
                return (message, meanwhile);
            }
            meanwhile.extend(Some(message).filter(|message| !message["id"].is_null()));
        }
        (Value::Null, meanwhile)
    }

    /// Ends the server's process.
    pub fn end(&mut self) {
        self.output = None;
    }

    /// The range of each `word` in the file that `message` is about, counted in UTF-16.
    pub fn ranges(&self, message: &Value, word: &str) -> Vec<Value> {
        let in_line = |(line, text): (usize, &str)| {
            let at = |byte: usize| json!({"line": line, "character": text[..byte].encode_utf16().count()});
            Vec::from_iter(
                text.match_indices(word).map(|(byte, _)| json!({"start": at(byte), "end": at(byte + word.len())})),
            )
        };
        self.texts[&address(message)].lines().enumerate().flat_map(in_line).collect()
    }

    /// An error for each `bad` in the file, and for each `needs` unless it also has `gives`.
    pub fn errors(&self, message: &Value) -> Vec<Value> {
        let unmet = if self.ranges(message, "gives").is_empty() { self.ranges(message, "needs") } else { Vec::new() };
        let error = |what: &'static str| move |range| json!({"range": range, "severity": 1, "message": what});
        let bad = self.ranges(message, "bad").into_iter().map(error("this is wrong"));
        bad.chain(unmet.into_iter().map(error("nothing provides this"))).collect()
    }

    /// Handles a request for diagnostics with [`Peer::errors`].
    pub fn answers_pull(&mut self, method: &str, message: &Value) -> bool {
        let is_pull = method == "textDocument/diagnostic";
        if is_pull {
            self.reply(message, json!({"kind": "full", "items": self.errors(message)}));
        }
        is_pull
    }

    pub fn publish(&mut self, message: &Value, version: Value, errors: Vec<Value>) {
        let params = json!({"uri": address(message), "version": version, "diagnostics": errors});
        self.notify("textDocument/publishDiagnostics", params);
    }
}

/// The file that a message is about.
pub fn address(message: &Value) -> String {
    message["params"]["textDocument"]["uri"].as_str().unwrap().to_owned()
}

pub fn is_new_text(method: &str) -> bool {
    matches!(method, "textDocument/didOpen" | "textDocument/didChange")
}

fn offset(text: &str, position: &Value) -> usize {
    let [line, units] = ["line", "character"].map(|name| position[name].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    start + String::from_utf16(&Vec::from_iter(text[start..].encode_utf16().take(units))).unwrap().len()
}
