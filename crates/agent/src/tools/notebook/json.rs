//! A notebook's JSON (nbformat 4), changed in place so that all else keeps its bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Serializer, Value, json};

use super::Section;

/// From this minor version on, every cell has an `id`.
const WITH_IDS: u64 = 5;

pub(super) struct Notebook<'a> {
    json: &'a str,
    pub cells: Vec<Cell<'a>>,
    has_ids: bool,
}

pub(super) struct Cell<'a> {
    json: &'a str,
    source_json: &'a str,
    pub kind: String,
    pub source: String,
    pub outputs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Stored<'a> {
    #[serde(borrow)]
    cells: Vec<&'a RawValue>,
    #[serde(default)]
    nbformat_minor: u64,
}

#[derive(Deserialize)]
struct StoredCell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

/// A text of the format's, which is a string or a list of its lines.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        other => other.as_str().map(str::to_owned),
    }
}

/// Where `part`, a slice of `whole`, lies in it.
fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

impl<'a> Notebook<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let stored: Stored<'a> = serde_json::from_str(json).ok()?;
        let cell = |raw: &'a RawValue| {
            let StoredCell { cell_type, source, outputs } = serde_json::from_str(raw.get()).ok()?;
            let text = text_of(&source.get().parse().ok()?)?;
            Some(Cell { json: raw.get(), source_json: source.get(), kind: cell_type, source: text, outputs })
        };
        let cells = stored.cells.into_iter().map(cell).collect::<Option<_>>()?;
        Some(Notebook { json, cells, has_ids: stored.nbformat_minor >= WITH_IDS })
    }

    /// The JSON with these cells.
    pub fn with(&self, sections: &[Section<'_>]) -> String {
        let (Some(first), Some(last)) = (self.cells.first(), self.cells.last()) else { return self.json.to_owned() };
        let (before, after) =
            (&self.json[..span(self.json, first.json).start], &self.json[span(self.json, last.json).end..]);
        let lead = &before[before.trim_end().len()..];
        let cells = sections.iter().zip(self.origins(sections)).map(|(section, origin)| match origin {
            Some(cell) if cell.source == section.source => cell.json.to_owned(),
            Some(cell) => {
                let source =
                    if cell.source_json.starts_with('"') { json!(section.source) } else { lines(&section.source) };
                let mut json = cell.json.to_owned();
                json.replace_range(span(cell.json, cell.source_json), &laid_out(&source, lead, 1));
                json
            }
            None => laid_out(&self.new_cell(section), lead, 0),
        });
        [before, &cells.collect::<Vec<_>>().join(&format!(",{lead}")), after].concat()
    }

    /// The cell that each section was. Models renumber headings as they add cells, so the text counts before the number.
    fn origins(&self, sections: &[Section<'_>]) -> Vec<Option<&Cell<'a>>> {
        let mut origins = vec![None; sections.len()];
        for (needs_text, needs_number) in [(true, true), (true, false), (false, true)] {
            for (at, section) in sections.iter().enumerate().filter(|(_, section)| section.index.is_some()) {
                let fits = |index: &usize| {
                    let cell = &self.cells[*index];
                    (!needs_number || section.index == Some(*index))
                        && (!needs_text || cell.source == section.source)
                        && cell.kind == section.kind
                        && !origins.contains(&Some(*index))
                };
                origins[at] = origins[at].or_else(|| (0..self.cells.len()).find(fits));
            }
        }
        origins.into_iter().map(|index| index.map(|index| &self.cells[index])).collect()
    }

    fn new_cell(&self, section: &Section<'_>) -> Value {
        let is_code = section.kind == "code";
        let fields = [
            Some(("cell_type", json!(section.kind))),
            is_code.then_some(("execution_count", Value::Null)),
            self.has_ids.then(|| ("id", json!(format!("{:08x}", fastrand::u32(..))))),
            Some(("metadata", json!({}))),
            is_code.then(|| ("outputs", json!([]))),
            Some(("source", lines(&section.source))),
        ];
        fields.into_iter().flatten().collect()
    }
}

fn lines(source: &str) -> Value {
    source.split_inclusive('\n').collect()
}

/// A value that stands `depth` levels inside a cell. `lead` is the white space before a cell, which is two levels deep.
fn laid_out(value: &Value, lead: &str, depth: usize) -> String {
    let Some((_, indent)) = lead.rsplit_once('\n') else { return value.to_string() };
    let (unit, mut bytes) = (&indent[..indent.len() / 2], Vec::new());
    // Writing a value to memory can't fail.
    let _ = value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(unit.as_bytes())));
    String::from_utf8_lossy(&bytes).replace('\n', &format!("\n{indent}{}", unit.repeat(depth)))
}
