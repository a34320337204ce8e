//! `/commit`.

use benchmate_testkit::{Hold, Model, Reply, Sandbox, json, wait_until};

use super::{EDITED, repository, status};

fn last_commit(sandbox: &Sandbox) -> String {
    sandbox.git(&["show", "--name-only", "--format=%B"]).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_draft_is_edited_and_only_tracked_files_go_in() {
    let model = Model::start([Reply::text("```\nfix: reword\n```")]);
    let sandbox = repository(&model);
    sandbox.write(".env", "PASSWORD=old-secret-value\n");
    sandbox.commit_all("chore: configure");
    sandbox.write(".env", "PASSWORD=new-secret-value\n");
    sandbox.write("a.txt", EDITED.to_owned() + "new-secret-value\n");
    sandbox.write("scratch.txt", "scribbles\n");
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit for clarity");
    for text in ["fix: reword", "[x] M a.txt", "[ ] M .env", "[ ] U scratch.txt"] {
        tui.wait_for(text);
    }
    let sent = model.wait_for_request(0).user_text();
    assert!(["feat: start counting", "+sixth", "for clarity"].iter().all(|text| sent.contains(text)), "{sent}");
    assert!(!sent.contains("secret-value") && !sent.contains("scribbles"), "{sent}");

    tui.submit(" two lines");
    tui.wait_for("Committed");
    assert_eq!(last_commit(&sandbox), "fix: reword two lines a.txt");
    assert_eq!(status(&sandbox), " M .env\n?? scratch.txt\n");
}

#[test]
fn what_is_staged_goes_in_alone_and_typing_beats_the_draft() {
    let hold = Hold::new();
    let model = Model::start([Reply::text("too late").held(0, &hold)]);
    let sandbox = repository(&model);
    sandbox.write("a.txt", EDITED);
    sandbox.write("b.txt", "wasp\n");
    sandbox.git(&["add", "b.txt"]);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit");
    hold.wait_reached();
    tui.type_text("Mine\n\nBecause.");
    tui.wait_for("Because.");
    hold.release();
    tui.press("enter");
    tui.wait_for("Committed");
    assert_eq!((last_commit(&sandbox).as_str(), status(&sandbox).as_str()), ("Mine Because. b.txt", " M a.txt\n"));
}

#[test]
fn unreviewed_changes_need_a_tick_and_then_count_as_accepted() {
    let write = Reply::call("write_file", json!({"path": "b.txt", "content": "wasp\n"}));
    let read = Reply::call("read_file", json!({"path": "b.txt"}));
    let model = Model::start([read, write, Reply::text("Done."), Reply::text("Swap the insect")]);
    let sandbox = repository(&model);
    sandbox.run(&["-y", "-p", "swap it"]).success();
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("◆");
    tui.submit("/commit");
    tui.wait_for("not reviewed");
    tui.press("enter");
    tui.wait_for("Tick the files");
    tui.press("space enter");
    tui.wait_for("Swap the insect");
    tui.press("enter");
    tui.wait_gone("◆");
    assert_eq!(last_commit(&sandbox), "Swap the insect b.txt");
}

#[test]
fn a_new_file_that_was_accepted_goes_in() {
    let write = Reply::call("write_file", json!({"path": "c.txt", "content": "cat\n"}));
    let model = Model::start([write, Reply::text("Done."), Reply::text("Add a cat")]);
    let sandbox = repository(&model);
    sandbox.write("scratch.txt", "scribbles\n");
    sandbox.run(&["-y", "-p", "add it"]).success();
    let mut tui = sandbox.tui(&["."]);
    tui.wait_for("1 pending hunk");
    tui.press("ctrl+r");
    tui.wait_for("REVIEW");
    tui.press("y");
    tui.wait_gone("pending hunk");
    crate::workbench::palette(&mut tui, "commit, with a drafted");
    tui.wait_for("Add a cat");
    tui.press("enter");
    tui.wait_for("Committed");
    assert_eq!(last_commit(&sandbox), "Add a cat c.txt");
}

#[test]
fn a_submodule_with_changes_of_its_own_is_not_ticked() {
    let model = Model::start([]);
    let sandbox = repository(&model);
    let own_path = sandbox.project().display().to_string();
    sandbox.git(&["-c", "protocol.file.allow=always", "submodule", "add", &own_path, "inner"]);
    sandbox.commit_all("Add a submodule");
    sandbox.write("inner/a.txt", EDITED);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit");
    tui.wait_for("[ ] M inner");
    tui.wait_for("commit inside it first");
}

#[test]
fn a_hook_needs_trust_and_its_refusal_is_shown() {
    let model = Model::start([Reply::text("Reword")]);
    let sandbox = repository(&model).with_env("OPENAI_API_KEY", "sk-not-for-any-hook");
    let hook = "#!/bin/sh\ntouch \"$HOME/ran\"\nprintf '\\033[31mlint\\033[m failed[%s]' \"$OPENAI_API_KEY\"\nexit 1\n";
    sandbox.write_executable(".git/hooks/pre-commit", hook);
    sandbox.write("a.txt", EDITED);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit");
    tui.wait_for("Reword");
    tui.press("enter");
    tui.wait_for("the hook pre-commit");
    assert!(!sandbox.home().join("ran").exists());
    tui.click_on("Trust it");
    tui.wait_for("lint failed[]");
    assert_eq!(
        (last_commit(&sandbox).as_str(), status(&sandbox).as_str()),
        ("feat: start counting a.txt b.txt", " M a.txt\n")
    );
    tui.press("esc");
    tui.wait_for("Reword");
}

#[test]
fn a_hook_that_hangs_is_stopped_and_leaves_no_lock() {
    let model = Model::start([Reply::error(400, "no drafts today")]);
    let sandbox = repository(&model);
    sandbox.write("a.txt", EDITED);
    sandbox.git(&["add", "a.txt"]);
    sandbox.write_executable(".git/hooks/pre-commit", "#!/bin/sh\ntouch \"$HOME/ran\"\nexec sleep 60\n");
    let mut tui = sandbox.tui(&[".", "--trust"]);
    tui.submit("/commit");
    tui.wait_for("No draft");
    tui.submit("By hand");
    wait_until("the hook", || sandbox.home().join("ran").exists());
    tui.press("esc");
    tui.wait_for("Can't commit");
    assert!(!sandbox.exists(".git/index.lock") && status(&sandbox) == "M  a.txt\n");
}

#[test]
fn a_signing_program_gets_the_terminal() {
    let model = Model::start([Reply::text("Reword")]);
    let sandbox = repository(&model);
    let script = "#!/bin/sh\ncat >/dev/null\nprintf 'Passphrase: ' >/dev/tty\nread -r phrase </dev/tty\n\
        printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho \"signed with $phrase\"\n";
    let signer = sandbox.write_executable("../signer", script);
    sandbox.write(
        sandbox.home().join(".gitconfig"),
        format!("[commit]\ngpgsign = true\n[gpg]\nprogram = {}\n", signer.display()),
    );
    sandbox.write("a.txt", EDITED);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit");
    tui.wait_for("Reword");
    tui.press("enter");
    tui.wait_for("Passphrase:");
    tui.submit("sesame");
    tui.wait_for("Committed");
    assert!(sandbox.git(&["cat-file", "commit", "HEAD"]).contains("gpgsig signed with sesame"));
}

#[test]
fn a_message_outlives_closing_the_dialog() {
    let model = Model::start([Reply::text("fix: reword")]);
    let sandbox = repository(&model);
    sandbox.write("a.txt", EDITED);
    let mut tui = sandbox.tui(&["."]);
    tui.submit("/commit");
    tui.wait_for("fix: reword");
    tui.type_text(" with care");
    tui.wait_for("with care");
    tui.press("esc");
    tui.wait_gone("with care");
    tui.submit("/commit");
    tui.wait_for("[x] M a.txt");
    tui.press("enter");
    tui.wait_for("Committed");
    assert_eq!(last_commit(&sandbox), "fix: reword with care a.txt");
}
