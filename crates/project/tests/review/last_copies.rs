//! Work of the user's that is in one place only when a command comes for it.

use benchmate_project::Earlier;

use crate::fixture::{Fixture, NINE, agent, wait_until};

#[test]
#[cfg(target_os = "linux")]
fn a_large_file_is_kept_before_a_script_writes_into_it() {
    let large = "mine\n".repeat(4 << 20);
    for (name, script) in [("dev.db", "echo x 1<>dev.d?"), ("data/rows", ": >data/row?"), ("rows", "echo x >>row?")] {
        let fixture = Fixture::in_git(&[(".gitignore", "data/\n*.db\n")]);
        fixture.put(name, &large);
        let script = format!("bash -c '{script}'");
        assert!(fixture.run(&format!("for f in {}?; do : <>$f; done", &name[..name.len() - 1])).aside.is_empty());
        assert_eq!(Vec::from_iter(fixture.run(&script).aside.iter().map(|it| it.1)), [Earlier::Kept], "{name}");
        fixture.run(&script);
        assert!(fixture.kept() == [large.as_str()], "{name} is kept, and once");
    }
}

#[test]
fn lines_that_only_the_index_has_are_kept_when_a_command_replaces_them() {
    for (command, is_kept) in [
        ("git add -A && git commit -qm theirs", true),
        ("git reset -q", true),
        ("git commit -qm theirs", false),
        ("git stash -q", false),
        ("git branch other", false),
    ] {
        let fixture = Fixture::in_git(&[("f", "a\n")]);
        fixture.sh("echo staged >> f; git add f");
        fixture.run("git branch earlier");
        fixture.put("f", "a\nlater\n");
        fixture.run(command);
        assert_eq!(fixture.kept().contains(&"a\nstaged\n".into()), is_kept, "{command}");
    }
}

#[test]
fn what_an_agent_has_staged_itself_is_not_kept() {
    let fixture = Fixture::in_git(&[("f", "a\n")]);
    fixture.run("echo first > f; git add f && git branch other");
    fixture.edit("f", "first", "second");
    fixture.run("git commit -qam theirs");
    assert_eq!(fixture.kept(), [""; 0]);
}

#[test]
fn a_save_is_read_though_a_command_never_pauses() {
    let fixture = Fixture::in_git(&[("f", NINE)]).watched();
    let capture = fixture.project.begin_capture(agent(), "make").unwrap();
    // A write in a command's first second is taken for its own.
    fixture.sh("sleep 1.1");
    fixture.put("f", "saved\n");
    wait_until("the save is seen", || {
        fixture.sh("date +%N > progress");
        fixture.queue().iter().any(|file| file.starts_with("f "))
    });
    fixture.put("f", "generated\n");
    capture.finish();
    assert!(fixture.kept().contains(&"saved\n".into()));
}
