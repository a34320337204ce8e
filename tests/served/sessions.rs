//! Opening, listing and closing sessions, and their options.

use benchmate_testkit::{Hold, Model, Reply, Value, json};

use super::client::Client;
use super::read;
use crate::review::steps::{awaiting, bash, scripted, wait_for_path};

#[test]
fn a_session_is_listed_loaded_with_its_history_and_resumed_without() {
    let (model, sandbox) = scripted();
    sandbox.write("a.txt", "contents\n");
    let mut first = Client::start(&sandbox, &[]);
    let session = first.new_session();
    model.push(read("a.txt"));
    first.prompt(&session, "the first message");
    assert_eq!(first.updates(&session, "session_info_update")[0]["title"], "the first message");

    let mut second = Client::start(&sandbox, &[]);
    let listed = second.call("session/list", json!({"cwd": sandbox.project()}))["sessions"].clone();
    assert_eq!((&listed[0]["sessionId"], &listed[0]["title"]), (&session, &json!("the first message")));
    assert_eq!(second.call("session/list", json!({"cwd": sandbox.home()}))["sessions"], json!([]));
    assert!(second.refused("session/load", second.opening(&session)).contains("another benchmate"));

    first.call("session/close", json!({"sessionId": session}));
    second.call("session/resume", second.opening(&session));
    assert_eq!(second.said(&session), "");
    second.call("session/load", second.opening(&session));
    assert_eq!([second.text(&session, "user_message_chunk"), second.said(&session)], ["the first message", "Done."]);
    assert!(second.updates(&session, "tool_call_update")[0].to_string().contains("contents"));
    second.prompt(&session, "and more");
    assert!(model.requests().last().unwrap().user_text().contains("the first message"));
}

#[test]
fn sessions_work_at_once_and_closing_one_leaves_the_others_command_captured() {
    let (model, sandbox) = scripted();
    let mut client = Client::start(&sandbox, &["-y"]);
    let (slow, quick) = (client.new_session(), client.new_session());
    model.push(bash(&format!("touch ../started; {}; echo made > late.txt", awaiting("go"))));
    let waiting = client.begin(&slow, "work");
    wait_for_path(&sandbox, "../started");
    model.push(Reply::text("Quick."));
    client.prompt(&quick, "talk");
    client.call("session/close", json!({"sessionId": quick}));
    sandbox.write("../go", "");
    assert_eq!(client.stop_reason(waiting), "end_turn");
    assert_eq!(client.said(&quick), "Quick.");
    assert!(client.said(&slow).starts_with("Done."));
    assert_eq!(sandbox.run(&["review", "--json"]).lines()[0]["author"], slow);
}

#[test]
fn hanging_up_stops_the_turn_and_keeps_its_hunks() {
    let (model, sandbox) = scripted();
    let mut client = Client::start(&sandbox, &["-y"]);
    let session = client.new_session();
    model.push(bash("echo half > a.txt; touch ../started; sleep 600"));
    client.begin(&session, "work");
    wait_for_path(&sandbox, "../started");
    assert_eq!(client.hang_up(), Some(0));
    assert_eq!(sandbox.run(&["review", "--json"]).lines()[0]["author"], session);
}

#[test]
fn the_mode_and_the_model_are_options() {
    let (model, sandbox) = scripted();
    model.route("GET", "/v1/models", |_| Reply::json(json!({"data": [{"id": "other"}, {"id": Model::NAME}]})));
    let mut client = Client::start(&sandbox, &["--mode", "strict"]);
    let opened = client.call("session/new", client.opening(&Value::Null));
    let session = opened["sessionId"].clone();
    assert_eq!([&opened["modes"]["currentModeId"], &opened["configOptions"][0]["currentValue"]], ["strict"; 2]);
    let options_of =
        |it: &Value| it.pointer("/result/configOptions/1").or(it.pointer("/params/update/configOptions/1")).cloned();
    let models = options_of(&client.wait_for(|message| options_of(message).is_some())).unwrap();
    assert_eq!([&models["options"][0]["name"], &models["options"][1]["name"]], [Model::NAME, "other"]);
    assert_eq!(models["currentValue"], models["options"][0]["value"]);

    let other = &models["options"][1]["value"];
    let set =
        client.call("session/set_config_option", json!({"sessionId": session, "configId": "model", "value": other}));
    assert_eq!(set["configOptions"][1]["currentValue"], *other);
    client.call("session/set_mode", json!({"sessionId": session, "modeId": "yolo"}));
    model.push(bash("touch unasked"));
    client.prompt(&session, "go");
    assert!(sandbox.exists("unasked"));
    assert_eq!(model.requests()[0].json()["model"], "other");
    client.prompt(&session, "/plan");
    assert_eq!(client.updates(&session, "current_mode_update").last().unwrap()["currentModeId"], "plan");
}

#[test]
fn a_slow_list_of_models_follows_as_an_update() {
    let ((model, sandbox), hold) = (scripted(), Hold::new());
    let held = hold.clone();
    model.route("GET", "/v1/models", move |_| Reply::json(json!({"data": [{"id": Model::NAME}]})).held(0, &held));
    let mut client = Client::start(&sandbox, &[]);
    assert!(client.call("session/new", client.opening(&Value::Null))["configOptions"][1].is_null());
    hold.release();
    client.wait_for(|message| message["params"]["update"]["configOptions"][1]["id"] == "model");
}

#[test]
#[ignore = "needs python3, 3.10 or later"]
fn the_clients_mcp_servers_and_folders_are_that_sessions_alone() {
    let (model, sandbox) = scripted();
    let sandbox = sandbox.with_config("mcp_wait = 60");
    let script = sandbox.write("../server.py", include_str!("../extensions/one_revision.py"));
    let beside = sandbox.write("../library/a.txt", "beside\n");
    let mut client = Client::start(&sandbox, &[]);
    let servers = json!([{"name": "theirs", "command": "python3", "args": [script, "2024-11-05"], "env": []}]);
    let opening = json!({"cwd": sandbox.project(), "mcpServers": servers, "additionalDirectories": [beside.parent()]});
    let (with, without) = (client.call("session/new", opening)["sessionId"].clone(), client.new_session());
    model.push(read(beside.to_str().unwrap()).and_call("mcp__theirs__revision", json!({})));
    let prompt = client.begin(&with, "go");
    let question = client.question();
    assert!(question.to_string().contains("Call mcp__theirs__revision"));
    client.choose(&question, "allow_once");
    client.stop_reason(prompt);
    let results = model.requests()[1].tool_results();
    assert!(results[0].contains("beside") && results[1].contains("2024-11-05"), "{results:?}");
    client.prompt(&without, "go");
    assert!(model.requests()[2].tool_names().iter().all(|name| !name.starts_with("mcp__")));
}
