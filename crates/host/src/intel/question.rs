//! An agent's questions about symbols and errors.

use std::path::{Path, PathBuf};

use benchmate_ast::Language;
use benchmate_lsp::{Error, Place, Position, Relation};
use benchmate_project::{Change, Seen};
use benchmate_sys::paths::checkout_top;

use super::problems::syntax_problems;
use super::subject::{name_on_line, nearest_use};
use super::{Cursor, Hit, Intel, Problem, Readable, Results};

/// The most rows of one answer.
pub const MAX_ROWS: usize = 100;
/// A name alone may have many definitions. Only so many are followed.
const MAX_SUBJECTS: usize = 5;
const MAX_CHECKED_FILES: usize = 20;
const MAX_HOVER_CHARS: usize = 2000;

fn table(mut rows: Vec<String>, if_none: &str, caveat: Option<String>) -> String {
    match rows.len() {
        0 => rows.push(if_none.to_owned()),
        count if count > MAX_ROWS => drop(rows.splice(MAX_ROWS.., [format!("… and {} more", count - MAX_ROWS)])),
        _ => {}
    }
    rows.extend(caveat);
    rows.join("\n")
}

fn failed(error: Error) -> String {
    format!("No answer: {error}.")
}

/// A question about a file or a folder, as loosely as an agent puts it. Each answer, and each error, is text for it.
pub struct Question<'a> {
    /// Who is asked.
    pub intel: &'a Intel,
    /// The file or folder.
    pub path: &'a Path,
    /// What the answer may show.
    pub readable: Readable,
    /// Hears of each file that an answer points into, with links resolved.
    pub on_hit: &'a (dyn Fn(&Path) + Sync),
    /// A name.
    pub symbol: Option<&'a str>,
    /// From 1.
    pub line: Option<usize>,
    /// From 1.
    pub column: Option<usize>,
}

impl Question<'_> {
    fn name_of(&self, path: &Path) -> String {
        benchmate_sys::text::shown_path(self.intel.0.project.root(), path)
    }

    fn row(&self, place: &Place, text: &str) -> String {
        format!("{}:{}: {text}", self.name_of(&place.path), place.position.line + 1)
    }

    async fn file(&self, path: &Path) -> Result<Cursor, String> {
        self.intel.cursor_at(Place { path: path.to_owned(), position: Position::default() }).await
    }

    /// The places that the arguments mean.
    async fn subjects(&self) -> Result<Vec<Place>, String> {
        let (intel, symbol) = (self.intel, self.symbol);
        if !self.path.is_dir() {
            let Cursor { path, text, .. } = self.file(self.path).await?;
            if let (None, Some(symbol), Some(_)) = (self.line, symbol, Language::from_path(&path)) {
                let places = intel.places_named(&path, symbol, &self.readable).await;
                if !places.is_empty() {
                    return Ok(places);
                }
            }
            let [line, column] = [self.line, self.column].map(|it| it.map(|it| it.saturating_sub(1)));
            let (file, name) = (path.clone(), symbol.map(str::to_owned));
            let near = Position { line: line.unwrap_or(0), column: column.unwrap_or(0) };
            let position = intel.blocking(move |_| match name {
                Some(name) => nearest_use(&file, &text, &name, near),
                None => name_on_line(&file, &text, line?, column),
            });
            if let Some(position) = position.await {
                return Ok(vec![Place { path, position }]);
            }
        }
        let symbol = symbol.ok_or("No name at that place. Give `symbol`, the name to ask about.")?;
        let folder = if self.path.is_dir() { self.path } else { checkout_top(intel.0.project.root(), self.path) };
        let places = intel.places_named(folder, symbol, &self.readable).await;
        if places.is_empty() {
            return Err(format!("No code names `{symbol}`. The operation `symbols` finds part of a name."));
        }
        Ok(places)
    }

    /// The symbol's definitions, references, implementations or callers.
    pub async fn find(&self, relation: Relation) -> Result<String, String> {
        let subjects = self.subjects().await?;
        let (mut hits, mut caveat): (Vec<Hit>, _) = (Vec::new(), None);
        for subject in subjects.iter().take(MAX_SUBJECTS) {
            let at = self.intel.cursor_at(subject.clone()).await?;
            let found = self.intel.find(relation, &at, &self.readable).await.map_err(failed)?;
            hits.extend(found.items);
            caveat = caveat.or(found.caveat);
        }
        // Several subjects are all definitions.
        if relation == Relation::Definition && subjects.len() > 1 {
            hits.extend(self.intel.hits(subjects, &self.readable).await);
        } else if subjects.len() > 1 {
            let count = subjects.len();
            let which = if count > MAX_SUBJECTS { format!("{MAX_SUBJECTS} of") } else { "all".to_owned() };
            let note = format!("This covers {which} {count} symbols of that name; give path and line for one.");
            caveat = Some(caveat.map_or(note.clone(), |caveat| format!("{caveat}\n{note}")));
        }
        hits.sort();
        hits.iter().filter_map(|hit| hit.place.path.canonicalize().ok()).for_each(|file| (self.on_hit)(&file));
        let mut rows: Vec<_> = hits.iter().map(|hit| self.row(&hit.place, &hit.line)).collect();
        rows.dedup();
        Ok(table(rows, &format!("No {} found.", format!("{relation:?}").to_lowercase()), caveat))
    }

    /// The symbol's type and documentation.
    pub async fn hover(&self) -> Result<String, String> {
        let mut rows = Vec::new();
        for subject in self.subjects().await?.into_iter().take(MAX_SUBJECTS) {
            let text = match self.intel.hover(&self.intel.cursor_at(subject.clone()).await?).await {
                Err(error) if error.is_absence() => {
                    return self.find(Relation::Definition).await;
                }
                answer => answer.map_err(failed)?,
            };
            let lines: Vec<_> =
                text.lines().filter(|line| !matches!(*line, "" | "---") && !line.starts_with("```")).collect();
            let text: String = lines.join("\n").chars().take(MAX_HOVER_CHARS).collect();
            rows.extend((!text.is_empty()).then(|| self.row(&subject, &text)));
        }
        Ok(table(rows, "The server has nothing to say about that.", None))
    }

    /// The changes that rename the symbol, and where its old name was.
    pub async fn rename(&self, new_name: &str, seen: &Seen) -> Result<(Vec<Change>, Cursor), String> {
        let subjects = self.subjects().await?;
        let [subject] = &subjects[..] else {
            let hits = self.intel.hits(subjects, &self.readable).await;
            let rows = table(hits.iter().map(|hit| self.row(&hit.place, &hit.line)).collect(), "", None);
            return Err(format!(
                "Nothing was renamed: several symbols have that name. Give path and line of one.\n{rows}"
            ));
        };
        let at = self.intel.cursor_at(subject.clone()).await?;
        match self.intel.prepare_rename(&at, new_name, seen).await {
            Ok((changes, _)) if !changes.is_empty() => Ok((changes, at)),
            Ok(_) => Err("Nothing was renamed: the language server found nothing to change.".into()),
            Err(reason) => Err(format!("Nothing was renamed: {reason}. Find the uses, and edit them.")),
        }
    }

    /// A file's outline from `line` on, or a folder's symbols.
    pub async fn symbols(&self) -> Result<String, String> {
        let query = self.symbol.unwrap_or_default();
        let is_outline = !self.path.is_dir();
        let Results { items, caveat } = match is_outline {
            true => self.intel.outline(self.path, &self.file(self.path).await?.text).await.map_err(failed)?,
            false => self.intel.symbols(self.path, query, &self.readable).await,
        };
        let row = |symbol: &benchmate_lsp::Symbol| {
            let indent = "  ".repeat(if is_outline { symbol.depth } else { 0 });
            self.row(&symbol.place, &format!("{indent}{} {}", symbol.kind, symbol.name))
        };
        let named = items.iter().filter(|symbol| symbol.name.to_lowercase().contains(&query.to_lowercase()));
        let mut named: Vec<_> = named.collect();
        let mut more = None;
        if is_outline {
            let line = |symbol: &benchmate_lsp::Symbol| symbol.place.position.line + 1;
            named.retain(|symbol| line(symbol) >= self.line.unwrap_or(1));
            named.sort_by_key(|symbol| line(symbol));
            // A page ends between two lines, unless one line fills it.
            let next = named.get(MAX_ROWS).map(|next| line(next).max(line(named[0]) + 1));
            let rest = named.split_off(named.partition_point(|symbol| next.is_none_or(|next| line(symbol) < next)));
            more = rest.first().map(|next| format!("[{} more. Go on with line {}.]", rest.len(), line(next)));
        }
        let notes = more.into_iter().chain(caveat).reduce(|more, caveat| format!("{more}\n{caveat}"));
        Ok(table(named.into_iter().map(row).collect(), "No symbols found.", notes))
    }

    /// For a folder, the files in it that await review or are open.
    pub async fn diagnostics(&self) -> Result<String, String> {
        let mut paths: Vec<PathBuf> = vec![self.path.to_owned()];
        if self.path.is_dir() {
            paths = self.intel.0.project.queue().into_iter().map(|file| file.path).collect();
            paths.extend(self.intel.0.tabs.lock().keys().cloned());
            let is_source = |path: &Path| Language::from_path(path).is_some_and(Language::is_code) && path.exists();
            paths.retain(|path| path.starts_with(self.path) && (self.readable)(path) && is_source(path));
            paths.sort();
            paths.dedup();
            paths.truncate(MAX_CHECKED_FILES);
            paths.first().ok_or("No file there is changed or open. Give `path`, the file to check.")?;
        }
        let (mut rows, mut caveat) = (Vec::new(), None);
        for path in &paths {
            let found = self.problems(self.file(path).await?).await.map_err(failed)?;
            let row = |it: &Problem| {
                format!("{}:{}:{}: {}: {}", self.name_of(path), it.line, it.column, it.severity.name(), it.message)
            };
            rows.extend(found.items.iter().map(row));
            caveat = caveat.or(found.caveat);
        }
        let names: Vec<_> = paths.iter().map(|path| self.name_of(path)).collect();
        Ok(table(rows, &format!("No problems in {}.", names.join(", ")), caveat))
    }

    async fn problems(&self, Cursor { path, text, .. }: Cursor) -> Result<Results<Problem>, Error> {
        let (file, content) = (&path, &text);
        let answer = self.intel.ask(file, content, |client| async move {
            client.check(file, content).await?;
            client.finish_slow_check().await?;
            Ok(Problem::all(client.diagnostics(file, content).await?, client.name()))
        });
        match answer.await {
            Err(error) if error.is_absence() || matches!(error, Error::Skipped(..)) => {
                let items = self.intel.blocking(move |_| syntax_problems(&path, &text)).await.ok_or(error.clone())?;
                Ok(Results { items, caveat: Some(format!("Only the syntax was checked: {error}.")) })
            }
            answer => Ok(Results { items: answer?, caveat: None }),
        }
    }
}
