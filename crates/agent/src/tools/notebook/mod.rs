//! Jupyter notebooks as plain text: each cell's source under a heading. That text is what is read and edited, and only
//! the JSON of the cells that change is written again.

mod json;
mod outputs;

use std::collections::HashMap;
use std::path::Path;

use benchmate_project::{Change, Replacement, Rope};
use serde::de::IgnoredAny;

use json::{Cell, Notebook};

const KINDS: [&str; 3] = ["code", "markdown", "raw"];
const GUIDE: &str = "[A notebook. The line numbers are of this view, not of the JSON, and edits work on it. To add a cell, write a line \
                     `--- cell: code ---` or `--- cell: markdown ---`; to remove one, take out its heading and text.]\n";

/// A notebook as it is read.
pub(super) struct View {
    pub text: Rope,
    /// Rows without a number, by the line that they follow, counted from 1.
    pub asides: HashMap<usize, String>,
}

/// A cell as the text has it.
struct Section<'a> {
    /// From 0. A new cell has none.
    index: Option<usize>,
    kind: &'a str,
    source: String,
}

pub(super) fn is_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ipynb")
}

/// `None` for what is better shown as JSON: a broken or empty notebook, or one with lines that read as our headings.
fn parse<'a>(path: &Path, json: &'a str) -> Option<Notebook<'a>> {
    let is_clear =
        |cell: &Cell| KINDS.contains(&cell.kind.as_str()) && !cell.source.lines().any(|it| heading(it).is_some());
    Notebook::parse(Some(json).filter(|_| is_one(path))?)
        .filter(|it| !it.cells.is_empty() && it.cells.iter().all(is_clear))
}

fn heading(line: &str) -> Option<(Option<usize>, &str)> {
    let (number, kind) = line.trim_end().strip_prefix("--- cell")?.strip_suffix(" ---")?.split_once(": ")?;
    KINDS.contains(&kind).then(|| (number.trim().parse::<usize>().ok().and_then(|it| it.checked_sub(1)), kind))
}

fn section((index, cell): (usize, &Cell)) -> String {
    let end = if cell.source.is_empty() { "" } else { "\n" };
    format!("--- cell {}: {} ---\n{}{end}", index + 1, cell.kind, cell.source)
}

/// `old` is the text before the edit.
fn sections<'a>(text: &'a str, old: &str) -> Result<Vec<Section<'a>>, String> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in text.split_inclusive('\n') {
        match (heading(line), sections.last_mut()) {
            (Some((index, kind)), _) => sections.push(Section { index, kind, source: String::new() }),
            // A `replace_all` may have hit it, and two cells would become one.
            (None, _)
                if line.starts_with("--- ")
                    && line.trim_end().ends_with(" ---")
                    && line.contains(": ")
                    && !old.contains(line) =>
            {
                return Err(format!("Nothing was changed: `{}` would not be a cell's heading.", line.trim_end()));
            }
            (None, Some(last)) => last.source.push_str(line),
            (None, None) if line.trim().is_empty() => {}
            (None, None) => return Err("Nothing was changed: text would stand before the first cell's heading.".into()),
        }
    }
    for Section { source, .. } in &mut sections {
        source.truncate(source.strip_suffix('\n').unwrap_or(source).len());
    }
    Ok(sections)
}

pub(super) fn view(path: &Path, file: &Rope) -> Option<View> {
    let json = is_one(path).then(|| file.to_string())?;
    let mut view = View { text: Rope::new(), asides: HashMap::from([(0, GUIDE.to_owned())]) };
    for (index, cell) in parse(path, &json)?.cells.iter().enumerate() {
        view.text.append(section((index, cell)).into());
        view.asides.extend(cell.outputs.and_then(outputs::summary).map(|rows| (view.text.len_lines() - 1, rows)));
    }
    Some(view)
}

/// The numbered lines of the [`view`], for a search.
pub(super) fn cells(path: &Path, file: &[u8]) -> Option<String> {
    let json = is_one(path).then(|| std::str::from_utf8(file).ok())??;
    Some(parse(path, json)?.cells.iter().enumerate().map(section).collect())
}

/// Makes an edit to a file's text: in a notebook to its cells, or failing that to its JSON.
pub(super) fn edit(
    path: &Path,
    text: &str,
    edit: impl Fn(&str) -> Result<Replacement, String>,
) -> Result<Replacement, String> {
    let Some(notebook) = parse(path, text) else { return edit(text) };
    let cells: String = notebook.cells.iter().enumerate().map(section).collect();
    match edit(&cells) {
        Ok(edited) => Ok(Replacement { text: notebook.with(&sections(&edited.text, &cells)?), ..edited }),
        Err(miss) => edit(text).map_err(|_| miss),
    }
}

/// Refuses a change that leaves a notebook unreadable. The error goes after its name.
pub(super) fn check(change: &Change) -> Result<(), String> {
    let fault = |text: &Rope| serde_json::from_str::<IgnoredAny>(&text.to_string()).err();
    match is_one(&change.path).then(|| fault(&change.new)).flatten() {
        Some(error) if change.created || fault(&change.old).is_none() => {
            Err(format!("would not be valid JSON ({error}). To change a cell, give its text as read_file shows it."))
        }
        _ => Ok(()),
    }
}

/// What a change did to a notebook's cells. `None` for any other file.
pub(super) fn describe(change: &Change) -> Option<String> {
    let [old, new] = is_one(&change.path).then(|| [&change.old, &change.new].map(Rope::to_string))?;
    let (old, new) = (parse(&change.path, &old)?.cells, parse(&change.path, &new)?.cells);
    let is_new = |(_, cell): &(usize, &Cell)| old.iter().all(|was| was.source != cell.source);
    let changed: Vec<_> = new.iter().enumerate().filter(is_new).collect();
    let numbers: Vec<_> = changed.iter().map(|(index, _)| format!("cell {}", index + 1)).collect();
    let is_stale = changed.iter().any(|(_, cell)| cell.outputs.and_then(outputs::summary).is_some());
    let parts = [
        (!changed.is_empty()).then(|| format!("{}.", numbers.join(", "))),
        (old.len() != new.len()).then(|| format!("It had {} cells, and has {}.", old.len(), new.len())),
        is_stale.then(|| "The outputs are still those of the last run.".to_owned()),
    ];
    parts
        .into_iter()
        .flatten()
        .reduce(|all, part| format!("{all} {part}"))
        .or_else(|| Some("its JSON, and no cell's text.".into()))
}
