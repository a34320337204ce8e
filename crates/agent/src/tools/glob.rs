//! `glob`: find files by name.

use std::path::{Component, Path, PathBuf};

use benchmate_project::search::{Walk, glob};
use schemars::JsonSchema;
use serde::Deserialize;

use super::search::{self, table};
use crate::{Call, Effect, Tool, ToolResult};

const MAX_PATHS: usize = 500;

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    pattern: String,
    path: Option<String>,
}

impl Tool for Glob {
    const NAME: &'static str = "glob";
    const DESCRIPTION: &'static str = "Find files by name, e.g. *.py or src/**/*.ts.";
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        Effect::Read(Path::new(args.path.as_deref().unwrap_or_default()).join(split(&args.pattern).0))
    }

    fn title(args: &Args) -> String {
        args.path.iter().fold(args.pattern.clone(), |title, place| format!("{title} in {place}"))
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let (pattern, byte_limit) = (split(&args.pattern).1, call.limit());
        let text = search::run(call, move |scope, walk| {
            let found = glob(&Walk { glob: Some(&pattern), limit: MAX_PATHS, links: true, ..walk })?;
            Ok(table(scope, &walk, &found, byte_limit, |path| scope.shown(path)))
        });
        Ok(text.await?.into())
    }
}

/// The folder that the pattern starts in, which is what the gate judges, and the pattern from there.
fn split(pattern: &str) -> (PathBuf, String) {
    let components: Vec<Component<'_>> = Path::new(pattern).components().collect();
    let is_plain =
        |component: &&Component<'_>| !component.as_os_str().to_string_lossy().contains(['*', '?', '[', '{', '!']);
    let folders = components.iter().take_while(is_plain).count().min(components.len().saturating_sub(1));
    if folders == 0 {
        return (".".into(), pattern.to_owned());
    }
    let rest: PathBuf = components[folders..].iter().collect();
    (components[..folders].iter().collect(), format!("/{}", rest.display()))
}
