//! A program run without a terminal, and what it printed.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::poll;

/// A finished run.
#[derive(Debug)]
pub struct Run {
    /// The exit code; `None` if a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Run {
    /// Asserts the exit code.
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit code 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.expect_code(0)
    }

    /// Standard output as a JSON value a line.
    pub fn lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line:?} is not JSON, in {self:#?}"));
        self.stdout.lines().map(parse).collect()
    }

    /// The lines with this `type`.
    pub fn of_type(&self, kind: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["type"] == kind).collect()
    }

    /// The result line. Asserts that there is exactly one, and that it comes last.
    #[track_caller]
    pub fn result(&self) -> Value {
        let last = self.lines().pop().unwrap_or_default();
        assert!(last["type"] == "result" && self.of_type("result").len() == 1, "not one final result in {self:#?}");
        last
    }

    /// The `tool_result` lines.
    pub fn tool_results(&self) -> Vec<Value> {
        self.of_type("tool_result")
    }

    /// The text of all `text` lines, joined.
    pub fn text(&self) -> String {
        self.of_type("text").iter().filter_map(|line| line["text"].as_str()).collect()
    }

    /// The session that the result names.
    #[track_caller]
    pub fn session_id(&self) -> String {
        self.result()["session_id"].as_str().expect("a session id").to_owned()
    }
}

/// Collects one of a child's outputs in the background, so that it never fills its pipe.
struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collector {
    fn start(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let collected = Arc::clone(&bytes);
        let reader = read_in_background(pipe.expect("a pipe"), move |chunk| collected.lock().extend(chunk));
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

pub(crate) fn read_in_background(
    mut source: impl Read + Send + 'static,
    mut on_chunk: impl FnMut(&[u8]) + Send + 'static,
) -> JoinHandle<()> {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            on_chunk(&buffer[..length]);
        }
    })
}

pub(crate) fn send_signal(pid: u32, signal: Signal) {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw).expect("a process id");
    kill_process(pid, signal).expect("the process takes signals");
}

/// A program that is still running. Dropping it kills the program.
pub struct Running {
    child: Child,
    stdout: Collector,
    stderr: Collector,
}

impl Running {
    /// Starts a command, with a pipe for input that stays open.
    pub fn start(command: Command) -> Self {
        Self::with_input(command, Stdio::piped())
    }

    pub(crate) fn with_input(mut command: Command, input: Stdio) -> Self {
        let spawned = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("can't start {:?}: {error}", command.get_program()));
        Self { stdout: Collector::start(child.stdout.take()), stderr: Collector::start(child.stderr.take()), child }
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal to the process.
    pub fn signal(&self, signal: Signal) {
        send_signal(self.pid(), signal);
    }

    /// Writes to its standard input, as far as it reads.
    pub fn write_input(&mut self, bytes: impl AsRef<[u8]>) {
        drop(self.child.stdin.as_mut().expect("open input").write_all(bytes.as_ref()));
    }

    /// Closes its standard input.
    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Waits for a text on its standard output or error.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        let seen = poll(|| (self.stdout.text().contains(text) || self.stderr.text().contains(text)).then_some(()));
        assert!(seen.is_some(), "timed out waiting for {text:?} in {:#?}", self.so_far(None));
    }

    /// Waits for it to end, leaving its input as it is.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        let status = poll(|| {
            let status = self.child.try_wait().expect("a child to wait for")?;
            (self.stdout.reader.is_finished() && self.stderr.reader.is_finished()).then_some(status)
        });
        let Some(status) = status else { panic!("timed out waiting for the end of {:#?}", self.so_far(None)) };
        self.so_far(status.code())
    }

    fn so_far(&self, code: Option<i32>) -> Run {
        Run { code, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
