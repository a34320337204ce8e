//! A verdict says how far it went, and names the users of what an edit took away.

use benchmate_testkit::{Reply, json};

use super::{edit, has, lacks, results, without_servers};

#[test]
fn a_renamed_function_names_its_users_and_not_its_namesakes() {
    let sandbox = without_servers();
    sandbox.write("shop/util.py", "def load():\n    return 1\n\nclass Cart:\n    def total(self):\n        return 2\n");
    sandbox.write("a.py", "from shop.util import (\n    load,\n)\nimport json\nload()\njson.load()\n");
    sandbox.write("b.py", "import shop.util as u\nu.load()\nu.Cart().total()\n");
    sandbox.write("c.py", "from json import load\nload()  # util\nrow.total()\n");
    let [body, function, method] = results(
        &sandbox,
        [edit("shop/util.py", "1", "3"), edit("shop/util.py", "load", "read"), edit("shop/util.py", "total", "sum")],
    );
    has(&body, "That covers this file only.");
    assert!(function.ends_with("other files use:\na.py:2: load,\na.py:5: load()\nb.py:2: u.load()"), "{function}");
    lacks(&function, "clean");
    assert!(method.ends_with("other files use:\nb.py:3: u.Cart().total()"), "{method}");
}

#[test]
fn users_are_found_in_other_languages_too() {
    for (module, text, user, user_text) in [
        ("util.ts", "export function add() {}\n", "a.tsx", "import { add } from './util';\n"),
        ("util.js", "function add() {}\n", "a.js", "const { add } = require('./util');\n"),
        ("src/util.rs", "pub fn add() {}\n", "src/main.rs", "fn main() { util::add() }\n"),
        ("util.go", "package a\nfunc add() {}\n", "a.go", "package a; func b() { add() }\n"),
    ] {
        let sandbox = without_servers().with_config("[language_servers.gopls]\nenabled = false");
        sandbox.write(module, text);
        sandbox.write(user, user_text);
        has(&results(&sandbox, [edit(module, "add", "sum")])[0], &format!("{user}:1: {}", user_text.trim_end()));
    }
}

#[test]
fn what_is_passed_on_or_mended_in_the_same_patch_is_not_broken_but_a_deleted_file_is() {
    let sandbox = without_servers();
    sandbox.write("util.py", "def add(): pass\ndef sub(): pass\n");
    sandbox.write("a.py", "from util import add\nfrom util import sub\n");
    let patch =
        |body: &str| Reply::call("apply_patch", json!({"input": format!("*** Begin Patch\n{body}*** End Patch")}));
    let [passed_on, mended, deleted] = results(
        &sandbox,
        [
            edit("util.py", "def add(): pass", "from operator import add"),
            patch(
                "*** Update File: util.py\n-def sub(): pass\n+def cut(): pass\n*** Update File: a.py\n-from util import sub\n+from util import cut\n",
            ),
            patch("*** Delete File: util.py\n"),
        ],
    );
    lacks(&passed_on, "no longer");
    lacks(&mended, "no longer");
    has(&deleted, "util.py no longer defines a name that other files use:\na.py:2: from util import cut");
}

#[test]
fn a_move_breaks_only_those_who_look_in_the_old_place() {
    let sandbox = without_servers();
    sandbox.write("shop/util.py", "def add(): pass\n");
    sandbox.write("shop/near.py", "from .util import add\n");
    sandbox.write("old.py", format!("from shop.util import add\n{}", "add()\n".repeat(20)));
    sandbox.write("new.py", "from tools.util import add\n");
    sandbox.write("tools/near.py", "from .util import add\n");
    let input = "*** Begin Patch\n*** Update File: shop/util.py\n*** Move to: tools/util.py\n*** End Patch";
    let to_package = input.replace("tools/util.py", "tools/util/__init__.py").replace("shop/", "tools/");
    let [moved, same] =
        results(&sandbox, [input, &to_package].map(|input| Reply::call("apply_patch", json!({"input": input}))));
    assert_eq!(same, "Moved tools/util.py to tools/util/__init__.py.");
    let users = "use:\nold.py:1: from shop.util import add (and 20 more)\nshop/near.py:1: from .util import add";
    assert!(moved.ends_with(users), "{moved}");
}
