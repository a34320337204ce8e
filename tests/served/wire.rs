//! The handshake, and messages that are wrong.

use benchmate_testkit::{Value, json, sandbox};

use super::client::Client;
use crate::review::steps::scripted;

#[test]
fn each_bad_message_gets_its_error_and_the_server_goes_on() {
    let (_model, sandbox) = scripted();
    let mut client = Client::spawn(&sandbox, &["--debug"]);
    assert!(client.refused("session/list", json!({})).contains("must be `initialize`"));
    assert_eq!(client.call("initialize", json!({"protocolVersion": 2}))["protocolVersion"], 1);
    for (line, code) in [("{not json", -32700), ("[1]", -32600)] {
        client.write(line);
        let answer = client.next();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&Value::Null, &json!(code)));
    }
    client.notify("unknown/notification", json!(3));
    let (session, folder) = (client.new_session(), sandbox.project());
    let prompt = |blocks| json!({"sessionId": session, "prompt": blocks});
    let option = |id, value| json!({"sessionId": session, "configId": id, "value": value});
    for (method, params, error) in [
        ("session/fork", json!({}), "-32601 There is no method `session/fork`"),
        ("session/new", json!([]), "-32602 `params` must be an object"),
        ("session/new", json!({"cwd": "."}), "-32602 `.` is not the absolute path"),
        ("session/new", json!({}), "-32602 missing field `cwd`"),
        ("session/load", json!({"cwd": folder, "sessionId": "../x"}), "has no stored session `../x`"),
        ("session/list", json!({"cursor": "x"}), "-32602 `cursor`"),
        ("session/prompt", json!({"sessionId": "x", "prompt": []}), "-32002 No session `x` is open"),
        ("session/prompt", prompt(json!([])), "-32602 The prompt is empty"),
        ("session/prompt", prompt(json!([{"type": "audio", "data": "", "mimeType": "audio/wav"}])), "no audio"),
        ("session/set_config_option", option("mode", "fast"), "plan, strict, ask, auto, yolo"),
        ("session/set_config_option", option("model", "x"), "`x` is not among the models"),
        ("session/set_config_option", option("x", "x"), "no option `x`"),
    ] {
        let refusal = client.refused(method, params);
        assert!(refusal.contains(error), "{method}: {refusal}");
    }
    client.prompt(&session, "still there?");
    assert_eq!(client.hang_up(), Some(0));
}

#[test]
fn a_message_past_the_limit_ends_the_connection_and_says_why() {
    let mut client = Client::start(&sandbox!(), &[]);
    client.write(&"x".repeat(65 << 20));
    assert!(client.next()["error"]["message"].as_str().unwrap().contains("longer than 64 MiB"));
    assert_eq!(client.hang_up(), Some(2));
}

#[test]
fn without_a_model_the_client_is_sent_to_the_set_up() {
    let sandbox = sandbox!();
    let mut client = Client::capable_of(&sandbox, &[], json!({"auth": {"terminal": true}}));
    let method = client.received[0]["result"]["authMethods"][0].clone();
    assert!(client.refused("session/new", client.opening(&Value::Null)).starts_with("-32000 No model is set up"));
    let setup = sandbox.run(&["acp", method["args"][0].as_str().unwrap()]);
    assert!(setup.stderr.contains("Set-up needs a terminal"));

    let (model, _) = scripted();
    let _sandbox = sandbox.with_model(&model);
    let session = client.new_session();
    client.prompt(&session, "hello");
}
