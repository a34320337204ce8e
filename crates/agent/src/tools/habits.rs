//! Calls in the manner of other agents, where more than a name differs. Plain names are in [`crate::names`].

use serde_json::Value;

/// One tool that reads, creates or edits, as its `command` says.
const EDITORS: [&str; 4] = ["str_replace_editor", "str_replace_based_edit_tool", "text_editor", "file_editor"];

/// ripgrep's names for kinds of file that aren't simply their extension.
const FILE_TYPES: [(&str, &str); 14] = [
    ("python", "py,pyi"),
    ("py", "py,pyi"),
    ("rust", "rs"),
    ("js", "js,jsx,mjs,cjs,vue"),
    ("javascript", "js,jsx,mjs,cjs,vue"),
    ("ts", "ts,tsx,mts,cts"),
    ("typescript", "ts,tsx,mts,cts"),
    ("c", "c,h"),
    ("cpp", "cpp,cc,cxx,h,hh,hpp,hxx"),
    ("csharp", "cs"),
    ("kotlin", "kt,kts"),
    ("ruby", "rb"),
    ("markdown", "md,markdown"),
    ("yaml", "yaml,yml"),
];

/// If `name` is such an editor, takes its `command` out of the arguments, and gives our tool for that.
pub(super) fn editor_command(name: &str, arguments: &mut Value) -> Option<&'static str> {
    let tool = match arguments["command"].as_str().filter(|_| EDITORS.contains(&name))? {
        "view" => "read_file",
        "create" => "write_file",
        "str_replace" => "edit",
        _ => return None,
    };
    arguments.as_object_mut()?.shift_remove("command");
    Some(tool)
}

/// Restates the arguments of a call to one of our tools. What it can't restate stays, and is reported as unknown.
pub(super) fn restate(tool: &str, arguments: &mut Value) {
    let Value::Object(given) = arguments else { return };
    for (name, value) in given.clone() {
        let is_free = |(own, _): &(String, Value)| given.get(own).is_none_or(Value::is_null);
        if let Some(restated) = argument(tool, &name, &value).filter(|restated| restated.iter().all(is_free)) {
            given.shift_remove(&name);
            given.extend(restated);
        }
    }
}

fn argument(tool: &str, name: &str, value: &Value) -> Option<Vec<(String, Value)>> {
    let one = |name: &str, value: Value| Some(vec![(name.to_owned(), value)]);
    match (tool, name) {
        ("grep", "case_sensitive") => one("ignore_case", (!value.as_bool()?).into()),
        ("grep", "output_mode") => match value.as_str()? {
            "content" => Some(Vec::new()),
            "files_with_matches" => one("files_only", true.into()),
            "count" => one("count", true.into()),
            _ => None,
        },
        ("grep", "type") => {
            let kind = value.as_str()?;
            let extensions = FILE_TYPES.iter().find(|(name, _)| *name == kind).map_or(kind, |(_, list)| list);
            one("glob", format!("*.{{{extensions}}}").into())
        }
        ("read_file", "view_range") => {
            // -1 is the end of the file.
            let last = value[1].as_u64().map(|last| ("end_line".to_owned(), last.into()));
            Some([("offset".to_owned(), value[0].as_u64()?.into())].into_iter().chain(last).collect())
        }
        // A checklist in Markdown.
        ("checklist", "todos") => {
            let lines = value.as_str().filter(|text| !text.parse().is_ok_and(|it: Value| it.is_array()))?.lines();
            one("items", lines.filter_map(super::checklist::item_in).collect())
        }
        _ => None,
    }
}
