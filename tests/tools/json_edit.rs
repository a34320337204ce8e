use benchmate_testkit::{Sandbox, Value, json};

use super::call_each;

const CONFIG: &str = "{\r\n\t// keep me\r\n\t\"port\": 80,\r\n\t\"tags\": [\"a\", \"b\"],\r\n\t\"old\": 1.50,\r\n\t\"users\": [{ \"on\": false }, { \"on\": false }]\r\n}\r\n";

fn with_config(sandbox: &Sandbox) {
    sandbox.write("c.json", CONFIG);
}

fn call(operation: &str, json_path: &str, value: Value) -> (&'static str, Value) {
    ("json_edit", json!({"operation": operation, "path": "c.json", "json_path": json_path, "value": value}))
}

#[test]
fn changes_keep_comments_layout_and_line_endings() {
    let (sandbox, told) = call_each(
        with_config,
        &[
            call("view", "$.old", Value::Null),
            call("set", "$.port", json!(8080)),
            call("set", "$.users[*].on", json!("true")),
            call("add", "$.tags", json!("c")),
            call("set", "tags[0]", json!("\"1\"")),
            call("remove", "$.old", Value::Null),
            call("add", "$['new-key']", json!([1, 2])),
        ],
    );
    told[0].is("$['old'] = 1.50");
    assert!(told.iter().all(|told| !told.failed), "{told:?}");
    assert_eq!(
        sandbox.read("c.json"),
        "{\r\n\t// keep me\r\n\t\"port\": 8080,\r\n\t\"tags\": [\"1\", \"b\", \"c\"],\r\n\t\"users\": [{ \"on\": true }, { \"on\": true }],\r\n\t\"new-key\": [1, 2]\r\n}\r\n"
    );
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let prepare = |sandbox: &Sandbox| {
        with_config(sandbox);
        sandbox.write("bad.json", "{\"a\": }");
        sandbox.write("deep.json", "[".repeat(100_000));
    };
    let (sandbox, told) = call_each(
        prepare,
        &[
            call("set", "$.missing", json!(1)),
            call("add", "$.port", json!(1)),
            call("set", "$.port", json!("{broken")),
            call("view", "$.[", Value::Null),
            call("remove", "$", Value::Null),
            ("json_edit", json!({"operation": "view", "path": "bad.json"})),
            ("json_edit", json!({"operation": "view", "path": "deep.json"})),
        ],
    );
    let expected = [
        "Nothing matches",
        "Use set",
        "not valid JSON",
        "not a JSONPath",
        "whole document",
        "line 1",
        "not valid JSON",
    ];
    told.iter().zip(expected).for_each(|(told, text)| told.fails_with(text));
    assert_eq!(sandbox.read("c.json"), CONFIG);
}

#[test]
fn keys_versions_and_numbers_stay_as_they_were_meant() {
    let (sandbox, told) = call_each(
        |sandbox| drop(sandbox.write("c.json", r#"{"version": "1.0", "$schema": "a", "needs": {"left-pad": "1"}}"#)),
        &[
            call("set", "$.version", json!("2.0")),
            call("set", "$schema", json!("b")),
            call("remove", "needs.left-pad", Value::Null),
            call("add", "$.needs.@types/node", json!("[123456789012345678901234567890, 1.10]")),
        ],
    );
    told[0].has("stays one");
    let written: String = sandbox.read("c.json").split_whitespace().collect();
    let expected = r#"{"version":"2.0","$schema":"b","needs":{"@types/node":[123456789012345678901234567890,1.10]}}"#;
    assert_eq!(written, expected);
}

#[test]
fn what_would_crash_or_take_minutes_is_refused() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write("c.json", json!(vec![0; 2_000]).to_string());
        sandbox.write("big.json", json!("x".repeat(5 << 20)).to_string());
    };
    let (_sandbox, told) = call_each(
        prepare,
        &[
            call("view", &format!("$[?{}@.a{}]", "(".repeat(3_000), ")".repeat(3_000)), Value::Null),
            call("view", "$..*..*..*", Value::Null),
            call("set", "$[*]", json!(1)),
            ("json_edit", json!({"operation": "view", "path": "big.json"})),
        ],
    );
    told.iter().zip(["Simplify", "Simplify", "2000 matches", "4 MB"]).for_each(|(told, text)| told.fails_with(text));
}
