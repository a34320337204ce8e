//! Framed JSON-RPC messages on a pipe, and the process at its other end.

use std::io;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Child;

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_LINE_BYTES: u64 = 4096;

pub(crate) fn frame(message: &Value) -> Vec<u8> {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// The next message, or `None` at the end. Lines that aren't headers, such as a wrapper script's, go to `stray`.
pub(crate) async fn read_message(
    input: &mut (impl AsyncBufRead + Unpin),
    mut stray: impl FnMut(&str),
) -> io::Result<Option<Value>> {
    let mut length = None;
    let length = loop {
        let Some(line) = read_line(input).await? else { return Ok(None) };
        match (line.split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                length = Some(value.trim().parse::<usize>().map_err(io::Error::other)?);
            }
            (_, Some(length)) if line.is_empty() => break length,
            (_, Some(_)) => {}
            (_, None) => stray(&line),
        }
    };
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!("a message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20)));
    }
    let mut body = vec![0; length];
    input.read_exact(&mut body).await?;
    Ok(Some(serde_json::from_slice(&body)?))
}

async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let read = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
    Ok((read > 0).then(|| String::from_utf8_lossy(&line).trim().to_owned()))
}

/// Gives each line that isn't blank to `each`, until the pipe closes.
pub(crate) async fn each_line(pipe: Option<impl AsyncRead + Unpin>, each: impl Fn(&str)) {
    let Some(mut input) = pipe.map(BufReader::new) else { return };
    while let Ok(Some(line)) = read_line(&mut input).await {
        if !line.is_empty() {
            each(&line);
        }
    }
}

/// A child that leads a process group. Dropping it ends the group, since launchers leave the work to children.
pub(crate) struct Group(pub(crate) Child);

impl Group {
    pub(crate) fn spawn(command: &mut tokio::process::Command) -> io::Result<Group> {
        command.process_group(0).spawn().map(Group)
    }

    /// Does nothing once the leader was waited for, when its number may be another's.
    pub(crate) fn kill(&self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn messages_are_read_past_noise_and_bad_ones_are_refused() {
        let mut input = "Starting: 1\n\ncontent-length: 4\r\nContent-Type: x\r\n\r\n\"é\"".as_bytes();
        let mut noise = String::new();
        assert_eq!(read_message(&mut input, |line| noise += line).await.unwrap().unwrap(), "é");
        assert_eq!(noise, "Starting: 1");
        assert!(read_message(&mut input, |_| {}).await.unwrap().is_none());
        for bad in ["Content-Length: 99999999999\r\n\r\n", "Content-Length: 2\r\n\r\n{{", "Content-Length: 9\r\n\r\n1"]
        {
            assert!(read_message(&mut bad.as_bytes(), |_| {}).await.is_err(), "{bad}");
        }
    }
}
