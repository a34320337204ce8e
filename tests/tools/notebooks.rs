//! Notebooks are read and edited as cells.

use benchmate_testkit::{Sandbox, Value, json};

use super::call_each;

/// As Jupyter writes it.
fn notebook() -> String {
    let picture = "iVBOR".repeat(20_000);
    format!(
        r##"{{
 "cells": [
  {{
   "cell_type": "markdown",
   "id": "a1",
   "metadata": {{}},
   "source": [
    "# Title"
   ]
  }},
  {{
   "cell_type": "code",
   "execution_count": 3,
   "id": "b2",
   "metadata": {{"scale": 1.50}},
   "outputs": [
    {{"name": "stdout", "output_type": "stream", "text": ["1\n"]}},
    {{"data": {{"image/png": "{picture}", "text/plain": ["<Figure>"]}}, "metadata": {{}}, "output_type": "display_data"}}
   ],
   "source": [
    "x = 1\n",
    "print(\"x\", x)"
   ]
  }}
 ],
 "metadata": {{"language": "python"}},
 "nbformat": 4,
 "nbformat_minor": 5
}}
"##
    )
}

fn prepare(sandbox: &Sandbox) {
    sandbox.write("n.ipynb", notebook());
}

fn edit(old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({"path": "n.ipynb", "old_string": old, "new_string": new}))
}

#[test]
fn cells_are_shown_without_their_outputs_bulk() {
    let (_, told) = call_each(prepare, &[("read_file", json!({"path": "n.ipynb"}))]);
    told[0].has(
        "1\t--- cell 1: markdown ---\n2\t# Title\n3\t--- cell 2: code ---\n4\tx = 1\n5\tprint(\"x\", x)\n\
         [Output:]\n> 1\n> <Figure> [image/png]",
    );
    assert!(told[0].text.len() < 500);
}

#[test]
fn grep_finds_cells_at_the_lines_that_a_read_shows() {
    let grep = |pattern| ("grep", json!({"pattern": pattern, "context": 1}));
    let (_, told) = call_each(prepare, &[grep(r#"^print\("x""#), grep("Figure")]);
    assert_eq!(told[0].text, "n.ipynb-4- x = 1\nn.ipynb:5: print(\"x\", x)");
    told[1].has("in the outputs or other JSON of n.ipynb");
    assert!(!told[1].text.contains("No matches"));
}

#[test]
fn an_edit_changes_only_the_source_of_its_cell() {
    let patch = "*** Begin Patch\n*** Update File: n.ipynb\n-# Title\n+# Tïtle\n*** End Patch";
    let calls = [edit("1\nprint(\"x\"", "2\ny = '\\n'\nprint(\"y\""), ("apply_patch", json!({"input": patch}))];
    let (sandbox, told) = call_each(prepare, &calls);
    told[0].has("Edited n.ipynb: cell 2. The outputs are still those of the last run.");
    told[0].has("of its JSON, not of its cells");
    let source = "\"x = 2\\n\",\n    \"y = '\\\\n'\\n\",\n    \"print(\\\"y";
    let expected = notebook().replace("\"x = 1\\n\",\n    \"print(\\\"x", source).replace("Title", "Tïtle");
    assert!(sandbox.read("n.ipynb") == expected);
}

#[test]
fn headings_add_and_remove_cells() {
    let calls = [
        edit("--- cell 2: code ---", "--- cell 2: code ---\nimport os\n--- cell 3: code ---"),
        edit("--- cell 1: markdown ---\n# Title\n", ""),
        edit("print(\"x\", x)", "print(\"x\", x)\n--- cell: markdown ---\nThe end."),
    ];
    let (sandbox, told) = call_each(prepare, &calls);
    told[0].has("cell 2. It had 2 cells, and has 3.");
    let written: Value = sandbox.read("n.ipynb").parse().unwrap();
    let [import, kept, end] = &written["cells"].as_array().unwrap()[..] else { panic!("three cells") };
    assert_eq!((&import["source"], &import["outputs"]), (&json!(["import os"]), &json!([])));
    assert!(*kept == notebook().parse::<Value>().unwrap()["cells"][1]);
    assert!(end["id"].is_string() && end.get("outputs").is_none() && end["source"] == json!(["The end."]));
}

#[test]
fn an_edit_that_breaks_the_json_is_an_error() {
    let calls = [
        edit("\"nbformat\": 4,", "\"nbformat\": 4"),
        ("write_file", json!({"path": "new.ipynb", "content": "print(1)\n"})),
        edit("\"python\"", "\"julia\""),
        ("edit", json!({"path": "n.ipynb", "old_string": "code", "new_string": "kode", "replace_all": true})),
    ];
    let (sandbox, told) = call_each(prepare, &calls);
    told[0].fails_with("Nothing was written: n.ipynb would not be valid JSON");
    told[1].fails_with("would not be valid JSON");
    told[2].has("its JSON, and no cell's text");
    told[3].fails_with("would not be a cell's heading");
    assert!(sandbox.read("n.ipynb") == notebook().replace("python", "julia") && !sandbox.exists("new.ipynb"));
}
