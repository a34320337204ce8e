//! `edit`: replace pieces of a file.

use std::path::Path;

use benchmate_host::blocking;
use benchmate_host::secrets::mask_in_quote;
use benchmate_project::{Error, Replacement, replace};
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::submit;
use super::{look_alike, notebook, placeholder, read_file};
use crate::{Call, Effect, Tool, ToolResult};

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    #[schemars(required)]
    old_string: Option<String>,
    #[schemars(required)]
    new_string: Option<String>,
    replace_all: Option<bool>,
    /// More edits; all or none
    edits: Option<Vec<Piece>>,
    #[schemars(extend("unlisted" = true))]
    expected_replacements: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Piece {
    old_string: String,
    new_string: String,
    #[schemars(extend("unlisted" = true))]
    replace_all: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    expected_replacements: Option<usize>,
}

impl Args {
    fn pieces(self) -> Result<Vec<Piece>, String> {
        let Args { old_string, new_string, replace_all, edits, expected_replacements, .. } = self;
        let mut pieces = edits.unwrap_or_default();
        match (old_string, new_string) {
            // The schema requires these two, so some models fill them although `edits` has it all.
            (old, new) if !pieces.is_empty() && old.iter().chain(&new).all(String::is_empty) => {
                for piece in &mut pieces {
                    piece.replace_all = piece.replace_all.or(replace_all);
                    piece.expected_replacements = piece.expected_replacements.or(expected_replacements);
                }
            }
            (Some(old_string), Some(new_string)) => {
                let is_repeated = |next: &Piece| next.old_string == old_string && next.new_string == new_string;
                let repeated = pieces.first().is_some_and(is_repeated).then(|| pieces.remove(0));
                let replace_all = repeated.and_then(|piece| piece.replace_all).or(replace_all);
                pieces.insert(0, Piece { old_string, new_string, replace_all, expected_replacements });
            }
            _ => return Err("Bad arguments: give both old_string and new_string.".into()),
        }
        Ok(pieces)
    }
}

impl Piece {
    fn apply(&self, text: &str) -> Result<Replacement, String> {
        let (old, new, expected) = (&self.old_string, &self.new_string, self.expected_replacements);
        mask_in_quote(old, text).map_or(Ok(()), Err)?;
        let all = self.replace_all == Some(true) || expected.is_some_and(|count| count > 1);
        let replaced = replace(text, old, new, all).or_else(|miss| {
            let (old, new) = look_alike::respell(text, old, new).filter(|_| old != new).ok_or(miss)?;
            replace(text, &old, &new, all)
        })?;
        match expected.filter(|expected| *expected != replaced.count) {
            Some(expected) => {
                Err(format!("Expected {expected} matches, and found {}. Nothing was changed.", replaced.count))
            }
            None => Ok(replaced),
        }
    }
}

/// Each piece works on the result of those before it.
fn apply_all(pieces: &[Piece], text: &str, path: &Path, shown: &str) -> Result<Replacement, String> {
    let mut all = Replacement { text: text.to_owned(), count: 0, loose: false };
    for (index, piece) in pieces.iter().enumerate() {
        let made = piece.apply(&all.text).and_then(|made| {
            let placeholder = placeholder::find_in_edit(path, &piece.old_string, &piece.new_string);
            placeholder.map_or(Ok(made), |placeholder| Err(placeholder.refusal(shown)))
        });
        let made = made.map_err(|error| match pieces.len() {
            1 => error,
            count => format!("Edit {} of {count} failed, so none was made. {error}", index + 1),
        })?;
        all = Replacement { text: made.text, count: all.count + made.count, loose: all.loose || made.loose };
    }
    Ok(all)
}

impl Tool for Edit {
    const NAME: &'static str = "edit";
    const DESCRIPTION: &'static str =
        "Replace old_string with new_string. Copy old_string exactly, without line numbers; it must match one place.";
    const STOPS_ITSELF: bool = true;
    type Args = Args;

    fn effect(args: &Args) -> Effect {
        Effect::Write(args.path.clone().into())
    }

    fn title(args: &Args) -> String {
        args.path.clone()
    }

    async fn run(&self, args: Args, call: &Call) -> ToolResult {
        let (context, path, pieces) = (call.context.clone(), call.path().to_owned(), args.pieces()?);
        let change = blocking(move || {
            let (scope, seen) = (&context.scope, &context.access.seen);
            let apply = |pieces, text: &str| apply_all(pieces, text, &path, &scope.shown(&path));
            let prepared = match &pieces[..] {
                // An empty `old_string` stands for a file that is empty or not there yet.
                [first, rest @ ..] if first.old_string.is_empty() => {
                    scope.project.prepare_edit(&path, "", &apply(rest, &first.new_string)?.text, false, seen)
                }
                all => {
                    scope.project.prepare_with(&path, seen, |text| notebook::edit(&path, text, |text| apply(all, text)))
                }
            };
            prepared.map_err(|error| match error {
                Error::NotFound(_) => read_file::not_found(scope, &path) + " To make a new file, use write_file.",
                error => error.to_string(),
            })
        });
        Ok(submit(call, change.await?).await)
    }
}
