use serde_json::{Value, json};

use super::{Scanner, Toolbox, literal, protocol};
use crate::{Request, ToolSpec};

#[derive(Debug, Default, PartialEq)]
struct Sorted {
    text: String,
    thinking: String,
    calls: Vec<(String, Value)>,
    unreadable: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Case {
    cut: bool,
    text_protocol: bool,
}

fn tools() -> Vec<ToolSpec> {
    let tool = |name: &str, properties| ToolSpec {
        name: name.into(),
        description: String::new(),
        parameters: json!({ "type": "object", "properties": properties }),
    };
    let string = json!({ "type": "string" });
    vec![
        tool("read_file", json!({ "path": string, "limit": { "type": ["integer", "null"] } })),
        tool("write_file", json!({ "path": string, "content": string })),
        tool("pick", json!({ "all": { "type": "boolean" }, "of": { "type": "array" }, "value": {} })),
    ]
}

fn with_scanner<T>(case: Case, work: impl FnOnce(Scanner<'_>) -> T) -> T {
    let tools = tools();
    let request = Request { tools: &tools, aliases: &[("view", "read_file"), ("sh", "bash")], ..Request::default() };
    work(Scanner::new(Toolbox::new(&request), case.text_protocol.then_some(protocol::TAGS)))
}

fn sort_pieces<'a>(case: Case, pieces: impl IntoIterator<Item = &'a str>) -> Sorted {
    with_scanner(case, |mut scanner| {
        pieces.into_iter().for_each(|piece| scanner.push(piece));
        scanner.finish(case.cut);
        Sorted { text: scanner.text, thinking: scanner.thinking, calls: scanner.calls, unreadable: scanner.unreadable }
    })
}

/// Sorts `reply`, and checks that no way of splitting it changes the result.
fn sort_as(case: Case, reply: &str) -> Sorted {
    let whole = sort_pieces(case, [reply]);
    assert_eq!(sort_pieces(case, reply.split_inclusive(|_| true)), whole, "a character at a time: {reply:?}");
    for (at, _) in reply.char_indices() {
        assert_eq!(sort_pieces(case, [&reply[..at], &reply[at..]]), whole, "split at {at}: {reply:?}");
    }
    whole
}

fn sort(reply: &str) -> Sorted {
    sort_as(Case::default(), reply)
}

fn read_a() -> (String, Value) {
    ("read_file".into(), json!({ "path": "a.rs" }))
}

const JSON: &str = r#"{"name": "read_file", "arguments": {"path": "a.rs"}}"#;
const QWEN: &str = "<function=read_file>\n<parameter=path>\na.rs\n</parameter>\n</function>";

fn tagged_forms() -> Vec<String> {
    vec![
        format!("<tool_call>\n{QWEN}\n</tool_call>"),
        format!("{QWEN}\n</tool_call>"),
        QWEN.into(),
        "<function=read_file>\n<parameter=path>\na.rs\n</function>".into(),
        "<tool_call>\n<function=read_file>\n<parameter=path>\na.rs\n</parameter>".into(),
        r#"<function=read_file>{"path": "a.rs"}</function>"#.into(),
        format!("<tool_call>\n{JSON}\n</tool_call><|im_end|>"),
        format!("<tool_call>\n```json\n{JSON}\n```\n</tool_call>"),
        format!("<tool_call>{JSON}</tool_call>\n<tool_response>invented</tool_response> It is empty."),
        format!("<tools>\n{JSON}"),
        format!("<tools>\n{JSON}\n</tools>"),
        format!("<tool_call>{JSON}}}</tool_call>"),
        r#"<tools>{"name": "read_file", "path": "a.rs"}</tools>"#.into(),
        r#"<tool_call>{"tool":"read_file","args":{"path":"a.rs"}}</tool_call>"#.into(),
        r#"<tool_call>{"name":"read_file","path":"a.rs"}</tool_call>"#.into(),
        r#"ACTION: {"tool":"read_file","args":{"path":"a.rs"}}"#.into(),
        "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.rs</arg_value>\n</tool_call>".into(),
        r#"[TOOL_CALLS]read_file[ARGS]{"path":"a.rs"}"#.into(),
        r#"[TOOL_CALLS]read_file[CALL_ID]a1b2c3d4e[ARGS]{"path":"a.rs"}"#.into(),
        format!("[TOOL_CALLS][{JSON}]"),
        r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path":"a.rs"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#.into(),
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{\"path\":\"a.rs\"}\n```<｜tool▁call▁end｜>".into(),
        r#"<|tool_call>call:read_file{path:<|"|>a.rs<|"|>}<tool_call|>"#.into(),
        format!("[TOOL_REQUEST]{JSON}[END_TOOL_REQUEST]"),
        r#"<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path":"a.rs"}<|call|>"#.into(),
    ]
}

#[test]
fn every_tagged_form_is_a_call_and_shows_no_tag() {
    for form in tagged_forms() {
        assert_eq!(sort(&form), Sorted { calls: vec![read_a()], ..Sorted::default() }, "{form}");
        let expected = Sorted { text: "Checking.".into(), calls: vec![read_a()], ..Sorted::default() };
        assert_eq!(sort(&format!("Checking.\n\n{form}")), expected, "{form}");
    }
}

#[test]
fn a_reply_that_is_only_a_call_needs_no_tags() {
    for form in [
        JSON,
        &format!("```json\n{JSON}\n```\n"),
        &format!("[{JSON}]"),
        r#"{"name": "read_file", "arguments": {"path": r"a.rs"}}"#,
        &format!("{JSON}}}"),
        r#"{"name": read_file "arguments": {"path": "a.rs"}}"#,
        "{'name': 'read_file', 'arguments': {'path': 'a.rs',}} \n\n",
        r#"{"name":"read_file","parameters":{"path":"a.rs"}}"#,
        r#"{"arguments":"{\"path\":\"a.rs\"}","name":"Read_File"}"#,
        r#"{"type":"function","function":{"name":"read_file","arguments":{"path":"a.rs"}}}"#,
        r#"read_file(path="a.rs")"#,
        "[read_file('a.rs')]",
        "```tool_code\nread_file(path='a.rs')\n```",
    ] {
        assert_eq!(sort(form), Sorted { calls: vec![read_a()], ..Sorted::default() }, "{form}");
    }
}

#[test]
fn calls_are_found_among_words() {
    for (reply, text, calls) in [
        (format!("Let me look.<tool_call>{JSON}</tool_call>"), "Let me look.", 1),
        (format!("I'll read it:\n```json\n{JSON}\n```"), "I'll read it:", 1),
        (format!("I will look.\n{JSON}\nThen answer."), "I will look.\n\nThen answer.", 1),
        (format!("{JSON}}}\nThat reads it."), "That reads it.", 1),
        (format!("{JSON}}}\n{JSON}\n{JSON}}}"), "", 3),
        (format!("Reading.\n{JSON}}}"), "Reading.", 1),
        (format!("It should be called with:\n\n```json\n{JSON}\n```"), "It should be called with:", 1),
        (format!("It should be called with:\n```json\n{JSON}}}\n```"), "It should be called with:", 1),
        (format!("Reading.\n{JSON}\n\n{JSON}"), "Reading.", 2),
        (format!("One.\n<tool_call>{JSON}</tool_call>\nTwo.\n<tool_call>{QWEN}</tool_call>"), "One.\n\nTwo.", 2),
        (format!("```sh\nls\n```\n{QWEN}"), "```sh\nls\n```", 1),
    ] {
        assert_eq!(sort(&reply), Sorted { text: text.into(), calls: vec![read_a(); calls], ..Sorted::default() });
    }
}

#[test]
fn examples_and_unknown_tools_stay_text() {
    for reply in [
        format!("Write `<tool_call>{JSON}</tool_call>`"),
        format!("A model writes <tool_call>{JSON}</tool_call> to read a file."),
        format!("For example:\n\n<tool_call>\n{QWEN}\n</tool_call>\n\nThat reads a file."),
        format!("To call a tool, write:\n```xml\n{QWEN}\n```"),
        format!("I'll explain:\n```json\n{JSON}\n```\nThat is all.\n"),
        format!("The request is\n{JSON}\nand the server answers it."),
        format!("<tool_call>\n{}\n</tool_call>", QWEN.replace("read_file", "launch")),
        JSON.replace("read_file", "launch"),
        JSON.replace("read_file", "sh"),
        r#"{"name": "pick", "version": "1.0.0"}"#.into(),
        r#"{"name":"pick","description":"","parameters":{"type":"object","properties":{}}}"#.into(),
        r#"<tools>{"name":"pick","description":"Picks"}</tools>"#.into(),
        format!("{{\"call\": {JSON}}}"),
        format!("A call should look like this:\n```json\n{JSON}\n```"),
        "read_file(path) opens a file.".into(),
        "Call it:\n```python\nread_file(path='a.rs')\n```".into(),
        "What is the purpose of the <tool_call> tag?".into(),
        "Use <function=read_file> to read; close a thought with </think> or `<|im_end|>`.".into(),
        "    if a < b { v[0] } ~ `".into(),
    ] {
        assert_eq!(sort(&reply), Sorted { text: reply.clone(), ..Sorted::default() });
    }
}

#[test]
fn under_the_text_protocol_an_unknown_tool_is_reported() {
    let reply = "<tool_call>{\"name\": \"launch\", \"arguments\": {}}</tool_call>";
    let sorted = sort_as(Case { text_protocol: true, cut: false }, reply);
    assert_eq!(sorted.text, reply);
    assert!(sorted.unreadable.unwrap().contains("no tool named launch"));
}

#[test]
fn values_take_the_type_of_the_schema() {
    let call = |name: &str, values: &[(&str, &str)]| {
        let values: String = values.iter().map(|(k, v)| format!("<parameter={k}>\n{v}\n</parameter>\n")).collect();
        sort(&format!("<function={name}>\n{values}</function>")).calls.remove(0).1
    };
    assert_eq!(call("view", &[("path", "12"), ("limit", "12")]), json!({ "path": "12", "limit": 12 }));
    assert_eq!(
        call("pick", &[("all", "True"), ("of", "['a', None]"), ("value", "{\"k\": 1}"), ("other", "null")]),
        json!({ "all": true, "of": ["a", null], "value": { "k": 1 }, "other": "null" })
    );
    for content in ["null", "\n  a < b && \"c\"\n", "</parameter> and </function> and <parameter=x> and </tool_call>."]
    {
        assert_eq!(call("write_file", &[("path", "a"), ("content", content)])["content"], content);
    }
    let unclosed =
        sort("<function=write_file>\n<parameter=path>\na\n<parameter=content>\nb\n</parameter>\n</function>");
    assert_eq!(unclosed.calls[0].1, json!({ "path": "a", "content": "b" }));
    let raw = sort("{\"name\": \"write_file\", \"arguments\": {\"path\": 7, \"content\": \"a\n\\d\\ud83d\\ude00\"}}");
    assert_eq!(raw.calls[0].1, json!({ "path": "7", "content": "a\n\\d😀" }));
}

#[test]
fn a_call_that_cannot_be_read_is_sent_back() {
    for broken in [
        r#"<tool_call>{"name": "read_file", "arguments": {"path": a.rs}}</tool_call>"#,
        r#"{"name": "write_file", "arguments": {"path": "a", "content": "say "hi""}}"#,
        "<tool_call>\nread the file please\n</tool_call>",
        "<tool_call>",
        "<tools>\n{\"name\": \"read_file\"",
        "<function=write_file>\n<parameter=content>\nhalf of i",
    ] {
        for lead in ["", "Now."] {
            let sorted = sort(&format!("{lead}\n{broken}"));
            assert_eq!((sorted.text.as_str(), sorted.calls.len()), (lead, 0), "{broken}");
            assert!(sorted.unreadable.unwrap().contains(broken));
        }
    }
}

#[test]
fn no_cut_ever_yields_a_shortened_call() {
    for form in tagged_forms() {
        for (at, _) in form.char_indices() {
            let sorted = sort_pieces(Case { cut: true, text_protocol: false }, [&form[..at]]);
            assert!(sorted.calls.is_empty() || sorted.calls == [read_a()], "{:?}", &form[..at]);
        }
    }
}

#[test]
fn thinking_is_set_apart_whichever_tag_is_missing() {
    for (reply, cut, thinking, text) in [
        ("<think>\nHm.</think>\n\nFour.<|im_end|>", false, "Hm.", "Four."),
        ("Hm.\n</think>\n\nFour.", false, "Hm.", "Four."),
        ("<think>Four.", false, "", "Four."),
        ("<think>Hm, so", true, "Hm, so", ""),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Four.",
            false,
            "Hm.",
            "Four.",
        ),
    ] {
        let expected = Sorted { text: text.into(), thinking: thinking.into(), ..Sorted::default() };
        assert_eq!(sort_as(Case { cut, text_protocol: false }, reply), expected);
    }
    assert_eq!(sort(&format!("<think>I could write\n{JSON}\n</think>No.")).calls, []);
}

#[test]
fn words_are_not_held_back() {
    with_scanner(Case::default(), |mut scanner| {
        for piece in ["Sure", ", a < b", " and v[0]", "\n```json\n{\"name\": \"app\",", "\n```\nDone"] {
            scanner.push(piece);
            assert!(scanner.text.ends_with(piece), "{:?}", scanner.text);
        }
        scanner.push("\n<function=read_file>");
        assert_eq!(scanner.begun.as_deref(), Some("read_file"));
    });
}

#[test]
fn a_long_call_in_small_deltas_is_read_once() {
    let content = "let a = b < c;\n".repeat(50_000);
    let reply = format!("<function=write_file>\n<parameter=content>\n{content}\n</parameter>\n</function>");
    assert_eq!(sort_pieces(Case::default(), reply.split_inclusive(' ')).calls[0].1["content"], content);
}

#[test]
fn a_model_that_repeats_an_opener_for_ever_is_read_once() {
    let sorted = sort_pieces(Case::default(), std::iter::repeat_n("<tool_call>\n", 50_000));
    assert!(sorted.text.is_empty() && sorted.calls.is_empty() && sorted.unreadable.is_some());
}

#[test]
fn nesting_is_bounded() {
    assert!(literal::value(&"[".repeat(100_000)).is_err());
}

#[test]
fn random_replies_never_panic_and_never_depend_on_the_split() {
    let forms = tagged_forms();
    let words =
        ["\n", " ", "`", "```", "```json\n", "<think>", "</think>", "Let me", "example", "é", "{", "[", "\"", "view("];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..4000 {
        let mut reply = String::new();
        for _ in 0..random.usize(1..7) {
            let form = &forms[random.usize(..forms.len())];
            let cut = form.floor_char_boundary(random.usize(..form.len()));
            reply.push_str(
                [form, &form[..cut], &form[cut..], words[random.usize(..words.len())]][random.usize(..8).min(3)],
            );
        }
        let case = Case { cut: random.bool(), text_protocol: random.bool() };
        let pieces = reply.split_inclusive(|_| random.u8(..4) == 0);
        assert_eq!(sort_pieces(case, pieces), sort_pieces(case, [reply.as_str()]), "{reply:?}");
    }
}
