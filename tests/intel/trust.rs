//! What a language server may run and see.

use benchmate_testkit::{json, sandbox};

use super::mock::{Mock, Peer};
use super::{diagnostics, has, lacks, results, results_with, without_servers};

#[test]
fn a_server_that_runs_project_code_waits_for_trust_even_in_yolo() {
    let capabilities = json!({"diagnosticProvider": {}});
    let (sandbox, mock) = Mock::start(without_servers(), "needs_trust = true", capabilities, Peer::answers_pull);
    sandbox.write("a.py", "bad\n");
    has(&results(&sandbox, [diagnostics("a.py")])[0], "mock would run code from this project");
    assert!(mock.heard("initialize").is_empty());
    has(&results_with(&sandbox, &["--trust"], [diagnostics("a.py")])[0], "this is wrong");
}

#[test]
fn a_program_inside_the_project_waits_for_trust() {
    for folder in [".venv/bin", "node_modules/.bin", "on-the-path"] {
        let sandbox = sandbox!().with_config("[language_servers.own]\ncommand = ['own']\nfiles.own = 'own'");
        let path = format!("{}:{}", sandbox.path("on-the-path").display(), std::env::var("PATH").unwrap());
        let sandbox = sandbox.with_env("PATH", path);
        sandbox.write(".venv/pyvenv.cfg", "");
        sandbox.write("a.own", "a\n");
        sandbox
            .write_executable(format!("{folder}/own"), "#!/bin/sh\necho > ran\necho 'error: no licence' >&2\nexit 3\n");
        has(&results(&sandbox, [diagnostics("a.own")])[0], "own would run code from this project");
        assert!(!sandbox.exists("ran"), "{folder}");
        has(&results_with(&sandbox, &["--trust"], [diagnostics("a.own")])[0], "own ended");
        assert!(sandbox.exists("ran"), "{folder}");
    }
}

#[test]
fn a_server_gets_the_virtual_environment_and_no_keys() {
    let sandbox = without_servers().with_env("OPENAI_API_KEY", "sk-held-by-benchmate");
    let options = "settings = { run = '{python}', read = '{site_packages}' }";
    let (sandbox, mock) = Mock::start(sandbox, options, json!({"diagnosticProvider": {}}), Peer::answers_pull);
    sandbox.write(".venv/pyvenv.cfg", "");
    sandbox.write(".venv/lib/python3.12/site-packages/b.py", "");
    sandbox.write("a.py", "a = 1\n");
    results(&sandbox, [diagnostics("a.py")]);
    results_with(&sandbox, &["--trust"], [diagnostics("a.py")]);

    let environment = sandbox.read(sandbox.root().join("mock/environment"));
    has(&environment, &format!("VIRTUAL_ENV={}", sandbox.path(".venv").display()));
    lacks(&environment, "sk-held");
    let (python, packages) = (sandbox.path(".venv/bin/python"), sandbox.path(".venv/lib/python3.12/site-packages"));
    let settings: Vec<_> =
        mock.heard("workspace/didChangeConfiguration").iter().map(|it| it["settings"].clone()).collect();
    assert_eq!(settings, [json!({"read": packages}), json!({"run": python, "read": packages})]);
}
