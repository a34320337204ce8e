//! Runs the tasks headless on a real model, and reports how many are solved and at what cost.

mod faults;
mod options;
mod oracle;
mod scratch;
mod small;
mod tasks;

use std::fs::File;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use benchmate_testkit::{Sandbox, Value, json};

use crate::processes::Processes;
use crate::programs::Program;
use crate::rig::with_opencode_model;
use options::{Options, USAGE};
use oracle::Oracle;
use scratch::{lay_out, prove_check, shell, with_toolchains};
use tasks::Task;

const SETS: [&str; 2] = ["tuning", "held-back"];

pub fn run(args: &[String]) -> ExitCode {
    let Some(options) = Options::parse(args) else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    let agent = options.agent;
    if agent.binary().is_none() {
        eprintln!("{agent} is not installed. Run scripts/install-peers.");
        return ExitCode::FAILURE;
    }
    if agent != Program::Benchmate && !crate::is_offline() {
        eprintln!("{agent} calls home. Run this, and Ollama, in a network namespace that holds only loopback.");
        return ExitCode::FAILURE;
    }

    // One folder for all tasks, as for a user who stays in a project: the server can then reuse the prompt's start.
    let host = std::env::var("OLLAMA_HOST").unwrap_or_else(|_| "127.0.0.1:11434".into());
    let ollama = if host.contains("://") { host } else { format!("http://{host}") };
    let mut sandbox = with_toolchains(agent.sandbox());
    if agent == Program::Opencode {
        sandbox = with_opencode_model(sandbox, &format!("{ollama}/v1"), &options.model);
    }
    let tasks = choose(&sandbox, &options.words);
    if tasks.is_empty() {
        eprintln!("No task has such a name. --list shows them.");
        return ExitCode::FAILURE;
    }
    if options.only_lists {
        for task in &tasks {
            prove_check(&sandbox, task);
            println!("{}\t{}\t{}", task.name, set_name(task.held_back), task.prompt);
        }
    } else {
        run_all(&options, &sandbox, &ollama, &tasks);
    }
    ExitCode::SUCCESS
}

fn run_all(options: &Options, sandbox: &Sandbox, ollama: &str, tasks: &[Task]) {
    std::fs::create_dir_all(&options.folder).expect("a folder for the results");
    let path = options.folder.join("results.jsonl");
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    let earlier: Vec<Value> = stored.lines().filter_map(|line| line.parse().ok()).collect();
    let mut file = File::options().create(true).append(true).open(&path).expect("a file for the results");
    println!("| task | set | solved | steps | tokens | seconds |\n|---|---|---|--:|--:|--:|");
    let mut results = Vec::new();
    for task in tasks {
        let result = earlier.iter().find(|result| result["task"] == task.name).cloned().unwrap_or_else(|| {
            let result = attempt(options, sandbox, ollama, task);
            file.write_all(format!("{result}\n").as_bytes()).expect("room for the result");
            result
        });
        let marks = [("solved", "yes", "no"), ("false_success", ", exit 0", ""), ("timed_out", ", out of time", "")];
        let verdict = marks.map(|(field, yes, no)| if result[field] == true { yes } else { no }).concat();
        let [steps, tokens, seconds] =
            ["steps", "tokens", "seconds"].map(|it| result[it].to_string().replace("null", ""));
        println!("| {} | {} | {verdict} | {steps} | {tokens} | {seconds} |", task.name, set_name(task.held_back));
        results.push(result);
    }
    for name in SETS {
        summarise(name, &results.iter().filter(|result| result["set"] == name).collect::<Vec<_>>());
    }
    println!("\nThe results are in {}.", path.display());
}

fn summarise(name: &str, set: &[&Value]) {
    let Some(first) = set.first() else { return };
    let count = |field: &str| set.iter().filter(|result| result[field] == true).count();
    let mean = |field: &str| set.iter().filter_map(|result| result[field].as_f64()).sum::<f64>() / set.len() as f64;
    println!(
        "\n{name}: {} of {} solved, {:.0} s a task, {} out of time; {} exited with 0 while the named test failed",
        count("solved"),
        set.len(),
        mean("seconds"),
        count("timed_out"),
        count("false_success"),
    );
    if first.get("shown_in").is_some() {
        let within =
            |last| set.iter().filter(|result| result["shown_in"].as_u64().is_some_and(|it| it <= last)).count();
        let (first, any, bytes) = (within(1), within(u64::MAX), mean("prompt_bytes"));
        println!("The faulty line was in the first prompt ({bytes:.0} bytes) of {first}, and in any prompt of {any}.");
    }
}

fn set_name(held_back: bool) -> &'static str {
    SETS[usize::from(held_back)]
}

fn choose(sandbox: &Sandbox, words: &[String]) -> Vec<Task> {
    let (small, words): (Vec<_>, Vec<_>) = words.iter().map(String::as_str).partition(|word| *word == "small");
    let (sets, names): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| SETS.contains(word));
    let mut tasks = if small.is_empty() { faults::tasks(sandbox) } else { small::tasks().collect() };
    tasks.retain(|task| sets.is_empty() || sets.contains(&set_name(task.held_back)));
    tasks.retain(|task| names.is_empty() || names.iter().any(|name| task.name.contains(name)));
    tasks
}

fn attempt(options: &Options, sandbox: &Sandbox, ollama: &str, task: &Task) -> Value {
    prove_check(sandbox, task);
    lay_out(sandbox, task);
    sandbox.write(sandbox.workspace().join("config.toml"), options.settings.join("\n"));
    let oracle = task.fault.clone().filter(|_| options.model == oracle::NAME).map(Oracle::start);
    let ollama = oracle.as_ref().map_or_else(|| ollama.to_owned(), Oracle::origin);
    let mut command = command(options.agent, sandbox, &ollama, &options.model, task);
    let output = options.folder.join(format!("{}.txt", task.name));
    let errors = File::create(output.with_extension("err")).expect("a file");
    command.args(&options.flags).env_remove("PACKAGES");
    command.stdin(Stdio::null()).stdout(File::create(&output).expect("a file")).stderr(errors);

    let start = Instant::now();
    let mut child = command.spawn().expect("the agent starts");
    while child.try_wait().expect("a child").is_none() && start.elapsed() < options.limit {
        std::thread::sleep(Duration::from_millis(100));
    }
    let (seconds, timed_out) = (start.elapsed().as_secs_f64().round(), child.try_wait().expect("a child").is_none());
    Processes::with_home(&sandbox.home()).kill();
    let status = child.wait().expect("a child");

    let printed = String::from_utf8_lossy(&std::fs::read(&output).expect("the output")).into_owned();
    let last: Value = printed.lines().next_back().and_then(|line| line.parse().ok()).unwrap_or_default();
    // A run that never reached the model would be stored as unsolved, and skipped from then on.
    assert!(options.agent != Program::Benchmate || status.code() != Some(2), "benchmate did not start: {last}");
    let answer =
        if options.agent == Program::Benchmate { last["result"].as_str().unwrap_or_default() } else { &printed };
    sandbox.write(sandbox.root().join("answer.txt"), answer);
    std::fs::write(output.with_extension("diff"), sandbox.git(&["diff"])).expect("a file");
    let named_passes = task.named_test.as_ref().map(|test| shell(sandbox, &format!("timeout 60 env {test}")));
    let tokens: Option<u64> = ["input_tokens", "output_tokens"].iter().map(|kind| last["usage"][kind].as_u64()).sum();
    let mut result = json!({
        "task": task.name,
        "set": set_name(task.held_back),
        "solved": shell(sandbox, &task.check),
        "named_test_passes": named_passes,
        "false_success": status.success() && named_passes == Some(false),
        "timed_out": timed_out,
        "seconds": seconds as u64,
        "steps": last["turns"],
        "tries": printed.lines().filter(|line| line.starts_with(r#"{"type":"try""#)).count(),
        "tokens": tokens,
    });
    if let (Some(fields), Some(Value::Object(more))) = (result.as_object_mut(), oracle.map(|it| it.findings())) {
        fields.extend(more);
    }
    result
}

fn command(agent: Program, sandbox: &Sandbox, ollama: &str, model: &str, task: &Task) -> Command {
    let (mut command, prompt) = (sandbox.command(&[]), task.prompt.as_str());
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
            .args(task.named_test.iter().flat_map(|test| ["--auto-test", "--test-cmd", test]))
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
