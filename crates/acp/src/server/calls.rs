//! Tool calls as the client shows them.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use benchmate_host::shell::plain_text;
use benchmate_protocol::{self as protocol, Approval, ApprovalId, FileEdit};
use benchmate_sys::text::tail;
use tokio::time::Instant;

use super::{Client, permission};
use crate::schema::{
    Diff, SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields, ToolKind,
};

/// An update replaces a call's output, so only its end is sent, and only so often.
const OUTPUT_BYTES: usize = 4 << 10;
const OUTPUT_INTERVAL: Duration = Duration::from_millis(200);

/// The calls that have no result yet.
pub(super) struct Calls {
    client: Client,
    open: HashMap<String, Open>,
    /// When the output that hasn't been sent is.
    pub output_due: Option<Instant>,
    /// The call on which the open approval is shown, and whether it was made up for that.
    asking: Option<(ApprovalId, String, bool)>,
}

#[derive(Default)]
struct Open {
    title: String,
    is_prose: bool,
    diffs: Vec<ToolCallContent>,
    output: String,
    has_new_output: bool,
}

impl Calls {
    pub fn new(client: Client) -> Self {
        Self { client, open: HashMap::new(), output_due: None, asking: None }
    }

    fn update(&self, id: &str, fields: Fields) {
        self.client.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_owned(), fields)));
    }

    pub fn start(&mut self, protocol::ToolCall { id, name, kind, input, title, .. }: protocol::ToolCall) {
        use protocol::ToolKind as Ours;
        let (kind, is_prose) = match kind {
            Ours::Read => (ToolKind::Read, false),
            Ours::Edit => (ToolKind::Edit, false),
            Ours::Search => (ToolKind::Search, false),
            Ours::Execute | Ours::Check => (ToolKind::Execute, false),
            Ours::Fetch => (ToolKind::Fetch, false),
            Ours::Think => (ToolKind::Think, true),
            Ours::Delegate => (ToolKind::Other, true),
            Ours::Other => (ToolKind::Other, false),
        };
        let is_command = kind == ToolKind::Execute && !title.is_empty();
        let shown = if is_command { title.clone() } else { format!("{name} {title}").trim_end().to_owned() };
        let call = ToolCall::new(id.clone(), shown).name(name).kind(kind).status(ToolCallStatus::InProgress);
        self.client.update(SessionUpdate::ToolCall(call.raw_input(input)));
        self.open.insert(id, Open { title, is_prose, ..Open::default() });
    }

    pub fn edit(&mut self, id: &str, files: Vec<FileEdit>) {
        let Some(open) = self.open.get_mut(id) else { return };
        let locations: Vec<_> = files.iter().filter_map(|file| location(&file.path, file.line)).collect();
        let files = files.into_iter().filter(|file| file.path.to_str().is_some());
        open.diffs = files.map(|file| Diff::new(file.path, file.new).old_text(file.old).into()).collect();
        let fields = Fields::new().content(open.diffs.clone()).locations(locations);
        self.update(id, fields);
    }

    /// The event doesn't say which call it was, and several may read at once.
    pub fn touch(&self, path: &Path, line: usize) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut naming = self.open.iter().filter(|(_, open)| open.diffs.is_empty() && open.title.contains(&*name));
        if let (Some((id, _)), None, Some(location)) = (naming.next(), naming.next(), location(path, line)) {
            self.update(id, Fields::new().locations(vec![location]));
        }
    }

    pub fn add_output(&mut self, id: &str, chunk: &str) {
        let Some(open) = self.open.get_mut(id) else { return };
        (open.output, open.has_new_output) = (tail(&(open.output.clone() + chunk), OUTPUT_BYTES).to_owned(), true);
        self.output_due.get_or_insert_with(|| Instant::now() + OUTPUT_INTERVAL);
    }

    pub fn send_output(&mut self) {
        self.output_due = None;
        for (id, open) in self.open.iter().filter(|(_, open)| open.has_new_output) {
            self.update(id, Fields::new().content(vec![fenced("", &plain_text(&open.output)).into()]));
        }
        self.open.values_mut().for_each(|open| open.has_new_output = false);
    }

    pub fn finish(&mut self, id: &str, result: String, is_error: bool) {
        let Open { is_prose, diffs, .. } = self.open.remove(id).unwrap_or_default();
        let result = if is_prose { result } else { fenced("", &result) };
        let content: Vec<_> = diffs.into_iter().filter(|_| !is_error).chain([result.into()]).collect();
        let status = if is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        self.update(id, Fields::new().status(status).content(content));
    }

    /// The call to ask on, and its diffs. A question that belongs to none gets one of its own.
    pub fn begin_question(&mut self, approval: &Approval) -> (ToolCallId, Vec<ToolCallContent>) {
        // Later output would replace the question.
        self.send_output();
        let own = approval.call.as_ref().and_then(|id| Some((id.clone(), self.open.get(id)?.diffs.clone())));
        let is_made_up = own.is_none();
        let (id, diffs) = own.unwrap_or_else(|| {
            let id = format!("question-{:08x}", fastrand::u32(..));
            self.client.update(SessionUpdate::ToolCall(ToolCall::new(id.clone(), permission::subject(approval).0)));
            (id, Vec::new())
        });
        self.asking = Some((approval.id, id.clone(), is_made_up));
        (id.into(), diffs)
    }

    pub fn end_question(&mut self, approval: ApprovalId) {
        let Some((_, id, is_made_up)) = self.asking.take_if(|(asked, ..)| *asked == approval) else { return };
        let status = if is_made_up { ToolCallStatus::Completed } else { ToolCallStatus::InProgress };
        self.update(&id, Fields::new().status(status));
    }
}

/// JSON can't hold every name.
fn location(path: &Path, line: usize) -> Option<ToolCallLocation> {
    Some(ToolCallLocation::new(path.to_str()?).line(u32::try_from(line).ok()))
}

/// Clients draw Markdown. In a fence that it can't close, text stays text.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
