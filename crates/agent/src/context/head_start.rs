//! A head start for local models, which tend to answer from imagination instead of looking, and for which each step
//! takes long: the files that a message names, the project's file names, and a reminder to act.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchmate_llm::Wire;
use benchmate_project::search::{self, Walk};

use super::{mentions, prompts};
use crate::tools::{SMALL_WINDOW, blocking};
use crate::turn::Context;
use crate::{Mode, Scope};

const MAX_NAMED_FILES: usize = 3;
/// At tens of tokens a second, a larger file that turns out not to matter would cost a minute.
const MAX_FILE_BYTES: u64 = 4_000;
/// A project with more files than this gets no list.
const MAX_LISTED: usize = 40;

/// What goes before and after the user's words.
#[derive(Default)]
pub(super) struct HeadStart {
    pub before: String,
    pub after: String,
}

pub(super) async fn for_message(
    context: &Arc<Context>,
    text: &str,
    attached: &[String],
    is_first: bool,
) -> Result<HeadStart, String> {
    let local =
        context.model().is_some_and(|model| model.profile.wire == Wire::Ollama || model.profile.window < SMALL_WINDOW);
    let (scope, mode) = (context.scope.clone(), context.desk.mode());
    // In strict mode nothing is read unasked.
    if !local || scope.chat || mode == Mode::Strict {
        return Ok(HeadStart::default());
    }
    let words = text.to_owned();
    let (listed, mut named) = blocking(move || Ok::<_, String>(look_around(&scope, &words))).await?;
    named.retain(|path| !attached.contains(path));
    let mut before = String::new();
    if is_first && !listed.is_empty() {
        before += &format!("<project_files>\n{}\n</project_files>", listed.join("\n"));
    }
    before += &mentions::attach(context, &named).await.text;
    let after = if mode == Mode::Plan { String::new() } else { prompts::ACT.text(&context.scope)? };
    Ok(HeadStart { before: before.trim().to_owned(), after })
}

/// The project's files if they are few, and the small ones that `text` names by path or, if they are listed, by name.
fn look_around(scope: &Scope, text: &str) -> (Vec<String>, Vec<String>) {
    let skip = |path: &Path| !scope.gate.is_searchable(path);
    let found = search::glob(&Walk { skip: &skip, limit: MAX_LISTED, ..Walk::new(&scope.root) });
    let files = found.ok().filter(|found| !found.truncated).map(|found| found.items).unwrap_or_default();

    let words =
        text.split(|c: char| c.is_whitespace() || ":,;!?()`'\"".contains(c)).map(|word| word.trim_end_matches('.'));
    let mut named: Vec<PathBuf> = Vec::new();
    for word in words.filter(|word| word.contains(['.', '/'])) {
        let same_name = files.iter().filter(|file| file.ends_with(word)).cloned();
        let is_small =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
        let path =
            [PathBuf::from(word)].into_iter().chain(same_name).map(|path| scope.gate.resolve(&path)).find(is_small);
        named.extend(path.filter(|path| path.starts_with(&scope.root) && !skip(path) && !named.contains(path)));
        if named.len() == MAX_NAMED_FILES {
            break;
        }
    }
    let shown = |paths: &[PathBuf]| paths.iter().map(|path| scope.shown(path)).collect();
    (shown(&files), shown(&named))
}
