//! Adds a tool to the agent and runs one turn with it, in the current folder, on the model that benchmate is set up for.
//!
//! ```sh
//! cargo run -p benchmate-agent --example custom_tool -- "How many words are in README.md?"
//! ```

use std::error::Error;
use std::sync::Arc;

use benchmate_agent::{Agent, Call, Command, Effect, Event, Options, Place, Scope, Tool, ToolResult};
use benchmate_workspace::{Inputs, Settings, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

struct CountWords;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The file to count
    path: String,
}

impl Tool for CountWords {
    const NAME: &'static str = "count_words";
    const DESCRIPTION: &'static str = "Count the words in a file.";
    type Args = Args;

    // Declaring the effect is all it takes to be kept inside the project and away from secret files.
    fn effect(args: &Args) -> Effect {
        Effect::Read(args.path.clone().into())
    }

    fn title(args: &Args) -> String {
        args.path.clone()
    }

    async fn run(&self, _: Args, call: &Call) -> ToolResult {
        let text = call.scope.project.read_text(call.path()).map_err(|error| error.to_string())?;
        Ok(format!("{} words", text.to_string().split_whitespace().count()).into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let prompt = std::env::args().nth(1).ok_or("Give the prompt as an argument.")?;
    let (workspace, folder) = (Workspace::locate()?, std::env::current_dir()?);
    let inputs = Inputs { project: Some(folder.clone()), environment: std::env::vars().collect(), ..Inputs::default() };
    let settings = Settings::load(&workspace, inputs)?;
    let scope = Scope::open(workspace, settings, Place::Project(folder), tokio::runtime::Handle::current())?;

    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let options = Options { extra_tools: vec![Arc::new(CountWords)], ..Options::default() };
    let agent = Agent::start(scope, options, move |event| drop(sender.send(event)));
    agent.send(Command::Prompt(prompt.into()));
    while let Some(event) = events.recv().await {
        match event {
            Event::ToolStarted(call) => println!("-> {} {}", call.name, call.title),
            Event::ToolFinished { content, .. } => println!("<- {content}"),
            Event::TurnEnded(outcome) => {
                println!("{:?}: {}", outcome.ending, outcome.result);
                break;
            }
            _ => {}
        }
    }
    agent.shutdown().await;
    Ok(())
}
