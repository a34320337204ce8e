//! Reads the `.editorconfig` files above a file.
//!
//! `ec4rs::properties_of` passes in silence over one that has CR line ends, is UTF-16 or has a mistake at its top.

use std::path::Path;

use benchmate_workspace::read_text;
use ec4rs::{ConfigParser, Properties, PropertiesSource};

/// What they say of `path`, or the first mistake in them.
pub(super) fn properties_of(path: &Path) -> Result<Properties, String> {
    let mut nearest_first = Vec::new();
    for folder in path.ancestors().skip(1) {
        let file = folder.join(".editorconfig");
        let Some(text) = read_text(&file).map_err(|error| error.to_string())? else { continue };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let parser = ConfigParser::new(std::io::Cursor::new(text));
        let parser = parser.map_err(|error| format!("{}: {error}", file.display()))?;
        let is_root = parser.is_root;
        nearest_first.push((folder, file, parser));
        if is_root {
            break;
        }
    }
    let mut properties = Properties::new();
    for (folder, file, mut parser) in nearest_first.into_iter().rev() {
        let applied = parser.apply_to(&mut properties, path.strip_prefix(folder).unwrap_or(path));
        applied.map_err(|error| format!("{}:{}: {error}", file.display(), parser.line_no()))?;
    }
    Ok(properties)
}

#[cfg(test)]
mod tests {
    use ec4rs::property::{IndentSize, IndentStyle};

    use super::*;

    #[test]
    fn files_are_read_as_people_save_them_and_the_nearest_wins() {
        let folder = tempfile::tempdir().unwrap();
        let (outer, inner) = (folder.path(), folder.path().join("inner"));
        std::fs::create_dir(&inner).unwrap();
        std::fs::write(outer.join(".editorconfig"), "root = true\n[inner/*]\nindent_style = tab\nindent_size = 8")
            .unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(inner.join(".editorconfig"), bytes).unwrap();
            properties_of(&inner.join("a.py")).map(|it| (it.get::<IndentStyle>().ok(), it.get::<IndentSize>().ok()))
        };
        let utf16: Vec<_> = "\u{feff}[*.py]\r\nindent_size = 3".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [b"# Mine\r[*.py]\rindent_size = 3\r".as_slice(), b"# \xe9\n[*]\nindent_size = 3", &utf16] {
            assert_eq!(read(bytes), Ok((Some(IndentStyle::Tabs), Some(IndentSize::Value(3)))));
        }
        assert!(read(b"root\n[*]\n").is_err());
    }
}
