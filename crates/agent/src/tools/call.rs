//! What a running tool can see and do.

use std::path::Path;
use std::sync::Arc;

use benchmate_project::AgentId;
use tokio_util::sync::CancellationToken;

use crate::gate::Permit;
use crate::turn::Context;
use crate::{Event, Mode, Scope, Subject};

/// One call that the gate has let through.
pub struct Call {
    /// Unique in the session.
    pub id: String,
    /// The project and its services.
    pub scope: Arc<Scope>,
    /// Cancelled when the user stops the agent.
    pub cancel: CancellationToken,
    /// What the gate granted.
    pub permit: Permit,
    pub(crate) context: Arc<Context>,
}

impl Call {
    pub(crate) fn new(id: &str, context: Arc<Context>, permit: Permit) -> Call {
        Call { id: id.to_owned(), scope: context.scope.clone(), cancel: context.cancel.clone(), permit, context }
    }

    /// The author of what the call changes.
    pub(crate) fn agent(&self) -> AgentId {
        self.context.seen.agent()
    }

    /// The permission mode at this moment.
    pub fn mode(&self) -> Mode {
        self.context.desk.mode()
    }

    /// Whether someone is there to answer a question.
    pub fn interactive(&self) -> bool {
        self.context.desk.interactive
    }

    /// The path of a read or write, absolute and with links resolved; for other effects, the project directory.
    pub fn path(&self) -> &Path {
        self.permit.path.as_deref().unwrap_or(&self.scope.root)
    }

    /// The bytes of result that suit the model's window. A longer one loses its middle.
    pub fn limit(&self) -> usize {
        self.context.result_limit()
    }

    /// Shows the user more output while the call runs. Secrets must be masked already.
    pub fn output(&self, chunk: String) {
        (self.context.emit)(Event::ToolOutput { id: self.id.clone(), chunk });
    }

    /// Notes that the call changed a file.
    pub fn wrote(&self) {
        self.context.tally().wrote = true;
    }

    /// Asks the user something further. `yolo` says yes, and a headless run no. The error is for the model.
    pub async fn ask(&self, subject: Subject, reason: String) -> Result<(), String> {
        self.context.ask(Some(&self.id), subject, reason, None).await.map(drop)
    }
}
