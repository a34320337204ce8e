//! Holds the gate against bash itself: whatever it lets run unasked is run, and must write nothing.
//! `RUNS=100000` tries more.

use std::process::{Command, Stdio};

use fastrand::Rng;

use super::tests::Fixture;
use super::{Effect, Mode, Verdict};

/// Places for a command, at `@`. In some bash runs it, and in others it is only text.
const NESTS: &[&str] = &[
    "echo @",
    "echo '@'",
    "echo \"@\"",
    "echo $'@'",
    "echo $\"@\"",
    "echo $(@)",
    "echo `@`",
    r"echo \`@\`",
    r"echo \$(@)",
    "echo ${x:-@}",
    "echo $((@))",
    "echo $[@]",
    "echo {a,@}",
    "ls # @",
    "ls; @",
    "ls #\n@",
    "(@)",
    "{ @; }",
    "[ @ ]",
    "[ a || @ ]",
    "[[ a =~ @ ]]",
    "[[ a == @ ]]",
    "echo a == @",
    "ls\n@",
    "if ls; then @; fi",
    "cat <(@)",
    "cat <<< @",
    "cat <<E\n@\nE",
    "cat <<'E'\n@\nE",
    "cat <<-'E' | cat\n\t@\n\tE\necho",
    "case a in a) @;; esac",
    "for x in @; do echo $x; done",
    "bash -c '@'",
    "bash -c \"@\"",
];

/// With no slash, dot or tilde, no line can name anything outside the scratch folder.
const NOISE: &[&str] = &[
    "'", "\"", "`", "\\", "$", "(", ")", "{", "}", "[", "]", "<", ">", "&", "|", ";", "#", "!", "=", "*", "-", "é",
    " ", "\t", "\n", "\n", "\\\n", "E", "\nE\n",
];

fn command_line(random: &mut Rng) -> String {
    let mut line = (*random.choice(&["touch m", "echo >m", ">m"]).unwrap()).to_owned();
    for _ in 0..random.usize(1..4) {
        line = random.choice(NESTS).unwrap().replace('@', &line);
    }
    for _ in 0..random.usize(..4) {
        line.insert_str(line.floor_char_boundary(random.usize(..=line.len())), random.choice(NOISE).unwrap());
    }
    line
}

#[test]
fn nothing_that_runs_unasked_writes_a_file() {
    let (fixture, scratch) = (Fixture::new(), tempfile::tempdir().unwrap());
    let runs = std::env::var("RUNS").map_or(2000, |runs| runs.parse().unwrap());
    let mut random = Rng::with_seed(7);
    let (mut unasked, mut wrong) = (0, Vec::new());
    for line in (0..runs).map(|_| command_line(&mut random)) {
        if !matches!(fixture.gate.judge(&Effect::Run(line.clone().into()), Mode::Ask), Verdict::Run(_)) {
            continue;
        }
        unasked += 1;
        Command::new("bash").args(["-c", "--", &line]).current_dir(&scratch).stdin(Stdio::null()).output().unwrap();
        for made in std::fs::read_dir(&scratch).unwrap() {
            std::fs::remove_file(made.unwrap().path()).unwrap();
            wrong.push(line.clone());
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(unasked > runs / 20, "only {unasked} lines were tried");
}
