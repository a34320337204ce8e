//! The permission mode and the model, as the client offers them to the user.

use benchmate_protocol::Mode;

use super::Model;
use crate::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode, SessionModeState,
};

pub(super) const MODE: &str = "mode";
pub(super) const MODEL: &str = "model";

pub(super) struct Options {
    pub mode: Mode,
    /// Empty until they are listed.
    pub models: Vec<Model>,
    /// The index of the one in use.
    pub model: usize,
}

impl Options {
    pub fn all(&self) -> Vec<SessionConfigOption> {
        let modes =
            Mode::ALL.map(|mode| SessionConfigSelectOption::new(mode.name(), mode.name()).description(meaning(mode)));
        let mode = SessionConfigOption::select(MODE, "Mode", self.mode.name(), Vec::from(modes));
        let choice =
            |it: &Model| SessionConfigSelectOption::new(it.id.clone(), &it.name).description(it.description.clone());
        let model = self.models.get(self.model).map(|current| {
            SessionConfigOption::select(
                MODEL,
                "Model",
                current.id.clone(),
                Vec::from_iter(self.models.iter().map(choice)),
            )
        });
        let model = model.map(|model| model.category(SessionConfigOptionCategory::Model));
        [mode.category(SessionConfigOptionCategory::Mode)].into_iter().chain(model).collect()
    }

    /// For clients from before config options.
    pub fn modes(&self) -> SessionModeState {
        let modes = Mode::ALL.map(|mode| SessionMode::new(mode.name(), mode.name()).description(meaning(mode)));
        SessionModeState::new(self.mode.name(), modes.into())
    }
}

fn meaning(mode: Mode) -> String {
    let meaning = match mode {
        Mode::Plan => "Reads and plans, and changes nothing",
        Mode::Strict => "Asks before everything, even a read",
        Mode::Ask => "Asks before edits and commands",
        Mode::Auto => "Edits unasked, and runs commands in the sandbox",
        Mode::Yolo => "Never asks, and uses no sandbox",
    };
    meaning.to_owned()
}
