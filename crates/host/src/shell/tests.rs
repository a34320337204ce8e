//! The runner, on real processes.

use std::fs;

use benchmate_needs::needs;

use super::*;
use crate::gate::tests::Fixture;
use crate::secrets::MASK;

const PATIENCE: Duration = Duration::from_secs(30);

fn shell() -> (Fixture, Shell) {
    let fixture = Fixture::new();
    let shell = Shell::new(fixture.gate.clone());
    (fixture, shell)
}

/// The outcome, and what was shown meanwhile.
async fn run(shell: &Shell, request: Request) -> (Outcome, String) {
    let (mut shown, cancel) = (String::new(), CancellationToken::new());
    let running = shell.run(request, &cancel, |chunk| shown.push_str(&chunk));
    let outcome = tokio::time::timeout(PATIENCE, running).await.unwrap().unwrap();
    (outcome, shown)
}

async fn eventually(mut condition: impl FnMut() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap();
}

/// A process that nobody has reaped yet is over too.
fn has_ended(pid: &str) -> bool {
    let pid: u32 = pid.trim().parse().unwrap();
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[tokio::test]
async fn both_streams_arrive_in_order_with_colour_for_the_screen_only() {
    let (_fixture, shell) = shell();
    let (outcome, shown) =
        run(&shell, Request::new(r"echo a; printf '\033[31mb\033[0m\n' >&2; cat; echo c; exit 3")).await;
    assert_eq!((outcome.output.as_str(), outcome.end, outcome.job), ("a\nb\nc\n", Some(End::Exited(3)), None));
    assert_eq!(shown, "a\n\x1b[31mb\x1b[0m\nc\n");
}

#[needs(proc)]
#[tokio::test]
async fn output_is_shown_while_it_runs_and_cancelling_ends_the_whole_group() {
    let (_fixture, shell) = shell();
    // With `set -m`, as under `timeout`, the child has a process group of its own.
    for command in ["trap '' TERM; sleep 600 & echo $!; wait", "set -m; trap '' TERM; sleep 600 & echo $!; wait"] {
        let cancel = CancellationToken::new();
        let outcome = shell.run(Request::new(command), &cancel, |_| cancel.cancel()).await.unwrap();
        assert_eq!((outcome.end, outcome.job), (Some(End::Cancelled), None));
        eventually(|| has_ended(outcome.output.lines().next().unwrap())).await;
    }
}

#[tokio::test]
async fn a_timeout_ends_even_a_flood() {
    let (_fixture, shell) = shell();
    let timeout = Duration::from_millis(100);
    let (outcome, _) = run(&shell, Request { timeout: Some(timeout), ..Request::new("yes") }).await;
    assert_eq!(outcome.end, Some(End::TimedOut(timeout)));
    assert!(outcome.output.len() < 4300);
}

#[needs(proc)]
#[tokio::test]
async fn a_child_that_keeps_the_pipe_becomes_a_job_and_ends_with_the_shell() {
    let (_fixture, shell) = shell();
    let (outcome, _) = run(&shell, Request::new("sleep 600 & echo $!")).await;
    assert_eq!((outcome.end, outcome.job), (Some(End::Exited(0)), Some(1)));
    drop(shell);
    eventually(|| has_ended(&outcome.output)).await;
}

#[needs(proc)]
#[tokio::test]
async fn nothing_is_left_when_shutdown_returns() {
    let (_fixture, shell) = shell();
    // Freeing its memory takes `dd` a while.
    let command = "dd if=/dev/zero of=/dev/null bs=200M & echo $!; setsid env -i sleep 600 & echo $!; sleep 0.3";
    let (outcome, _) = run(&shell, Request { timeout: Some(PATIENCE), ..Request::new(command) }).await;
    assert_eq!(outcome.output.lines().map(has_ended).collect::<Vec<_>>(), [false, false]);
    shell.shutdown();
    assert!(outcome.output.lines().all(has_ended));
}

#[tokio::test]
async fn a_job_is_read_piece_by_piece_and_stopped() {
    let (fixture, shell) = shell();
    let command = "until [ -e go ]; do sleep 0.02; done; echo went; sleep 600";
    let (outcome, _) = run(&shell, Request { patience: Some(BACKGROUND_START), ..Request::new(command) }).await;
    assert_eq!((outcome.end, outcome.job), (None, Some(1)));
    fs::write(fixture.top.join("project/go"), "").unwrap();
    eventually(|| shell.job_output(1).unwrap() == "went\n").await;
    for unread in ["went", "(no new output)"] {
        let answer = shell.control(&JobCommand::parse("jobs %1").unwrap(), PATIENCE).await.unwrap();
        assert_eq!(answer.lines().nth(1), Some(unread));
    }

    assert!(shell.stop_job(1) && !shell.stop_job(2));
    shell.job_ended(1).await;
    assert_eq!(shell.jobs()[0].end, Some(End::Cancelled));
}

#[tokio::test]
async fn a_secret_is_masked_across_writes_colours_and_in_saved_output() {
    let (fixture, shell) = shell();
    let command = r"printf a-marker; sleep 0.1; echo -value; seq 5000; printf 'a-\033[1mmarker-value'";
    let (outcome, _) = run(&shell, Request::new(command)).await;
    assert!(outcome.output.starts_with(MASK) && outcome.output.ends_with(MASK), "{}", outcome.output);
    let saved = fs::read_dir(fixture.gate.output_folder()).unwrap().next().unwrap().unwrap().path();
    assert!(outcome.output.contains(saved.to_str().unwrap()));
    let numbers: String = (1..=5000).map(|number| format!("{number}\n")).collect();
    assert_eq!(fs::read_to_string(saved).unwrap(), format!("{MASK}\n{numbers}{MASK}"));

    let (_, shown) = run(&shell, Request::new("cat .env")).await;
    assert_eq!(shown, format!("TOKEN={MASK}\n"));
}

#[needs(sandbox)]
#[tokio::test]
async fn the_read_only_sandbox_leaves_a_place_for_temporary_files() {
    let (_fixture, shell) = shell();
    let request = |command| Request { confinement: Confinement::ReadOnly, ..Request::new(command) };
    let (outcome, _) = run(&shell, request("cat a.txt ../workspace/skills/s/SKILL.md > $(mktemp)")).await;
    assert!(outcome.succeeded(), "{}", outcome.output);
    for command in ["echo x > a.txt", "touch new", "cat ../workspace/keys.json"] {
        assert!(!run(&shell, request(command)).await.0.succeeded(), "{command}");
    }
}
