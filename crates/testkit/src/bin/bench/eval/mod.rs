//! Runs the tasks headless on a real model, and reports how many are solved and at what cost.

mod tasks;

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use benchmate_testkit::{Sandbox, Value};

use crate::processes::Processes;
use crate::programs::Program;
use crate::rig::with_opencode_model;
use tasks::{TASKS, Task};

const TIME_LIMIT: Duration = Duration::from_secs(400);
const USAGE: &str = "usage: scripts/eval AGENT MODEL [WORD...] [-- FLAG...]
AGENT is benchmate, aider or opencode. MODEL is served by the Ollama at OLLAMA_HOST, unless benchmate's FLAGs name
another provider. WORDs choose tasks by name, or `tuning` or `held-back`. Each run's output is kept in target/eval/.";

struct Attempt {
    solved: bool,
    seconds: f64,
    /// benchmate's result line.
    result: Value,
}

pub fn run(args: &[String]) -> ExitCode {
    let (args, flags) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    let agents = [Program::Benchmate, Program::Aider, Program::Opencode];
    let agent = args.first().and_then(|name| agents.into_iter().find(|agent| agent.to_string() == *name));
    let (Some(agent), [_, model, words @ ..]) = (agent, args) else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    if agent.binary().is_none() {
        println!("{agent} is not installed: skipped.");
        return ExitCode::SUCCESS;
    }
    if agent != Program::Benchmate && !crate::is_offline() {
        eprintln!("{agent} calls home. Run this, and Ollama, in a network namespace that holds only loopback.");
        return ExitCode::FAILURE;
    }

    let group = |task: &Task| if task.held_back { "held-back" } else { "tuning" };
    let chosen =
        |task: &&Task| words.is_empty() || words.iter().any(|word| task.name.contains(word) || word == group(task));
    println!("| task | set | solved | steps | tokens | seconds |\n|---|---|---|--:|--:|--:|");
    // One folder for all tasks, as for a user who stays in a project: the server can then reuse the prompt's start.
    let host = std::env::var("OLLAMA_HOST").unwrap_or_else(|_| "127.0.0.1:11434".into());
    let ollama = if host.contains("://") { host } else { format!("http://{host}") };
    let mut sandbox = with_toolchains(agent.sandbox());
    if agent == Program::Opencode {
        sandbox = with_opencode_model(sandbox, &format!("{ollama}/v1"), model);
    }
    let mut attempts = Vec::new();
    for task in TASKS.iter().filter(chosen) {
        let mut command = command(agent, &sandbox, &ollama, model, task.prompt);
        command.args(flags.iter().skip(1));
        let Attempt { solved, seconds, result } = attempt(agent, &sandbox, command, task);
        let tokens = ["input_tokens", "output_tokens"].iter().map(|kind| result["usage"][kind].as_u64()).sum();
        let [steps, tokens] = [result["turns"].as_u64(), tokens].map(|n| n.map(|n| n.to_string()).unwrap_or_default());
        let verdict = if solved { "yes" } else { "no" };
        println!("| {} | {} | {verdict} | {steps} | {tokens} | {seconds:.0} |", task.name, group(task));
        attempts.push((group(task), solved.then_some(seconds)));
    }
    for set in ["tuning", "held-back"] {
        let of_set: Vec<_> = attempts.iter().filter(|(group, _)| *group == set).collect();
        let times: Vec<f64> = of_set.iter().filter_map(|(_, seconds)| *seconds).collect();
        let mean =
            (!times.is_empty()).then(|| format!(", in {:.0} s each", times.iter().sum::<f64>() / times.len() as f64));
        println!("\n{set}: {} of {} solved{}", times.len(), of_set.len(), mean.unwrap_or_default());
    }
    ExitCode::SUCCESS
}

fn with_toolchains(mut sandbox: Sandbox) -> Sandbox {
    let answer = sandbox.root().join("answer.txt");
    sandbox = sandbox.with_env("ANSWER", answer);
    let home = std::env::home_dir().unwrap_or_default();
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        sandbox = sandbox.with_env(variable, std::env::var_os(variable).unwrap_or_else(|| home.join(folder).into()));
    }
    sandbox
}

/// Leaves the task's files in a fresh repository, and nothing of an earlier task.
fn lay_out(sandbox: &Sandbox, task: &Task) {
    assert!(shell(sandbox, r#"find . "$BENCHMATE_HOME" -mindepth 1 -delete && : > "$ANSWER""#), "a clean folder");
    for (path, text) in task.files {
        sandbox.write(path, text);
    }
    sandbox.commit_all("Start");
}

fn shell(sandbox: &Sandbox, script: &str) -> bool {
    sandbox.program("sh").args(["-c", script]).output().expect("a shell").status.success()
}

/// A check that passes untouched, or fails when solved, would measure nothing.
fn prove_check(sandbox: &Sandbox, task: &Task) {
    lay_out(sandbox, task);
    assert!(!shell(sandbox, task.check), "{}: the check passes before any change", task.name);
    lay_out(sandbox, task);
    assert!(shell(sandbox, task.solution) && shell(sandbox, task.check), "{}: the solution fails", task.name);
}

fn attempt(agent: Program, sandbox: &Sandbox, mut command: Command, task: &Task) -> Attempt {
    prove_check(sandbox, task);
    lay_out(sandbox, task);
    let kept = Path::new("target/eval").join(agent.to_string());
    std::fs::create_dir_all(&kept).expect("a folder for the output");
    let output = kept.join(format!("{}.txt", task.name));
    let errors = File::create(output.with_extension("err")).expect("a file");
    command.stdin(Stdio::null()).stdout(File::create(&output).expect("a file")).stderr(errors);

    let start = Instant::now();
    let mut child = command.spawn().expect("the agent starts");
    while child.try_wait().expect("a child").is_none() && start.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(100));
    }
    let seconds = start.elapsed().as_secs_f64();
    Processes::with_home(&sandbox.home()).kill();
    child.wait().expect("a child");

    let printed = String::from_utf8_lossy(&std::fs::read(&output).expect("the output")).into_owned();
    let result: Value = printed.lines().next_back().and_then(|line| line.parse().ok()).unwrap_or_default();
    let answer = if agent == Program::Benchmate { result["result"].as_str().unwrap_or_default() } else { &printed };
    sandbox.write(sandbox.root().join("answer.txt"), answer);
    Attempt { solved: seconds < TIME_LIMIT.as_secs_f64() && shell(sandbox, task.check), seconds, result }
}

fn command(agent: Program, sandbox: &Sandbox, ollama: &str, model: &str, prompt: &str) -> Command {
    let mut command = sandbox.command(&[]);
    match agent {
        Program::Aider => command
            .args([
                "--model",
                &format!("ollama_chat/{model}"),
                "--no-analytics",
                "--no-check-update",
                "--no-show-release-notes",
                // Writing a commit message would count against its time.
                "--no-auto-commits",
                "--yes-always",
                "-m",
                prompt,
            ])
            .envs([("OLLAMA_API_BASE", ollama), ("LITELLM_LOCAL_MODEL_COST_MAP", "True")]),
        Program::Opencode => command.args(["run", prompt]),
        _ => command
            .args(["--model", model, "--temperature", "0", "-y", "--output-format", "stream-json", "-p", prompt])
            .envs(
                std::env::vars()
                    .filter(|(name, _)| name.ends_with("_API_KEY") && std::env::args().any(|arg| arg == "--provider")),
            )
            .env("OLLAMA_HOST", ollama),
    };
    command
}
