use benchmate_testkit::{Model, Reply, json, sandbox};

use super::agreeable;

#[test]
fn a_skill_costs_its_description_until_it_is_loaded() {
    let model = Model::start([Reply::call("skill", json!({"name": "release"}))]);
    let sandbox = sandbox!().with_model(&model);
    let folder = sandbox.home().join(".claude/skills/release");
    sandbox.write(
        folder.join("SKILL.md"),
        "\u{feff}---\r\nname: release\r\ndescription: Use when: shipping.\r\n---\r\nSee steps.md.\r\n",
    );
    sandbox.write(folder.join("steps.md"), "Tag it.\n");
    sandbox
        .write(sandbox.workspace().join("skills/folded/SKILL.md"), "---\ndescription: >\n  Two\n  lines.\n---\nBody.");
    sandbox.write(sandbox.workspace().join("skills/bare/SKILL.md"), "No front matter.");
    model.push(Reply::call("read_file", json!({"path": folder.join("steps.md")})));
    model.push(Reply::text("Done."));
    let run = sandbox.headless(&["-p", "ship"]).success();
    let requests = model.requests();
    assert!(requests[0].system().contains("- folded: Two lines.\n- release: Use when: shipping.\n"));
    assert!(!requests[0].body.contains("steps.md"));
    let results = requests[2].tool_results();
    assert!(results[0].ends_with("See steps.md.") && results[1].contains("Tag it."), "{results:?}");
    assert!(run.stderr.contains("needs a `description`"), "{}", run.stderr);
}

#[test]
fn a_repositorys_skills_and_commands_need_trust() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    sandbox.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nGo.");
    sandbox.write(".claude/commands/ship.md", "Ship it all.");
    for command in ["/ship", "/deploy"] {
        let refusal = sandbox.headless(&["-y", "-p", command]).expect_code(2).result()["result"].to_string();
        assert!(refusal.contains("not trusted"), "{refusal}");
    }
    assert!(sandbox.headless(&["-y", "-p", "hi"]).success().stderr.contains("not trusted"));
    sandbox.headless(&["--trust", "-p", "/ship"]).success();
    let [untrusted, trusted] = &model.requests()[..] else { panic!("two requests") };
    assert!(!untrusted.body.contains("Deploys.") && !untrusted.body.contains("Ship it all."));
    assert!(!untrusted.tool_names().contains(&"skill".to_owned()));
    assert!(trusted.system().contains("Deploys.") && trusted.last_message() == "Ship it all.");
}

#[test]
fn a_custom_command_is_filled_with_its_arguments() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    let commands = sandbox.workspace().join("commands");
    sandbox.write(commands.join("fix.md"), "---\ndescription: Fix\n---\nFix $ARGUMENTS, starting with $1.");
    sandbox.write(commands.join("team/explain.md"), "Explain this.");
    for (typed, sent) in [
        ("/fix bug $1", "Fix bug $1, starting with bug."),
        ("/fix #12 now", "Fix #12 now, starting with #12."),
        ("/fix 'a b' don't", "Fix 'a b' don't, starting with a b."),
        (" /api is down", " /api is down"),
        ("/* why */", "/* why */"),
        ("/explain the loop", "Explain this.\n\nthe loop"),
        ("/usr/bin is missing", "/usr/bin is missing"),
    ] {
        sandbox.headless(&["--chat", "-p", typed]).success();
        assert_eq!(model.requests().pop().expect("a request").last_message(), sent);
    }
    sandbox.write(commands.join("blank.md"), "---\ndescription: Blank\n---\n");
    for (typed, refusal) in [("/fxi bug", "no command /fxi"), ("/blank", "has no text")] {
        assert!(sandbox.headless(&["-p", typed]).expect_code(2).stderr.contains(refusal));
    }
}

#[test]
fn a_skill_is_a_command_too_and_may_be_the_users_alone() {
    let model = agreeable();
    let sandbox = sandbox!().with_model(&model);
    let skill = "---\ndescription: Deploys.\ndisable-model-invocation: true\n---\nDeploy to $1.";
    sandbox.write(sandbox.workspace().join("skills/deploy/Skill.md"), skill);
    sandbox.headless(&["-p", "/deploy staging"]).success();
    let request = &model.requests()[0];
    assert!(!request.body.contains("Deploys.") && request.last_message().ends_with("Deploy to staging."));

    for prompt in ["and then?", "/compact", "go on"] {
        sandbox.headless(&["-c", "-p", prompt]).success();
    }
    assert!(model.requests()[3].user_text().contains("Deploy to staging."), "a compaction keeps the task");
}
