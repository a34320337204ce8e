//! Documents that follow the buffers of another editor. It tells only what a buffer holds now, which may be unsaved
//! work or may lag behind the disk, so what it held the last time decides which.

use std::collections::HashMap;
use std::path::PathBuf;

use encoding_rs::UTF_8;
use ropey::Rope;

use super::Document;
use super::history::Filing;
use crate::Project;
use crate::text::endings::{with_endings_of, with_final_newline_of, with_lf};
use crate::text::merge::merge;
use crate::text::same;

/// What is known of another editor's buffers.
#[derive(Default)]
pub struct Mirror(HashMap<PathBuf, Buffer>);

struct Buffer {
    text: Rope,
    /// The editor won't read the file again by itself.
    is_unsaved: bool,
    /// The user may have saved and typed any number of times since, so `text` is nothing to merge from.
    is_old: bool,
}

impl Mirror {
    /// Makes what the user has typed in a buffer the document's unsaved text. If the buffer lacks changes that the
    /// editor won't pick up, it gives the text that the buffer should have. Blocks on large files.
    pub fn take_in(&mut self, document: &Document, buffer: &str) -> Option<String> {
        let (path, texts) = (document.path(), document.file.lock().texts.clone());
        // For a file that it hasn't open an editor may give nothing, or the bytes read as UTF-8.
        if !texts.format().is_some_and(|format| format.encoding == UTF_8)
            || buffer.is_empty()
            || buffer.contains('\u{fffd}')
        {
            return None;
        }
        // Editors hide a BOM, line endings and the final newline, each in its own way.
        let (own, buffer) = (String::from(&texts.primary), with_lf(buffer.trim_start_matches('\u{feff}')));
        let text = Rope::from(with_endings_of(&own, &with_final_newline_of(&own, &buffer)));
        let earlier = self.0.remove(&path).filter(|it| !it.is_old || same(&it.text, &text));
        let earlier = earlier.unwrap_or_else(|| {
            let lags_behind = same(&text, &texts.base.text);
            Buffer {
                text: if lags_behind { text.clone() } else { texts.primary.clone() },
                is_unsaved: false,
                is_old: false,
            }
        });
        let merged = merge(&earlier.text, &text, &texts.primary).text;
        let has_news = !same(&merged, &texts.primary);
        if has_news {
            document.change(Filing::Other, |_, texts| texts.set_unsaved(&merged));
        }
        let is_unsaved = (earlier.is_unsaved || has_news) && !same(&text, &texts.disk.text);
        let wanted = (is_unsaved && !same(&merged, &text)).then(|| merged.into());
        self.0.insert(path, Buffer { text, is_unsaved, is_old: false });
        wanted
    }

    /// Drops the unsaved text, which is the editor's to keep: it must not come back here after the user has dropped it.
    pub fn let_go(&mut self, project: &Project) {
        self.0.retain(|path, buffer| {
            project.document(path).filter(|document| document.snapshot().dirty).iter().for_each(Document::discard);
            buffer.is_old = true;
            !buffer.is_unsaved
        });
    }
}
