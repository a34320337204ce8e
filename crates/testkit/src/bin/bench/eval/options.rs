//! The suite's command line.

use std::path::PathBuf;
use std::time::Duration;

use crate::programs::Program;

pub const USAGE: &str = "usage: scripts/eval AGENT MODEL [WORD...] [OPTION...] [-- FLAG...]

AGENT is benchmate, aider or opencode. MODEL is served by the Ollama at OLLAMA_HOST, unless benchmate's FLAGs name another
provider. The MODEL `oracle` is a script that gives the right line whenever it is shown the faulty one.

It runs the faults in real packages, or with the WORD `small` the small tasks. `tuning` or `held-back` keeps that set,
and other WORDs keep the tasks whose names have one of them.

  --list           prove that each task fails as it is set and passes when solved, and run no agent
  --limit SECONDS  for each task (200)
  --set LINE       a line for benchmate's settings, such as repair.tries=0; may be repeated
  --run NAME       results are added to target/eval/NAME/results.jsonl, beside each task's output, and the tasks that
                   are there already are skipped (the default is made of AGENT, MODEL and the settings)";

pub struct Options {
    pub agent: Program,
    pub model: String,
    pub words: Vec<String>,
    pub only_lists: bool,
    pub limit: Duration,
    pub settings: Vec<String>,
    pub folder: PathBuf,
    pub flags: Vec<String>,
}

impl Options {
    pub fn parse(args: &[String]) -> Option<Self> {
        let mut args = args.iter().cloned();
        let (name, model) = (args.next()?, args.next()?);
        let agent =
            [Program::Benchmate, Program::Aider, Program::Opencode].into_iter().find(|it| it.to_string() == name)?;
        let (mut words, mut settings, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        let (mut only_lists, mut seconds, mut run) = (false, 200, None);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--" => flags.extend(&mut args),
                "--list" => only_lists = true,
                "--limit" => seconds = args.next()?.parse().ok()?,
                "--set" => settings.push(args.next()?),
                "--run" => run = Some(args.next()?),
                _ if arg.starts_with('-') => return None,
                _ => words.push(arg),
            }
        }
        let run = run.unwrap_or_else(|| [&[name, model.clone()][..], &settings, &flags].concat().join("-"));
        let folder = PathBuf::from("target/eval").join(run.replace(['/', '"', ' '], ""));
        Some(Self { agent, model, words, only_lists, limit: Duration::from_secs(seconds), settings, folder, flags })
    }
}
