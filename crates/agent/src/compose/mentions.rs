//! Attaching the files and folders that the user names with `@path`, `@path:10-20` or `/add`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_llm::Image;
use serde_json::Value;

use crate::tools::read_file::{Lines, read};
use crate::turn_context::TurnContext;
use crate::{Effect, Event, Fact, Mode, Report, Scope};
use benchmate_host::blocking;

#[derive(Default)]
pub(crate) struct Attached {
    pub names: Vec<String>,
    pub text: String,
    pub images: Vec<Image>,
    pub facts: Vec<Fact>,
}

/// The mentions in a message that name something real. The others are e-mail addresses, decorators and the like.
pub(super) fn find(scope: &Scope, text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices('@') {
        if text[..at].chars().next_back().is_some_and(|before| !before.is_whitespace() && !"([,`".contains(before)) {
            continue;
        }
        let rest = &text[at + 1..];
        let word = match rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
            Some((path, after)) => format!("{path}{}", after.split(char::is_whitespace).next().unwrap_or_default()),
            None => rest.split(char::is_whitespace).next().unwrap_or_default().to_owned(),
        };
        let unpunctuated = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '`', '\'']);
        let real = |mention: &&str| !mention.is_empty() && scope.gate.resolve(&split(scope, mention).0).exists();
        if let Some(mention) = [&*word, unpunctuated].into_iter().find(real)
            && !found.iter().any(|earlier| earlier == mention)
        {
            found.push(mention.to_owned());
        }
    }
    found
}

/// A file whose own name ends like a line number is that file.
fn split(scope: &Scope, mention: &str) -> (PathBuf, Lines) {
    let with_lines = || {
        let (path, range) = mention.rsplit_once(':')?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        let lines = Lines { first: first.min(last), count: Some(first.abs_diff(last).saturating_add(1)) };
        (!scope.gate.resolve(Path::new(mention)).exists()).then(|| (path.into(), lines))
    };
    with_lines().unwrap_or_else(|| (mention.into(), Lines::ALL))
}

/// What can't be attached is left out, with a warning to the user.
pub(crate) async fn attach(context: &Arc<TurnContext>, mentions: &[String]) -> Attached {
    let mut attached = Attached::default();
    for mention in mentions {
        let (path, lines) = split(&context.scope, mention);
        match read_for_user(context, path, lines).await {
            Ok(Report { text, images, facts, .. }) => {
                attached.facts.extend(facts);
                attached.text += &format!("\n\n<file path=\"{mention}\">\n{}\n</file>", text.trim_end());
                attached.images.extend(images);
                attached.names.push(mention.clone());
            }
            Err(why) => context.access.emit(Event::warning(format!("{mention} was not attached. {why}"))),
        }
    }
    attached
}

pub(super) async fn read_for_user(context: &Arc<TurnContext>, path: PathBuf, lines: Lines) -> Result<Report, String> {
    // Naming a file is the approval that strict mode wants. A secret file still asks: the text may have been pasted.
    let mode = if context.access.mode() == Mode::Yolo { Mode::Yolo } else { Mode::Ask };
    let resolved = context.access.authorize(&Effect::Read(path), &Value::Null, mode).await?.path.unwrap_or_default();
    let context = context.clone();
    blocking(move || read(&context, &resolved, lines)).await
}
