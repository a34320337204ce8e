//! The row above each hunk: its place in the file, its size, its verdict, its flags and its buttons.

use benchmate_project::{FileKind, Hunk, Tone};
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::{current_hunk, decide, navigate};
use crate::app::App;
use crate::app::canvas::Canvas;
use crate::app::editor::hunks::{self, ShownFile};
use crate::app::{intel, queue};
use crate::text;
use crate::widgets::{fill, put};

/// What the user should know before deciding a hunk, the weightiest first.
pub(super) fn notes(app: &App, shown: &ShownFile, hunk: &Hunk) -> Vec<(String, Style)> {
    let theme = &app.theme;
    let files = &app.review.files;
    let kind = files.binary_search_by(|file| file.path.as_path().cmp(shown.path)).ok().map(|index| files[index].kind);
    let nature = match kind {
        Some(FileKind::Created) => Some("new file"),
        Some(FileKind::Deleted) => Some("deleted file"),
        Some(FileKind::Modified | FileKind::Moved) | None => {
            shown.is_only_whitespace(hunk).then_some("whitespace only")
        }
    };
    let flags = [
        (hunk.author.uncertain, "uncertain: may be yours"),
        (hunk.repeated, "rejected before"),
        (hunk.touched, "you typed here"),
        (hunk.during_command && !hunk.author.uncertain, "changed during a command"),
    ];
    let mut notes: Vec<_> =
        hunk.whole.as_deref().or(nature).map(|what| (what.to_owned(), theme.info)).into_iter().collect();
    notes.extend(flags.into_iter().filter(|(set, _)| *set).map(|(_, flag)| (flag.to_owned(), theme.warning)));
    if hunk.whole.is_none() {
        let badge = intel::badge(app, shown.path, hunk.lines.clone());
        let style = match badge.tone {
            Tone::Good => theme.success,
            Tone::Bad => theme.error,
            Tone::Neutral => theme.dim,
        };
        notes.push((badge.text, style));
    }
    notes.extend(queue::other_author(app, hunk.author).map(|words| (words, theme.dim)));
    notes.retain(|(note, _)| !note.is_empty());
    notes
}

/// Draws the header of the active tab's `index`th hunk.
pub(crate) fn draw(app: &App, canvas: &mut Canvas, row: Rect, index: usize) {
    let Some(shown) = hunks::shown(&app.editor) else { return };
    let (theme, hunk) = (&app.theme, &shown.hunks[index]);
    let (path, id, is_current) = (shown.path.to_owned(), hunk.id, current_hunk(app) == Some(index));
    fill(canvas, row, theme.raised);

    let labels = if row.width >= 50 { [" ✓ Accept ", " ✗ Reject "] } else { [" ✓ ", " ✗ "] };
    let room = Rect { width: row.width.saturating_sub(2 * text::width(labels[0]) as u16 + 2), ..row };
    let title = if is_current { theme.pending.add_modifier(Modifier::BOLD) } else { theme.dim };
    let marker = if is_current { "▶" } else { " " };
    let mut parts = vec![(format!("{marker}{}/{}", index + 1, shown.hunks.len()), title)];
    let sizes = [("+", hunk.lines.len(), theme.added), ("-", hunk.old_lines.len(), theme.removed)];
    parts.extend(
        sizes.into_iter().filter(|size| size.1 > 0).map(|(sign, lines, style)| (format!(" {sign}{lines}"), style)),
    );
    parts.extend(notes(app, &shown, hunk).into_iter().map(|(note, style)| (format!("  {note}"), style)));
    parts.iter().fold(room.x, |x, (part, style)| {
        put(canvas, room, x, &text::truncate(part, room.right().saturating_sub(x).into()), theme.raised.patch(*style))
    });

    let entered = path.clone();
    canvas.on_click(row, move |app| navigate::enter_at(app, &entered, id));
    let mut x = room.right();
    for (label, style, accept) in [(labels[0], theme.button_accept, true), (labels[1], theme.button_reject, false)] {
        let (start, path) = (x + 1, path.clone());
        x = put(canvas, row, start, label, style);
        canvas.on_click(Rect { x: start, width: x.saturating_sub(start), ..row }, move |app| {
            decide::click(app, path.clone(), id, accept)
        });
    }
}
