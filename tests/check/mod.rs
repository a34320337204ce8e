//! The check, with Python's own test runner as the judge.

mod choice;
mod others;
mod turns;
mod workbench;

use benchmate_testkit::{Model, Reply, Sandbox, json, sandbox};

const CHECK: &str = "python3 -B -m unittest";
const CODE: &str = "def add(a, b):\n    return a + b\n\n\ndef mul(a, b):\n    return a * b\n";
const TESTS: &str = "import unittest\nfrom calc import add, mul\n\n\nclass Calc(unittest.TestCase):
    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n
    def test_mul(self):\n        self.assertEqual(mul(2, 3), 6)\n";

fn edit(old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": "calc.py", "old_string": old, "new_string": new}))
}

fn done() -> Reply {
    Reply::text("All tests pass.")
}

/// A project whose tests pass, and a model that gives these replies and from then on says that all is well.
fn project(replies: impl IntoIterator<Item = Reply>) -> (Model, Sandbox) {
    let model = Model::with(|_| done());
    replies.into_iter().for_each(|reply| model.push(reply));
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("calc.py", CODE);
    sandbox.write("test_calc.py", TESTS);
    (model, sandbox)
}

/// The same, with `test_mul` failing.
fn red_project(replies: impl IntoIterator<Item = Reply>) -> (Model, Sandbox) {
    let (model, sandbox) = project(replies);
    sandbox.write("calc.py", CODE.replace("a * b", "a ** b"));
    (model, sandbox)
}
