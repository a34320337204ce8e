//! Finding the place that a model means. Models know names well, lines roughly and columns hardly at all.

use std::path::Path;

use benchmate_ast::{Language, Syntax};
use benchmate_lsp::{Place, Position};
use ropey::Rope;

use super::navigate::{CODE, tagged};
use super::{Cursor, Intel, Readable, is_name_character};

/// The bytes at which `name` stands in `text` as a word of its own.
pub(super) fn whole_words<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let stands_alone = move |start: &usize| {
        !text[..*start].ends_with(is_name_character) && !text[start + name.len()..].starts_with(is_name_character)
    };
    text.match_indices(name).map(|(start, _)| start).filter(stands_alone).filter(|_| !name.is_empty())
}

/// The last name in something like `def Shop.total(self)` or `shop::total`, and the one before it.
fn split(symbol: &str) -> (&str, Option<&str>) {
    let path = symbol.split(['(', '<']).next().unwrap_or_default().split_whitespace().last().unwrap_or_default();
    let mut names = path.rsplit(|it| !is_name_character(it)).filter(|name| !name.is_empty());
    (names.next().unwrap_or_default(), names.next())
}

impl Intel {
    /// The places that a name alone may mean in the file or folder `within`: its definitions, or else its first use.
    /// The checkouts inside a folder count only if its own has none.
    pub(super) async fn places_named(&self, within: &Path, symbol: &str, readable: &Readable) -> Vec<Place> {
        let places = self.places_among(within, symbol, &self.checkout(within, readable).1).await;
        if places.is_empty() && within.is_dir() { self.places_among(within, symbol, readable).await } else { places }
    }

    async fn places_among(&self, within: &Path, symbol: &str, readable: &Readable) -> Vec<Place> {
        let (name, parent) = split(symbol);
        let mut places = self.definitions(within, CODE, name, parent, readable).await;
        if places.is_empty() && parent.is_some() {
            places = self.definitions(within, CODE, name, None, readable).await;
        }
        if places.is_empty() {
            places = self.mentions(within, CODE, name, 1, readable).await;
        }
        if places.is_empty() {
            let symbols = self.symbols(within, name, readable).await.items;
            places.extend(symbols.into_iter().filter(|symbol| symbol.name == name).map(|symbol| symbol.place));
        }
        places
    }

    pub(super) async fn cursor_at(&self, place: Place) -> Result<Cursor, String> {
        self.blocking(move |intel| {
            let text = intel.text(&place.path).map_err(|error| error.to_string())?;
            Ok(Cursor { path: place.path, text, position: place.position })
        })
        .await
    }
}

/// The use of `symbol` nearest to a 0-based line and column. Blocks.
pub(super) fn nearest_use(path: &Path, text: &Rope, symbol: &str, near: Position) -> Option<Position> {
    let name = split(symbol).0;
    let uses: Vec<_> = match Language::from_path(path).and_then(|language| Syntax::bare(language, text)) {
        Some(syntax) => syntax
            .mentions(name)
            .into_iter()
            .map(|(line, column)| Position { line: line - 1, column: column - 1 })
            .collect(),
        None => whole_words(&text.to_string(), name).map(|byte| Position::of_byte(text, byte)).collect(),
    };
    uses.into_iter().min_by_key(|it| (it.line.abs_diff(near.line), it.column.abs_diff(near.column)))
}

/// The name on a 0-based line that is nearest to `column`; with no column, the one that the line defines. Blocks.
pub(super) fn name_on_line(path: &Path, text: &Rope, line: usize, column: Option<usize>) -> Option<Position> {
    let Some(column) = column else {
        let outline = Syntax::bare(Language::from_path(path)?, text)?.outline();
        return outline.into_iter().find(|it| it.line == line + 1).map(|symbol| tagged(path, symbol).place.position);
    };
    let in_names = text.get_line(line)?.chars().enumerate().filter(|(_, character)| is_name_character(*character));
    in_names.min_by_key(|(index, _)| index.abs_diff(column)).map(|(column, _)| Position { line, column })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_models_write_them() {
        assert_eq!(split("total"), ("total", None));
        assert_eq!(split("def Shop.total(self, a.b)"), ("total", Some("Shop")));
        assert_eq!(split("`shop::total`"), ("total", Some("shop")));
        assert_eq!(split(" ()"), ("", None));
    }
}
