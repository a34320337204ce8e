use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use ropey::Rope;
use tempfile::TempDir;

use super::*;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn query(pattern: &str) -> Query<'_> {
    Query { pattern, ..Query::default() }
}

fn places(root: &Path, found: &Results<Match>) -> Vec<String> {
    let place = |m: &Match| format!("{}:{}:{}", m.path.strip_prefix(root).unwrap().display(), m.line, m.column);
    found.items.iter().map(place).collect()
}

fn search(folder: &TempDir, query: Query) -> Vec<String> {
    places(folder.path(), &grep(&query, &Walk::new(folder.path()), &[]).unwrap())
}

fn names(root: &Path, pattern: &str) -> Vec<String> {
    let found = glob(&Walk { glob: Some(pattern), ..Walk::new(root) }).unwrap();
    found.items.iter().map(|path| path.strip_prefix(root).unwrap().display().to_string()).collect()
}

#[test]
fn ignored_binary_and_linked_files_stay_out_and_hidden_ones_are_in() {
    let folder = folder(&[
        (".gitignore", b"out/\n"),
        (".config/a", b"hit\n"),
        ("out/a", b"hit\n"),
        ("binary", b"hit\0\n"),
        ("sub/.git/config", b"hit\n"),
        ("z", "é hit\n".as_bytes()),
    ]);
    std::os::unix::fs::symlink("z", folder.path().join("link")).unwrap();
    assert_eq!(search(&folder, query("hit")), [".config/a:1:1", "z:1:3"]);
}

#[test]
fn an_ignore_file_above_the_repository_does_not_apply() {
    let folder = folder(&[(".gitignore", b"*\n"), ("repo/.git/HEAD", b""), ("repo/a", b"")]);
    assert_eq!(names(&folder.path().join("repo"), "*"), ["a"]);
}

#[test]
fn line_endings_and_byte_order_marks_are_not_text() {
    let folder = folder(&[("crlf", b"x\r\nab\r\n"), ("bom", b"\xef\xbb\xbfab\n"), ("utf16", b"\xff\xfea\0b\0\n\0")]);
    assert_eq!(search(&folder, query("^ab$")), ["bom:1:1", "crlf:2:1", "utf16:1:1"]);
}

#[test]
fn case_words_and_literals() {
    let folder = folder(&[("a", b"Foo\nfoo\nfood\nf.o\n")]);
    assert_eq!(search(&folder, Query { case: Case::Smart, word: true, ..query("foo") }), ["a:1:1", "a:2:1"]);
    assert_eq!(search(&folder, Query { case: Case::Smart, ..query("Foo") }), ["a:1:1"]);
    assert_eq!(search(&folder, Query { literal: true, ..query("f.o") }), ["a:4:1"]);
}

#[test]
fn unsaved_text_stands_in_for_its_file() {
    let folder = folder(&[("a", b"hit\n"), ("b", b"hit\n")]);
    let root = folder.path();
    let unsaved = [(root.join("a"), Rope::from("no\nhit\n")), (root.join("new/c"), Rope::from("hit"))];
    let found = grep(&query("hit"), &Walk::new(root), &unsaved).unwrap();
    assert_eq!(places(root, &found), ["a:2:1", "b:1:1", "new/c:1:1"]);
}

#[test]
fn a_limit_keeps_the_first_matches_in_path_order() {
    let files: Vec<String> = (0..200).map(|n| format!("d{}/f{n}", n % 7)).collect();
    let folder = folder(&files.iter().map(|name| (name.as_str(), &b"hit\nhit\n"[..])).collect::<Vec<_>>());
    let all = search(&folder, query("hit"));
    assert!(all.len() == 400 && all.is_sorted_by_key(|place| place.split(':').next().map(str::to_owned)));
    for limit in [0, 1, 7, 399, 400] {
        let found = grep(&query("hit"), &Walk { limit, ..Walk::new(folder.path()) }, &[]).unwrap();
        assert_eq!(places(folder.path(), &found), all[..limit]);
        assert_eq!(found.truncated, limit < 400);
    }
}

#[test]
fn skipped_files_are_counted_and_never_read() {
    let folder = folder(&[(".env", b"hit\n"), ("a", b"hit\n")]);
    let secret = folder.path().join(".env");
    for (root, expected) in [(folder.path(), 1), (secret.as_path(), 0)] {
        let walk = Walk { skip: &|path| path.ends_with(".env"), ..Walk::new(root) };
        let found = grep(&query("hit"), &walk, &[]).unwrap();
        assert_eq!((found.items.len(), found.passed_over), (expected, vec![(secret.clone(), Reason::Skipped)]));
    }
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let line = format!("{}hit{}", "é".repeat(50_000), "語".repeat(50_000));
    let folder = folder(&[("a", line.as_bytes())]);
    let found = grep(&query("hit"), &Walk::new(folder.path()), &[]).unwrap().items.remove(0);
    assert_eq!((&found.text[found.range], found.column), ("hit", 50_001));
    assert!(found.text.len() < 420 && found.text.starts_with("…é") && found.text.ends_with("語…"));
}

#[test]
fn file_patterns() {
    let folder = folder(&[(".gitignore", b"x.rs\n"), ("a.rs", b""), ("x.rs", b""), ("s/b.rs", b""), ("s/c.md", b"")]);
    let root = folder.path();
    assert_eq!(names(root, "*.rs"), ["a.rs", "s/b.rs"]);
    assert_eq!(names(root, "./*.rs"), ["a.rs"]);
    assert_eq!(names(root, ".git*"), [".gitignore"]);
    assert_eq!(names(root, "s/**/*.{rs,md}"), ["s/b.rs", "s/c.md"]);
    assert_eq!(names(root, &format!("{}/s/*.md", root.display())), ["s/c.md"]);
    assert_eq!(names(root, "!s"), [".gitignore", "a.rs"]);
}

#[test]
fn errors_name_their_cause() {
    let folder = folder(&[("a", b"")]);
    let walk = Walk::new(folder.path());
    assert!(grep(&query("f("), &walk, &[]).unwrap_err().to_string().contains("(unclosed group)"));
    assert!(matches!(glob(&Walk { glob: Some("{a"), ..walk }), Err(Error::Glob(_))));
    assert!(matches!(glob(&Walk::new(&folder.path().join("gone"))), Err(Error::Root { .. })));
    assert!(matches!(glob(&Walk { cancel: &AtomicBool::new(true), ..walk }), Err(Error::Cancelled)));
}
