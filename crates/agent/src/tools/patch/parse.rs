//! OpenAI's patch format: between `*** Begin Patch` and `*** End Patch`, a section for each file.

use serde::Deserialize;

pub(super) const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Patch(pub Vec<Section>);

#[derive(Debug)]
pub(super) struct Section {
    pub path: String,
    pub action: Action,
}

#[derive(Debug)]
pub(super) enum Action {
    Add(String),
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

#[derive(Debug, Default)]
pub(super) struct Hunk {
    /// The lines after `@@`, each of which lies above the next, and the last above the hunk.
    pub anchors: Vec<String>,
    pub lines: Vec<(Mark, String)>,
    pub is_at_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    Kept,
    Removed,
    Added,
}

impl Hunk {
    /// Its lines, other than those with this mark.
    pub fn without(&self, mark: Mark) -> Vec<&str> {
        self.lines.iter().filter(|(own, _)| *own != mark).map(|(_, line)| line.as_str()).collect()
    }

    pub fn text_of(&self, mark: Mark) -> String {
        self.lines.iter().filter(|(own, _)| *own == mark).map(|(_, line)| format!("{line}\n")).collect()
    }
}

impl TryFrom<String> for Patch {
    type Error = String;

    fn try_from(text: String) -> Result<Patch, String> {
        let lines: Vec<_> = (1..).zip(text.lines()).collect();
        let begin =
            lines.iter().position(|(_, line)| line.trim() == BEGIN).ok_or(format!("a patch starts with `{BEGIN}`"))?;
        let end = lines.iter().rposition(|(_, line)| line.trim() == END).filter(|end| *end > begin);
        let end = end.ok_or(format!("the patch doesn't end with `{END}`, so it may be cut off"))?;
        // A code fence or a here-document around it is harmless, but part of a patch is not.
        let mut outside = lines[..begin].iter().chain(&lines[end + 1..]);
        if let Some((number, _)) = outside.find(|(_, line)| line.starts_with(['*', '@', '+', '-'])) {
            return Err(format!("line {number} lies outside of `{BEGIN}` and `{END}`"));
        }
        let mut sections: Vec<Section> = Vec::new();
        let body = &lines[begin + 1..end];
        for (index, (number, line)) in body.iter().enumerate() {
            // Empty lines that only part two hunks or files aren't lines of either.
            let next = body[index..].iter().map(|(_, line)| line).find(|line| !line.is_empty());
            let is_spacing =
                line.is_empty() && next.is_none_or(|next| next.starts_with("*** ") || next.starts_with("@@"));
            if !is_spacing && ![BEGIN, END].contains(&line.trim_end()) {
                take(&mut sections, line).map_err(|why| format!("line {number} of the patch, `{line}`, {why}"))?;
            }
        }
        for Section { path, action } in &sections {
            if let Action::Update { move_to: None, hunks } = action
                && hunks.iter().flat_map(|hunk| &hunk.lines).all(|(mark, _)| *mark == Mark::Kept)
            {
                return Err(format!("the section for {path} has no line that starts with + or -"));
            }
        }
        if sections.is_empty() { Err("the patch names no file".into()) } else { Ok(Patch(sections)) }
    }
}

fn take(sections: &mut Vec<Section>, line: &str) -> Result<(), &'static str> {
    let named =
        |title: &str| line.strip_prefix(title).map(|path| path.trim().to_owned()).filter(|path| !path.is_empty());
    let started = (named("*** Add File:").zip(Some(Action::Add(String::new()))))
        .or_else(|| named("*** Delete File:").zip(Some(Action::Delete)))
        .or_else(|| named("*** Update File:").zip(Some(Action::Update { move_to: None, hunks: Vec::new() })));
    match (started, sections.last_mut().map(|section| &mut section.action)) {
        (Some((path, action)), _) => sections.push(Section { path, action }),
        (None, Some(Action::Add(_))) if line.trim_end() == END_OF_FILE => {}
        (None, Some(Action::Add(text))) => {
            let added = line.strip_prefix('+').or(line.is_empty().then_some(""));
            text.extend([added.ok_or("must start with +, as every line of a new file does")?, "\n"]);
        }
        (None, Some(Action::Update { move_to, hunks })) => match named("*** Move to:") {
            Some(path) if move_to.is_none() => *move_to = Some(path),
            _ => take_in_update(hunks, line)?,
        },
        (None, Some(Action::Delete) | None) => {
            return Err("should be `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`");
        }
    }
    Ok(())
}

fn take_in_update(hunks: &mut Vec<Hunk>, line: &str) -> Result<(), &'static str> {
    let heading = line.strip_prefix("@@");
    let is_done = |hunk: &Hunk| !hunk.lines.is_empty() && heading.is_some();
    if hunks.last().is_none_or(is_done) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    match (heading, line.split_at_checked(1)) {
        (Some(heading), _) => {
            // A unified diff has line numbers here, which say nothing reliable.
            let after_numbers = heading.strip_prefix(" -").and_then(|rest| rest.split_once("@@"));
            let anchor = after_numbers.map_or(heading, |(_, anchor)| anchor).trim();
            hunk.anchors.extend((!anchor.is_empty()).then(|| anchor.to_owned()));
        }
        _ if line.trim_end() == END_OF_FILE => hunk.is_at_end = true,
        _ if line.is_empty() => hunk.lines.push((Mark::Kept, String::new())),
        _ if line.starts_with("\\ No newline") => {}
        (_, Some((" ", text))) => hunk.lines.push((Mark::Kept, text.to_owned())),
        (_, Some(("-", text))) => hunk.lines.push((Mark::Removed, text.to_owned())),
        (_, Some(("+", text))) => hunk.lines.push((Mark::Added, text.to_owned())),
        _ => return Err("must start with a space (context), - or +"),
    }
    Ok(())
}
