//! The model hears what the sandbox refused or hid, and nothing else is blamed on it.

use benchmate_needs::needs;
use benchmate_testkit::{DeadAddress, Hold};

use super::*;

#[needs(mounts)]
#[test]
fn other_failures_are_not_blamed_on_the_sandbox() {
    let stopped = DeadAddress::reserve();
    let (_model, sandbox) = calling([
        bash("echo 'GET /admin: 403 Permission denied'; sh -c 'exit 1'"),
        bash(&format!("curl {}", stopped.origin())),
        bash(&format!("curl -s {}", stopped.origin().replace("127.0.0.1", "localhost"))),
        bash("sh -c 'cat log; exit 1'"),
        bash("./log"),
        bash("cat log; echo \"can't write '/etc/x': Read-only file system\"; false"),
    ]);
    sandbox.write("log", "Could not resolve host: a.test\nNetwork is unreachable\nOperation not permitted\n");
    for result in results(&run_in(&sandbox, "auto").success()) {
        assert!(result.starts_with("error") && !result.contains("sandbox"), "{result}");
    }
}

#[needs(mounts)]
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a network interface"]
fn a_refusal_is_named_after_exit_code_0_and_in_a_job() {
    // The test's own server, at an address of this machine to which the sandbox's network has no route.
    let addresses = std::process::Command::new("hostname").arg("-I").output().unwrap().stdout;
    let addresses = String::from_utf8(addresses).unwrap();
    let address = addresses.split_whitespace().next().expect("an address besides the loopback");
    let server = std::net::TcpListener::bind((address, 0)).unwrap();
    let leave = format!("bash -c 'exec 3<>/dev/tcp/{address}/{}'", server.local_addr().unwrap().port());
    let (_model, sandbox) = calling([
        bash(&format!("{leave} 2>/dev/null; true")),
        bash("sh touch.sh; true"),
        background(&format!("until [ -e go ]; do sleep 0.02; done; touch ~/outside; {leave}; touch said; sleep 600")),
        bash("touch go; until [ -e said ]; do sleep 0.02; done"),
        bash("jobs %1"),
    ]);
    sandbox.write("touch.sh", "touch .git/mark");
    sandbox.commit_all("First");
    let results = results(&run_in(&sandbox, "auto").success());
    assert_has(&results[0], "[The sandbox kept it from the network. If it needs that, call again with `network: true`");
    assert_has(&results[1], "[The sandbox kept it from writing .git/mark");
    assert_lacks(&results[3], "sandbox");
    ["kept it from writing", "kept it from the network"].iter().for_each(|part| assert_has(&results[4], part));
    assert_lacks(&results.concat(), "Don't");
}

#[needs(mounts)]
#[test]
fn hidden_files_are_named_at_first_and_when_they_matter() {
    let commands = ["echo 1", "sh check.sh", "sh -c :", "test -f .env || echo none", "sh load.sh", "sh settings.sh"];
    let (_model, sandbox) = calling(commands.map(bash));
    sandbox.write(".env", "TOKEN=abcdefgh1\n");
    sandbox.write(".npmrc", "registry=http://a.test/\n//a.test/:_authToken=abcdefgh2\n");
    sandbox.write("check.sh", "[ -f .env ] || echo defaults");
    sandbox.write("load.sh", "cat .env");
    sandbox.write("settings.sh", "rev .npmrc | rev");
    let results = results(&run_in(&sandbox, "auto").success());
    assert_eq!([&results[0], &results[2]], ["1", "(no output)"]);
    let note = "[Hidden from commands: .env (a command that names one asks the user); the credentials in .npmrc]";
    assert_eq!(results[1], format!("defaults\n{note}"));
    assert_has(&results[3], "Hidden from commands: .env");
    assert_has(&results[4], "The sandbox hides .env");
    assert_eq!(results[5], "registry=http://a.test/");
}

#[needs(mounts)]
#[test]
fn a_run_of_the_check_does_not_use_up_the_word_about_hidden_files() {
    let (_model, sandbox) = calling([bash("touch made")]);
    sandbox.write(".env", "TOKEN=abcdefgh1\n");
    let run = sandbox.headless(&["--mode", "auto", "--check", "sh /dev/null", "-p", "go"]).success();
    assert_has(&results(&run).concat(), "Hidden from commands: .env");
}

/// Vite restarts whenever the file behind `.env` is written.
#[needs(mounts)]
#[test]
fn a_hidden_file_is_not_the_device_that_everything_writes_to() {
    let (_model, sandbox) = calling([bash("[ .env -ef /dev/null ] || echo apart")]);
    sandbox.write(".env", "TOKEN=abcdefgh1\n");
    assert!(results(&run_in(&sandbox, "auto").success())[0].starts_with("apart"));
}

#[needs(sandbox)]
#[test]
fn a_socket_of_the_users_is_out_of_reach_and_named() {
    let (_model, sandbox) = calling([bash("curl -sSm 5 --unix-socket db.sock localhost")]);
    let server = std::os::unix::net::UnixListener::bind(sandbox.path("db.sock")).unwrap();
    assert_has(&results(&run_in(&sandbox, "auto").success())[0], "reach only its own sockets, not");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[needs(mounts)]
#[test]
fn a_suites_own_key_stays_readable_until_someone_else_changes_it() {
    let (model, sandbox) = calling(["sh suite.sh", "sh suite.sh"].map(bash));
    sandbox.write("suite.sh", "[ -e fixture.key ] || echo made-$((6 * 7))-here > fixture.key; rev fixture.key");
    assert_eq!(results(&run_in(&sandbox, "auto").success())[1], "ereh-24-edam");

    let hold = Hold::new();
    [bash("sh suite.sh"), bash("sh suite.sh").held(0, &hold), Reply::text("Done.")]
        .into_iter()
        .for_each(|it| model.push(it));
    let mut running = sandbox.spawn(&["--output-format", "stream-json", "--mode", "auto", "-p", "go"]);
    running.close_input();
    hold.wait_reached();
    sandbox.write("fixture.key", "the-users-real-key-1\n");
    hold.release();
    let results = results(&running.wait());
    assert_eq!(results[0], "ereh-24-edam");
    assert_has(&results[1], "The sandbox hides fixture.key");
}

#[needs(mounts)]
#[test]
fn moving_a_folder_does_not_make_the_users_key_a_commands_own() {
    let (_model, sandbox) = calling(["mv keys moved", "sh show.sh"].map(bash));
    sandbox.write("keys/real.key", "the-users-real-key-1\n");
    sandbox.write("show.sh", "rev moved/real.key");
    assert_has(&results(&run_in(&sandbox, "auto").success())[1], "The sandbox hides moved/real.key");
}

#[needs(mounts)]
#[test]
fn a_suites_own_key_is_readable_to_another_run_of_the_tests() {
    let (_model, sandbox) = calling(["sh test.sh", "sh test.sh --verbose"].map(bash));
    sandbox.write("test.sh", "[ -e fixture.key ] || echo made-42-here > fixture.key; rev fixture.key");
    assert_eq!(results(&run_in(&sandbox, "auto").success())[1], "ereh-24-edam");
}

#[needs(mounts)]
#[test]
fn a_secret_file_that_the_user_creates_during_a_command_stays_secret() {
    for name in ["deploy.pem", ".env"] {
        let search = Reply::call("grep", json!({"pattern": "real"}));
        let read = Reply::call("read_file", json!({ "path": name }));
        let (model, sandbox) = calling([bash("sh build.sh"), bash("sh show.sh"), bash("sh build.sh"), search, read]);
        sandbox.write("show.sh", format!("rev {name}"));
        let build = format!("[ -e go ] && cat {name}; touch began; until [ -e go ]; do sleep 0.02; done");
        sandbox.write("build.sh", build);
        let mut running = sandbox.spawn(&["--output-format", "stream-json", "--mode", "auto", "-p", "go"]);
        running.close_input();
        benchmate_testkit::wait_until("the command", || sandbox.exists("began"));
        sandbox.write(name, "TOKEN=the-users-real-key-1\n");
        sandbox.write("go", "");
        let run = running.wait();
        assert_needed_approval(&run);
        assert_has(&results(&run)[1], &format!("The sandbox hides {name}"));
        assert_lacks(&model.requests().last().unwrap().tool_results().concat(), "users-real-key");
        assert_lacks(&run.stdout, "users-real-key");
    }
}

#[needs(mounts)]
#[test]
fn git_tripping_over_a_hidden_file_is_explained() {
    let (_model, sandbox) = calling(["git add -A", "git stash -u"].map(bash));
    sandbox.write("a.txt", "a\n");
    sandbox.commit_all("first");
    sandbox.write(".env", "TOKEN=the-users-real-key-1\n");
    let results = results(&run_in(&sandbox, "auto").success());
    assert_has(&results[0], "The sandbox hides .env");
    assert_has(&results[1], "The sandbox hides .env");
}
