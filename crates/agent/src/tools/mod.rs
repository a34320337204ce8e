//! Tools. Each is one file: its arguments, its effect and its work.

pub(crate) mod aliases;
mod arguments;
pub(crate) mod bash;
mod call;
mod change;
mod edit;
mod glob;
mod grep;
mod json_edit;
mod memory;
pub(crate) mod placeholder;
pub(crate) mod read_file;
mod schema;
mod search;
mod skill;
mod subagent;
mod task_done;
mod think;
mod toolbox;
mod unseen;
mod write_file;

use std::path::PathBuf;

use benchmate_llm::{Image, ToolSpec};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use call::Call;
pub(crate) use toolbox::{Prepared, Selection, Toolbox, offers};
pub(crate) use unseen::SeenLines;

/// What a call would do, for the gate to judge. Calls that only read or fetch run in parallel.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Nothing outside the conversation.
    None,
    /// Reads this file or folder, named as the model gave it.
    Read(PathBuf),
    /// Changes this file, named as the model gave it.
    Write(PathBuf),
    /// Runs this shell command.
    Run(String),
    /// Sends this address or query over the network.
    Network(String),
    /// Calls the MCP tool of this name.
    Mcp(String),
}

/// What a call gives the model.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The loop masks keys in it, and cuts it to fit the model.
    pub text: String,
    /// For models that see.
    pub images: Vec<Image>,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Output { text, images: Vec::new() }
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// An error is for the model: it should name the cause and the way out.
pub type ToolResult = Result<Output, String>;

/// Something that the model can call.
pub trait Tool: Send + Sync + 'static {
    /// Letters, digits and underscores.
    const NAME: &'static str;
    /// Part of every request, so every byte costs.
    const DESCRIPTION: &'static str;
    /// Whether `run` watches [`Call::cancel`] and cleans up after itself. If not, a cancel drops it.
    const STOPS_ITSELF: bool = false;
    /// The arguments. Doc comments on its fields become their descriptions in the schema.
    type Args: DeserializeOwned + JsonSchema + Send + Sync;

    /// What the gate must allow before `run` is called.
    fn effect(args: &Self::Args) -> Effect;
    /// One line that tells the user what the call works on.
    fn title(args: &Self::Args) -> String;
    /// Does the work.
    fn run(&self, args: Self::Args, call: &Call) -> impl Future<Output = ToolResult> + Send;
}

/// A tool whose schema is known only at run time. Every [`Tool`] is one.
pub trait DynTool: Send + Sync {
    /// What the model is told about it.
    fn spec(&self) -> ToolSpec;
    /// Checks the arguments, and gives the call's effect and title.
    fn inspect(&self, input: &Value) -> Result<(Effect, String), String>;
    /// See [`Tool::STOPS_ITSELF`].
    fn stops_itself(&self) -> bool {
        false
    }
    /// Does the work.
    fn call<'a>(&'a self, input: Value, call: &'a Call) -> BoxFuture<'a, ToolResult>;
}

impl<T: Tool> DynTool for T {
    fn spec(&self) -> ToolSpec {
        ToolSpec { name: T::NAME.into(), description: T::DESCRIPTION.into(), parameters: schema::of::<T::Args>() }
    }

    fn inspect(&self, input: &Value) -> Result<(Effect, String), String> {
        let args = parse::<T>(input)?;
        Ok((T::effect(&args), T::title(&args)))
    }

    fn stops_itself(&self) -> bool {
        T::STOPS_ITSELF
    }

    fn call<'a>(&'a self, input: Value, call: &'a Call) -> BoxFuture<'a, ToolResult> {
        async move { self.run(parse::<T>(&input)?, call).await }.boxed()
    }
}

fn parse<T: Tool>(input: &Value) -> Result<T::Args, String> {
    serde::Deserialize::deserialize(input).map_err(|error| {
        format!("Bad arguments: {error}. Call it as {}({}).", T::NAME, schema::signature(&schema::of::<T::Args>()))
    })
}

/// Does work that touches the disk on a thread meant for it.
pub(crate) async fn blocking<T: Send + 'static, E: ToString>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    let finished = tokio::task::spawn_blocking(|| work().map_err(|error| error.to_string())).await;
    finished.unwrap_or_else(|error| Err(format!("The tool crashed, which is a bug in benchmate: {error}")))
}
