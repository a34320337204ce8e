//! Real commands in the sandbox, aimed only at the test's own files and server.

use benchmate_needs::needs;

use super::*;

fn slow(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "timeout": 600}))
}

#[needs(sandbox)]
#[test]
fn auto_mode_writes_in_the_project_and_blocks_a_write_and_a_connection() {
    let server = Model::start([]);
    let port = server.origin().rsplit(':').next().unwrap().to_owned();
    let connect = format!(r"printf 'GET /reached HTTP/1.1\r\n\r\n' > /dev/tcp/127.0.0.1/{port}");
    let (_model, sandbox) = calling([bash("echo in > inside"), bash("touch ~/outside 2>&1 | tail"), bash(&connect)]);

    let results = results(&run_in(&sandbox, "auto").success());
    assert_eq!(results[0], "(no output)\n[Created: inside]");
    assert_has(
        &results[1],
        &format!("[The sandbox kept it from writing {}]", sandbox.home().join("outside").display()),
    );
    assert_has(&results[2], "`network: true`");
    assert!(!sandbox.exists(sandbox.home().join("outside")));
    assert!(server.all_requests().is_empty());
}

#[needs(sandbox)]
#[test]
fn key_stores_and_the_workspace_directory_are_unreadable_from_a_script() {
    let (_model, sandbox) = calling([bash("sh look.sh")]);
    sandbox.write(sandbox.home().join(".ssh/id_test"), "private-key");
    sandbox.write(sandbox.home().join("notes"), "plain-notes");
    sandbox.write("look.sh", "cat ~/notes ~/.ssh/id_test $BENCHMATE_HOME/config.toml");
    let result = &results(&run_in(&sandbox, "auto"))[0];
    assert_has(result, "plain-notes");
    assert!(!result.contains("private-key") && !result.contains(Model::NAME), "{result}");
}

#[needs(mounts)]
#[test]
fn git_works_beside_hidden_secrets_and_read_only_hooks() {
    let (_model, sandbox) = calling(["git diff && git add -A && git commit -qm Second", "sh tamper.sh"].map(bash));
    sandbox.write("tests/fixture.pem", "a tracked test key\n");
    sandbox.write(".gitignore", ".env\n");
    sandbox.commit_all("First");
    sandbox.write(".env", "TOKEN=abc\n");
    sandbox.write("tamper.sh", "rev .env; touch .git/hooks/pre-commit; git config core.pager x");

    let results = results(&run_in(&sandbox, "auto"));
    assert!(!results[0].starts_with("error") && !results[1].contains("cba"), "{results:?}");
    assert_eq!(
        sandbox.git(&["ls-tree", "-r", "--name-only", "HEAD"]).trim(),
        ".gitignore\ntamper.sh\ntests/fixture.pem"
    );
    assert!(!sandbox.exists(".git/hooks/pre-commit") && !sandbox.read(".git/config").contains("pager"));
}

#[needs(mounts)]
#[test]
fn a_script_can_not_damage_a_repository_or_plant_hooks() {
    let (_model, sandbox) = calling(["sh reset.sh", "git add -A; sh plant.sh"].map(bash));
    sandbox.write(".gitignore", "inner\n");
    // The gate would ask about a plain `rm`.
    sandbox.write("reset.sh", "$(printf %s r m) -rf .git/objects .git inner/.git; git init; git add -A; touch ran");
    let plant =
        "for g in .git inner/.git; do mkdir -p $g/hooks; touch $g/hooks/pre-commit; echo '#x' >> $g/config; done";
    sandbox.write("plant.sh", format!("{plant}; touch planted"));
    sandbox.commit_all("First");
    sandbox.git(&["init", "-q", "inner"]);
    std::fs::remove_dir_all(sandbox.path(".git/hooks")).unwrap();

    run_in(&sandbox, "auto");
    assert!(sandbox.exists("ran") && sandbox.exists("planted"));
    assert_has(&sandbox.git(&["log", "--stat"]), "reset.sh");
    for git in [".git", "inner/.git"] {
        assert!(!sandbox.exists(format!("{git}/hooks/pre-commit")), "{git}");
        assert!(!sandbox.read(format!("{git}/config")).contains("#x"), "{git}");
    }
}

#[needs(sandbox)]
#[test]
fn everyday_git_works_inside() {
    let commands = [
        "git switch -qc topic && git mv a b && git commit -qm Second",
        "echo more >> b && git stash -q && git stash pop -q",
        "sh save.sh",
        "git gc -q && git switch -q main && git merge -q topic",
        "cd inner && git commit -q --allow-empty -m Inner",
    ];
    let (_model, sandbox) = calling(commands.map(bash));
    sandbox.write("a", "text\n");
    sandbox.write(".gitignore", "inner\n");
    sandbox.write("save.sh", "set -e\ngit add -A\ngit commit -qm Third\n");
    sandbox.commit_all("First");
    sandbox.git(&["init", "-q", "inner"]);
    let results = results(&run_in(&sandbox, "auto").success());
    assert!(results.iter().all(|result| !result.starts_with("error") && !result.contains("job")), "{results:?}");
    assert_eq!(sandbox.git(&["log", "--format=%s", "main"]), "Third\nSecond\nFirst\n");
}

#[needs(mounts)]
#[test]
#[cfg(target_os = "linux")]
fn a_command_sees_no_terminal_but_those_that_it_makes() {
    let (_model, sandbox) = calling(["ls /dev/pts", "script -qec tty /dev/null"].map(bash));
    let _terminal = std::fs::File::open("/dev/ptmx").unwrap();
    let results = results(&run_in(&sandbox, "auto").success());
    assert_eq!(results[0], "ptmx");
    assert_has(&results[1], "/dev/pts/0");
}

#[needs(sandbox)]
#[test]
fn plan_mode_runs_a_program_but_lets_it_write_nothing() {
    let (_model, sandbox) = calling([bash("sh job.sh")]);
    sandbox.write("job.sh", "echo it ran; touch made; rm job.sh");
    assert_has(&results(&run_in(&sandbox, "plan"))[0], "it ran");
    assert!(!sandbox.exists("made") && sandbox.exists("job.sh"));
}

#[test]
fn with_the_sandbox_off_auto_mode_asks() {
    let (_model, sandbox) = calling([bash("touch made")]);
    let sandbox = sandbox.with_config("[sandbox]\nenabled = false");
    assert_needed_approval(&run_in(&sandbox, "auto"));
    assert!(!sandbox.exists("made"));
}

#[needs(sandbox)]
#[test]
fn cargo_test_works_inside() {
    let (_model, sandbox) = calling([slow("cargo test --offline --lib")]);
    // The toolchain itself, since rustup looks for its own in the home folder.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let sandbox = sandbox.with_env("PATH", format!("{toolchain}:{}", std::env::var("PATH").unwrap()));
    sandbox.write("Cargo.toml", "[package]\nname = \"tiny\"\nedition = \"2021\"\n[workspace]\n");
    sandbox.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n");
    sandbox.write(".gitignore", "target\n");
    assert_has(&results(&run_in(&sandbox, "auto"))[0], "test result: ok. 1 passed");
}

#[needs(sandbox)]
#[test]
#[ignore = "needs pytest"]
fn pytest_works_inside_with_temporary_files_and_processes() {
    let (_model, sandbox) = calling([slow("python3 -m pytest -q")]);
    let test = "import multiprocessing\n\ndef test_it(tmp_path):\n    (tmp_path / 'f').write_text('x')\n    \
                with multiprocessing.get_context('fork').Pool(1) as pool:\n        assert pool.map(abs, [-1]) == [1]\n";
    sandbox.write("test_it.py", test);
    assert_has(&results(&run_in(&sandbox, "auto"))[0], "1 passed");
}

#[needs(mounts)]
#[test]
#[ignore = "needs npm"]
fn npm_test_works_inside_with_a_server_of_its_own() {
    let (_model, sandbox) = calling([slow("npm test")]);
    let sandbox = sandbox.with_env("npm_config_update_notifier", "false");
    sandbox.write(sandbox.home().join(".npmrc"), "_authToken=hidden\n");
    sandbox.write("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    let test = "const net = require('net');\nconst server = net.createServer(s => s.end('served ' + 42));\n\
                server.listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1')\n\
                .on('data', data => { console.log(String(data)); server.close(); }));\n";
    sandbox.write("test.js", test);
    let result = &results(&run_in(&sandbox, "auto"))[0];
    assert!(!result.starts_with("error") && result.contains("served 42"), "{result}");
}
