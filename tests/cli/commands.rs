//! Help, completions, the manual page, and ways of calling the workbench that can't work.

use benchmate_testkit::{Tui, sandbox};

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
#[ignore = "needs fish"]
fn fish_completes_the_value_of_a_flag() {
    let sandbox = sandbox!();
    sandbox.write("script", sandbox.run(&["completions", "fish"]).success().stdout);
    let fish = sandbox.program("fish").args(["-c", "source script; complete -C 'benchmate --mode '"]).output();
    assert!(String::from_utf8_lossy(&fish.expect("fish runs").stdout).contains("yolo"));
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_a_path_a_subcommand_and_what_follows_it() {
    let sandbox = sandbox!();
    sandbox.write("script", sandbox.run(&["completions", "zsh"]).success().stdout);
    let mut zsh = Tui::spawn(sandbox.program("zsh").arg("-f"), 80, 24);
    zsh.submit("autoload compinit; compinit -u -D; source script; PS1=$((6*7))");
    zsh.wait_for("42");
    for (typed, whole) in [("scr", "script"), ("sess", "sessions"), ("cron unin", "cron uninstall")] {
        zsh.type_text(&format!("benchmate {typed}\t"));
        zsh.wait_for(&format!("benchmate {whole}"));
        zsh.press("ctrl+u");
    }
}

#[test]
fn the_workbench_explains_why_it_cannot_open() {
    let sandbox = sandbox!();
    let cases: [(&[&str], &str); 5] = [
        (&["."], "needs a terminal"),
        (&["tui", "missing"], "`missing` doesn't exist"),
        (&["fix the bug"], "put -p before it"),
        (&["project", "open", "missing"], "`benchmate project list`"),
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
