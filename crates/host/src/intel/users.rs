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
const MAX_SIGHTINGS: usize = 5000;

/// A name that a file offers, with the type whose method it is.
type Name = (String, Option<String>);

/// A file that has lost names.
struct Module {
    /// What other files call it.
    name: String,
    /// Its folder, which may pass its names on.
    package: String,
    lost: BTreeSet<Name>,
}

/// How surely a use means the module's name, and not a namesake.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// Through the package, an object, or no import at all.
    Loose,
    /// `from util import add`
    Module,
    /// `from shop.util import add`
    Path,
}

/// What a file does with a lost name.
enum Sighting {
    Defines(String),
    Uses(String, Position, Tie),
}

fn has_word(text: &str, word: &str) -> bool {
    whole_words(text, word).next().is_some()
}

/// The name before the `.`, `::`, `->` or `/` that `lead` ends with.
fn qualifier(lead: &str) -> Option<&str> {
    [".", "::", "->", "/"].iter().find_map(|mark| lead.strip_suffix(mark))?.rsplit(|it| !is_name_character(it)).next()
}

/// A file without its extension, or the folder that it stands for.
fn module_path(file: &Path) -> PathBuf {
    let stem = file.file_prefix().unwrap_or_default();
    match file.parent().filter(|_| ["__init__", "index", "mod", "lib"].iter().any(|name| stem == *name)) {
        Some(folder) => folder.to_owned(),
        None => file.with_file_name(stem),
    }
}

/// Its top-level names, and the methods of its types.
fn offered(syntax: &Syntax) -> BTreeSet<Name> {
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
        // A type that is gone stands for its methods.
        lost.retain(|(name, owner)| {
            !kept.contains(name) && !has_word(&passed_on, name) && owner.as_ref().is_none_or(|it| kept.contains(it))
        });
        let module = module_path(path);
        let [name, package] = [Some(&*module), module.parent()].map(|it| Some(it?.file_name()?.to_str()?.to_owned()));
        let (name, package) = (name?, package.unwrap_or_default());
        (!lost.is_empty()).then_some(Module { name, package, lost })
    }

    /// How `lead`, which the module's name follows, ties that to this module rather than to one of another package.
    fn tie_after(&self, lead: &str) -> Option<Tie> {
        match qualifier(lead).filter(|it| !["", "crate", "super", "self"].contains(it)) {
            Some(package) if package == self.package => Some(Tie::Path),
            // A crate or a package has another name than the folder of its sources.
            Some(_) if !["src", "lib"].contains(&self.package.as_str()) => None,
            _ => Some(Tie::Module),
        }
    }

    /// How an import that takes names out of somewhere is tied to the module.
    fn tie_of(&self, import: &str) -> Option<Tie> {
        let is_source = |at: &usize| {
            let rest = &import[at + self.name.len()..];
            ["::", " import", "'", "\"", ".", "/"].iter().any(|mark| rest.starts_with(mark))
        };
        let by_package = || (has_word(import, &self.package) || import.contains("crate::")).then_some(Tie::Loose);
        whole_words(import, &self.name).find(is_source).map_or_else(by_package, |at| self.tie_after(&import[..at]))
    }

    fn sightings(&self, language: Language, text: &str) -> Vec<Sighting> {
        let named: Vec<_> = self.lost.iter().filter(|(name, _)| has_word(text, name)).collect();
        let Some(syntax) = named.first().and_then(|_| Syntax::bare(language, &text.into())) else { return Vec::new() };
        let (imports, own, lines) = (syntax.imports(), offered(&syntax), Vec::from_iter(text.lines()));
        let mut sightings = Vec::new();
        for (name, owner) in named {
            let is_own = own.iter().any(|(it, its_owner)| it == name && its_owner.is_some() == owner.is_some());
            sightings.extend(is_own.then(|| Sighting::Defines(name.clone())));
            let brings_it =
                |import: &&String| has_word(import, name) || (import.contains('*') && !has_word(import, "as"));
            // These languages share names without importing each.
            let shared = matches!(language, Language::C | Language::Cpp | Language::Go | Language::Bash);
            let imported = imports.iter().filter(brings_it).filter_map(|import| self.tie_of(import)).max();
            let in_scope = imported.or(shared.then_some(Tie::Loose)).filter(|_| !is_own);
            let as_module = |by: &str| {
                let names_it = |import: &&String| {
                    has_word(import, by) && (by == self.name || import.contains(&format!(" as {by}")))
                };
                let mut places =
                    imports.iter().filter(names_it).filter_map(|it| Some(&it[..whole_words(it, &self.name).next()?]));
                places.next().map_or((by == self.name).then_some(Tie::Module), |lead| self.tie_after(lead))
            };
            for (line, column) in syntax.mentions(name) {
                let lead: String = lines.get(line - 1).into_iter().flat_map(|it| it.chars()).take(column - 1).collect();
                let tie = match (owner, qualifier(&lead)) {
                    (Some(owner), by) => (by.is_some() && has_word(text, owner)).then_some(Tie::Loose),
                    (None, Some(by)) => as_module(by),
                    (None, None) => in_scope,
                };
                let position = Position { line: line - 1, column: column - 1 };
                sightings.extend(tie.map(|tie| Sighting::Uses(name.clone(), position, tie)));
            }
        }
        sightings
    }
}

impl Intel {
    /// The lines of other files that use what `path` defined as `old` and doesn't as `new`.
    pub async fn broken_users(&self, path: &Path, old: &Rope, new: &Rope, readable: &Readable) -> Vec<Hit> {
        self.users_of_lost_names(path, old, new, readable).await.unwrap_or_default()
    }

    /// `None` if it lost no name, so that no change to another file can matter.
    pub(super) async fn users_of_lost_names(
        &self,
        path: &Path,
        old: &Rope,
        new: &Rope,
        readable: &Readable,
    ) -> Option<Vec<Hit>> {
        let is_small = old.len_bytes().max(new.len_bytes()) <= MAX_BYTES;
        let language = Language::from_path(path).filter(|it| it.is_code() && is_small)?;
        let (file, old, new) = (path.to_owned(), old.clone(), new.clone());
        let module = self.blocking(move |_| Module::of(&file, language, &old, &new)).await?;
        let (top, readable) = &self.checkout(path, readable);
        // A Go package is a folder.
        let root = path.parent().filter(|_| language == Language::Go).unwrap_or(top);
        let in_file = move |language, text: &str| module.sightings(language, text);
        let found = self.scan(root, kin(language), MAX_SIGHTINGS, readable, in_file).await;
        let defined: Vec<_> = (found.iter())
            .filter_map(
                |(file, it)| if let Sighting::Defines(name) = it { Some((name, module_path(file))) } else { None },
            )
            .collect();
        let (own, mut places) = (module_path(path), Vec::new());
        for (user, sighting) in found.iter().filter(|(user, _)| user != path) {
            let Sighting::Uses(name, position, tie) = sighting else { continue };
            // The name may have moved, or always have had a namesake.
            let mut rivals = defined.iter().filter(|(other, _)| *other == name).map(|(_, module)| module);
            let is_ours = match tie {
                Tie::Loose => rivals.next().is_none(),
                Tie::Module if user.parent() != own.parent() => {
                    rivals.all(|rival| rival.file_name() != own.file_name())
                }
                Tie::Module | Tie::Path => rivals.all(|rival| *rival != own),
            };
            places.extend(is_ours.then(|| Place { path: user.clone(), position: *position }));
        }
        places.sort();
        places.dedup_by(|a, b| a.path == b.path && a.position.line == b.position.line);
        Some(self.hits(places, readable).await)
    }
}
