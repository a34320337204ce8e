//! Markdown files that may begin with YAML between `---` lines: skills and custom commands.

use std::path::Path;

use benchmate_workspace::read_text;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    pub name: Option<String>,
    pub description: Option<String>,
}

pub(super) struct Page {
    pub fields: Fields,
    pub body: String,
}

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Page>, String> {
    let Some(text) = read_text(path).map_err(|error| error.to_string())? else { return Ok(None) };
    let lines: Vec<_> = text.trim_start().lines().collect();
    let is_rule = |line: &&str| line.trim_end() == "---";
    let end = lines.first().filter(|line| is_rule(line)).and_then(|_| lines[1..].iter().position(is_rule));
    let (front, body) = end.map_or((&[][..], &lines[..]), |end| (&lines[1..=end], &lines[end + 2..]));
    // People write `description: Use when: …`, which is not YAML, and which other agents accept.
    let fields = serde_saphyr::from_str(&front.join("\n")).unwrap_or_else(|_| {
        let value =
            |key: &str| front.iter().find_map(|line| Some(line.strip_prefix(key)?.trim().trim_matches('"').to_owned()));
        Fields { name: value("name:"), description: value("description:") }
    });
    Ok(Some(Page { fields, body: body.join("\n").trim().to_owned() }))
}
