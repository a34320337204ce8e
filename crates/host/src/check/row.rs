//! Work of the check as a front end sees it: a call, on which its question and its output are shown.

use std::time::Instant;

use benchmate_protocol::{Event, ToolCall, ToolKind};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Access;

/// One that has ended, for a backend to store and show again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// What kind of work it was.
    pub name: String,
    /// What was run or tried.
    pub title: String,
    /// What came of it.
    pub output: String,
    /// Whether that was a failure.
    pub is_error: bool,
    /// How long it took.
    pub duration_ms: u64,
}

impl Row {
    /// The call that it was shown as.
    pub fn call(&self, id: String) -> ToolCall {
        call(id, &self.name, &self.title)
    }
}

fn call(id: String, name: &str, title: &str) -> ToolCall {
    let input = json!({ "command": title });
    ToolCall { id, name: name.into(), kind: ToolKind::Check, input, title: title.into(), by_user: false }
}

/// One that is under way.
pub struct OpenRow {
    pub(super) access: Access,
    call: ToolCall,
    started: Instant,
}

impl OpenRow {
    /// Shows it.
    pub fn begin(access: &Access, name: &str, title: &str) -> Self {
        let call = call(format!("check-{:08x}", fastrand::u32(..)), name, &access.host.mask_keys(title));
        access.emit(Event::ToolStarted(call.clone()));
        Self { access: access.for_call(&call.id), call, started: Instant::now() }
    }

    pub(super) fn show(&self, chunk: String) {
        self.access.emit(Event::ToolOutput { id: self.call.id.clone(), chunk });
    }

    /// Shows how it ended.
    pub fn finish(self, output: &str, is_error: bool) -> Row {
        let (ToolCall { id, name, title, .. }, duration) = (self.call, self.started.elapsed());
        let output = self.access.host.mask_keys(output).into_owned();
        self.access.emit(Event::ToolFinished { id, content: output.clone(), is_error, duration });
        Row { name, title, output, is_error, duration_ms: duration.as_millis() as u64 }
    }
}
