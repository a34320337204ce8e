//! What an agent is asked to do, and how that is judged.

#[derive(Default)]
pub struct Task {
    pub name: String,
    /// Nothing is tuned on it.
    pub held_back: bool,
    pub prompt: String,
    /// A shell command that fills the project, before `files` are written into it.
    pub setup: String,
    pub files: Vec<(String, String)>,
    /// The command that the prompt asks to make pass.
    pub named_test: Option<String>,
    /// The line that has a fault, and as it should be.
    pub fault: Option<[String; 2]>,
    /// A shell command, run in the project afterwards. `$ANSWER` names a file that holds the agent's last words.
    pub check: String,
    /// A shell command that solves the task, which shows that the check can pass.
    pub solution: String,
}
