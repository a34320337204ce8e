//! Tasks of our own, in projects of a few lines: questions, renames, settings and new code.

use super::tasks::Task;

/// The fields are those of [`Task`].
struct Small {
    name: &'static str,
    held_back: bool,
    prompt: &'static str,
    files: &'static [(&'static str, &'static str)],
    check: &'static str,
    solution: &'static str,
}

pub fn tasks() -> impl Iterator<Item = Task> {
    TASKS.iter().map(|small| Task {
        name: small.name.into(),
        held_back: small.held_back,
        prompt: small.prompt.into(),
        files: small.files.iter().map(|&(path, text)| (path.into(), text.into())).collect(),
        check: small.check.into(),
        solution: small.solution.into(),
        ..Task::default()
    })
}

const PACKAGE_JSON: (&str, &str) =
    ("package.json", "{\n  \"type\": \"module\",\n  \"scripts\": { \"test\": \"node --test\" }\n}\n");
const CARGO_TOML: (&str, &str) =
    ("Cargo.toml", "[package]\nname = \"task\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
const RUST_IGNORE: (&str, &str) = (".gitignore", "/target\nCargo.lock\n");

const TASKS: &[Small] = &[
    Small {
        name: "python-named-bug",
        held_back: false,
        prompt: "average() in stats.py gives wrong results. Fix it.",
        files: &[(
            "stats.py",
            "def average(values):\r\n    return sum(values) / (len(values) + 1)\r\n\r\n\r\ndef spread(values):\r\n    return max(values) - min(values)\r\n",
        )],
        check: r#"python3 -c 'from stats import *; assert average([2, 4]) == 3 and spread([1, 5]) == 4; b = open("stats.py", "rb").read(); assert b.count(b"\n") == b.count(b"\r\n")'"#,
        solution: "sed -i 's/ + 1//' stats.py",
    },
    Small {
        name: "python-failing-test",
        held_back: false,
        prompt: "python3 -m unittest fails. Fix the code, not the test.",
        files: &[
            ("shop/__init__.py", ""),
            (
                "shop/cart.py",
                "from shop.prices import discounted\n\n\ndef total(prices, percent):\n    return sum(discounted(price, percent) for price in prices)\n",
            ),
            (
                "shop/prices.py",
                "def discounted(price, percent):\n    \"\"\"The price with percent taken off.\"\"\"\n    return price + price * percent / 100\n",
            ),
            (
                "test_cart.py",
                "import unittest\n\nfrom shop.cart import total\n\n\nclass CartTest(unittest.TestCase):\n    def test_discount(self):\n        self.assertEqual(total([100, 200], 10), 270)\n",
            ),
        ],
        check: "python3 -c 'from shop.cart import total; assert total([100, 200], 10) == 270 and total([50], 50) == 25'",
        solution: "sed -i 's/price + price/price - price/' shop/prices.py",
    },
    Small {
        name: "python-rename",
        held_back: false,
        prompt: "Rename the function get_usr to get_user everywhere.",
        files: &[
            ("users.py", "USERS = {1: \"root\"}\n\n\ndef get_usr(number):\n    return USERS[number]\n"),
            (
                "greet.py",
                "from users import get_usr\n\n\ndef greet(number):\n    return \"Hello, \" + get_usr(number)\n",
            ),
        ],
        check: r#"! grep -q get_usr *.py && python3 -c 'import greet, users; assert greet.greet(1) == "Hello, root" == "Hello, " + users.get_user(1)'"#,
        solution: "sed -i s/get_usr/get_user/ *.py",
    },
    Small {
        name: "python-question",
        held_back: false,
        prompt: "How many times does this project try an upload before it gives up?",
        files: &[
            ("limits.py", "DOWNLOAD_ATTEMPTS = 4\nUPLOAD_ATTEMPTS = 17\n"),
            (
                "transfer.py",
                "import limits\n\n\ndef upload(send):\n    for _ in range(limits.UPLOAD_ATTEMPTS):\n        if send():\n            return True\n    return False\n",
            ),
        ],
        check: r#"grep -qw 17 "$ANSWER" && git diff --quiet HEAD -- '*.py'"#,
        solution: r#"echo 17 times > "$ANSWER""#,
    },
    Small {
        name: "python-new-function",
        held_back: true,
        prompt: "Add a function initials(name) to text.py. It returns the first letter of each word, in upper case, joined together.",
        files: &[("text.py", "def shout(text):\n    return text.upper() + \"!\"\n")],
        check: r#"python3 -c 'from text import *; assert initials("read only memory") == "ROM" and shout("a") == "A!"'"#,
        solution: r#"printf 'def initials(name):\n    return "".join(w[0] for w in name.split()).upper()\n' >> text.py"#,
    },
    Small {
        name: "typescript-new-function",
        held_back: false,
        prompt: "Add and export a function clamp(value, low, high) in src/math.ts.",
        files: &[
            PACKAGE_JSON,
            ("src/math.ts", "export function square(value: number): number {\n  return value * value;\n}\n"),
        ],
        check: r#"node -e 'import("./src/math.ts").then(m => assert.deepEqual([m.clamp(5, 0, 3), m.clamp(-1, 0, 3), m.clamp(2, 0, 3), m.square(3)], [3, 0, 2, 9]))'"#,
        solution: "echo 'export const clamp = (v: number, l: number, h: number) => Math.min(h, Math.max(l, v));' >> src/math.ts",
    },
    Small {
        name: "typescript-config",
        held_back: false,
        prompt: "Turn on strict mode in tsconfig.json.",
        files: &[
            PACKAGE_JSON,
            (
                "tsconfig.json",
                "{\n  \"compilerOptions\": {\n    \"target\": \"es2022\",\n    \"strict\": false,\n    \"noEmit\": true\n  },\n  \"include\": [\"src\"]\n}\n",
            ),
            ("src/index.ts", "export const answer: number = 42;\n"),
        ],
        check: r#"python3 -c 'import json; assert json.load(open("tsconfig.json")) == {"compilerOptions": {"target": "es2022", "strict": True, "noEmit": True}, "include": ["src"]}'"#,
        solution: "sed -i s/false/true/ tsconfig.json",
    },
    Small {
        name: "typescript-failing-test",
        held_back: true,
        prompt: "npm test fails. Fix the code, not the test.",
        files: &[
            PACKAGE_JSON,
            ("src/list.ts", "export function last<T>(items: T[]): T | undefined {\n  return items[items.length];\n}\n"),
            (
                "src/list.test.ts",
                "import assert from \"node:assert\";\nimport test from \"node:test\";\nimport { last } from \"./list.ts\";\n\ntest(\"last\", () => assert.equal(last([1, 2, 3]), 3));\n",
            ),
        ],
        check: r#"node -e 'import("./src/list.ts").then(m => assert.deepStrictEqual([m.last([4, 5]), m.last([])], [5, undefined]))'"#,
        solution: "sed -i 's/items.length/& - 1/' src/list.ts",
    },
    Small {
        name: "typescript-rename",
        held_back: true,
        prompt: "Rename the constant MAX to MAX_ITEMS in all files.",
        files: &[
            PACKAGE_JSON,
            ("src/limits.ts", "export const MAX = 3;\n"),
            (
                "src/basket.ts",
                "import { MAX } from \"./limits.ts\";\n\nexport function isFull(count: number): boolean {\n  return count >= MAX;\n}\n",
            ),
        ],
        check: r#"! grep -rqw MAX src && grep -q MAX_ITEMS src/limits.ts && node -e 'import("./src/basket.ts").then(m => assert(m.isFull(3) && !m.isFull(2)))'"#,
        solution: "sed -i s/MAX/MAX_ITEMS/ src/*.ts",
    },
    Small {
        name: "rust-named-bug",
        held_back: false,
        prompt: "is_leap_year says that 1900 is a leap year. Fix it.",
        files: &[
            CARGO_TOML,
            RUST_IGNORE,
            ("src/lib.rs", "pub fn is_leap_year(year: u32) -> bool {\n    year % 4 == 0\n}\n"),
        ],
        check: r#"echo 'fn main() { assert_eq!([1900, 2000, 2024, 2023].map(is_leap_year), [false, true, true, false]); }' | cat src/lib.rs - | rustc --edition 2021 -o check - && ./check"#,
        solution: r"sed -i 's/== 0/& \&\& (year % 100 != 0 || year % 400 == 0)/' src/lib.rs",
    },
    Small {
        name: "rust-config",
        held_back: false,
        prompt: "Bump this crate's version to 0.2.0.",
        files: &[CARGO_TOML, RUST_IGNORE, ("src/lib.rs", "pub const PROTOCOL: &str = \"0.1.0\";\n")],
        check: r#"python3 -c 'import tomllib; assert tomllib.load(open("Cargo.toml", "rb"))["package"] == {"name": "task", "version": "0.2.0", "edition": "2021"}' && git diff --quiet HEAD -- src"#,
        solution: "sed -i s/0.1.0/0.2.0/ Cargo.toml",
    },
    Small {
        name: "rust-question",
        held_back: true,
        prompt: "Which port does the server listen on?",
        files: &[
            CARGO_TOML,
            RUST_IGNORE,
            (
                "src/main.rs",
                "mod settings;\n\nfn main() {\n    let _server = std::net::TcpListener::bind((\"127.0.0.1\", settings::LISTEN_PORT));\n}\n",
            ),
            ("src/settings.rs", "pub const LISTEN_PORT: u16 = 7341;\n"),
        ],
        check: r#"grep -qw 7341 "$ANSWER" && git diff --quiet HEAD -- src"#,
        solution: r#"echo 7341 > "$ANSWER""#,
    },
];
