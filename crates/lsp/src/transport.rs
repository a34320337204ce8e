//! Framed JSON-RPC messages on a pipe.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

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
    Ok(Some(serde_json::from_slice(&body).or_else(|_| serde_json::from_str(&without_half_characters(&body)))?))
}

/// Servers written in JavaScript may send half of a surrogate pair, which is valid JSON but no Rust string.
fn without_half_characters(json: &[u8]) -> String {
    let json = String::from_utf8_lossy(json);
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), &*json);
    while let Some(escape) = rest.find('\\') {
        mended.push_str(&rest[..escape]);
        rest = &rest[escape..];
        let (length, is_half) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, false),
            (Some(0xD800..0xE000), _) => (6, true),
            _ => (1 + usize::from(rest[1..].starts_with('\\')), false),
        };
        mended.push_str(if is_half { "\u{fffd}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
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

    #[tokio::test]
    async fn half_a_character_is_replaced() {
        let body = r#""\ud83d \ud83d\ude00 \ude00 \\ud83d\n""#;
        let input = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let message = read_message(&mut input.as_bytes(), |_| {}).await.unwrap().unwrap();
        assert_eq!(message, "\u{fffd} 😀 \u{fffd} \\ud83d\n");
    }

    #[tokio::test]
    async fn any_split_gives_the_same_messages_and_damage_loses_none_before_it() {
        let junk = ["Content-Length: ", "7", "-", "\r\n", "\n", "\\", "\\ud83d", "\"", "é", "{", ":", "\0"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let mut noise = || (0..random.usize(..9)).map(|_| junk[random.usize(..junk.len())]).collect::<String>();
            let sent: Vec<Value> = (0..3).map(|_| serde_json::json!({ "text": noise() })).collect();
            let (mut bytes, damage) = (sent.iter().flat_map(frame).collect::<Vec<_>>(), noise());
            let last = bytes.len() - frame(&sent[2]).len();
            let at = random.usize(last..bytes.len());
            bytes.splice(at..at, damage.bytes());
            let mut input = BufReader::with_capacity(random.usize(1..40), bytes.as_slice());
            let mut read = Vec::new();
            while let Ok(Some(message)) = read_message(&mut input, |_| {}).await {
                read.push(message);
            }
            let intact = if damage.is_empty() { 3 } else { 2 };
            assert_eq!(read[..intact], sent[..intact], "{damage:?}");
        }
    }
}
