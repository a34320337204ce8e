//! A project's allow and deny rules. They live in the workspace directory, so that no repository can supply them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_workspace::StateFile;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

/// Comes before a command, in a rule for its use of the network.
pub(super) const NETWORK: &str = "network:";
const VERSION: u32 = 1;
const USAGE: &str = "Use /permissions allow RULE, /permissions deny RULE or /permissions remove RULE. \
                     Rules look like `cargo test *`, `network:npm install *`, `web:docs.rs`, `mcp__server__*`, \
                     `read:PATH` or `edit:PATH`.";

/// Patterns in which `*` stands for any text. Deny wins, in every mode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// What runs without a question.
    pub allow: Vec<String>,
    /// What never runs.
    pub deny: Vec<String>,
}

impl Rules {
    pub(super) fn allows(&self, action: &str) -> bool {
        self.allow.iter().any(|rule| matches(rule, action))
    }

    /// A rule such as `*pytest*` was written for a command, and not for that command's use of the network.
    pub(super) fn allows_network(&self, action: &str) -> bool {
        self.allow.iter().any(|rule| (rule.starts_with(NETWORK) || rule == "*") && matches(rule, action))
    }

    /// For what is too dangerous to be allowed in passing by a `*`.
    pub(super) fn allows_exactly(&self, action: &str) -> bool {
        self.allow.iter().any(|rule| rule == action)
    }

    /// The refusal for the model, if a deny rule covers the action.
    pub(super) fn denial(&self, action: &str) -> Option<String> {
        let rule = self.deny.iter().find(|rule| matches(rule, action))?;
        Some(format!(
            "The user's deny rule `{rule}` forbids `{action}`. Don't work around it: do without, or tell the user."
        ))
    }

    pub(super) fn markdown(&self) -> String {
        let section = |title: &str, rules: &[String]| {
            let lines: Vec<_> = rules.iter().map(|rule| format!("    {rule}")).collect();
            format!("**{title}**\n\n{}\n\n", if lines.is_empty() { "None.".into() } else { lines.join("\n") })
        };
        format!("{}{}{USAGE}", section("Allowed without asking", &self.allow), section("Denied", &self.deny))
    }
}

/// `git diff *` also covers a bare `git diff`, and `read:docs/*` the folder itself.
fn matches(rule: &str, action: &str) -> bool {
    if rule.strip_suffix(" *").or_else(|| rule.strip_suffix("/*")) == Some(action) {
        return true;
    }
    let mut pieces = rule.split('*');
    let Some(rest) = pieces.next().and_then(|first| action.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some_and(|rest| rest.ends_with(last))
}

/// The rule that opens the folder of `path` for reading, unless that would be the whole disk.
pub(super) fn rule_for_reading(path: &Path) -> Option<String> {
    let folder = if path.is_dir() { path } else { path.parent()? };
    let name = folder.to_str().filter(|name| !name.contains('*') && *name != "/")?;
    Some(format!("read:{name}/*"))
}

pub(super) struct RuleStore {
    file: StateFile<Rules>,
    last_seen: RwLock<Option<Arc<Rules>>>,
}

impl RuleStore {
    pub fn new(path: PathBuf) -> Self {
        Self { file: StateFile::new(path, VERSION), last_seen: RwLock::default() }
    }

    /// Read afresh each time, so that a rule made in another instance holds at once.
    pub fn load(&self) -> Result<Arc<Rules>, String> {
        let rules = Arc::new(self.file.load().map_err(|error| error.to_string())?);
        *self.last_seen.write() = Some(rules.clone());
        Ok(rules)
    }

    /// For checks that are made once for each file of a tree.
    pub fn last_seen(&self) -> Arc<Rules> {
        let seen = self.last_seen.read().clone();
        seen.or_else(|| self.load().ok()).unwrap_or_default()
    }

    pub fn allow(&self, rules: &[String]) -> Result<(), String> {
        let add_all = |stored: &mut Rules| rules.iter().for_each(|rule| add(&mut stored.allow, rule));
        self.file.update(add_all).map_err(|error| error.to_string())
    }

    /// Applies `allow RULE`, `deny RULE` or `remove RULE`; an empty request changes nothing.
    pub fn change(&self, request: &str) -> Result<(), String> {
        if request.trim().is_empty() {
            return Ok(());
        }
        let (verb, rule) = request.trim().split_once(char::is_whitespace).ok_or(USAGE)?;
        let rule = rule.trim().trim_matches('`');
        let apply = |stored: &mut Rules| {
            match verb {
                "allow" => add(&mut stored.allow, rule),
                "deny" => add(&mut stored.deny, rule),
                "remove" if stored.allow.iter().chain(&stored.deny).any(|kept| kept == rule) => {
                    stored.allow.retain(|kept| kept != rule);
                    stored.deny.retain(|kept| kept != rule);
                }
                "remove" => return Err(format!("There is no rule `{rule}`. /permissions lists them.")),
                _ => return Err(USAGE.to_owned()),
            }
            Ok(())
        };
        self.file.update(apply).map_err(|error| error.to_string())?
    }
}

fn add(rules: &mut Vec<String>, rule: &str) {
    if !rules.iter().any(|kept| kept == rule) {
        rules.push(rule.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_is_special() {
        for (rule, action, expected) in [
            ("git diff *", "git diff", true),
            ("git diff *", "git diff --stat", true),
            ("git diff *", "git difftool", false),
            ("make", "make install", false),
            ("npm run *:ci", "npm run test:ci", true),
            ("a*b*b", "ab", false),
            ("web:*.rs", "web:docs.rs.example.com", false),
            ("read:docs/*", "read:docs", true),
            ("ls ?", "ls a", false),
        ] {
            assert_eq!(matches(rule, action), expected, "{rule} on {action}");
        }
    }
}
