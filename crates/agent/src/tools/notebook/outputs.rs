//! A cell's outputs, without their bulk.

use benchmate_sys::text::head_and_tail;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::text_of;

const MOST_BYTES: usize = 600;
/// Of a long output, so many lines are kept at each end.
const END_LINES: usize = 6;

/// Rows that start with `>`. `None` if the cell has no output.
pub(super) fn summary(outputs: &RawValue) -> Option<String> {
    let outputs: Vec<Value> = serde_json::from_str(outputs.get()).ok()?;
    let text = outputs.iter().map(describe).reduce(|all, next| format!("{}\n{next}", all.trim_end()))?;
    let mut lines: Vec<_> = text.lines().collect();
    if lines.len() > 2 * END_LINES + 1 {
        lines.splice(END_LINES..lines.len() - END_LINES, ["…"]);
    }
    let text = lines.join("\n");
    let kept =
        head_and_tail(text.trim_end(), MOST_BYTES).replace(|it: char| it.is_control() && !"\n\t".contains(it), " ");
    Some(kept.lines().fold("[Output:]\n".to_owned(), |rows, line| format!("{rows}> {line}\n")))
}

fn describe(output: &Value) -> String {
    if let Some(name) = output["ename"].as_str() {
        return format!("{name}: {}", output["evalue"].as_str().unwrap_or_default());
    }
    let text = text_of(&output["text"]).or_else(|| text_of(&output["data"]["text/plain"]));
    let others =
        output["data"].as_object().into_iter().flat_map(|data| data.keys()).filter(|kind| *kind != "text/plain");
    text.into_iter().chain(others.map(|kind| format!("[{kind}]"))).collect::<Vec<_>>().join(" ")
}
