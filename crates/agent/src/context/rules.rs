//! Rules files: `AGENTS.md` and its kin, one for each folder from the repository's root down.

use std::collections::BTreeMap;
use std::path::Path;

use super::read_for_prompt;
use crate::Scope;
use benchmate_sys::paths::repository_top;

const NAMES: [&str; 4] = ["AGENTS.md", "PW_AGENT.md", "CLAUDE.md", "QWEN.md"];
const MAX_FILE_BYTES: usize = 32 * 1024;

/// The rules that hold in the whole project, outermost first.
pub(crate) fn from_repository_root(scope: &Scope, problems: &mut Vec<String>) -> Vec<String> {
    if scope.chat {
        return Vec::new();
    }
    let top = repository_top(&scope.root).unwrap_or(&scope.root);
    let mut folders: Vec<_> = scope.root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
    folders.reverse();
    folders.into_iter().filter_map(|folder| of_folder(scope, folder, top, problems)).collect()
}

/// The rules of the folders between the project's root and `touched` that aren't `known` yet, by folder.
pub(crate) fn nested(scope: &Scope, touched: &Path, known: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let inside = touched
        .ancestors()
        .take_while(|folder| !scope.chat && folder.starts_with(&scope.root) && *folder != scope.root);
    let mut found: Vec<_> = inside
        .map(|folder| (scope.shown(folder), folder))
        .filter(|(name, folder)| !known.contains_key(name) && folder.is_dir())
        .filter_map(|(name, folder)| Some((name, of_folder(scope, folder, &scope.root, &mut Vec::new())?)))
        .collect();
    found.reverse();
    found
}

fn of_folder(scope: &Scope, folder: &Path, top: &Path, problems: &mut Vec<String>) -> Option<String> {
    NAMES.iter().find_map(|name| {
        let path = [name.to_string(), name.to_lowercase()]
            .into_iter()
            .map(|name| folder.join(name))
            .find(|path| path.is_file())?;
        let shown = scope.shown(&path);
        // Rules need no trust, so a link must not be able to pull a private file into the prompt.
        let target = scope.gate.resolve(&path);
        if !target.starts_with(top)
            || target.starts_with(top.join(".git"))
            || scope.secrets.is_secret_file(&target)
            || !(scope.gate.is_searchable(&target) || target == path)
        {
            problems.push(format!("{shown} is left out: it links to a secret file, or out of the repository."));
            return None;
        }
        let text = read_for_prompt(&target, MAX_FILE_BYTES, problems)?;
        Some(format!("<rules path=\"{shown}\">\n{}\n</rules>", scope.secrets.mask_keys(&text)))
    })
}
