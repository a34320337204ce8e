//! The queue across runs, commands and the user's own typing.

use benchmate_testkit::{Hold, Model, Reply, sandbox};

use super::{NINE, bash, edit};

#[test]
fn a_headless_run_leaves_its_changes_for_review() {
    let command = r"echo 2 > a.txt; rm b.txt; echo x > c.txt; printf '\000\001' > d.bin";
    let model =
        Model::start([edit("nine.txt", "5", "five"), bash(command), Reply::text("Done."), Reply::text("Noted.")]);
    let sandbox = sandbox!().with_model(&model);
    for (name, content) in [("a.txt", "1\n"), ("b.txt", "mine\n"), ("nine.txt", NINE)] {
        sandbox.write(name, content);
    }
    sandbox.headless(&["-y", "-p", "go"]).success();

    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("5 pending hunks");
    tui.submit("/review");
    tui.wait_for("Review: 5 hunks in 5 files");
    let screen = tui.screen();
    for (file, remark) in
        [("M a.txt", "+1 -1"), ("D b.txt", "changed during a command"), ("A c.txt", "+1"), ("A d.bin", "binary")]
    {
        assert!(screen.row(screen.find(file).unwrap().1).contains(remark), "{}", screen.text());
    }
    tui.press("end y");
    tui.wait_for("Accept 1 hunk in 1 file?");
    tui.press("enter");
    tui.wait_for("Review: 4 hunks in 4 files");
    tui.press("R");
    tui.wait_for("b.txt: 1 hunk, changed during a command");
    tui.press("r");
    tui.wait_for("Rejected 4 hunks");
    tui.wait_gone("pending hunk");
    assert_eq!(
        ["a.txt", "b.txt", "nine.txt"].map(|name| sandbox.read(name)),
        ["1\n", "mine\n", &NINE.replace('5', "five")]
    );
    assert!(!sandbox.exists("c.txt") && !sandbox.exists("d.bin"));
    tui.quit();

    sandbox.headless(&["-c", "-p", "and now?"]).success();
    let told = model.requests()[3].user_text();
    assert!(told.contains("rejected this change to a.txt") && told.contains("-1\n+2\n"), "{told}");
}

#[test]
fn enter_in_the_list_reviews_that_file() {
    let model = Model::start([bash("echo first >> a.txt; echo second >> b.txt"), Reply::text("Done.")]);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("a.txt", "a\n");
    sandbox.write("b.txt", "b\n");
    sandbox.commit_all("first");
    sandbox.headless(&["-y", "-p", "go"]).success();
    let mut tui = sandbox.tui(&["."]);
    tui.click_on("2 pending hunks");
    tui.wait_for("Review: 2 hunks");
    tui.press("down enter");
    tui.wait_for("second");
    tui.press("n");
    sandbox.wait_for_file("b.txt", "b\n");
    tui.wait_for("1 pending hunk");
    sandbox.git(&["commit", "-qam", "mine"]);
    tui.wait_gone("pending hunk");
    assert_eq!(sandbox.read("a.txt"), "a\nfirst\n");
}

#[test]
fn the_user_keeps_typing_in_the_file_that_the_agent_changes() {
    let hold = Hold::new();
    let script = [edit("f.txt", "2", "two").held(0, &hold), bash("echo ten >> f.txt"), Reply::text("Done.")];
    let model = Model::start(script);
    let sandbox = sandbox!().with_model(&model);
    sandbox.write("f.txt", NINE);
    let mut tui = sandbox.tui(&["-y", "f.txt:3"]);
    tui.wait_for("Ln 3, Col 1");
    tui.press("alt+3");
    tui.submit("go");
    hold.wait_reached();
    tui.press("alt+2");
    tui.type_text("mine ");
    tui.wait_for("mine 3");
    hold.release();
    tui.wait_for("Done.");
    tui.wait_for("2 pending hunks");
    assert_eq!(sandbox.read("f.txt"), NINE.replace('2', "two") + "ten\n");
    assert!(model.requests()[2].body.contains("unsaved"));

    tui.type_text("still ");
    tui.wait_for("mine still 3");
    tui.press("alt+3");
    tui.submit("/review");
    tui.press("R");
    tui.wait_for("Reject 2 hunks in 1 file?");
    tui.press("r");
    sandbox.wait_for_file("f.txt", NINE);
    tui.wait_gone("Review:");
    tui.press("alt+2 ctrl+s");
    sandbox.wait_for_file("f.txt", &NINE.replace('3', "mine still 3"));
}
