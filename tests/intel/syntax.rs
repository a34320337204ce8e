//! The `lsp` tool and verdicts where there is no language server.

use benchmate_testkit::{Reply, json};

use super::{about, diagnostics, edit, has, lacks, lsp, results, without_servers};

const SHOP: &str =
    "class Shop:\n    def total(self):\n        return 1\n\nclass Cart:\n    def total(self):\n        return 2\n";

#[test]
fn definitions_and_symbols_come_from_syntax_and_say_so() {
    let sandbox = without_servers();
    sandbox.write("shop.py", SHOP);
    sandbox.write("main.py", "import shop\n# total\nshop.Cart().total()\n");
    sandbox.write("other.ts", "function unrelated() { total() }\n");
    let [definition, by_position, references, callers, outline, search, unknown] = results(
        &sandbox,
        [
            about("definition", "Cart"),
            lsp(json!({"operation": "definition", "path": "main.py", "line": 3, "column": 14})),
            about("references", "Cart.total"),
            about("callers", "Cart.total"),
            lsp(json!({"operation": "symbols", "path": "shop.py"})),
            about("symbols", "RELAT"),
            about("definition", "nowhere"),
        ],
    );
    has(&definition, "shop.py:5: class Cart:\nFrom syntax tags");
    has(&definition, "`benchmate lsp install ty`");
    has(&by_position, "shop.py:2: def total(self):\nshop.py:6: def total(self):\nFrom syntax tags");
    has(&references, "main.py:3: shop.Cart().total()");
    lacks(&references, "main.py:2");
    lacks(&references, "other.ts");
    has(&callers, "main.py:3");
    lacks(&callers, "def total");
    has(&outline, "shop.py:1: class Shop\nshop.py:2:   method total\nshop.py:5: class Cart");
    has(&search, "other.ts:1: function unrelated\nFrom syntax tags");
    has(&unknown, "No code names `nowhere`");
}

#[test]
fn every_edit_gets_a_verdict_on_its_syntax() {
    let sandbox = without_servers();
    sandbox.write("shop.py", SHOP);
    let write = |path: &str, content: &str| Reply::call("write_file", json!({"path": path, "content": content}));
    let [fine, broken, unrelated, listed, data, prose] = results(
        &sandbox,
        [
            edit("shop.py", "return 1", "return 3"),
            edit("shop.py", "return 2", "return = 2 2"),
            edit("shop.py", "return 3", "pass\n        return 4"),
            diagnostics("shop.py"),
            write("a.json", "{\"a\": }\n"),
            write("a.txt", "words\n"),
        ],
    );
    has(&fine, "Check: clean (syntax only: no language server is installed; `benchmate lsp install ty`");
    has(&broken, "line 7:");
    has(&unrelated, "Check: clean");
    has(&listed, "shop.py:8:");
    has(&listed, "Only the syntax was checked");
    has(&data, "Check: 1 new error");
    has(&prose, "Check: not checked");
}

#[test]
fn bad_questions_get_a_next_step() {
    let sandbox = without_servers();
    sandbox.write("a.py", "a = 1\n\n");
    let at = |path: &str, line: u64| lsp(json!({"operation": "definition", "path": path, "line": line, "column": 0}));
    let [nothing, blank, past, missing, folder] = results(
        &sandbox,
        [lsp(json!({"operation": "hover"})), at("a.py", 2), at("a.py", 99), at("b.py", 1), diagnostics(".")],
    );
    for answer in [nothing, blank, past] {
        has(&answer, "Give `symbol`");
    }
    has(&missing, "b.py");
    has(&folder, "Give `path`");
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    let sandbox = without_servers().with_config("[language_servers.mine]\ncomand = ['x']");
    sandbox.write("a.py", "a = 1\n");
    has(&results(&sandbox, [edit("a.py", "1", "2")])[0], "[language_servers.mine]: unknown field `comand`");
    has(&sandbox.run(&["lsp"]).expect_code(2).stderr, "unknown field `comand`");
}

#[test]
fn a_long_outline_is_paged() {
    let sandbox = without_servers();
    sandbox.write("a.py", (1..=150).map(|n| format!("def f{n}():\n    pass\n")).collect::<String>());
    let from = |line: u64| lsp(json!({"operation": "symbols", "path": "a.py", "line": line}));
    let [first, second] = results(&sandbox, [from(1), from(201)]);
    has(&first, "a.py:199: function f100\n[50 more. Go on with line 201.]");
    assert!(second.starts_with("a.py:201: function f101\n") && second.contains("function f150\nFrom"), "{second}");
}
