//! A session's figures.

use std::collections::BTreeMap;
use std::time::Duration;

use benchmate_llm::Usage;

use super::record::Record;

/// What a session has used so far, rewound turns included.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Requests that the model answered, those of subagents and summaries included.
    pub api_calls: u32,
    /// Their tokens.
    pub usage: Usage,
    /// Their cost in dollars, where the server or the settings give a price.
    pub cost: Option<f64>,
    /// The tokens that the next request will take.
    pub context_used: u64,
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
    pub(super) timed_replies: u32,
}

/// How one tool fared.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToolStats {
    /// All its calls.
    pub calls: u32,
    /// Those that failed or were refused.
    pub failures: u32,
}

impl Stats {
    pub(super) fn add(&mut self, record: &Record) {
        match record {
            Record::Reply { stop: Some(_), usage, first_token_ms, duration_ms, .. } => {
                self.spend(*usage, 1);
                if let Some(first) = *first_token_ms {
                    let total =
                        self.first_token.unwrap_or_default() * self.timed_replies + Duration::from_millis(first);
                    self.timed_replies += 1;
                    self.first_token = Some(total / self.timed_replies);
                    // A reply that came in one piece, as Ollama's calls do, shows nothing about the speed.
                    let writing_ms = duration_ms.saturating_sub(first);
                    if writing_ms * 20 > *duration_ms && usage.output > 0 {
                        self.tokens_per_second = Some(usage.output as f64 * 1000.0 / writing_ms as f64);
                    }
                }
            }
            Record::Spent { usage, requests } => self.spend(*usage, *requests),
            Record::Result { result, tool, .. } => {
                let tool = self.tools.entry(tool.clone()).or_default();
                tool.calls += 1;
                tool.failures += u32::from(result.is_error);
            }
            Record::Ended { duration_ms, .. } => self.duration += Duration::from_millis(*duration_ms),
            _ => {}
        }
    }

    fn spend(&mut self, usage: Usage, requests: u32) {
        self.api_calls += requests;
        self.usage += usage;
        self.cost = self.usage.cost;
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
