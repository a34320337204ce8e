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

/// 900 lines, each of which names its file and its number.
fn long_file(name: &str) -> String {
    (1..=900).map(|line| format!("{name} line {line:03} of a long file with plenty of text on every line\n")).collect()
}

fn read_four() -> Reply {
    let read = |name: &str| json!({"path": format!("{name}.txt")});
    ["b", "c", "d"]
        .iter()
        .fold(Reply::call("read_file", read("a")), |reply, name| reply.and_call("read_file", read(name)))
}

#[test]
fn the_summariser_reads_every_result_whole_and_the_last_step_stays() {
    let page = |number: usize| json!({"path": "a.txt", "offset": number * 60 + 1, "limit": 60});
    let model = worker(12, move |number| Reply::call("read_file", page(number)));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", long_file("a"));
    sandbox.headless(&["--num-ctx", "8000", "-p", "read it all"]).success();
    let requests = model.requests();
    assert!(requests.iter().all(|request| request.body.len() / 4 < 8_000));
    let at = requests.iter().position(is_summary).expect("a summary was asked for");
    let (summarised, next) = (requests[at].last_message(), &requests[at + 1]);
    assert!((1..=(at - 1) * 60).all(|line| summarised.contains(&format!("a line {line:03} "))), "{summarised}");
    let [kept] = &next.tool_results()[..] else { panic!("one result") };
    assert!(((at - 1) * 60 + 1..=at * 60).all(|line| kept.contains(&format!("a line {line:03} "))), "{kept}");
}

#[test]
fn a_running_job_outlives_a_summary_that_leaves_it_out() {
    let model = worker(12, |number| match number {
        0 => Reply::call("bash", json!({"command": "echo up; sleep 600", "background": true})),
        _ => Reply::call("read_file", json!({"path": "a.txt", "offset": number * 60, "limit": 60})),
    });
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", long_file("a"));
    sandbox.headless(&["--num-ctx", "8000", "-y", "-p", "read it all"]).success();
    let told = model.requests().last().unwrap().user_text();
    assert!(told.contains("<jobs>\n%1 (running for") && told.contains("echo up; sleep 600"), "{told}");
}

#[test]
fn the_results_of_one_step_share_a_budget_and_are_all_seen() {
    let model = worker(2, |_| read_four());
    let sandbox = sandbox!().with_model(&model);
    ["a", "b", "c", "d"].iter().for_each(|name| _ = sandbox.write(format!("{name}.txt"), long_file(name)));
    sandbox.headless(&["--num-ctx", "32000", "-p", "compare the four"]).success();
    let [_, first, summary, second] = &model.requests()[..] else { panic!("four requests") };
    assert!(is_summary(summary));
    for request in [first, second] {
        assert!(request.body.len() / 4 < 25_600);
        assert_eq!(request.tool_results().len(), 4);
        for (result, name) in request.tool_results().iter().zip(["a", "b", "c", "d"]) {
            assert!(
                result.contains(&format!("{name} line 100 ")) && result.contains("Read on with offset"),
                "{result}"
            );
        }
    }
}

#[test]
fn a_step_that_the_server_refuses_is_shortened_and_resumed_as_it_was_sent() {
    let model = Model::with(|request| match request.body.len() {
        _ if is_summary(request) => Reply::text("ok"),
        35_000.. => overflow(),
        _ => Reply::text("Seen."),
    });
    model.push(read_four());
    let sandbox = sandbox!().with_model(&model);
    ["a", "b", "c", "d"].iter().for_each(|name| _ = sandbox.write(format!("{name}.txt"), long_file(name)));
    sandbox.headless(&["--num-ctx", "32000", "-p", "compare the four"]).success();
    let results = model.requests().pop().unwrap().tool_results();
    assert!(results.len() == 4 && results.iter().all(|result| result.contains("Shortened to fit")), "{results:?}");
    sandbox.headless(&["--num-ctx", "32000", "-c", "-p", "and?"]).success();
    assert_eq!(model.requests().pop().unwrap().tool_results(), results);
}

#[test]
fn context_shows_what_fills_the_window() {
    let model = worker(1, |_| Reply::call("read_file", json!({"path": "a.txt"})));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", long_file("a"));
    sandbox.write("AGENTS.md", "A rule.");
    let mut tui = sandbox.tui(&[".", "--num-ctx", "32000"]);
    tui.submit("read it");
    tui.wait_until("the end", |screen| screen.contains("Finished.") && screen.contains("Ask anything"));
    tui.submit("/context");
    tui.wait_for("Free");
    tui.quit();
    let table = sandbox.headless(&["-c", "-p", "/context"]).success().result()["result"].as_str().unwrap().to_owned();
    let rows: Vec<Vec<&str>> = table.lines().skip(2).map(|row| row.split('|').map(str::trim).collect()).collect();
    let tokens = |name| rows.iter().find(|row| row.get(1) == Some(&name)).unwrap()[2].parse::<u64>().unwrap();
    assert_eq!(rows[0][1], "Results of read_file");
    assert!((7_500..9_000).contains(&tokens("Results of read_file")) && tokens("Rules files") < 30, "{table}");
    assert_eq!(tokens("In all"), model.requests()[1].body.len() as u64 / 4 + 10);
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
