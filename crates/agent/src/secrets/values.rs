//! The strings in secret files and in the environment that must not show in command output.

use std::io::Read;
use std::path::Path;

const MOST_BYTES: usize = 256 * 1024;

/// A shorter value would match ordinary text, so it is masked only together with its name.
const SHORTEST_VALUE: usize = 8;

/// A value of only letters and punctuation that is shorter than this is a word, unless its name says otherwise.
const SHORTEST_PASSPHRASE: usize = 16;

/// Settings that share a file with secrets, and that commands print all the time.
const ORDINARY: &[&str] =
    &["true", "false", "development", "production", "staging", "test", "localhost", "postgres", "127.0.0.1", "0.0.0.0"];

/// The values in `file`; none if it is unreadable or binary.
pub(super) fn in_file(file: &Path) -> Vec<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MOST_BYTES as u64).read_to_end(&mut bytes));
    read.map(|_| in_bytes(&bytes)).unwrap_or_default()
}

pub(super) fn in_bytes(bytes: &[u8]) -> Vec<String> {
    if bytes.contains(&0) {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_BYTES)]);
    text.trim_start_matches('\u{feff}').lines().flat_map(in_line).collect()
}

/// The credentials among benchmate's environment variables, which commands inherit and `env` prints.
pub(super) fn in_environment() -> impl Iterator<Item = String> {
    std::env::vars_os().filter_map(|(name, value)| {
        let value = value.into_string().ok()?;
        let is_credential = is_sensitive_name(name.to_str()?) && !is_word(&value) && !value.starts_with(['/', '~']);
        let password = password_in(&value);
        if is_credential && value.len() >= SHORTEST_VALUE { Some(value) } else { password }
    })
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
    if value.len() < SHORTEST_VALUE || is_ordinary(value) || (is_word(value) && !is_sensitive_name(name)) {
        return vec![line.to_owned()];
    }
    password_in(value).into_iter().chain([value.to_owned()]).collect()
}

/// Such as `database` in `CACHE_STORE=database`, or the project's own name.
fn is_word(value: &str) -> bool {
    value.len() < SHORTEST_PASSPHRASE && value.chars().all(|c| c.is_alphabetic() || "-_./".contains(c))
}

/// A connection string's password, which also turns up alone.
fn password_in(value: &str) -> Option<String> {
    let url = url::Url::parse(value).ok()?;
    url.password().filter(|password| password.len() >= SHORTEST_VALUE && !is_ordinary(password)).map(str::to_owned)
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
    let name = name.to_ascii_uppercase().replace("AUTHOR_", "");
    ["KEY", "TOKEN", "SECRET", "PASS", "_PW", "CREDENTIAL", "AUTH"].iter().any(|word| name.contains(word))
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
            ("CACHE_STORE=database", &["CACHE_STORE=database"]),
            ("DB_PASSWORD=swordfish", &["swordfish"]),
            ("DB=pg://postgres:postgres@db/x", &["pg://postgres:postgres@db/x"]),
            ("PORT=3000", &[]),
            ("NODE_ENV=development", &[]),
            ("EMPTY=", &[]),
        ];
        for (line, values) in cases {
            assert_eq!(in_line(line), *values, "{line}");
        }
    }
}
