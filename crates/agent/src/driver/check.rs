//! The user's own runs of the check.

use super::Driver;
use crate::end::End;
use crate::session::record::Record;
use crate::turn_context::TurnContext;
use crate::{Degraded, Ending};

impl Driver {
    /// `/check [COMMAND]`. The model hears of the result with the next message.
    pub(super) async fn check(&mut self, command: Option<&str>, context: &TurnContext) -> End {
        self.checker.hear(&self.session.conversation.user_words);
        match self.checker.run_for_user(&context.access, command, context.result_limit()).await {
            _ if context.access.cancel.is_cancelled() => End::interrupted(),
            Err(error) => End::new(Ending::Preflight, error),
            Ok(None) => self.tell("The check is off. /check COMMAND names one."),
            Ok(Some((command, output))) => {
                let evidence = self.checker.last_result();
                let passed = evidence.check.as_ref().is_some_and(|check| check.passed);
                self.session.record(Record::Shell { command, output, is_error: !passed });
                let ending = if passed { Ending::Success } else { Ending::Degraded(Degraded::CheckFailed) };
                End::new(ending, evidence.text()).with(evidence)
            }
        }
    }

    pub(super) async fn recheck(&mut self, context: &TurnContext) -> End {
        self.checker.hear(&self.session.conversation.user_words);
        if self.checker.has_check(&context.access) {
            self.check(None, context).await
        } else {
            End::new(Ending::Success, "")
        }
    }
}
