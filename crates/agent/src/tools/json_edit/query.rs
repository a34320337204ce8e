//! JSONPaths as models write them.

use serde_json_path::JsonPath;

/// The parser recurses into each, and each `..` multiplies the matches.
const MOST_FILTERS: usize = 16;
const MOST_DESCENTS: usize = 2;

/// Adds a missing `$`, and quotes the keys of a plain path that need it, as in `dependencies.left-pad`.
pub(super) fn tidy(query: &str) -> Result<String, String> {
    if query.matches(['(', '?']).count() > MOST_FILTERS || query.matches("..").count() > MOST_DESCENTS {
        return Err(format!(
            "A json_path may have {MOST_FILTERS} filters or parentheses, and `..` twice. Simplify it."
        ));
    }
    let query = match query.chars().next() {
        Some('$') if query[1..].starts_with(['.', '[']) || query.len() == 1 => query.to_owned(),
        Some('.' | '[') => format!("${query}"),
        _ => format!("$.{query}"),
    };
    let is_plain = !query.contains(['[', '*', '\'', '\\']) && !query.contains("..") && !query.ends_with('.');
    if is_plain && parse(&query).is_err() {
        return Ok(query.split('.').skip(1).fold("$".into(), |path, key| format!("{path}['{key}']")));
    }
    Ok(query)
}

pub(super) fn parse(query: &str) -> Result<JsonPath, String> {
    JsonPath::parse(query).map_err(|error| {
        format!("{query} is not a JSONPath: {error}. Examples: $.a.b, $.a[0], $['a-b'], $.a[*].b, $..b")
    })
}

/// `$.a.b` is `$.a` and `b`; `$.a['b.c']` is `$.a` and `b.c`; `$.a[2]` is `$.a` and `2`.
pub(super) fn split_last(query: &str) -> Option<(&str, &str)> {
    for (open, close) in [("['", "']"), ("[\"", "\"]"), ("[", "]")] {
        if let Some(rest) = query.strip_suffix(close) {
            return rest.rsplit_once(open).filter(|(_, last)| close.len() > 1 || last.parse::<usize>().is_ok());
        }
    }
    query.rsplit_once('.').filter(|(parent, last)| !parent.ends_with('.') && *last != "*")
}
