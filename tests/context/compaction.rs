use std::sync::atomic::{AtomicUsize, Ordering};

use benchmate_testkit::{Model, Reply, Request, json, sandbox};

fn is_summary(request: &Request) -> bool {
    request.last_message().contains("Summarise this work")
}

fn overflow() -> Reply {
    Reply::error(400, "This model's maximum context length is 4096 tokens.")
}

/// Makes `steps` calls, each with the reply that `step` gives, and answers summaries with only "ok".
fn worker(steps: usize, step: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Model {
    let done = AtomicUsize::new(0);
    Model::with(move |request| {
        if is_summary(request) {
            return Reply::text("ok");
        }
        let reply = match done.fetch_add(1, Ordering::Relaxed) {
            number if number < steps => step(number),
            _ => Reply::text("Finished."),
        };
        reply.usage(request.body.len() as u64 / 4, 10)
    })
}

#[test]
fn old_tool_output_is_hidden_before_anything_is_summarised() {
    let model = worker(12, |number| Reply::call("read_file", json!({"path": "big.txt", "offset": number + 1})));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("big.txt", "some line of text in a big file\n".repeat(120));
    sandbox.headless(&["--num-ctx", "8000", "-p", "read it all"]).success();
    let requests = model.requests();
    assert!(!requests.iter().any(is_summary));
    assert!(requests.iter().all(|request| request.body.len() / 4 < 8_000));
    let results = requests[12].tool_results();
    assert!(results[0].contains("hidden to save room") && results[11].contains("some line"), "{results:?}");
}

#[test]
fn a_useless_summary_loses_neither_rules_nor_task_nor_checklist() {
    let model = worker(14, |number| match number {
        0 => Reply::call("write_file", json!({"path": "sub/JOB_TODO.md", "content": "- [ ] the open item\n"})),
        _ => {
            Reply::call("glob", json!({"pattern": format!("*.{number}")})).and_text("Pondering at length. ".repeat(120))
        }
    });
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("AGENTS.md", "The top rule.");
    sandbox.write("sub/AGENTS.md", "The nested rule.");
    sandbox.headless(&["-y", "--num-ctx", "6000", "-p", "the exact task"]).success();
    model.push(Reply::text("Resumed."));
    sandbox.headless(&["-y", "--num-ctx", "6000", "-c", "-p", "and on"]).success();

    let requests = model.requests();
    let summary = requests.iter().position(is_summary).expect("a summary was asked for");
    for request in [&requests[summary + 1], &requests[requests.len() - 1]] {
        for kept in ["The top rule.", "The nested rule.", "the exact task", "the open item"] {
            assert!(request.body.contains(kept), "{kept} is lost");
        }
    }
    assert!(requests[summary + 1].body.len() < requests[summary - 1].body.len() / 2);
}

#[test]
fn a_servers_overflow_error_compacts_and_never_loops() {
    let read = || Reply::call("read_file", json!({"path": "a.txt"}));
    let model = Model::start([read(), overflow(), Reply::text("The summary."), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "text\n".repeat(500));
    sandbox.headless(&["-p", "go"]).success();
    assert!(model.requests()[3].user_text().contains("The summary."));

    let model = Model::with(|_| overflow());
    model.push(read());
    let sandbox = sandbox!().with_model(&model);
    let result = sandbox.headless(&["-p", "go"]).expect_code(3).result();
    assert!(result["result"].to_string().contains("even after compaction"), "{result}");
    assert!(model.requests().len() <= 5);
}

#[test]
fn a_window_smaller_than_the_prompt_is_an_error_with_both_sizes() {
    let model = Model::start([]);
    let result = sandbox!().with_model(&model).headless(&["--num-ctx", "600", "-p", "go"]).expect_code(2).result();
    let text = result["result"].to_string();
    assert!(text.contains("take about") && text.contains("is 600 tokens"), "{text}");
    assert!(model.requests().is_empty());
}

#[test]
fn compact_summarises_on_request() {
    let model =
        Model::start([Reply::text("A long answer. ".repeat(400)), Reply::text("The gist."), Reply::text("Yes.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.headless(&["-p", "my question"]).success();
    sandbox.headless(&["-c", "-p", "/compact the numbers"]).success();
    sandbox.headless(&["-c", "-p", "still there?"]).success();
    let requests = model.requests();
    assert!(requests[1].last_message().contains("the numbers"));
    assert!(requests[2].body.contains("The gist.") && requests[2].body.contains("my question"));
    assert!(!requests[2].body.contains("A long answer."));
}

#[test]
fn what_the_user_just_attached_is_never_summarised_away() {
    let model = worker(0, |_| unreachable!());
    model.push(Reply::text("A long answer. ".repeat(800)).usage(1_000, 3_000));
    let sandbox = sandbox!().with_model(&model);
    sandbox.headless(&["--num-ctx", "8000", "-p", "talk"]).success();
    let input = format!("{0}the middle of the input\n{0}", "piped line\n".repeat(650));
    sandbox.run_with_input(&["--num-ctx", "8000", "-c", "-p", "review"], input).success();
    let [_, summary, last] = &model.requests()[..] else { panic!("three requests") };
    assert!(is_summary(summary) && last.body.contains("the middle of the input"));
}
