//! Other files' uses of the names that a change took away, judged by syntax.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use benchmate_ast::{Language, Syntax};
use benchmate_lsp::{Place, Position};
use ropey::Rope;

use super::navigate::kin;
use super::subject::whole_words;
use super::{Hit, Intel, Readable, is_name_character};

/// A larger file isn't parsed twice more for this.
const MAX_BYTES: usize = 512 << 10;
const MAX_USES: usize = 200;

/// A file that has lost names.
struct Module {
    /// What other files call it.
    name: String,
    /// Its folder, which may pass its names on.
    package: String,
    /// Each name, with the class or type that it was in.
    lost: BTreeSet<(String, Option<String>)>,
}

fn has_word(text: &str, word: &str) -> bool {
    whole_words(text, word).next().is_some()
}

/// What a file offers: its top-level names, and the methods of its types.
fn offered(syntax: &Syntax) -> BTreeSet<(String, Option<String>)> {
    let (mut names, mut outer) = (BTreeSet::new(), None);
    for symbol in syntax.outline() {
        if symbol.depth == 0 {
            names.extend((symbol.kind != "impl").then(|| (symbol.name.clone(), None)));
            outer = Some(symbol.name);
        } else if symbol.depth == 1 && symbol.kind == "method" {
            names.insert((symbol.name, outer.clone()));
        }
    }
    names
}

impl Module {
    fn of(path: &Path, language: Language, old: &Rope, new: &Rope) -> Option<Module> {
        let (mut lost, now) = (offered(&Syntax::bare(language, old)?), Syntax::bare(language, new)?);
        // After a syntax error the outline misses what is still there, so all of the text counts.
        let passed_on = if now.has_errors() { new.to_string() } else { now.imports().join("\n") };
        let kept: HashSet<_> = now.outline().into_iter().map(|symbol| symbol.name).collect();
        lost.retain(|(name, _)| !kept.contains(name) && !has_word(&passed_on, name));
        let package = path.parent()?.file_name()?.to_str()?.to_owned();
        let stem = path.file_name()?.to_str()?.split('.').next()?;
        let name = if ["__init__", "index", "mod", "lib"].contains(&stem) { package.clone() } else { stem.to_owned() };
        (!lost.is_empty()).then_some(Module { name, package, lost })
    }

    /// Where a text uses the lost names, rather than namesakes from elsewhere.
    fn uses(&self, language: Language, text: &str) -> Vec<Position> {
        let named: Vec<_> = self.lost.iter().filter(|(name, _)| has_word(text, name)).collect();
        let Some(syntax) = named.first().and_then(|_| Syntax::bare(language, &text.into())) else { return Vec::new() };
        let (imports, outline, lines) = (syntax.imports(), syntax.outline(), Vec::from_iter(text.lines()));
        let ours: Vec<_> =
            imports.iter().filter(|it| has_word(it, &self.name) || has_word(it, &self.package)).collect();
        let of_module = || ours.iter().filter(|import| has_word(import, &self.name));
        let mut uses = Vec::new();
        for (name, owner) in named {
            let is_own = outline.iter().any(|symbol| symbol.name == *name && (symbol.depth == 0) == owner.is_none());
            let is_in_scope = ours.iter().any(|import| has_word(import, name))
                || of_module().any(|import| import.contains('*') && !has_word(import, "as"))
                // These languages share names without importing each.
                || matches!(language, Language::C | Language::Cpp | Language::Go | Language::Bash);
            let is_use = |&(line, column): &(usize, usize)| {
                let lead: String = lines.get(line - 1).into_iter().flat_map(|it| it.chars()).take(column - 1).collect();
                let qualified = [".", "::", "->"].iter().find_map(|mark| lead.strip_suffix(mark));
                let qualifier = qualified.and_then(|lead| lead.rsplit(|it| !is_name_character(it)).next());
                match (owner, qualifier) {
                    (Some(owner), Some(_)) => !is_own && has_word(text, owner),
                    (Some(_), None) => false,
                    (None, Some(by)) => by == self.name || of_module().any(|it| it.contains(&format!(" as {by}"))),
                    (None, None) => is_in_scope && !is_own,
                }
            };
            let mentions = syntax.mentions(name).into_iter().filter(is_use);
            uses.extend(mentions.map(|(line, column)| Position { line: line - 1, column: column - 1 }));
        }
        uses.sort();
        uses.dedup_by_key(|position| position.line);
        uses
    }
}

impl Intel {
    /// The lines of other files that use what `path` defined as `old` and doesn't as `new`.
    pub async fn broken_users(&self, path: &Path, old: &Rope, new: &Rope, readable: &Readable) -> Vec<Hit> {
        let is_small = old.len_bytes().max(new.len_bytes()) <= MAX_BYTES;
        let Some(language) = Language::from_path(path).filter(|it| it.is_code() && is_small) else { return Vec::new() };
        let (file, old, new) = (path.to_owned(), old.clone(), new.clone());
        let Some(module) = self.blocking(move |_| Module::of(&file, language, &old, &new)).await else {
            return Vec::new();
        };
        // A Go package is a folder.
        let root = path.parent().filter(|_| language == Language::Go).unwrap_or(self.0.project.root());
        let found = self.scan(root, kin(language), MAX_USES, readable, move |it, text| module.uses(it, text)).await;
        let others = found.into_iter().filter(|(user, _): &(PathBuf, _)| user != path);
        self.hits(others.map(|(path, position)| Place { path, position }).collect(), readable).await
    }
}
