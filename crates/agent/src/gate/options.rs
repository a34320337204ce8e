//! Reading a program's arguments the way `getopt` would.

/// Whether `argument` is, or may be, one of the options. Short options cluster, and long ones can be abbreviated.
fn is_option(argument: &str, short: &str, long: &[&str]) -> bool {
    match argument.strip_prefix("--") {
        Some(name) => {
            let name = name.split('=').next().unwrap_or(name);
            !name.is_empty() && long.iter().any(|option| option.starts_with(name))
        }
        None => argument.strip_prefix('-').is_some_and(|letters| letters.contains(|c| short.contains(c))),
    }
}

/// The first of `arguments` that is one of the `short` letters or `long` names.
pub(super) fn find_option<'a>(arguments: &'a [String], short: &str, long: &[&str]) -> Option<&'a str> {
    arguments.iter().map(String::as_str).find(|argument| is_option(argument, short, long))
}

pub(super) fn has_option(arguments: &[String], short: &str, long: &[&str]) -> bool {
    find_option(arguments, short, long).is_some()
}

/// The arguments that aren't options. A separate value of an option counts too.
pub(super) fn operands(arguments: &[String]) -> impl Iterator<Item = &str> {
    let mut after_options = false;
    arguments.iter().map(String::as_str).filter(move |argument| {
        let is_operand = after_options || *argument == "-" || !argument.starts_with('-');
        after_options |= *argument == "--";
        is_operand
    })
}

/// Whatever in `argument` could name a file: itself, or a value as in `--file=x`, `-fx` or `if=x`.
pub(super) fn possible_paths(argument: &str) -> Vec<&str> {
    let mut paths = vec![argument];
    paths.extend(argument.split_once('=').map(|(_, value)| value));
    if let Some(cluster) = argument.strip_prefix('-').filter(|cluster| !cluster.starts_with('-')) {
        let letters = cluster.bytes().take_while(u8::is_ascii_alphabetic).count();
        paths.extend((1..=letters.min(16)).map(|length| &cluster[length..]));
    }
    // As a value, a lone slash is a delimiter: `cut -d/`.
    paths.retain(|path| !path.is_empty() && (*path != "/" || argument == "/"));
    paths
}
