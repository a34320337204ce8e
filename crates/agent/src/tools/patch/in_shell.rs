//! A patch that comes as a command, since in its maker's agent `apply_patch` is also a program.

use std::path::Path;

use regex::Regex;
use serde_json::Value;

use super::parse::BEGIN;

/// What goes before the patch: perhaps a `cd`, and then a here-document or a quote.
const HEAD: &str = r#"(?x) ^ \s* (?: cd \s+ (?: '(?<single>[^']*)' | "(?<double>[^"$`\\]*)" | (?<bare>[^\s'"$`\\;&|]+) ) \s* (?:&&|;|\n) \s* )?
    (?: apply_?patch \s* (?: <<-? \s* ['"]? (?<mark>\w+) ['"]? \s* | (?<quote>') \s* )
      | cat \s* <<-? \s* ['"]? (?<piped>\w+) ['"]? \s* \| \s* apply_?patch \s* ) $"#;

/// The arguments for `apply_patch`, if those of a `bash` call run it. The error is for one that does more than that.
pub(in crate::tools) fn arguments(given: &Value) -> Option<Result<Value, String>> {
    let (name, command) = ["command", "cmd"].into_iter().find_map(|name| Some((name, given.get(name)?)))?;
    let words: Vec<_> = command.as_array().map_or(vec![command], |words| words.iter().collect());
    let found = match words.into_iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
        ["apply_patch" | "applypatch", patch] => Ok((None, patch.to_owned())),
        [script] | [_, "-c" | "-lc", script] => in_script(script)?,
        _ => return None,
    };
    let mut arguments = given.as_object()?.clone();
    arguments.retain(|own, value| own != name && !own.starts_with("timeout") && *value != false);
    Some(found.map(|(folder, patch)| {
        if let Some(folder) = folder {
            let above = arguments.get("workdir").and_then(Value::as_str).unwrap_or_default();
            arguments.insert("workdir".into(), Path::new(above).join(folder).to_string_lossy().into());
        }
        arguments.insert("input".into(), patch.into());
        arguments.into()
    }))
}

/// The folder and the patch.
fn in_script(script: &str) -> Option<Result<(Option<String>, String), String>> {
    let (head, rest) = script.split_at(script.find(BEGIN)?);
    // In another here-document, or as an argument, it is only text.
    let is_run = Regex::new(r"(^|[\n;&|])\s*apply_?patch\s").ok()?.is_match(head);
    if !is_run || head.matches("<<").count() > 1 {
        return None;
    }
    let whole = Regex::new(HEAD).ok()?.captures(head).and_then(|found| {
        let group = |names: &[&str]| names.iter().find_map(|name| found.name(name)).map(|it| it.as_str());
        let patch = match group(&["mark", "piped"]) {
            Some(mark) => {
                let lines: Vec<_> = rest.trim_end().lines().collect();
                let (patch, after) = lines.split_at(lines.iter().position(|line| *line == mark).unwrap_or(lines.len()));
                (after.len() <= 1).then(|| patch.join("\n"))?
            }
            None => {
                let pieces: Vec<_> = rest.trim_end().strip_suffix('\'')?.split(r"'\''").collect();
                pieces.iter().all(|piece| !piece.contains('\'')).then(|| pieces.join("'"))?
            }
        };
        Some((group(&["single", "double", "bare"]).map(str::to_owned), patch))
    });
    Some(whole.ok_or_else(|| {
        "Nothing was run. Send the patch by itself, as `apply_patch <<'EOF'`, and other commands in another call."
            .into()
    }))
}
