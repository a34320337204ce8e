//! `web_search` and `web_fetch`, against the test's own server.

use std::time::Duration;

use benchmate_agent::{Agent, Answer, Approval, Command, Event, Options, Place, Scope, Subject};
use benchmate_testkit::{Model, Reply, json};
use benchmate_workspace::{Settings, Workspace};

use crate::safety::*;

const KEY: &str = "web-key-0123456789";

fn fetch(url: &str) -> Reply {
    Reply::call("web_fetch", json!({ "url": url }))
}

fn site() -> Model {
    let site = Model::start([]);
    let page = "<script>hidden()</script><h1>Title</h1><p>See <a href='/next'>this</a>.</p>";
    site.script("GET", "/page", [Reply::body("text/html", page)]);
    site.script("GET", "/moved", [Reply::body("text/plain", "").status(302).header("Location", "/page")]);
    site.script("GET", "/circle", [Reply::body("text/plain", "").status(302).header("Location", "/circle")]);
    site.script("GET", "/huge", [Reply::body("text/plain", "x".repeat(6 << 20))]);
    site
}

#[test]
fn a_page_becomes_markdown_and_failures_name_their_cause() {
    let site = site();
    let at = |path| fetch(&format!("{}{path}", site.origin()));
    let without_scheme = fetch(&format!("{}/moved", site.origin().trim_start_matches("http://")));
    let (_model, sandbox) =
        calling([without_scheme, at("/missing"), at("/circle"), at("/huge"), fetch("file:///a.txt")]);
    let results = results(&run_in(&sandbox, "yolo").success());
    assert_eq!(results[0], "# Title\n\nSee [this](/next).");
    assert_has(&results[1], "404");
    assert_has(&results[2], "redirects more than");
    assert!(results[3].starts_with("[Only the first 5 MiB") && results[3].len() < 25_000);
    assert_has(&results[3], "fetch again with offset");
    assert_has(&results[4], "only http and https");
}

#[test]
fn a_rule_for_the_host_does_not_approve_a_private_address() {
    let site = site();
    let (_model, sandbox) = calling([fetch(&format!("{}/page", site.origin()))]);
    set_rules(&sandbox, &["web:*"], &[]);
    let run = run_in(&sandbox, "auto");
    assert_needed_approval(&run);
    assert_has(&results(&run)[0], "private network");
    assert!(site.all_requests().is_empty());
}

#[test]
fn a_redirect_to_another_private_address_needs_its_own_approval() {
    let (first, second) = (Model::start([]), site());
    let target = format!("{}/page", second.origin());
    first.script("GET", "/", [Reply::body("text/plain", "").status(302).header("Location", &target)]);
    let (_model, sandbox) = calling([fetch(&first.origin())]);
    set_rules(&sandbox, &["web:*"], &[]);

    // Through the library, since a key that is repeated until it works could answer both questions.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let workspace = Workspace::at(sandbox.workspace());
    let settings = Settings::load(&workspace, Default::default()).unwrap();
    let scope = Scope::open(workspace, settings, Place::Project(sandbox.project()), runtime.handle().clone()).unwrap();
    let (sender, events) = std::sync::mpsc::channel();
    let agent =
        Agent::start(scope, Options { interactive: true, ..Options::default() }, move |event| drop(sender.send(event)));
    agent.send(Command::Prompt("go".into()));
    let mut asked = Vec::new();
    loop {
        match events.recv_timeout(Duration::from_secs(30)).unwrap() {
            Event::Approval(Approval { id, subject: Subject::Network(url), .. }) => {
                let answer = if asked.is_empty() { Answer::Yes } else { Answer::No { comment: None } };
                agent.send(Command::Answer { id, answer });
                asked.push(url);
            }
            Event::TurnEnded(_) => break,
            _ => {}
        }
    }
    runtime.block_on(agent.shutdown());
    assert_eq!(asked, [format!("{}/", first.origin()), target]);
    assert_eq!((first.all_requests().len(), second.all_requests().len()), (1, 0));
}

#[test]
fn with_a_key_public_pages_go_through_jina_and_private_ones_do_not() {
    let (site, jina) = (site(), Model::start([]));
    jina.script("GET", "/*", [Reply::body("text/plain", "Title: From Jina")]);
    let (_model, sandbox) = calling([fetch("example.test/a?b=1"), fetch(&format!("{}/page", site.origin()))]);
    let sandbox = sandbox.with_env("JINA_API_KEY", KEY).with_env("BENCHMATE_JINA_URL", jina.origin());
    assert_eq!(results(&run_in(&sandbox, "yolo").success())[0], "Title: From Jina");

    let [request] = &jina.all_requests()[..] else { panic!("Jina should be asked once") };
    assert_eq!(request.path, "/https://example.test/a?b=1");
    assert_eq!(request.header("authorization"), Some(format!("Bearer {KEY}").as_str()));
    assert_eq!(site.all_requests()[0].header("authorization"), None);
}

#[test]
fn search_is_offered_only_with_a_key_and_reports_what_serper_says() {
    let (model, sandbox) = calling([]);
    run_in(&sandbox, "yolo").success();
    assert!(!model.requests()[0].tool_names().contains(&"web_search".to_owned()));

    let serper = Model::start([]);
    let found = json!({"organic": [{"title": "Ropes", "link": "https://example.test/", "snippet": "Text trees."}, {}]});
    let spent = Reply::json(json!({"message": "Not enough credits", "statusCode": 400})).status(400);
    serper.script("POST", "/search", [Reply::json(found), Reply::json(json!({})), spent]);
    let (_model, sandbox) =
        calling(["rope", "nothing", "more"].map(|query| Reply::call("web_search", json!({ "query": query }))));
    let sandbox = sandbox.with_env("SERPER_API_KEY", KEY).with_env("BENCHMATE_SERPER_URL", serper.origin());

    let results = results(&run_in(&sandbox, "yolo").success());
    assert_eq!(results[..2], ["Ropes\nhttps://example.test/\nText trees.", "No results. Try other words."]);
    assert_has(&results[2], "Not enough credits");
    let request = &serper.all_requests()[0];
    assert_eq!((request.header("x-api-key"), &request.json()["q"]), (Some(KEY), &json!("rope")));
}
