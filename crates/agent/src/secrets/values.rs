//! The strings in a secret file that must not show in command output.

use std::io::Read;
use std::path::Path;

const MOST_BYTES: u64 = 256 * 1024;

/// A shorter value would match ordinary text, so it is masked only together with its name.
const SHORTEST_VALUE: usize = 8;

/// Settings that share a file with secrets, and that commands print all the time.
const ORDINARY: &[&str] =
    &["true", "false", "development", "production", "staging", "test", "localhost", "postgres", "127.0.0.1", "0.0.0.0"];

/// The values in `file`; none if it is unreadable or binary.
pub(super) fn of(file: &Path) -> Vec<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    if read.is_err() || bytes.contains(&0) {
        return Vec::new();
    }
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().flat_map(in_line).collect()
}

fn in_line(line: &str) -> Vec<String> {
    let line = line.trim();
    let is_comment = line.starts_with('#');
    let line = line.trim_start_matches(['#', ' ']);
    let Some((name, value)) = assignment(line) else {
        let is_secret = !is_comment && !line.starts_with("-----") && line.len() >= SHORTEST_VALUE;
        return if is_secret { vec![line.to_owned()] } else { Vec::new() };
    };
    let is_small_number = value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit());
    if value.is_empty() || (!is_sensitive_name(name) && (is_small_number || is_ordinary(value))) {
        return Vec::new();
    }
    if value.len() < SHORTEST_VALUE || is_ordinary(value) {
        return vec![line.to_owned()];
    }
    // A connection string's password also turns up alone.
    let password = url::Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
    password.filter(|password| password.len() >= SHORTEST_VALUE).into_iter().chain([value.to_owned()]).collect()
}

fn is_ordinary(value: &str) -> bool {
    let port = value.strip_prefix("http://localhost:");
    ORDINARY.contains(&value) || port.is_some_and(|port| port.trim_end_matches('/').parse::<u16>().is_ok())
}

/// Splits `NAME=value`, `export NAME="value" # why` or `"name": "value",`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) =
        line.split_once('=').into_iter().chain(line.split_once(": ")).min_by_key(|(name, _)| name.len())?;
    let name = name.trim_start_matches("export ").trim();
    let value = value.trim();
    // Base64 ends in `=` too.
    let is_padding = value.bytes().all(|byte| byte == b'=') && name.bytes().any(|byte| byte.is_ascii_lowercase());
    if is_padding || name.contains(' ') {
        return None;
    }
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].rsplit_once(quote).map_or(&value[1..], |(inside, _)| inside),
        _ => value.split(" #").next().unwrap_or(value).trim_end(),
    };
    Some((name, value))
}

/// Whether a variable's name suggests that it holds a credential.
pub(crate) fn is_sensitive_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"].iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_as_people_write_them() {
        let cases: &[(&str, &[&str])] = &[
            ("TOKEN=abcdefgh1\r", &["abcdefgh1"]),
            ("export A=\"two long words\" # why", &["two long words"]),
            ("A=abcdefgh1 # why", &["abcdefgh1"]),
            ("# OLD_TOKEN=abcdefgh1", &["abcdefgh1"]),
            ("  \"private_key\": \"abc=defgh1\",", &["abc=defgh1"]),
            ("PASSWORD=1234", &["PASSWORD=1234"]),
            ("DB=pg://me:hunter2hunter2@db/x", &["hunter2hunter2", "pg://me:hunter2hunter2@db/x"]),
            ("MIIEvQIBADANBgkqhkiG9w==", &["MIIEvQIBADANBgkqhkiG9w=="]),
            ("-----BEGIN PRIVATE KEY-----", &[]),
            ("# Keys for the staging box", &[]),
            ("PORT=3000", &[]),
            ("NODE_ENV=development", &[]),
            ("EMPTY=", &[]),
        ];
        for (line, values) in cases {
            assert_eq!(in_line(line), *values, "{line}");
        }
    }
}
