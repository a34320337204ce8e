//! The gate's verdicts. Commands are only judged here, never run.

use std::fs;
use std::os::unix::fs::symlink;

use benchmate_needs::needs;

use super::*;

/// `top` holds `project`, `outside` and the workspace directory `workspace`.
pub(crate) struct Fixture {
    _folder: tempfile::TempDir,
    pub top: PathBuf,
    pub gate: Gate,
}

impl Fixture {
    pub fn new() -> Self {
        Self::at("project", false, Settings::default())
    }

    fn at(root: &str, chat: bool, settings: Settings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let files = "project/a.txt project/b.txt project/src/main.rs project/.env project/.env.example project/.git/HEAD \
                     project/data/raw.csv project/dist/app.js project/odd/-delete \
                     outside/file workspace/keys.json workspace/skills/s/SKILL.md workspace/scratch/note \
                     workspace/coding_projects/one/a.txt workspace/coding_projects/two/a.txt";
        for file in files.split_whitespace().map(|file| top.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "TOKEN=a-marker-value\n").unwrap();
        }
        fs::write(top.join("project/.gitignore"), "data/\ndist/\n").unwrap();
        for (link, target) in
            [("out", "../outside"), ("dangling", "../outside/new"), ("alias", ".env"), ("loop", "loop")]
        {
            fs::create_dir_all(top.join("project/links")).unwrap();
            symlink(Path::new("..").join(target), top.join("project/links").join(link)).unwrap();
        }
        symlink("loop", top.join("project/loop")).unwrap();
        let root = places::resolve(&top.join(root));
        let secrets = Secrets::new(&root, &top.join("workspace/projects/it"), &settings).unwrap();
        let project = benchmate_project::Project::open(&root, &top.join("workspace/projects/it"));
        let gate = Gate::new(&project, chat, &Workspace::at(top.join("workspace")), &settings, secrets);
        Self { _folder: folder, top, gate }
    }

    fn verdict(&self, effect: Effect, mode: Mode) -> &'static str {
        match self.gate.judge(&effect, mode) {
            Verdict::Run(permit) if permit.review_first => "review",
            Verdict::Run(_) => "run",
            Verdict::Ask(_) => "ask",
            Verdict::Refuse(_) => "refuse",
        }
    }

    fn question(&self, command: &str, mode: Mode) -> Question {
        match self.gate.judge(&run(command), mode) {
            Verdict::Ask(question) => question,
            other => panic!("{command}: {other:?}"),
        }
    }

    fn rules(&self, requests: &[&str]) {
        for request in requests {
            self.gate.permissions_command(request).unwrap();
        }
    }
}

fn run(command: &str) -> Effect {
    Effect::Run(command.into())
}

fn read(path: &str) -> Effect {
    Effect::Read(path.into())
}

fn write(path: &str) -> Effect {
    Effect::Write(path.into())
}

#[test]
fn the_table_of_command_lines() {
    let fixture = Fixture::new();
    let has_sandbox = fixture.gate.sandbox_status().is_enforced();
    let rows = include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (mut wrong, mut count) = (Vec::new(), 0);
    for row in rows {
        let (in_ask, in_auto, command) = (&row[..3], &row[4..7], row[8..].replace('⏎', "\n"));
        let expected = [in_ask, if has_sandbox { in_auto } else { in_ask }, "ask", "run"];
        let verdicts =
            [Mode::Ask, Mode::Auto, Mode::Strict, Mode::Yolo].map(|mode| fixture.verdict(run(&command), mode));
        if verdicts != expected {
            wrong.push(format!("{command}: {verdicts:?}"));
        }
        count += 1;
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count >= 200, "{count}");
}

#[needs(sandbox)]
#[test]
fn each_mode_picks_its_sandbox() {
    let fixture = Fixture::new();
    fixture.rules(&["allow make *"]);
    for (mode, command, expected) in [
        (Mode::Ask, "ls", Confinement::ReadOnly),
        (Mode::Ask, "make", Confinement::None),
        (Mode::Plan, "make", Confinement::ReadOnly),
        (Mode::Auto, "ls", Confinement::ReadOnly),
        (Mode::Auto, "make", Confinement::Project),
        (Mode::Auto, "git status; make", Confinement::Project),
        (Mode::Auto, "git commit -m x", Confinement::ProjectAndGit),
        (Mode::Yolo, "make", Confinement::None),
    ] {
        let verdict = fixture.gate.judge(&run(command), mode);
        assert!(
            matches!(&verdict, Verdict::Run(permit) if permit.confinement == expected),
            "{mode} {command}: {verdict:?}"
        );
    }
    assert_eq!(fixture.question("git reset --hard", Mode::Auto).permit.confinement, Confinement::ProjectAndGit);
    assert_eq!(fixture.verdict(run("git reset --hard"), Mode::Plan), "refuse");
}

#[needs(sandbox)]
#[test]
fn the_network_asks_unless_a_rule_for_it_covers_every_part_that_could_use_it() {
    let fixture = Fixture::new();
    let online = |text: &str| Effect::Run(CommandLine { network: true, ..text.into() });
    fixture.rules(&["allow network:npm install *", "allow *curl*"]);
    for (command, expected) in [
        ("cd src && npm install x 2>&1 > log | tail", "ask ask ask run run"),
        ("npm install x && curl a.test", "ask ask ask ask run"),
        ("npm install $(wget a.test)", "ask ask ask ask run"),
        ("export A=1; npm install", "ask ask ask ask run"),
        ("npm install; cat a.txt > /dev/tcp/a.test/80", "ask ask ask ask run"),
        ("cat < /dev/tcp/a.test/80", "ask ask ask ask run"),
        ("curl a.test", "ask ask run ask run"),
        ("ls", "run ask run run run"),
    ] {
        let modes = [Mode::Plan, Mode::Strict, Mode::Ask, Mode::Auto, Mode::Yolo];
        assert_eq!(modes.map(|mode| fixture.verdict(online(command), mode)).join(" "), expected, "{command}");
    }
    fixture.rules(&["allow network:*"]);
    assert_eq!(fixture.verdict(online("export A=1; npm install"), Mode::Auto), "run");
}

#[test]
fn without_a_sandbox_commands_ask() {
    let sandbox = SandboxSettings { enabled: false, ..SandboxSettings::default() };
    let fixture = Fixture::at("project", false, Settings { sandbox, ..Settings::default() });
    for mode in [Mode::Auto, Mode::Plan] {
        assert!(fixture.question("make", mode).reason.contains("without a sandbox"));
        assert_eq!(fixture.verdict(run("ls"), mode), "run");
    }
}

#[test]
fn a_question_names_the_part_and_offers_a_fitting_rule() {
    let fixture = Fixture::new();
    for (command, part, rule) in [
        ("ls && touch x", "`touch x`", Some("touch *")),
        ("echo $(touch x)", "`touch x`", Some("touch *")),
        ("timeout 60 cargo test -q | tail", "cargo test -q`", Some("cargo test *")),
        ("npm run build && python -m pytest -x", "`npm run build`", Some("npm run build *, python -m pytest *")),
        ("python -c 'print(1)'", "`python -c", Some("python -c print(1)")),
        ("X=/a/b python3.12 -m pytest -q", "X=/a/b", Some("X=/a/b python3.12 -m pytest *")),
        ("env X=1 uv run python -m pytest -q", "uv run", Some("env X=1 uv run python -m pytest *")),
        ("X=1 sh a.txt", "X=1", Some("X=1 sh a.txt")),
        ("rm -r src", "`rm -r src`", Some("rm -r src")),
        ("rm *.txt", "`rm *.txt`", None),
        ("sort -o a.txt b.txt", "`-o`", Some("sort *")),
        ("git reset --hard", "rewind", None),
        ("rm -r data", "can lose `data`, which", None),
        ("cat .env", "secret file .env", None),
    ] {
        let question = fixture.question(command, Mode::Ask);
        assert!(question.reason.contains(part), "{command}: {}", question.reason);
        assert_eq!(question.rule.as_deref(), rule, "{command}");
        if rule.is_some() {
            fixture.gate.approve(question, true).unwrap();
            assert_eq!(fixture.verdict(run(command), Mode::Ask), "run", "{command}");
            fixture.gate.rules().unwrap().allow.iter().for_each(|rule| fixture.rules(&[&format!("remove {rule}")]));
        }
    }
}

#[test]
fn an_allow_rule_covers_its_own_part_only() {
    let fixture = Fixture::new();
    fixture.rules(&["allow cargo test *", "allow git *", "allow head *"]);
    for command in ["cargo test", "CI=1 cargo test -q 2>&1 | tail", "git commit -m x", "head ../outside/file"] {
        assert_eq!(fixture.verdict(run(command), Mode::Ask), "run", "{command}");
        assert_eq!(fixture.verdict(run(command), Mode::Strict), "ask", "{command}");
    }
    let beyond =
        ["cargo test; rm a.txt", "cargo test $(rm a.txt)", "cargo test > a.txt", "PATH=. cargo test", "cargo testing"];
    for command in beyond.into_iter().chain(["git reset --hard", "head .env", "head ../workspace/keys.json"]) {
        assert_eq!(fixture.verdict(run(command), Mode::Ask), "ask", "{command}");
    }
}

#[test]
fn a_deny_rule_wins_in_every_mode() {
    let fixture = Fixture::new();
    fixture.rules(&[
        "allow *",
        "deny rm *",
        "deny git push *",
        "deny read:src/*",
        "deny edit:b.txt",
        "deny web:*.test",
        "deny mcp__db__*",
    ]);
    let commands = [
        "rm a",
        "ls; /bin/rm a",
        "echo $(rm a)",
        "A=1 timeout 5 rm a",
        "ls | xargs -n1 rm",
        "sudo sh -c 'rm a'",
        "\\r'm' a",
        "find . -exec rm {} +",
        "eval rm a",
        "git -C . push origin",
        "cat src/main.rs",
        "echo > b.txt",
    ];
    for mode in Mode::ALL {
        let others = [
            read("src/main.rs"),
            write("b.txt"),
            Effect::Network("https://a.test./".into()),
            Effect::Mcp("mcp__db__drop".into()),
        ];
        for (row, effect) in commands.map(run).into_iter().chain(others).enumerate() {
            assert_eq!(fixture.verdict(effect, mode), "refuse", "row {row} in {mode}");
        }
    }
    assert_eq!(fixture.verdict(run("echo rm a"), Mode::Ask), "run");
    assert!(!fixture.gate.is_searchable(&fixture.top.join("project/src/main.rs")));
}

#[test]
fn rules_from_a_newer_version_stop_everything_and_are_kept() {
    let fixture = Fixture::new();
    let file = fixture.gate.0.workspace.project_state(fixture.gate.root()).join("permissions.json");
    benchmate_workspace::write_private(&file, br#"{"version": 99}"#).unwrap();
    assert_eq!(fixture.verdict(run("ls"), Mode::Yolo), "refuse");
    assert!(fixture.gate.permissions_command("allow ls").is_err());
    assert_eq!(fs::read_to_string(file).unwrap(), r#"{"version": 99}"#);
}

#[test]
fn files_web_and_mcp_follow_the_table_of_modes() {
    let fixture = Fixture::new();
    let check = |effect: &dyn Fn() -> Effect, name: &str, expected: &str| {
        let modes = [Mode::Plan, Mode::Strict, Mode::Ask, Mode::Auto, Mode::Yolo];
        assert_eq!(modes.map(|mode| fixture.verdict(effect(), mode)).join(" "), expected, "{name}");
    };
    for path in ["a.txt", "src/../a.txt", ".env.example", "missing", ".git/HEAD", "../workspace/skills/s/SKILL.md"] {
        check(&|| read(path), path, "run ask run run run");
    }
    for path in ["a.txt", "new/file", ".gitignore", "src/.env"] {
        check(&|| write(path), path, "refuse review review run run");
    }
    for path in [".env", "links/alias"] {
        check(&|| read(path), path, "ask ask ask ask run");
    }
    for path in [".env", ".git/hooks/pre-commit", ".GIT/config", "src/.git", ".benchmate/config.toml", ".mcp.json"] {
        check(&|| write(path), path, "refuse ask ask ask run");
    }
    let escapes = [
        "../outside/file",
        "links/out/file",
        "links/dangling",
        "links/out/../outside/x",
        "missing/../../outside",
        "loop",
        "/",
    ];
    for path in escapes.into_iter().chain(["../workspace/keys.json", "../project-two"]) {
        check(&|| read(path), path, "refuse refuse refuse refuse refuse");
        check(&|| write(path), path, "refuse refuse refuse refuse refuse");
    }
    check(&|| write("../workspace/skills/s/SKILL.md"), "a skill", "refuse refuse refuse refuse refuse");
    check(&|| Effect::Network("https://example.test/".into()), "web", "ask ask ask ask run");
    check(&|| Effect::Mcp("mcp__a__b".into()), "mcp", "ask ask ask ask run");
    fixture.rules(&["allow web:example.test", "allow mcp__a__*"]);
    check(&|| Effect::Network("https://example.test/".into()), "web", "run ask run run run");
    check(&|| Effect::Network("https://example.test@other.test/".into()), "web", "ask ask ask ask run");
    check(&|| Effect::Mcp("mcp__a__b".into()), "mcp", "ask ask run run run");
}

#[test]
fn the_workspace_directory_stays_closed_wherever_the_project_is() {
    let around = Fixture::at("", false, Settings::default());
    assert_eq!(around.verdict(read("outside/file"), Mode::Ask), "run");
    assert_eq!(around.verdict(read("workspace/keys.json"), Mode::Yolo), "refuse");
    assert!(!around.gate.is_searchable(&around.top.join("workspace/keys.json")));
    assert!(around.gate.add_dir(Path::new("workspace")).is_err());

    let inside = Fixture::at("workspace/coding_projects/one", false, Settings::default());
    assert_eq!(inside.verdict(write("a.txt"), Mode::Auto), "run");
    assert_eq!(inside.verdict(read("../two/a.txt"), Mode::Yolo), "refuse");

    let chat = Fixture::at("workspace/scratch", true, Settings::default());
    assert_eq!(chat.verdict(write("note"), Mode::Auto), "run");
    assert_eq!(chat.verdict(read("../coding_projects/two/a.txt"), Mode::Auto), "ask");
    assert_eq!(chat.verdict(read("../../outside/file"), Mode::Auto), "ask");
    assert_eq!(chat.verdict(write("../../outside/file"), Mode::Yolo), "refuse");
    assert_eq!(chat.verdict(read("../keys.json"), Mode::Yolo), "refuse");
}

#[test]
fn a_skill_that_is_linked_in_can_be_read() {
    let fixture = Fixture::new();
    symlink("../../outside", fixture.top.join("workspace/skills/linked")).unwrap();
    assert_eq!(fixture.verdict(read("../workspace/skills/linked/file"), Mode::Ask), "refuse");
    fs::write(fixture.top.join("outside/SKILL.md"), "").unwrap();
    assert_eq!(fixture.verdict(read("../workspace/skills/linked/file"), Mode::Ask), "run");
    assert_eq!(fixture.verdict(write("../workspace/skills/linked/file"), Mode::Yolo), "refuse");
}

#[test]
fn an_added_folder_and_an_approved_secret_open_up() {
    let fixture = Fixture::new();
    fixture.gate.add_dir(Path::new("../outside")).unwrap();
    assert_eq!(fixture.verdict(write("links/dangling"), Mode::Auto), "run");
    assert_eq!(fixture.verdict(run("cat ../outside/file"), Mode::Ask), "run");
    for command in ["rm ../outside/file", "echo > links/out/file", "mv ../outside/file .", "cp a.txt ../outside/file"] {
        assert!(fixture.question(command, Mode::Auto).reason.contains("can lose"), "{command}");
    }
    for command in ["echo >> ../outside/file", "cp a.txt ../outside", "mv ../outside/file ../outside/other"] {
        assert!(!fixture.question(command, Mode::Ask).reason.contains("can lose"), "{command}");
    }

    let secret = fixture.top.join("project/.env");
    assert!(!fixture.gate.is_searchable(&secret));
    fixture.gate.approve(fixture.question("cat .env", Mode::Ask), false).unwrap();
    assert!(fixture.gate.is_searchable(&secret));
    assert_eq!(fixture.verdict(read(".env"), Mode::Ask), "run");
}

#[test]
fn programs_in_the_git_config_need_trust_again_when_they_change() {
    let fixture = Fixture::new();
    let configure = |text: &str| fs::write(fixture.top.join("project/.git/config"), text).unwrap();
    configure("[core]\nfsmonitor = true\nhooksPath = .husky\n");
    assert_eq!(fixture.verdict(run("git status"), Mode::Ask), "run");
    for config in ["[core]\nfsmonitor = ./watch\n", "[diff \"x\"]\ntextconv = ./show\n"] {
        configure(config);
        for mode in Mode::ALL {
            assert!(matches!(fixture.question("git status", mode).subject, Subject::Trust(_)));
        }
        assert_eq!(fixture.verdict(run("ls"), Mode::Ask), "run");
        fixture.gate.trust().grant().unwrap();
        assert_eq!(fixture.verdict(run("git status"), Mode::Ask), "run");
    }
}

#[test]
fn odd_command_lines_get_a_verdict_and_no_panic() {
    let fixture = Fixture::new();
    for command in [String::new(), "a\0b".into(), "x".repeat(200_000), format!("echo {}", crate::secrets::MASK)] {
        assert_eq!(fixture.verdict(run(&command), Mode::Yolo), "refuse");
    }
    assert_eq!(fixture.verdict(run(&format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000))), Mode::Ask), "ask");
    let here_documents = |count| "cat <<E\nE\n".repeat(count);
    assert_ne!(fixture.verdict(run(&here_documents(1500)), Mode::Ask), "refuse");
    for command in [
        format!("cat {}", "/usr ".repeat(20_000)),
        "ls * ".repeat(20_000),
        "sudo eval ".repeat(40),
        "find . | xargs rm; ".repeat(1000),
        here_documents(10_000),
    ] {
        let verdict = fixture.gate.judge(&run(&command), Mode::Auto);
        assert!(matches!(verdict, Verdict::Refuse(why) if why.contains("too many parts")), "{}", &command[..20]);
    }
    assert_eq!(
        fixture.verdict(run(&format!("cat {{{}}}{}", "a,".repeat(30_000), "x".repeat(60_000))), Mode::Ask),
        "ask"
    );
}
