//! Help, completions, the manual page, and ways of calling the workbench that can't work.

use benchmate_testkit::sandbox;

#[test]
fn completions_and_the_manual_cover_commands_and_flags() {
    let sandbox = sandbox!();
    for args in [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["man"], &["--help"]]
    {
        let text = sandbox.run(args).success().stdout.replace("\\-", "-");
        for word in ["output-format", "session-id", "sessions", "cron"] {
            assert!(text.contains(word), "{args:?} lacks {word}");
        }
    }
}

#[test]
fn the_workbench_explains_why_it_cannot_open() {
    let sandbox = sandbox!();
    let cases: [(&[&str], &str); 4] = [
        (&["."], "needs a terminal"),
        (&["tui", "missing"], "`missing` doesn't exist"),
        (&["fix the bug"], "put -p before it"),
        (&["--mode", "fast"], "plan, strict, ask, auto, yolo"),
    ];
    for (args, expected) in cases {
        let run = sandbox.run(args).expect_code(2);
        assert!(run.stdout.is_empty() && run.stderr.contains(expected), "{run:?}");
    }
}

#[test]
fn a_subcommand_wins_over_a_folder() {
    let sandbox = sandbox!();
    sandbox.write("sessions/a.txt", "");
    assert!(sandbox.run(&["sessions"]).success().stderr.contains("no sessions"));
    sandbox.tui(&["./sessions"]).wait_for("a.txt");
}

#[test]
fn a_file_opens_at_its_line_and_column() {
    let sandbox = sandbox!();
    sandbox.write("a.txt", "one\ntwo\nthree\n");
    sandbox.tui(&["a.txt:3:2"]).wait_for("Ln 3, Col 2");
}
