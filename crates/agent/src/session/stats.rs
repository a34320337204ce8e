//! Deriving a session's figures from its records.

use std::time::Duration;

use benchmate_protocol::{Degraded, Ending, Stats, Usage};
use benchmate_workspace::Settings;

use super::record::Record;
use crate::end::End;

/// What the turn in progress has used and done.
#[derive(Clone, Copy, Default)]
pub(crate) struct TurnTotals {
    /// Whether the turn is in the log.
    pub began: bool,
    pub steps: u32,
    pub usage: Usage,
    pub wrote: bool,
}

impl TurnTotals {
    /// The end of a turn that has reached the spending cap.
    pub fn over_budget(&self, settings: &Settings) -> Option<End> {
        let (cost, cap) = self.usage.cost.zip(settings.spending_cap).filter(|(cost, cap)| cost >= cap)?;
        let text = format!("This turn has cost ${cost:.4}, and spending_cap is ${cap}. Raise it to go on.");
        Some(End::new(Ending::Degraded(Degraded::Budget), text))
    }

    pub(super) fn add(&mut self, record: &Record) {
        match record {
            Record::Started { .. } => self.began = true,
            Record::Reply { stop: Some(_), usage, .. } => {
                self.steps += 1;
                self.usage += *usage;
            }
            Record::Spent { usage, .. } => self.usage += *usage,
            _ => {}
        }
    }
}

pub(super) fn add(stats: &mut Stats, record: &Record) {
    match record {
        Record::Reply { stop: Some(_), usage, first_token_ms, duration_ms, .. } => {
            spend(stats, *usage, 1);
            if let Some(first) = *first_token_ms {
                let total = stats.first_token.unwrap_or_default() * stats.timed_replies + Duration::from_millis(first);
                stats.timed_replies += 1;
                stats.first_token = Some(total / stats.timed_replies);
                // A reply that came in one piece, as Ollama's calls do, shows nothing about the speed.
                let writing_ms = duration_ms.saturating_sub(first);
                if writing_ms * 20 > *duration_ms && usage.output > 0 {
                    stats.tokens_per_second = Some(usage.output as f64 * 1000.0 / writing_ms as f64);
                }
            }
        }
        Record::Spent { usage, requests } => spend(stats, *usage, *requests),
        Record::Result { result, tool, .. } => {
            let tool = stats.tools.entry(tool.clone()).or_default();
            tool.calls += 1;
            tool.failures += u32::from(result.is_error);
        }
        Record::Ended { duration_ms, .. } => stats.duration += Duration::from_millis(*duration_ms),
        _ => {}
    }
}

fn spend(stats: &mut Stats, usage: Usage, requests: u32) {
    stats.api_calls += requests;
    stats.usage += usage;
    stats.cost = stats.usage.cost;
}
