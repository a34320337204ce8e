//! What the user's words say about a check: the command that they name, and whether the task is to make it pass.
//!
//! This goes by English words, and a few Chinese ones. A miss leaves the check to the settings and to whether files
//! changed, and a command that is found still passes the gate.

use std::path::Path;

use benchmate_sys::text::head;

use super::proposal::is_installed;
use crate::runners;

/// How far back a command that was named still counts.
pub(super) const MESSAGES_READ: usize = 20;
const BYTES_READ: usize = 16_000;
const LONGEST_COMMAND: usize = 400;
const MOST_COMMANDS: usize = 3;
/// Stands for a command in the prose around it.
const COMMAND: &str = "benchmatecommand";

const ASKING: &str = "why what how which where when who explain describe show list tell does did is are";
const DENYING: &str = "don't dont not never without no 不要 别";
const FIXING: &str = "fix repair mend 修复 修好";
const WANTING: &str = "make get until so should must ensure need needs 让 使 确保";
const PASSING: &str = "pass passes passing green succeed succeeds exit exits 通过";
const FAILING: &str = "fail fails failed failing failure failures broken red 失败";
const TESTS: &str = "test tests check checks suite build ci lint 测试";
const TRYING: &str = "run verify test check";

#[derive(Clone, Default)]
pub(super) struct Request {
    /// From the latest message that names one.
    pub command: Option<String>,
    /// The task is to make a check pass.
    pub wants_a_pass: bool,
    /// That check is `command`.
    pub names_its_goal: bool,
    /// The task is to fix something.
    pub wants_a_fix: bool,
}

/// Whether the message only has the agent carry on with the one before.
pub(super) fn only_goes_on(message: &str) -> bool {
    let phrase = head(message, 40).trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let known = ["continue", "go on", "carry on", "keep going", "try again", "again", "继续"];
    known.contains(&phrase.trim_start_matches("please ").trim_end_matches(" please"))
}

impl Request {
    /// `messages` are the user's, oldest first.
    pub fn read(messages: &[String], root: &Path) -> Self {
        let tasks = messages.iter().rev().filter(|message| !only_goes_on(message));
        let mut requests = tasks.map(|message| Self::of(head(message, BYTES_READ), root));
        let latest = requests.next().unwrap_or_default();
        Self { command: latest.command.or_else(|| requests.find_map(|earlier| earlier.command)), ..latest }
    }

    fn of(message: &str, root: &Path) -> Self {
        let (prose, mut commands) = take_commands(message, root);
        let prose = prose.to_lowercase();
        let sentences = prose.split(['\n', '?', '!', ';', '。', '？']).flat_map(|part| part.split(". "));
        let (questions, orders): (Vec<_>, Vec<_>) = sentences.partition(|sentence| {
            words(sentence).next().is_some_and(|first| has(first, ASKING)) || has(sentence, "为什么 解释")
        });
        let is_about_tests = |text: &str| has(text, TESTS) || text.contains(COMMAND);
        let is_ordered =
            |sentence: &str, verbs| position(sentence, verbs).is_some_and(|at| !is_denied(&sentence[..at]));
        let wants_a_fix = orders.iter().any(|sentence| is_ordered(sentence, FIXING));
        let says_pass = orders.iter().any(|sentence| {
            is_ordered(sentence, WANTING)
                && position(sentence, PASSING).is_some_and(|at| is_about_tests(&sentence[..at]))
        });
        let is_red = has(&prose, FAILING) && is_about_tests(&prose);
        let fixes_tests =
            ["fix the tests", "fix the build", "fix the check", "fix tests"].iter().any(|it| prose.contains(it));
        let is_report = is_red && questions.is_empty() && !has(&prose, "tell explain report") && !commands.is_empty();
        let wants_a_pass = says_pass || is_report || (wants_a_fix && (is_red || fixes_tests || !commands.is_empty()));
        // A command may also be mere subject matter, as in "mention `npm test` in the README".
        if !(wants_a_pass || has(&prose, TRYING) || has(&prose, FAILING) || !prose.is_ascii()) {
            commands.clear();
        }
        commands.truncate(if says_pass { MOST_COMMANDS } else { 1 });
        let command = (!commands.is_empty()).then(|| commands.join(" && "));
        Self { names_its_goal: wants_a_pass && command.is_some(), command, wants_a_pass, wants_a_fix }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"'_".contains(c)).filter(|word| !word.is_empty())
}

/// Where the first of the words in `list` is. Chinese has no spaces between words.
fn position(text: &str, list: &str) -> Option<usize> {
    let whole = words(text).find(|word| list.split(' ').any(|known| known.eq_ignore_ascii_case(word)));
    let whole = whole.map(|word| word.as_ptr().addr() - text.as_ptr().addr());
    whole.or_else(|| list.split(' ').filter(|known| !known.is_ascii()).find_map(|known| text.find(known)))
}

fn has(text: &str, list: &str) -> bool {
    position(text, list).is_some()
}

/// Whether the few words that end `before` say not to do what follows.
fn is_denied(before: &str) -> bool {
    let clause = before.rsplit(['.', ',', ';', ':', '\n', '，', '。']).next().unwrap_or_default();
    clause.split_whitespace().rev().take(3).any(|word| has(word, DENYING))
}

/// The message with a placeholder for each command that could be a check, and those commands.
fn take_commands(message: &str, root: &Path) -> (String, Vec<String>) {
    let (mut prose, mut commands, mut is_fenced) = (String::new(), Vec::<String>::new(), false);
    let mut take = |prose: &mut String, command: &str| {
        let is_usable = command.len() <= LONGEST_COMMAND && !command.contains("watch") && !is_denied(prose);
        if is_usable && commands.iter().all(|known| known != command) {
            commands.push(command.to_owned());
        }
        *prose += &format!(" {COMMAND} ");
    };
    for line in message.lines().map(str::trim) {
        if line.starts_with("```") && !line[3..].contains('`') {
            is_fenced = !is_fenced;
        } else if is_fenced || line.starts_with("$ ") {
            Some(line.trim_start_matches("$ ")).filter(|it| runners::is_check(it)).inspect(|it| take(&mut prose, it));
        } else {
            let pieces: Vec<_> = line.split('`').collect();
            for (index, piece) in pieces.iter().enumerate() {
                let after = pieces.get(index + 1).copied().unwrap_or_default();
                if index % 2 == 0 {
                    take_bare(piece, &mut prose, &mut take);
                } else if runners::is_check(piece) || is_to_pass(piece, after, root) {
                    take(&mut prose, piece.trim());
                } else {
                    prose += piece;
                }
            }
        }
        prose.push('\n');
    }
    (prose, commands)
}

/// Any program will do if the next words say that it is to pass. A single word is more likely a function's name.
fn is_to_pass(quoted: &str, after: &str, root: &Path) -> bool {
    let program = quoted.split_whitespace().next().unwrap_or_default();
    (program != quoted || program.contains('/'))
        && words(after).take(2).any(|word| has(word, PASSING))
        && is_installed(root, program)
}

/// Without quotes, a command goes on for as long as its words look like arguments.
fn take_bare(text: &str, prose: &mut String, take: &mut impl FnMut(&mut String, &str)) {
    let spoken: Vec<_> = text.split_whitespace().collect();
    let bare: Vec<_> = spoken.iter().map(|word| without_punctuation(word)).collect();
    let mut at = 0;
    while at < spoken.len() {
        // "make tests pass" and "just check it" are English.
        let opening = runners::opening(&bare[at..]).filter(|_| !matches!(bare[at], "make" | "just"));
        let Some(mut end) = opening.map(|length| at + length) else {
            *prose += &format!("{} ", spoken[at]);
            at += 1;
            continue;
        };
        while end < spoken.len() && spoken[end - 1].ends_with(bare[end - 1]) && is_argument(bare[end], bare[end - 1]) {
            end += 1;
        }
        take(prose, &bare[at..end].join(" "));
        *prose += &format!("{} ", spoken[end - 1].rsplit(bare[end - 1]).next().unwrap_or_default());
        at = end;
    }
}

fn without_punctuation(word: &str) -> &str {
    let word = word.trim_start_matches(['"', '\'', '(']).trim_end_matches([',', ';', ':', '?', '!', '"', '\'', ')']);
    if word.ends_with("/...") { word } else { word.trim_end_matches(['.', '"', '\'', ')']) }
}

fn is_argument(word: &str, previous: &str) -> bool {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=".contains(c));
    let is_value =
        matches!(previous, "-k" | "-p" | "-m" | "-t" | "-s" | "-run" | "--test" | "--package") && !has(word, PASSING);
    is_plain && word.len() > 1 && (word.starts_with('-') || word.contains(['/', '.', '_', ':']) || is_value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(messages: &[&str]) -> (Option<String>, bool) {
        let request = Request::read(&messages.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>(), Path::new("/"));
        (request.command, request.wants_a_pass)
    }

    #[test]
    fn a_command_and_the_wish_to_pass_it_are_read_from_ordinary_requests() {
        for (message, command, wants_a_pass) in [
            ("Make `pytest -q tests/test_a.py` pass.", "pytest -q tests/test_a.py", true),
            ("`python3 -m unittest test_gcd` fails. Fix the bug in gcd.py.", "python3 -m unittest test_gcd", true),
            (
                "python -m pytest tests/a.py::test_x -q fails, please fix",
                "python -m pytest tests/a.py::test_x -q",
                true,
            ),
            ("get cargo test -p core passing", "cargo test -p core", true),
            ("Fix it so that go test ./... passes.", "go test ./...", true),
            ("make npm test pass", "npm test", true),
            ("Why does `npm run lint` fail? Fix it.", "npm run lint", true),
            ("This fails:\n```\n$ cd web && CI=1 pnpm test\nError: no\n```", "cd web && CI=1 pnpm test", true),
            ("Make `cargo test` and `cargo clippy` pass", "cargo test && cargo clippy", true),
            ("Edit a.txt until `grep -q x a.txt` succeeds", "grep -q x a.txt", true),
            ("Fix the bug. Test with: python3 test_sort.py", "python3 test_sort.py", true),
            ("让 `uv run pytest` 通过", "uv run pytest", true),
            ("Add a flag. Verify with `./run_tests.sh`.", "./run_tests.sh", false),
            ("Why does `cargo test` fail?", "cargo test", false),
            ("Run pytest, and tell me what fails", "pytest", false),
            ("make tests pass", "", true),
            ("Fix the failing test", "", true),
            ("Fix the typo in the test's docstring", "", false),
            ("Make `sort` pass the key on", "", false),
            ("`rm data.txt` fails", "", false),
            ("Rename it, but don't run `cargo test`", "", false),
            ("Mention `npm test` in the README", "", false),
            ("Run `jest --watch`", "", false),
            ("What would make the tests pass?", "", false),
        ] {
            let command = Some(command.to_owned()).filter(|command| !command.is_empty());
            assert_eq!(read(&[message]), (command, wants_a_pass), "{message}");
        }
    }

    #[test]
    fn the_command_outlives_its_message_and_the_wish_only_a_word_to_go_on() {
        assert_eq!(read(&["Make `tox` pass", "Continue."]), (Some("tox".into()), true));
        assert_eq!(read(&["Make `tox` pass", "Now add a flag"]), (Some("tox".into()), false));
    }
}
