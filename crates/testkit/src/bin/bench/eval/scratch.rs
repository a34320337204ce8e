//! The scratch project in which a task is set and judged.

use benchmate_testkit::Sandbox;

use super::tasks::Task;
use crate::programs::peers_folder;

pub fn with_toolchains(mut sandbox: Sandbox) -> Sandbox {
    let packages = peers_folder().join("packages");
    let tools = ["packages/python/bin", "packages/node_modules/.bin", "tools/bin"].map(|bin| peers_folder().join(bin));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(tools.into_iter().chain(std::env::split_paths(&inherited))).expect("a search path");
    sandbox = sandbox.with_env("PATH", path).with_env("NODE_PATH", packages.join("node_modules"));
    // Python would take the bytecode of a file for current after a change of the same size in the same second.
    sandbox = sandbox.with_env("PACKAGES", packages).with_env("PYTHONDONTWRITEBYTECODE", "1");
    let answer = sandbox.root().join("answer.txt");
    sandbox = sandbox.with_env("ANSWER", answer);
    let home = std::env::home_dir().unwrap_or_default();
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        sandbox = sandbox.with_env(variable, std::env::var_os(variable).unwrap_or_else(|| home.join(folder).into()));
    }
    sandbox
}

/// Leaves the task's files in a fresh repository, and nothing of an earlier task.
pub fn lay_out(sandbox: &Sandbox, task: &Task) {
    assert!(shell(sandbox, r#"find . "$BENCHMATE_HOME" -mindepth 1 -delete && : > "$ANSWER""#), "a clean folder");
    assert!(shell(sandbox, &task.setup), "{}: the set-up fails", task.name);
    for (path, text) in &task.files {
        sandbox.write(path, text);
    }
    sandbox.commit_all("Start");
}

pub fn shell(sandbox: &Sandbox, script: &str) -> bool {
    sandbox.program("sh").args(["-c", script]).output().expect("a shell").status.success()
}

/// A check that passes untouched, or fails when solved, would measure nothing.
pub fn prove_check(sandbox: &Sandbox, task: &Task) {
    lay_out(sandbox, task);
    assert!(!shell(sandbox, &task.check), "{}: the check passes before any change", task.name);
    lay_out(sandbox, task);
    assert!(shell(sandbox, &task.solution) && shell(sandbox, &task.check), "{}: the solution fails", task.name);
}
