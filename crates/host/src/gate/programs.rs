//! What the gate knows about common programs. Any other program, or any doubt, means a question.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::git;
use super::options::{find_option, has_option, operands};

/// What a read-only program does with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reads {
    /// They are just text.
    Nothing,
    /// It looks files up, but doesn't open them.
    Names,
    Contents,
}

/// Programs that run the rest of their arguments, in a way that the gate doesn't follow exactly.
pub(super) const RUNNERS: &[&str] = &[
    "sudo", "doas", "xargs", "find", "fd", "env", "exec", "command", "builtin", "time", "timeout", "nice", "nohup",
    "stdbuf", "setsid", "ionice", "watch", "parallel", "flock", "strace", "busybox", "uv", "poetry", "npx",
];

/// Programs whose purpose is to change the files that they name.
pub(super) const WRITERS: &[&str] = &[
    "rm", "rmdir", "unlink", "shred", "mv", "cp", "ln", "install", "tee", "touch", "truncate", "chmod", "chown", "sed",
    "dd",
];

pub(super) const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh"];

/// Variables that change how a program looks or logs, but not what it runs or reads.
const HARMLESS_VARIABLES: &[&str] = &[
    "LANG",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "TZ",
    "TERM",
    "COLUMNS",
    "NO_COLOR",
    "FORCE_COLOR",
    "CI",
    "RUST_LOG",
    "RUST_BACKTRACE",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
];

pub(super) fn is_harmless_variable(assignment: &str) -> bool {
    let name = assignment.split('=').next().unwrap_or(assignment);
    HARMLESS_VARIABLES.contains(&name) || matches!(assignment, "PAGER=cat" | "GIT_PAGER=cat")
}

/// `./ls` is whatever the project put there; `/usr/bin/ls` is `ls`.
pub(super) fn system_name(program: &str) -> &str {
    program.strip_prefix("/usr/bin/").or_else(|| program.strip_prefix("/bin/")).unwrap_or(program)
}

pub(super) fn base_name(program: &str) -> &str {
    Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program)
}

/// How many leading words only wrap the command that follows, such as `timeout 5` or `env LC_ALL=C`.
pub(super) fn wrapper_length(words: &[String]) -> usize {
    let is_number = |word: &str| word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut rest = words.as_slice();
    loop {
        let inner = match rest {
            ["timeout", duration, inner @ ..] | ["nice", "-n", duration, inner @ ..] if is_number(duration) => inner,
            ["env", inner @ ..] => &inner[inner.iter().take_while(|word| is_harmless_variable(word)).count()..],
            ["time" | "nice" | "command", inner @ ..] => inner,
            _ => &[],
        };
        if inner.first().is_none_or(|program| program.starts_with('-') || program.contains('=')) {
            return words.len() - rest.len();
        }
        rest = inner;
    }
}

/// What the program reads, if it can do nothing else with these arguments. The error completes a sentence about it.
pub(super) fn read_only(program: &str, arguments: &[String]) -> Result<Reads, String> {
    let without = |reads, short: &str, long: &[&str]| unless(find_option(arguments, short, long), reads);
    let provided = |condition: bool, reads| if condition { Ok(reads) } else { Err(UNKNOWN.to_owned()) };
    match program {
        "echo" | "true" | "false" | ":" | "pwd" | "seq" | "basename" | "dirname" | "expr" | "sleep" | "whoami"
        | "id" | "uname" | "nproc" | "tr" | "which" | "type" | "exit" | "wait" | "groups" | "uptime" => {
            Ok(Reads::Nothing)
        }
        "printf" => unless(find_option(&arguments[..arguments.len().min(1)], "v", &[]), Reads::Nothing),
        "command" => provided(arguments.first().is_some_and(|first| first == "-v"), Reads::Nothing),
        "date" => provided(
            arguments.iter().all(|word| word.starts_with('+') || word == "-u" || word.starts_with("-I")),
            Reads::Nothing,
        ),
        "set" => {
            let is_strictness =
                |word: &String| word == "pipefail" || word.trim_matches(['-', 'e', 'u', 'x', 'o']).is_empty();
            provided(!arguments.is_empty() && arguments.iter().all(is_strictness), Reads::Nothing)
        }
        "hostname" => provided(arguments.is_empty(), Reads::Nothing),
        "jobs" => without(Reads::Nothing, "x", &[]),
        "kill" => {
            let is_job = |word: &str| word.starts_with('%');
            let targets = arguments.iter().skip(arguments.first().is_some_and(|first| first.starts_with('-')).into());
            provided(targets.len() > 0 && targets.map(String::as_str).all(is_job), Reads::Nothing)
        }

        "cd" => provided(arguments.len() == 1 && !arguments[0].starts_with('-'), Reads::Names),
        "stat" | "df" | "realpath" | "readlink" => Ok(Reads::Names),
        "ls" => without(Reads::Names, "L", &["dereference"]),
        "du" => without(Reads::Names, "L", &["dereference", "files0-from"]),
        "test" | "[" => without(Reads::Names, "v", &[]),
        "tree" => without(Reads::Names, "oRl", &["fromfile"]),
        "fd" => without(Reads::Names, "xXLl", &["exec", "exec-batch", "follow", "list-details"]),
        "find" => {
            let acts = ["-exec", "-ok", "-delete", "-fprint", "-fls", "-L", "-follow", "-files0-from"];
            let action =
                arguments.iter().find(|word| *word != "-executable" && acts.iter().any(|act| word.starts_with(act)));
            unless(action.map(String::as_str), Reads::Names)
        }

        "cat" | "head" | "tail" | "nl" | "tac" | "rev" | "cut" | "paste" | "comm" | "join" | "column" | "fold"
        | "fmt" | "expand" | "od" | "hexdump" | "strings" | "cmp" | "diff" | "md5sum" | "sha1sum" | "sha256sum"
        | "sha512sum" | "cksum" => Ok(Reads::Contents),
        "wc" => without(Reads::Contents, "", &["files0-from"]),
        "base64" => without(Reads::Contents, "o", &["output"]),
        "file" => without(Reads::Contents, "Cf", &["compile", "files-from"]),
        "grep" | "egrep" | "fgrep" => without(Reads::Contents, "R", &["dereference-recursive"]),
        "rg" => without(Reads::Contents, "zL", &["pre", "hostname-bin", "search-zip", "follow"]),
        "sort" => without(Reads::Contents, "oT", &["output", "compress-program", "temporary-directory", "files0-from"]),
        // The second operand is a file to write.
        "uniq" | "xxd" => provided(operands(arguments).count() <= 1, Reads::Contents),
        "jq" => provided(!arguments.iter().any(|word| JQ_REACHES_OUT.is_match(word)), Reads::Contents),
        "awk" => provided(awk_only_prints(arguments), Reads::Contents),
        "sed" => without(Reads::Contents, "if", &["in-place", "file"])
            .and(provided(sed_only_prints(arguments), Reads::Contents)),
        "git" => git::read_only(arguments).map(|()| Reads::Contents),
        _ => Err(UNKNOWN.to_owned()),
    }
}

pub(super) const UNKNOWN: &str = "is not known to be read-only";

pub(super) fn unless<T>(option: Option<&str>, otherwise: T) -> Result<T, String> {
    option.map_or(Ok(otherwise), |option| Err(format!("can write, run programs or leave the project with `{option}`")))
}

/// The arguments but for a search's patterns, which are no paths however much they look like one.
pub(super) fn without_patterns<'a>(program: &str, arguments: &'a [String]) -> Vec<&'a String> {
    let mut kept: Vec<_> = arguments.iter().collect();
    if !matches!(program, "grep" | "egrep" | "fgrep" | "rg") {
        return kept;
    }
    if !has_option(arguments, "ef", &["regexp", "file", "files", "exclude-from", "ignore-file"]) {
        let is_count = |at: usize| at > 0 && ["-A", "-B", "-C", "-m"].contains(&arguments[at - 1].as_str());
        let is_operand = |word: &str| !word.starts_with('-') || word == "--" || word == "-";
        if let Some(pattern) = (0..arguments.len()).find(|&at| is_operand(&arguments[at]) && !is_count(at)) {
            kept.remove(pattern);
        }
    }
    kept.retain(|word| !word.starts_with("--exclude=") && !word.starts_with("--exclude-dir="));
    kept
}

static JQ_REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| compile(r"\$ENV|(^|[^.\w])(env|import|include)\b"));

fn awk_only_prints(arguments: &[String]) -> bool {
    static ACTS: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)system|getline|ENVIRON|ARGV|SYMTAB|@|print.*[>|]"));
    let is_known = |word: &str| !word.starts_with('-') || word.starts_with("-F") || word == "-v";
    arguments.iter().all(|word| !ACTS.is_match(word) && is_known(word))
}

/// Accepts line selection and plain substitution, which leaves out `w`, `r`, `e` and whatever else sed can do.
fn sed_only_prints(arguments: &[String]) -> bool {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        // Dialects disagree on a delimiter inside brackets, so there may be none.
        let text = |end: char| format!(r"(?:[^{end}\\\[\n]|\\.|\[\^?[^{end}\[\]\^][^{end}\[\]]*\])*");
        let substitution = |end: char| format!("s[{end}]{0}[{end}]{0}[{end}][gIp0-9]*", text(end));
        let address = format!(r"(?:\+?[0-9]+|\$|/{}/)", text('/'));
        let substitutions = ['/', '|', '#'].map(substitution).join("|");
        let command = format!(r"(?:{address}(?:,{address})?!?)? *(?:[pdq=]|\{{[pdq=; ]*\}}|{substitutions})");
        compile(&format!("^ *{command}(?: *; *{command})* *;? *$"))
    });
    let is_known = |option: &String| option.chars().skip(1).all(|letter| "nErsz".contains(letter)) || option == "-e";
    let mut scripts: Vec<&str> =
        arguments.windows(2).filter(|pair| pair[0] == "-e").map(|pair| pair[1].as_str()).collect();
    scripts.extend(operands(arguments).next());
    arguments.iter().filter(|word| word.starts_with('-')).all(is_known)
        && scripts.iter().all(|script| SCRIPT.is_match(script))
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed, and the tests compile it")
}

/// The rule to offer for a command: as wide as a person would mean by "this kind of command", and no wider.
pub(super) fn rule_for(words: &[String]) -> Option<String> {
    const WITH_SUBCOMMANDS: &[&str] = &[
        "git", "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "uv", "poetry", "pip", "pip3", "docker", "kubectl",
        "gh", "make", "just", "npx", "dotnet", "mvn", "gradle", "apt", "apt-get", "brew", "python", "python3", "node",
    ];
    /// With any arguments, these can do anything.
    const OPEN_ENDED: &[&str] =
        &["rm", "dd", "chmod", "chown", "curl", "wget", "ssh", "eval", "source", ".", "perl", "ruby", "awk"];

    // The settings before a command stay as they are, and the rule is as wide as without them.
    let is_setting = |word: &String| word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    let settings =
        words.iter().enumerate().take_while(|(at, word)| is_setting(word) || (*at == 0 && *word == "env")).count();
    let (settings, words) =
        words.split_at(if words.get(settings).is_some_and(|it| !it.starts_with('-')) { settings } else { 0 });
    let rule = |words: &[String]| exact_rule(&[settings, words].concat().join(" "));
    let program = words.first()?.rsplit('/').next()?;
    let program = if program.starts_with("python3.") { "python3" } else { program };
    let kept = if WITH_SUBCOMMANDS.contains(&program) {
        let names_a_command =
            |word: &&String| ["run", "exec", "-m", "compose", "pip", "python"].contains(&word.as_str());
        let kept = 2 + words[1..].iter().take_while(names_a_command).count();
        Some(kept).filter(|kept| words.get(kept - 1).is_some_and(|last| !last.starts_with('-')))
    } else {
        Some(1).filter(|_| ![OPEN_ENDED, RUNNERS, SHELLS].concat().contains(&program) && !program.contains('='))
    };
    match kept {
        Some(kept) => rule(&words[..kept]).map(|start| format!("{start} *")),
        None => rule(words),
    }
}

/// A rule for this text alone, if it can be written as one.
pub(super) fn exact_rule(text: &str) -> Option<String> {
    (text.len() <= 200 && !text.contains(['*', '\n'])).then(|| text.to_owned())
}
