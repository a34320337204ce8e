//! The agent's loop and its own tools.

mod checklist;
mod edits;
mod files;
mod habits;
mod json_edit;
mod look_alikes;
mod notebooks;
mod patches;
mod search;
mod steps;
mod subagents;
mod unseen;

use benchmate_testkit::{Model, Reply, Sandbox, Value, sandbox};

/// What the model is told of each call, made one to a step in `yolo` mode on a project that `prepare` fills.
pub fn call_each(prepare: impl FnOnce(&Sandbox), calls: &[(&str, Value)]) -> (Sandbox, Vec<Told>) {
    let replies = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    let model = Model::start(replies.chain([Reply::text("Done.")]));
    let sandbox = sandbox!().with_model(&model);
    prepare(&sandbox);
    let run = sandbox.headless(&["-y", "-p", "go"]).success();
    let told = run.tool_results().into_iter().map(|result| Told {
        text: result["content"].as_str().expect("a result has text").to_owned(),
        failed: result["is_error"] == true,
    });
    (sandbox, told.collect())
}

#[derive(Debug)]
pub struct Told {
    pub text: String,
    pub failed: bool,
}

impl Told {
    #[track_caller]
    pub fn is(&self, text: &str) {
        assert_eq!((self.text.trim_end(), self.failed), (text, false));
    }

    #[track_caller]
    pub fn has(&self, text: &str) {
        assert!(!self.failed && self.text.contains(text), "{self:?} lacks {text:?}");
    }

    #[track_caller]
    pub fn fails_with(&self, text: &str) {
        assert!(self.failed && self.text.contains(text), "{self:?} is no error with {text:?}");
    }
}
