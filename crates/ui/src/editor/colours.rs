//! Syntax colours for a tab. Parsing happens on a worker; meanwhile the last tree is shifted along with the text, so
//! typing never makes the colours blink.

use std::ops::Range;

use benchmate_ast::{Language, MAX_PARSE_BYTES, Span, Syntax};
use ropey::Rope;

use crate::app::App;

pub(super) struct Colours {
    pub language: Option<Language>,
    syntax: Option<Syntax>,
    parsing: bool,
    /// A parse took too long, or the text is too large.
    given_up: bool,
    /// The version and the bytes that `spans` are for.
    cached: Option<(u64, Range<usize>)>,
    pub spans: Vec<Span>,
}

impl Colours {
    pub(super) fn new(language: Option<Language>) -> Self {
        Self { language, syntax: None, parsing: false, given_up: false, cached: None, spans: Vec::new() }
    }

    /// Brings `spans` up to date, and returns the parse that is now due, if any.
    fn refresh(
        &mut self,
        text: &Rope,
        version: u64,
        visible: Range<usize>,
    ) -> Option<impl FnOnce() -> Option<Syntax> + use<>> {
        let language = self.language.filter(|_| !self.given_up)?;
        let wanted = Some((version, visible.clone()));
        if let Some(syntax) = self.syntax.as_mut().filter(|_| self.cached != wanted) {
            syntax.follow(text);
            self.spans = syntax.highlight(visible.clone());
            self.cached = wanted;
        }
        let due = self.syntax.as_ref().map_or(text.len_bytes() <= MAX_PARSE_BYTES, Syntax::is_stale);
        if self.parsing || !due {
            return None;
        }
        self.parsing = true;
        let (syntax, text) = (self.syntax.clone(), text.clone());
        Some(move || syntax.map_or_else(|| Syntax::preview(language, &text, visible), |syntax| syntax.reparse()))
    }
}

/// Colours the `visible` bytes of the active tab as well as can be done at once, and starts a parse if one is due.
pub(super) fn update(app: &mut App, visible: Range<usize>) {
    let Some(tab) = app.editor.tab_mut().filter(|tab| tab.document().is_some()) else { return };
    let (id, language) = (tab.id, tab.colours.language);
    let Some(parse) = tab.colours.refresh(&tab.text, tab.version, visible) else { return };
    app.spawn(parse, move |app, syntax| {
        // A rename may have changed the language meanwhile.
        if let Some(tab) = app.editor.by_id(id).filter(|tab| tab.colours.language == language) {
            tab.colours = Colours { given_up: syntax.is_none(), syntax, ..Colours::new(language) };
        }
    });
}
