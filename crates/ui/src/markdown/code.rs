//! Fenced code: a head with its language, and highlighted lines.

use benchmate_ast::{Language, Span};
use ratatui::style::Style;

use super::blocks::dedent;
use super::{Button, Look, Margin, Rows, Styled};
use crate::text;
use crate::theme::Theme;

/// The cells that the head leaves free for its copy button.
const BUTTON_WIDTH: usize = 8;

/// The highlighting of a piece of code. It doesn't depend on the width, and grows by whole lines.
#[derive(Default)]
pub(super) struct Colours {
    length: usize,
    spans: Vec<Span>,
}

impl Colours {
    /// Highlights `code` if it has grown. Compiling a highlighter is slow, so that is left to the caller.
    pub(super) fn update(&mut self, language: Language, code: &str, look: &mut Look) {
        if !language.is_ready() {
            look.unprepared.push(language);
        } else if self.length != code.len() {
            *self = Self { length: code.len(), spans: benchmate_ast::highlight(language, code) };
        }
    }
}

pub(super) fn head(label: &str, fence: usize, theme: &Theme, rows: &mut Rows) {
    rows.fill = theme.raised;
    let label = text::truncate(label, rows.width.saturating_sub(BUTTON_WIDTH));
    // The label is a margin, so that a selection over the block copies only the code.
    let margin = Margin::hanging(&format!(" {label}"), theme.dim);
    rows.push_button(&margin, Styled::default(), Button::Copy(fence));
}

pub(super) fn lay_out(code: &str, indent: usize, colours: &Colours, theme: &Theme, rows: &mut Rows) {
    rows.fill = theme.raised;
    let margin = Margin { first: Styled::new(" ", Style::new()), rest: Styled::new("↪", theme.faint) };
    let mut spans = colours.spans.iter().peekable();
    let mut start = 0;
    for whole in code.split_inclusive('\n') {
        let text = whole.trim_end_matches(['\n', '\r']);
        let end = start + text.len();
        let mut at = end - dedent(text, indent).len();
        let mut line = Styled::default();
        while let Some(span) = spans.peek().filter(|span| span.range.start < end) {
            let part = span.range.start.clamp(at, end)..span.range.end.clamp(at, end);
            line.push(&code[at..part.start], theme.text);
            line.push(&code[part.clone()], theme.text.patch(theme.syntax(span.kind)));
            at = part.end;
            if span.range.end > end {
                break;
            }
            spans.next();
        }
        line.push(&code[at..end], theme.text);
        rows.push(&margin, line.linked());
        start += whole.len();
    }
}
