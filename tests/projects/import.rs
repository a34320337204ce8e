//! `benchmate project`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use benchmate_testkit::{Sandbox, Signal, sandbox, wait_until};

use super::{imported, nothing_imported, with_endless_clone, zip_of};

fn git_in(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> String {
    sandbox.git(&[&["-C", &*folder.to_string_lossy()], args].concat())
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

#[test]
fn a_folder_is_copied_with_its_history_and_uncommitted_work() {
    let sandbox = sandbox!();
    sandbox.write("a.txt", "committed\n");
    sandbox.write_executable("run.sh", "#!/bin/sh\n");
    sandbox.commit_all("Start");
    sandbox.write("a.txt", "changed\n");
    sandbox.write("src/new.txt", "new\n");
    sandbox.write(".venv/pyvenv.cfg", "");
    symlink(sandbox.path("a.txt"), sandbox.path("src/link")).unwrap();
    let contents =
        || sandbox.files_under(".").iter().map(|file| (file.clone(), sandbox.read_bytes(file))).collect::<Vec<_>>();
    let before = contents();

    let run = sandbox.run(&["project", "import", ".", "--name", "copy"]).success();
    let copy = imported(&sandbox, "copy");
    assert_eq!(run.stdout.trim(), copy.to_str().unwrap());
    assert!(run.stderr.contains(".venv"), "{run:?}");
    assert_eq!(git_in(&sandbox, &copy, &["status", "--short"]), " M a.txt\n?? src/\n");
    assert!(is_program(&copy.join("run.sh")));
    sandbox.write(copy.join("src/link"), "through the link\n");
    assert_eq!(sandbox.read(copy.join("a.txt")), "through the link\n");
    assert!(contents() == before, "the original changed");
}

#[test]
fn the_copy_of_a_worktree_has_a_repository_of_its_own() {
    let sandbox = sandbox!();
    sandbox.write("a.txt", "one\n");
    sandbox.commit_all("Start");
    sandbox.git(&["worktree", "add", "--quiet", "-b", "side", "../side"]);
    sandbox.write("../side/a.txt", "two\n");
    sandbox.run(&["project", "import", "../side"]).success();
    let copy = imported(&sandbox, "side");
    assert_eq!(git_in(&sandbox, &copy, &["status", "--short"]), " M a.txt\n");
    git_in(&sandbox, &copy, &["commit", "--quiet", "--all", "--message", "In the copy"]);
    assert_eq!(sandbox.git(&["log", "--all", "--format=%s"]), "Start\n");
}

#[test]
fn a_url_is_cloned_and_a_blank_project_is_a_repository() {
    let sandbox = sandbox!();
    sandbox.write("a.txt", "committed\n");
    sandbox.commit_all("Start");
    sandbox.git(&["clone", "--quiet", "--bare", ".", "../tool.git"]);
    sandbox.run(&["project", "import", &format!("file://{}/tool.git/", sandbox.root().display())]).success();
    assert_eq!(sandbox.read(imported(&sandbox, "tool/a.txt")), "committed\n");
    sandbox.run(&["project", "new", "my idea"]).success();
    assert!(imported(&sandbox, "my idea/.git").is_dir());

    let list =
        || sandbox.run(&["project", "list"]).success().stdout.replace(&*imported(&sandbox, "").to_string_lossy(), "");
    assert_eq!(list(), "* my idea\n  tool\n");
    sandbox.run(&["project", "open", "tool"]).success();
    assert_eq!(list(), "* tool\n  my idea\n");
}

#[test]
fn a_zip_is_unpacked_without_its_wrapper() {
    let sandbox = sandbox!();
    let files = [
        ("app-main/run.sh", "#!"),
        ("app-main\\src\\a.py", "a"),
        ("app-main/link", "->src/a.py"),
        ("__MACOSX/._a", ""),
    ];
    sandbox.write("app.ZIP", zip_of(&files));
    sandbox.run(&["project", "import", "app.ZIP"]).success();
    let expected = ["app/link", "app/run.sh", "app/src/a.py"].map(|path| imported(&sandbox, path));
    assert_eq!(sandbox.files_under(imported(&sandbox, "")), expected);
    assert!(sandbox.read(&expected[0]) == "a" && is_program(&expected[1]) && !is_program(&expected[2]));
}

/// A zip whose one entry, of 1,000 bytes, declares another size.
fn zip_declaring(size: u32) -> Vec<u8> {
    let mut zip = zip_of(&[("big", &"x".repeat(1000))]);
    let directory = zip.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").expect("a central directory");
    for offset in [22, directory + 24] {
        zip[offset..offset + 4].copy_from_slice(&size.to_le_bytes());
    }
    zip
}

#[test]
fn a_bad_zip_is_refused_whole() {
    let sandbox = sandbox!();
    let outside = sandbox.root().join("outside");
    let beside = |name, content| zip_of(&[("fine.txt", "fine"), (name, content)]);
    for (zip, expected) in [
        (beside("../../../../outside", "x"), "leads outside"),
        (beside("a\\..\\..\\outside", "x"), "leads outside"),
        (beside(outside.to_str().unwrap(), "x"), "leads outside"),
        (beside("link", "->../.."), "leads outside"),
        (zip_of(&[("here", "->."), ("up", "->here/..")]), "leads outside"),
        (zip_of(&[("link", "->../../../.."), ("link/outside", "x"), ("b", "")]), "link"),
        (zip_declaring(3 << 30), "limit of 2 GB"),
        (zip_declaring(10), "big"),
        (b"not a zip".to_vec(), "this is no zip"),
        (zip_of(&[(".DS_Store", "")]), "it is empty"),
    ] {
        sandbox.write("bad.zip", zip);
        let run = sandbox.run(&["project", "import", "bad.zip"]).expect_code(2);
        assert!(run.stderr.contains(expected), "{run:?}");
        assert!(nothing_imported(&sandbox) && !outside.exists(), "{run:?}");
    }
}

#[test]
fn a_bad_source_or_name_changes_nothing() {
    let sandbox = sandbox!();
    let missing = format!("file://{}/none.git", sandbox.root().display());
    let cases: [(&[&str], &str); 5] = [
        (&["import", "missing"], "doesn't exist"),
        (&["import", &missing], "git clone failed: fatal"),
        (&["import", ".."], "holds benchmate's own files"),
        (&["import", ".", "--name", "../out"], "no slash"),
        (&["new", ""], "name"),
    ];
    for (args, expected) in cases {
        let run = sandbox.run(&[&["project"], args].concat()).expect_code(2);
        assert!(run.stderr.contains(expected) && nothing_imported(&sandbox), "{run:?}");
    }
    sandbox.write(imported(&sandbox, "project/mine.txt"), "mine");
    assert!(sandbox.run(&["project", "import", "."]).expect_code(2).stderr.contains("already exists"));
    assert_eq!(sandbox.files_under(imported(&sandbox, "")), [imported(&sandbox, "project/mine.txt")]);
}

#[test]
fn an_interrupted_import_leaves_nothing() {
    let sandbox = with_endless_clone(sandbox!());
    let import = sandbox.spawn(&["project", "import", "file:///slow.git"]);
    wait_until("the clone to begin", || !sandbox.files_under(imported(&sandbox, "")).is_empty());
    import.signal(Signal::INT);
    import.wait().expect_code(130);
    assert!(nothing_imported(&sandbox));
}

#[test]
fn the_remains_of_a_killed_import_are_hidden_and_then_removed() {
    let sandbox = sandbox!();
    let remains = sandbox.write(imported(&sandbox, ".importing-old/project/part"), "");
    assert_eq!(sandbox.run(&["project", "list"]).success().stdout, "");
    sandbox.run(&["project", "new", "next"]).success();
    assert!(!remains.exists());
}
