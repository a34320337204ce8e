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

/// A program's arguments, given which of its options take a value.
pub(super) struct Parsed<'a> {
    /// Each letter or long name, with its value.
    options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Parsed<'a> {
    /// `valued` lists those options, as letters and long names with spaces between them.
    pub fn new(arguments: &'a [String], valued: &str) -> Self {
        let takes_value = |name: &str| valued.split(' ').any(|known| known == name);
        let mut parsed = Self { options: Vec::new(), operands: Vec::new() };
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(argument) = rest.next() {
            if argument == "--" {
                parsed.operands.extend(&mut rest);
            } else if let Some(name) = argument.strip_prefix("--") {
                let apart = || (name, if takes_value(name) { rest.next().unwrap_or_default() } else { "" });
                parsed.options.push(name.split_once('=').unwrap_or_else(apart));
            } else if let Some(letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, after) = letters[at..].split_at(letter.len_utf8());
                    if takes_value(name) {
                        let value = if after.is_empty() { rest.next().unwrap_or_default() } else { after };
                        parsed.options.push((name, value));
                        break;
                    }
                    parsed.options.push((name, ""));
                }
            } else {
                parsed.operands.push(argument);
            }
        }
        parsed
    }

    /// The values of the options in `names`, which has spaces between them.
    pub fn values(&self, names: &str) -> Vec<&'a str> {
        let given = self.options.iter().filter(|(name, _)| names.split(' ').any(|wanted| wanted == *name));
        given.map(|(_, value)| *value).collect()
    }

    pub fn has(&self, names: &str) -> bool {
        !self.values(names).is_empty()
    }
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
