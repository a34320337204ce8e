//! A session's figures.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Tokens and their price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub input: u64,
    /// The whole reply, reasoning included.
    pub output: u64,
    /// The part of `input` that was read from the server's cache.
    pub cached: u64,
    /// The part of `input` that was written to it.
    pub cache_written: u64,
    /// The part of `output` spent on thinking.
    pub reasoning: u64,
    /// In US dollars, where the server or the settings tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The server gave no counts, so these come from the size of the text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cached += other.cached;
        self.cache_written += other.cache_written;
        self.reasoning += other.reasoning;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
        self.estimated |= other.estimated;
    }
}

/// What a session has used so far, rewound turns included.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    /// Requests that the model answered, those of subagents and summaries included.
    pub api_calls: u32,
    /// Their tokens.
    pub usage: Usage,
    /// Their cost in dollars, where the server or the settings give a price.
    pub cost: Option<f64>,
    /// The tokens that the next request will take.
    pub context_used: u64,
    /// What takes them, the largest part first.
    #[serde(default)]
    pub context: Vec<(String, u64)>,
    /// The model's window, where known.
    pub window: Option<u64>,
    /// The mean wait for the first token.
    pub first_token: Option<Duration>,
    /// The speed of the last reply.
    pub tokens_per_second: Option<f64>,
    /// The time that turns took.
    pub duration: Duration,
    /// By the tool's name.
    pub tools: BTreeMap<String, ToolStats>,
    /// How many replies `first_token` is the mean of.
    pub timed_replies: u32,
}

/// How one tool fared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ToolStats {
    /// All its calls.
    pub calls: u32,
    /// Those that failed or were refused.
    pub failures: u32,
}

impl Stats {
    /// What fills the window, as a Markdown table.
    pub fn context_markdown(&self) -> String {
        let used = self.context_used;
        if used == 0 {
            return "Nothing has been sent yet.".into();
        }
        let whole = self.window.unwrap_or(used).max(1);
        // A part may bear a name that the model made up.
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && !" _-".contains(c), " ");
        let row = |name: &str, tokens: u64| format!("| {} | {tokens} | {}% |\n", plain(name), tokens * 100 / whole);
        let mut text = String::from("| Context | Tokens | |\n|---|--:|--:|\n");
        text.extend(self.context.iter().map(|(name, tokens)| row(name, *tokens)));
        text += &row("In all", used);
        text.extend(self.window.map(|window| row("Free", window.saturating_sub(used))));
        text + "\nThe parts are estimates. /compact makes room.\n"
    }

    /// The figures as Markdown tables.
    pub fn markdown(&self) -> String {
        let Usage { input, output, cached, estimated, .. } = self.usage;
        let about = if estimated { "about " } else { "" };
        let unknown = || "unknown".to_owned();
        let rows = [
            ("API calls", self.api_calls.to_string()),
            ("Tokens in", format!("{about}{input}")),
            ("Tokens out", format!("{about}{output}")),
            ("Cache hits", format!("{cached} ({}%)", (cached * 100).checked_div(input).unwrap_or(0))),
            ("Cost", self.cost.map_or_else(unknown, |cost| format!("${cost:.4}"))),
            (
                "Time to first token",
                self.first_token.map_or_else(unknown, |wait| format!("{:.2} s", wait.as_secs_f64())),
            ),
            ("Tokens a second", self.tokens_per_second.map_or_else(unknown, |speed| format!("{speed:.1}"))),
            ("Duration", format!("{:.1} s", self.duration.as_secs_f64())),
        ];
        let mut text = String::from("| Session | |\n|---|--:|\n");
        text.extend(rows.iter().map(|(name, value)| format!("| {name} | {value} |\n")));
        if !self.tools.is_empty() {
            text += "\n| Tool | Calls | Failures |\n|---|--:|--:|\n";
            text.extend(
                self.tools.iter().map(|(name, tool)| format!("| `{name}` | {} | {} |\n", tool.calls, tool.failures)),
            );
        }
        text
    }
}
