//! Schedules. The system's `crontab` is never run: a script of that name stands in for it.

use benchmate_testkit::{Hold, Model, Reply, Sandbox, Value, json, sandbox};

/// Once in four years, so that a test decides when it is due.
const RARELY: &str = "0 0 29 2 *";

/// Makes every schedule overdue.
fn let_years_pass(sandbox: &Sandbox) {
    let path = sandbox.workspace().join("schedules.json");
    let mut stored: Value = serde_json::from_str(&sandbox.read(&path)).expect("JSON");
    for schedule in stored["schedules"].as_array_mut().expect("a list") {
        schedule["settled"] = json!("2001-01-01T00:00:00Z");
    }
    benchmate_workspace::write_private(&path, stored.to_string().as_bytes()).expect("a writable file");
}

#[test]
fn schedules_are_added_listed_and_removed() {
    let sandbox = sandbox!();
    assert!(sandbox.run(&["cron", "add", RARELY, "tidy up"]).success().stdout.contains("schedule 1"));
    sandbox.run(&["cron", "add", "@daily", "report", "--mode", "plan"]).success();
    sandbox.run(&["cron", "remove", "1"]).success();
    let listed = sandbox.run(&["cron", "list"]).success().stdout;
    assert!(listed.contains("report") && listed.contains("plan") && !listed.contains("tidy up"), "{listed}");

    let refusals: [(&[&str], &str); 4] = [
        (&["remove", "1"], "no schedule 1"),
        (&["add", "daily", "x"], "not a timetable"),
        (&["add", "@daily", "x", "missing"], "doesn't exist"),
        (&["add", "@daily", "x", "--token", "t"], "keeps no"),
    ];
    for (args, expected) in refusals {
        let run = sandbox.run(&[&["cron"], args].concat()).expect_code(2);
        assert!(run.stderr.contains(expected), "{run:?}");
    }
}

#[test]
fn what_is_due_runs_once_and_its_changes_wait_for_review() {
    let hold = Hold::new();
    let write = Reply::call("write_file", json!({"path": "notes.txt", "content": "tidy\n"}));
    let model = Model::start([write.held(0, &hold), Reply::text("Tidied.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.run(&["cron", "add", RARELY, "tidy up"]).success();
    sandbox.run(&["cron", "run"]).success();
    assert!(model.requests().is_empty());

    let_years_pass(&sandbox);
    let rivals = [(); 3].map(|()| sandbox.spawn(&["cron", "run"]));
    hold.wait_reached();
    assert!(sandbox.run(&["cron", "run", "1"]).expect_code(2).stderr.contains("running already"));
    hold.release();
    let said: String = rivals.map(|rival| rival.wait().success().stdout).concat();
    assert_eq!((said.as_str(), model.requests().len()), ("Schedule 1 succeeded: Tidied.\n", 2));
    assert!(sandbox.run(&["cron", "list"]).stdout.contains("succeeded: Tidied."));

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("◆");
    tui.press("ctrl+r");
    tui.wait_for("tidy");
}

#[test]
fn a_failed_run_is_recorded_and_the_next_schedule_still_runs() {
    let model = Model::start([Reply::text("Fine.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("gone/a", "");
    sandbox.run(&["cron", "add", RARELY, "first", "gone"]).success();
    sandbox.run(&["cron", "add", RARELY, "second"]).success();
    std::fs::remove_dir_all(sandbox.path("gone")).unwrap();
    let_years_pass(&sandbox);
    let said = sandbox.run(&["cron", "run"]).expect_code(2).stdout;
    assert!(said.contains("Schedule 1 failed") && said.contains("Schedule 2 succeeded"), "{said}");
}

#[test]
fn an_open_workbench_runs_what_is_due_and_what_is_added_later() {
    let model = Model::start([Reply::text("All is well."), Reply::text("Still well.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.run(&["cron", "add", RARELY, "check"]).success();
    let_years_pass(&sandbox);
    let tui = sandbox.tui(&["."]);
    tui.wait_for("Schedule 1 succeeded: All is well.");

    sandbox.run(&["cron", "remove", "1"]).success();
    sandbox.run(&["cron", "add", RARELY, "check again"]).success();
    let_years_pass(&sandbox);
    tui.wait_for("Schedule 2 succeeded: Still well.");
}

#[test]
fn install_keeps_the_rest_of_the_crontab() {
    let sandbox = sandbox!();
    let script = "#!/bin/sh\nif [ \"$1\" = -l ]; then /bin/cat \"$HOME/table\"; else /bin/cat >\"$HOME/table\"; fi\n";
    let stand_in = sandbox.write_executable("../bin/crontab", script);
    let sandbox = sandbox.with_env("PATH", stand_in.parent().unwrap());
    let table = sandbox.home().join("table");
    assert!(sandbox.run(&["cron", "install"]).expect_code(2).stderr.contains("`crontab -l` failed"));
    assert!(!table.exists(), "a table that can't be read is not replaced");

    sandbox.write(&table, "# mine\n0 3 * * * backup\n");
    sandbox.run(&["cron", "install"]).success();
    sandbox.run(&["cron", "install"]).success();
    let installed = sandbox.read(&table);
    let added = installed.strip_prefix("# mine\n0 3 * * * backup\n* * * * * ").unwrap();
    assert!(added.lines().count() == 1 && added.contains(" cron run"), "{added}");
    assert!(sandbox.program("/bin/sh").args(["-c", added]).status().unwrap().success());

    sandbox.run(&["cron", "uninstall"]).success();
    assert_eq!(sandbox.read(&table), "# mine\n0 3 * * * backup\n");
}
