//! Runs of the check between turns.

use benchmate_host::check::Account;

use super::Driver;
use crate::end::End;
use crate::session::record::Record;
use crate::turn_context::TurnContext;
use crate::{Degraded, Ending};

impl Driver {
    /// `/check [COMMAND]`.
    pub(super) async fn check(&mut self, command: Option<&str>, context: &TurnContext) -> End {
        self.checker.hear(&self.session.conversation.user_words);
        let run = self.checker.run_for_user(&context.access, command, context.result_limit()).await;
        self.account_for(run, context).unwrap_or_else(|| self.tell("The check is off. /check COMMAND names one."))
    }

    pub(super) async fn recheck(&mut self, context: &TurnContext) -> End {
        self.checker.hear(&self.session.conversation.user_words);
        let run = self.checker.run_again(&context.access, context.result_limit()).await;
        self.account_for(run, context).unwrap_or_else(|| End::new(Ending::Success, ""))
    }

    /// The model hears of the result with the next message. `None` if there was nothing to run.
    fn account_for(&mut self, run: Result<Option<Account>, String>, context: &TurnContext) -> Option<End> {
        Some(match run.transpose()? {
            _ if context.access.cancel.is_cancelled() => End::interrupted(),
            Err(error) => End::new(Ending::Preflight, error),
            Ok(Account { command, output, passed, evidence }) => {
                self.session.record(Record::Shell { command, output, is_error: !passed });
                let ending = if passed { Ending::Success } else { Ending::Degraded(Degraded::CheckFailed) };
                End::new(ending, evidence.text()).with(evidence)
            }
        })
    }
}
